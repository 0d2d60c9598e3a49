"""A dump that `--mask` has changed still loads, with its keys and its checks."""

import shutil
import sqlite3
from contextlib import closing

from harness.handoff import all_bytes
from harness.product import ProductCase
from harness.servers import MariaDB, PostgreSQL

HASH = "$2a$12$R9h/cIPz0gi.URNNX3kh2OPST9/PgBkqquzi.Ss7KIUgO2t0jWMUW"
SESSION = "k3v9x0q7m2w8z5r1t6y4u0p9a7s3d5f1"


class MaskedDumps(ProductCase):
    def masked(self, dump, columns=None, expect=0, name="dump.sql"):
        """The file after `sanitize`, and what that has said."""
        shutil.rmtree(self.scratch / "o", ignore_errors=True)
        if dump is not None:
            self.write(f"c/{name}", dump)
        flags = ["--mask", "--personal-data", "--output", "o"]
        if columns:
            self.write_policy({"match": "*", "sanitize": "mask", "columns": columns})
            flags += ["--policy", "policy.json"]
        result = self.scrubjay("sanitize", "c", *flags, expect=expect)
        return (self.scratch / "o" / name).read_bytes(), (result.stdout + result.stderr).decode()

    def test_the_types_and_checks_of_postgresql(self):
        server = PostgreSQL(self)
        cases = [
            ("(a point)", "('(48.137154,11.576124)')", "137154"),
            ("(a float8[])", "('{48.137154,11.576124}')", "137154"),
            ("(a jsonb)", """('{"type": "Point", "coordinates": [11.576124, 48.137154]}')""", "137154"),
            ("(a cidr UNIQUE)", "('84.12.33.16/28'), ('84.12.33.32/28'), ('84.12.16.0/20')", "84.12"),
            ("(a cidr UNIQUE)", "('2a02:c7f::/32'), ('2a02:c7f:1e34:9b00::/56')", "c7f"),
            ("(a text UNIQUE CHECK (a LIKE '%_@_%._%'))", "('ann.lee@gmail.com'), ('Ann.Lee@gmail.com')", "gmail"),
            ("(a text CHECK (a IS DISTINCT FROM 'root'))", "('ann.lee@gmail.com')", "gmail"),
        ]
        for number, (table, rows, word) in enumerate(cases):
            with self.subTest(table):
                server.sql(f"DROP TABLE IF EXISTS t; CREATE TABLE t {table}; INSERT INTO t VALUES {rows}")
                dump, _ = self.masked(server.dump())
                self.assertNotIn(word.encode(), dump)
                server.load(dump, f"copy{number}")

    def test_a_check_that_refuses_every_mask_is_named_with_a_way_on(self):
        script = "CREATE TABLE t (latitude CHECK (latitude > 47));\nINSERT INTO t VALUES (48.137154);\n"
        dump, said = self.masked(script, expect=3)
        self.assertEqual(dump.decode(), script)
        self.assertIn("its constraints may refuse the masks", said)

    def test_a_mask_reaches_the_other_end_of_a_foreign_key(self):
        for server, spelling in ((PostgreSQL(self), "Ann.Lee"), (MariaDB(self), "ann.lee")):
            server.sql(
                "CREATE TABLE users (email varchar(99) PRIMARY KEY); CREATE TABLE handsets (k varchar(20) PRIMARY KEY);"
                "CREATE TABLE o (who varchar(99), device_id varchar(20), FOREIGN KEY (who) REFERENCES users (email),"
                "FOREIGN KEY (device_id) REFERENCES handsets (k));"
                "INSERT INTO users VALUES ('Ann.Lee@gmail.com'); INSERT INTO handsets VALUES ('356938035643'), ('7');"
                f"INSERT INTO o VALUES ('{spelling}@gmail.com', '356938035643')"
            )
            dump, _ = self.masked(server.dump())
            self.assertNotRegex(dump, b"gmail|356938035643")
            server.load(dump, "copy")
            joined = "SELECT count(*) FROM o JOIN users ON who = email JOIN handsets ON k = device_id"
            self.assertEqual(server.sql(joined, "copy").strip(), "1")

    def test_columns_of_secrets_are_clean_and_still_join(self):
        server = PostgreSQL(self)
        server.sql(
            "CREATE TABLE s (session_key varchar(40) PRIMARY KEY, encrypted_password text);"
            "CREATE TABLE visits (s varchar(40) REFERENCES s);"
            f"INSERT INTO s VALUES ('{SESSION}', '{HASH}'); INSERT INTO visits VALUES ('{SESSION}')"
        )
        dump, _ = self.masked(server.dump(), ["session_key", "encrypted_password"])
        self.assertNotRegex(dump.decode(), f"{SESSION}|URNNX3kh2OPST9")
        server.load(dump, "copy")

    def test_a_secret_is_the_same_in_all_its_columns(self):
        script = (
            "CREATE TABLE s (session_key text PRIMARY KEY); CREATE TABLE v (ref text REFERENCES s);"
            f"INSERT INTO s VALUES ('{SESSION}'); INSERT INTO v VALUES ('{SESSION}')"
        )
        self.write("c/log.csv", f"ref,n\n{SESSION},1\n")
        self.sh(f'sqlite3 c/a.db "{script}"')
        self.masked(None, ["session_key", "ref"], name="a.db")
        key = self.sh("sqlite3 o/a.db 'SELECT ref FROM v JOIN s ON ref = session_key'").decode().strip()
        self.assertRegex(key, "^REDACTED")
        self.assertEqual((self.scratch / "o/log.csv").read_text(), f"ref,n\n{key},1\n")

    def test_a_secret_in_columns_keeps_its_length_and_kind_and_a_pin_is_no_other_number(self):
        digits = "9f3c1a7be4d2508c6b1e7a94d0f25c83"
        script = (
            "CREATE TABLE u (id int PRIMARY KEY CHECK (id > 0), pin, token blob,"
            "session_key CHECK (length(session_key) = 32));\n"
            f"INSERT INTO u VALUES (4821, '4821', X'{digits}', '{SESSION}');\n"
            "CREATE TABLE p (org, pin, UNIQUE (org, pin));\nINSERT INTO p VALUES (1, '4821'), (2, '0');\n"
        )
        dump, _ = self.masked(script, ["u.id", "u.token", "u.session_key"])
        self.assertNotRegex(dump.decode(), f"4821|{digits}|{SESSION}")
        self.sh("sqlite3 -bail :memory: < o/dump.sql")

    def test_keys_that_would_become_one_are_not_masked_and_other_columns_may(self):
        server = PostgreSQL(self)
        server.sql(
            "CREATE TABLE p (id int, pin text) PARTITION BY RANGE (id); CREATE TABLE q PARTITION OF p DEFAULT;"
            "INSERT INTO p VALUES (1, '4821'), (2, '0')"
        )
        self.assertNotIn(b"4821", self.masked(server.dump())[0])
        server.sql("CREATE TABLE n (a cidr UNIQUE); INSERT INTO n VALUES ('2a02:c7f::/32'), ('2a01:4f8::/32')")
        dump, said = self.masked(server.dump(), expect=3)
        self.assertIn("its constraints may refuse the masks", said)
        server.load(dump, "copy")

    def test_keys_that_differ_only_in_case(self):
        server = MariaDB(self)
        server.sql(
            "CREATE TABLE u (email varchar(99) COLLATE utf8mb4_bin PRIMARY KEY);"
            "CREATE TABLE o (who varchar(99) COLLATE utf8mb4_bin, FOREIGN KEY (who) REFERENCES u (email));"
            "INSERT INTO u VALUES ('Ann.Lee@gmail.com'), ('ann.lee@gmail.com'); INSERT INTO o SELECT * FROM u"
        )
        server.load(self.masked(server.dump())[0], "copy")
        self.assertEqual(server.sql("SELECT count(*) FROM u JOIN o ON who = email", "copy").strip(), "2")

    def test_a_large_table_is_masked_whole_and_a_misspelt_column_fails(self):
        rows = "".join(f"{number},+44 20 {number * 7919:09},{'and so on ' * 9}\n" for number in range(160_000))
        table, _ = self.masked("id,fax,note\n" + rows, ["fax"], name="t.csv")
        old, new = ([line.split(",") for line in text.splitlines()[-160_000:]] for text in (rows, table.decode()))
        self.assertEqual([row[::2] for row in old], [row[::2] for row in new])
        self.assertEqual(len({row[1] for row in old + new}), 320_000)
        self.assertIn("'fxa'", self.masked(None, ["fax", "fxa"], expect=1, name="t.csv")[1])
        self.sh("rm c/t.csv; sqlite3 c/a.db \"CREATE TABLE t (a, b); INSERT INTO t VALUES ('x', zeroblob(17e6))\"")
        self.assertIn("'c'", self.masked(None, ["a", "c"], expect=1, name="a.db")[1])

    def test_a_unique_index_of_words_is_not_emptied(self):
        server = PostgreSQL(self)
        server.sql("CREATE TABLE t (a text, v tsvector UNIQUE); INSERT INTO t VALUES ('ann', 'ann'), ('bob', 'bob')")
        self.assertIn("may refuse the stand-ins", self.masked(server.dump(), ["t.a"], expect=1)[1])

    def test_in_sqlite_a_column_goes_whole_and_the_findings_beside_it_are_masked(self):
        self.write("c/orders.csv", "email,n\nann.lee@gmail.com,1\n")
        with closing(sqlite3.connect(self.scratch / "c/a.db")) as database, database:
            database.executescript(f"""
                CREATE TABLE u (email CHECK (email LIKE '%@%'), notes, password, other, boss CHECK (boss LIKE '%@%'));
                INSERT INTO u (rowid, other) VALUES (3, 'plain');
                INSERT INTO u (rowid, email, notes, password, other, boss)
                VALUES (9, 'ann.lee@gmail.com', 'Gertrude is ill: gh@gmail.com', '{HASH}', 'to b@gmx.de', 'c@gmx.de')
            """)
        self.masked(None, ["email", "notes", "password"], name="a.db")
        self.assertNotRegex(all_bytes(self.scratch / "o"), b"gmail|gmx|Gertrude|URNNX3kh2OPST9")
        with closing(sqlite3.connect(self.scratch / "o/a.db")) as database:
            (_, plain), (email, other) = database.execute("SELECT email, other FROM u ORDER BY rowid")
        self.assertEqual((plain, other[:3]), ("plain", "to "))
        self.assertIn(f"\n{email},1", (self.scratch / "o/orders.csv").read_text())

    def test_a_dump_of_sqlite_that_is_cut_short(self):
        whole = self.sh("sqlite3 :memory: \"CREATE TABLE t (a); INSERT INTO t VALUES ('one'), ('two')\" .dump")
        self.masked(whole)
        for end in (b"two", b"COMMIT"):
            self.assertIn("make it again", self.masked(whole[: whole.index(end)], expect=1)[1])
