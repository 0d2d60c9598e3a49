"""`columns` masks every cell of a column. The database that loads the result is the judge."""

import csv
import gzip
import io
import itertools
import json
import os
import re
import sqlite3
import subprocess
import unittest
import uuid
import zipfile
from contextlib import closing
from time import strptime
from xml.etree import ElementTree

from harness.handoff import all_bytes, zipped
from harness.product import DOCS, ProductCase
from harness.servers import MariaDB, PostgreSQL

NAMES = ["Quentin O'Vash", "Zoë\tWrenk", 'Xavi "Bo" Ulm\nJr.', "Back\\slash, Yorick", "李小龙", "A", "B"]
PEOPLE = [
    (
        1000 + index,
        f"kwz{index}@corp-mail.org",
        NAMES[index % 7],
        f"+44 20 7946 {index:04}",
        f"19{index % 90 + 10}-03-04",
    )
    for index in range(300)
]
COLUMNS = ["users.id", "users.email", "users.name", "*.phone", "born"]
PLANTED = ["kwz1", "corp-mail", "Vash", "Wrenk", "Yorick", "李小龙", "7946 0", "1911-03-04"]
SCHEMA = """
    CREATE TABLE users (
        id smallint PRIMARY KEY, email varchar(24) NOT NULL UNIQUE CHECK (email LIKE '%@%'), name text,
        phone char(16) UNIQUE, born date, plan varchar(9) DEFAULT 'gold');
    CREATE TABLE orders (
        number integer PRIMARY KEY, buyer smallint, mail varchar(24), phone char(16),
        FOREIGN KEY (buyer) REFERENCES users (id), FOREIGN KEY (mail) REFERENCES users (email));
"""
ORDERS = """
    INSERT INTO orders SELECT id - 999, id, email, phone FROM users;
    INSERT INTO users (id, email) VALUES (7, 'a@b.c');
"""
SUMMARY = """
    SELECT count(*), count(DISTINCT email), count(DISTINCT name), count(born), count(DISTINCT born), max(plan)
        FROM users;
    SELECT count(*), sum(number) FROM orders JOIN users
        ON buyer = id AND mail = email AND orders.phone = users.phone;
"""


def script(doubles_backslashes=False):
    def literal(value):
        text = str(value).replace("'", "''")
        return "'" + (text.replace("\\", "\\\\") if doubles_backslashes else text) + "'"

    rows = ",".join(f"({','.join(map(literal, row))})" for row in PEOPLE)
    return f"{SCHEMA} INSERT INTO users (id, email, name, phone, born) VALUES {rows}; {ORDERS}"


class ColumnCase(ProductCase):
    def masked(self, name, content=None, columns=COLUMNS, expect=0):
        """The file after `sanitize`, or what that said if it is to fail."""
        self.sh("rm -rf o")
        if content is not None:
            self.sh("rm -rf c")
            self.write(f"c/{name}", content)
        before = (self.scratch / "c" / name).read_bytes()
        self.write_policy({"match": name, "sanitize": "mask", "columns": columns})
        result = self.scrubjay("sanitize", "c", "--policy", "policy.json", "--output", "o", expect=expect)
        self.assertEqual((self.scratch / "c" / name).read_bytes(), before)
        if expect:
            return (result.stdout + result.stderr).decode()
        self.assert_gone(all_bytes(self.scratch / "o"))
        return (self.scratch / "o" / name).read_bytes()

    def assert_gone(self, data):
        self.assertEqual([word for word in PLANTED if word.encode() in data], [])


class Dumps(ColumnCase):
    def assert_loads(self, server, *forms):
        for number, flags in enumerate(forms):
            with self.subTest(flags):
                server.load(self.masked("dump.sql", server.dump(*flags)), f"copy{number}")
                self.assertEqual(server.sql(SUMMARY, f"copy{number}"), server.sql(SUMMARY))

    def test_postgresql(self):
        server = PostgreSQL(self)
        server.sql(script())
        self.assert_loads(server, [], ["--inserts"], ["--column-inserts", "--quote-all-identifiers"])

    def test_a_dump_without_its_schema_keeps_its_joins(self):
        server = PostgreSQL(self)
        server.sql(script().replace("buyer", "user_id"))
        summary = SUMMARY.replace("buyer", "user_id")
        for number, flags in enumerate([[], ["--column-inserts"]]):
            server.load(server.dump("--schema-only"), f"copy{number}")
            server.sql(self.masked("dump.sql", server.dump("--data-only", *flags)), f"copy{number}")
            self.assertEqual(server.sql(summary, f"copy{number}"), server.sql(summary))

    def test_a_plain_word_that_two_columns_share_joins_none(self):
        rest = (
            "INSERT INTO jobs (source) VALUES ('UNKNOWN');\nINSERT INTO orders (state) VALUES ('sent'), ('UNKNOWN');\n"
        )
        dump = f"INSERT INTO users (name) VALUES ('Quentin Vash'), ('UNKNOWN');\n{rest}"
        self.assertIn(rest.encode(), self.masked("dump.sql", dump, ["users.name"]))

    def test_mariadb(self):
        server = MariaDB(self)
        server.sql(script(doubles_backslashes=True))
        self.assert_loads(
            server, [], ["--skip-extended-insert", "--complete-insert"], ["--hex-blob", "--skip-comments"]
        )

    def test_the_body_of_a_routine_has_no_rows(self):
        server = MariaDB(self)
        body = "IF i THEN UPDATE users SET email = 'x'; END IF; INSERT INTO users (id, email) VALUES (i, 'none');"
        server.sql(f"{script(True)}\nDELIMITER //\nCREATE DEFINER=a@b PROCEDURE p(i int) BEGIN SELECT 1; {body} END//")
        dump = self.masked("dump.sql", server.dump("--routines"))
        self.assertIn(body.encode(), dump)
        server.load(dump, "copy")

    def test_no_stand_in_spells_a_telling_word(self):
        names = map("".join, itertools.product("abcdefghjlmn", "abcdefghijlmnoqrstuvwxyz", "abcdefghijlmnoqrstuvwxyz"))
        rows = ",\n".join(f"('{name}','+47 96 8114 9108')" for name in names)
        self.masked("dump.sql", f"CREATE TABLE u (name, note); INSERT INTO u VALUES\n{rows};\n", ["name"])

    def test_a_key_that_names_only_its_table(self):
        text = (
            "CREATE TABLE u (a, id text PRIMARY KEY); CREATE TABLE o (x REFERENCES u); INSERT INTO o VALUES ('kwz1');"
        )
        self.masked("dump.sql", text + "INSERT INTO sqlite_sequence VALUES ('u', 1);", ["id"])

    def test_the_types_of_postgresql(self):
        server = PostgreSQL(self)
        values = {
            "uuid": "6f1c2a9e-41d7-4c55-9b1e-0a7d3c2f8e64",
            "bytea": "\\x6b777a31",
            "jsonb": '{"a": "Vash"}',
            "inet": "81.2.69.142",
            "macaddr": "3c:22:fb:10:9a:e4",
            "numeric(6,2)": "-4821.50",
            "bigint": "9223372036854775807",
            "timestamptz": "1911-03-04 10:11:12.5+00",
            "time": "23:59:01",
            "double precision": "1.2345678912e+300",
            "text[]": "{Vash,b}",
        }
        columns = ", ".join(f"c{index} {kind}" for index, kind in enumerate(values))
        server.sql(
            f"CREATE TABLE t ({columns}); INSERT INTO t VALUES ({', '.join(map(repr, values.values()))})".replace(
                "\\\\", "\\"
            )
        )
        server.load(self.masked("dump.sql", server.dump(), ["t.*"]), "copy")
        old, new = (server.sql("SELECT * FROM t", name).split("|") for name in ("postgres", "copy"))
        self.assertEqual([one for one, other in zip(old, new, strict=True) if one == other], [])

    def test_uuids_addresses_padding_and_generated_columns_of_mariadb(self):
        server = MariaDB(self)
        rows = ",".join(f"('{uuid.uuid4()}', '2a00:1450::{number}', 'Vash{number}')" for number in range(40))
        server.sql(
            "CREATE TABLE u (id uuid PRIMARY KEY, a inet6 NOT NULL, n varchar(20) UNIQUE,"
            "l varchar(20) AS (concat(n)) STORED);"
            f"INSERT INTO u (id, a, n) VALUES {rows}; CREATE TABLE o (n varchar(20) REFERENCES u (n));"
            "INSERT INTO o VALUES ('Vash1 ')"
        )
        server.load(self.masked("dump.sql", server.dump(), ["u.id", "u.a", "u.n"]), "copy")
        counts = "SELECT count(DISTINCT id), count(DISTINCT a), count(o.n) FROM u LEFT JOIN o USING (n)"
        self.assertEqual(server.sql(counts, "copy").split(), ["40", "40", "1"])

    def test_equal_keys_in_other_spellings_and_dates_without_an_end(self):
        server = PostgreSQL(self)
        server.sql(
            "CREATE TABLE u (c char(8) UNIQUE, n numeric(10,2) UNIQUE CHECK (n > 0), t timestamptz, d date, i inet);"
            "CREATE TABLE o (c varchar(8) REFERENCES u (c), n numeric REFERENCES u (n));"
            "INSERT INTO u VALUES ('abc', 5, 'infinity', '0044-03-15 BC', '81.2.69.142/24'),"
            "('b', 5.5, now(), NULL, 'fe80::1');"
            "INSERT INTO o VALUES ('abc', 5), ('b', 5.5)"
        )
        server.load(self.masked("dump.sql", server.dump(), ["u.*"]), "copy")
        self.assertEqual(server.sql("SELECT count(*) FROM u JOIN o USING (c, n)", "copy").strip(), "2")

    def test_a_check_that_would_refuse_the_stand_ins(self):
        tables = {
            "t (a date, b date, CHECK (a <= b))": "('2020-05-01', '2020-06-01'), ('2019-01-01', '2020-05-01')",
            "t (a varchar(9) CHECK (a IN ('paid', 'open')))": "('paid')",
            "t (a int CHECK (NOT (a < 39990 OR a > 39999)))": ", ".join(
                f"({number})" for number in range(39990, 40000)
            ),
            "t (a int CHECK (a BETWEEN 100000 AND 100001))": "(100000), (100001)",
        }
        for server in (PostgreSQL(self), MariaDB(self)):
            for table, rows in tables.items():
                with self.subTest(table):
                    server.sql(f"DROP TABLE IF EXISTS t; CREATE TABLE {table}; INSERT INTO t VALUES {rows}")
                    self.assertIn("a CHECK of", self.masked("dump.sql", server.dump(), ["t.*"], expect=1))

    def test_what_a_constraint_may_refuse_fails_and_all_else_loads(self):
        mails = "('ann@corp.org'), ('bob@corp.org')"
        documents = """('{"n": 1}'), ('{"n": 2}')"""
        days = "('2020-01-01 10:00:00'), ('2020-01-02 10:00:00')"
        shared = [
            ("(a varchar(50) CHECK (a LIKE '%@corp.org'))", mails, 1),
            ("(a varchar(50) CHECK (substr(a, 4, 2) = '@c'))", mails, 1),
            ("(a int, b int DEFAULT 1, CHECK (a + b < 102))", "(100)", 1),
            ("(a varchar(50) UNIQUE CHECK (a LIKE '%_@_%' AND a NOT LIKE '% %' AND a <> ''))", mails, 0),
            ("(a varchar(50) CHECK (char_length(trim(a)) > 3 AND position('@' IN a) > 1 AND a = lower(a)))", mails, 0),
            ("(a varchar(50) CHECK (a IS NULL OR a NOT IN ('root', 'admin')))", mails, 0),
            ("(a int, b int, CHECK (a < coalesce(b, 101)))", "(100)", 1),
            ("(a text, b text, CHECK (coalesce(a, b) IS NOT NULL AND upper(a) LIKE upper('%@%')))", mails, 0),
            ("(a int CHECK (a > -1))", "(100), (200)", 0),
        ]
        index = "; CREATE UNIQUE INDEX ON t "
        own = {
            PostgreSQL: [
                (r"(a text CHECK (a ~ '\.org$'))", mails, 1),
                (f"(a text, b int DEFAULT 1){index}(b) WHERE a <> 'ann@corp.org'", mails, 1),
                (f"(a timestamp){index}((a::date))", days, 1),
                ("(a timestamp, EXCLUDE USING gist (tsrange(a, a + interval '1 hour') WITH &&))", days, 1),
                (r"(a text CHECK (a ~ '^\w+@corp'))", "('zoë@corp.org')", 1),
                ("(a jsonb CHECK (jsonb_typeof(a) = 'string'))", """('"ann"')""", 1),
                ("(a text, b text, CHECK ((b IS NOT NULL)::int + (a IS NOT NULL)::int = 1))", mails, 0),
                ("(a text, b boolean DEFAULT false, CHECK ((a NOT LIKE '%.org') = b))", mails, 1),
                ("(a text CHECK (a = upper(a)))", "('ÉCOLE')", 1),
                ("(a jsonb UNIQUE)", documents, 1),
                ("(a jsonb CHECK (a ? 'n'))", documents, 1),
                ("(a jsonb, n text GENERATED ALWAYS AS (a ->> 'n') STORED NOT NULL)", documents, 1),
                (r"(a text CHECK (a ~* '^[a-z0-9._-]+@[a-z0-9.-]+\.[a-z]{2,}$'))", mails, 0),
                (f"(a varchar(50), b date){index}(lower(a) DESC) WHERE b IS NULL AND a IS NOT NULL", mails, 0),
                ("(a text, b text GENERATED ALWAYS AS (lower(a)) STORED UNIQUE, EXCLUDE (a WITH =))", mails, 0),
                ("(a jsonb CHECK (jsonb_typeof(a) = 'object'))", documents, 0),
                ("(a date CHECK (a < current_date))", days, 0),
            ],
            MariaDB: [
                ("(a varchar(50) CHECK (a REGEXP 'corp'))", mails, 1),
                ("(a varchar(50), UNIQUE KEY (a(3)))", "('anna'), ('bobo')", 1),
                ("(a varchar(50), UNIQUE KEY (a(32)))", mails, 0),
                ("(a varchar(9) CHECK (a = 'ADMIN' OR a = 'USER'))", "('admin')", 1),
                ("(a json)", """(' {"n": 1}'), ('[2]')""", 0),
                ("(a json)", """('"ann"')""", 1),
                ("(a json)", documents, 0),
                ("(a text, UNIQUE KEY (a(191)))", mails, 0),
            ],
        }
        for kind, cases in own.items():
            server = kind(self)
            for number, (table, rows, status) in enumerate(shared + cases):
                with self.subTest(table, server=kind.__name__):
                    server.sql(f"DROP TABLE IF EXISTS t; CREATE TABLE t {table}; INSERT INTO t (a) VALUES {rows}")
                    result = self.masked("dump.sql", server.dump(), ["t.a"], expect=status)
                    if status:
                        self.assertIn("may refuse the stand-ins", result)
                    else:
                        server.load(result, f"copy{number}")
                        self.assertEqual(server.sql("SELECT count(a) FROM t", f"copy{number}").strip(), "2")

    def test_a_table_that_may_be_a_child_in_a_dump_without_its_schema(self):
        server = PostgreSQL(self)
        server.sql(
            "CREATE TABLE u (id int, name text); CREATE TABLE old (since date) INHERITS (u);"
            "INSERT INTO u VALUES (1, 'alice'); INSERT INTO old VALUES (2, 'smith')"
        )
        self.assertIn("'public.old.name'", self.masked("dump.sql", server.dump("--data-only"), ["u.name"], expect=1))
        self.assertNotIn(b"smith", self.masked("dump.sql", columns=["u.name", "public.old.name"]))

    def test_a_domains_check_digits_in_text_and_a_dump_that_is_cut_without_a_policy(self):
        server = PostgreSQL(self)
        server.sql(
            "CREATE DOMAIN g AS text CHECK (VALUE IN ('male', 'female'));"
            "CREATE TABLE u (a g, password varchar(8) UNIQUE);"
            "INSERT INTO u SELECT 'female', 48201937 + i * 7919 FROM generate_series(1, 120) i"
        )
        dump = server.dump()
        self.assertIn("a CHECK of", self.masked("dump.sql", dump, ["u.a"], expect=1))
        self.scrubjay("sanitize", self.write("whole.sql", dump), "--mask", "--output", "whole.out")
        server.load((self.scratch / "whole.out").read_bytes(), "copy")
        self.assertEqual(server.sql("SELECT count(*) FROM u WHERE password LIKE '4%'", "copy").strip(), "0")
        cut = self.write("cut.sql", (self.scratch / "whole.sql").read_bytes().split(b"\n\\.")[0][:-4])
        self.scrubjay("sanitize", cut, "--mask", "--output", "cut.out", expect=1)
        cut = self.write("rows.sql", (self.scratch / "whole.sql").read_bytes().split(b"\n\\.")[0] + b"\n\\.\n")
        self.scrubjay("sanitize", cut, "--mask", "--output", "rows.out", expect=1)
        cut = self.write("m.sql", "-- MariaDB dump\n-- Server version 10\nINSERT INTO `u` VALUES\n(1,'x'),\n")
        self.scrubjay("sanitize", cut, "--mask", "--output", "m.out", expect=1)

    def test_the_recipe_for_a_custom_dump(self):
        server = PostgreSQL(self)
        server.sql(script())
        self.assertIn("pg_restore", self.masked("dump.sql", server.dump("-Fc"), expect=1))
        self.write("acme.dump", server.dump("-Fc"))
        self.write_policy({"match": "dump.sql", "sanitize": "mask", "columns": COLUMNS})
        self.environment["PATH"] = os.pathsep.join([str(self.binary.parent), str(server.programs), os.environ["PATH"]])
        self.sh(f"{DOCS}/recipes/dump.sh acme.dump policy.json masked.sql")
        self.assert_gone((self.scratch / "masked.sql").read_bytes())
        server.load((self.scratch / "masked.sql").read_bytes(), "copy")
        self.assertEqual(server.sql(SUMMARY, "copy"), server.sql(SUMMARY))
        self.assertEqual(os.listdir(self.scratch / "temporary"), [])

    def test_a_compressed_dump_and_one_that_is_cut_short(self):
        server = PostgreSQL(self)
        server.sql(script())
        dump = server.dump()
        server.load(gzip.decompress(self.masked("dump.sql.gz", gzip.compress(dump))), "copy")
        for cut in (dump[: dump.rindex(b"kwz17@")], (whole := server.dump("--inserts"))[: whole.rindex(b"Vash")]):
            self.assertIn("dump.sql", self.masked("dump.sql", cut, expect=1))

    def test_partitions_children_domains_and_sequences(self):
        server = PostgreSQL(self)
        server.sql("""
            CREATE DOMAIN mail AS text;
            CREATE TABLE users (id serial PRIMARY KEY, period text, email mail);
            CREATE TABLE staff (room int) INHERITS (users);
            CREATE TABLE events (year int, who text) PARTITION BY LIST (year);
            CREATE TABLE events_a PARTITION OF events FOR VALUES IN (1);
            INSERT INTO users (period, email) SELECT 'Q1', 'kwz1' || n FROM generate_series(1, 150) n;
            INSERT INTO staff VALUES (900, 'Q1', 'kwz1', 3);
            INSERT INTO events VALUES (1, 'Vash');
        """)
        for number, flags in enumerate([[], ["--inserts"]]):
            dump = self.masked("dump.sql", server.dump(*flags), ["users.id", "users.email", "events.who"])
            server.load(dump, f"copy{number}")
            more = "INSERT INTO users (period) SELECT 'Q1' FROM generate_series(1, 900);"
            self.assertEqual(server.sql(more + "SELECT DISTINCT period FROM users", f"copy{number}"), "Q1\n")
        self.assertIn("partition key", self.masked("dump.sql", server.dump(), ["events.year"], expect=1))

    def test_what_cannot_be_masked_for_sure_is_refused(self):
        table = "CREATE TABLE users (id int, email text);\n"
        texts = [
            table + "INSERT INTO users SELECT 1, 'kwz1';",
            table + "INSERT INTO users VALUES (1, 'a' || 'kwz1');",
            table + "INSERT INTO users VALUES (1, 2, 'kwz1');",
            table + "COPY users FROM stdin WITH (FORMAT csv);\n1,kwz1\n\\.\n",
            table + "INSERT INTO users VALUES (1, 'a'),",
            table + "INSERT INTO users VALUES (1, 'a'); CREATE TABLE b (",
            "-- Dumped by pg_dump version 15\n" + table,
            "CREATE TABLE users (a text, email text GENERATED ALWAYS AS (lower(a)) STORED);",
            "CREATE TABLE users (email daterange);",
        ]
        for text in texts:
            with self.subTest(text):
                self.assertIn("dump.sql", self.masked("dump.sql", text, ["users.email"], expect=1))
        for text in ("3,Smith, Jo,kwz1\n", '3,a,"Bob" Vash\n'):
            self.masked("users.csv", "id,name,email\n1,a,b\n2,c,d\n" + text, ["email"], expect=1)
        self.masked(
            "dump.sql", table.replace("users", "Users") + "INSERT INTO users VALUES (1, '10:00:00 Vash');", ["email"]
        )

    def test_an_entry_that_names_nothing(self):
        self.assertIn("users.mial", self.masked("dump.sql", SCHEMA, [*COLUMNS, "users.mial"], expect=1))
        self.write("c/dump.sql", before := SCHEMA + "INSERT INTO users (id, email) VALUES (1, 'a@b.c');")
        self.assertIn(b"users.mial", self.scrubjay("sanitize", "c", "--policy", "policy.json", "-y", expect=2).stderr)
        self.assertEqual((self.scratch / "c/dump.sql").read_text(), before)


class OtherTables(ColumnCase):
    def summary(self, path):
        with closing(sqlite3.connect(self.scratch / path)) as database:
            questions = [*SUMMARY.split(";")[:2], "PRAGMA integrity_check", "PRAGMA foreign_key_check"]
            return [database.execute(question).fetchall() for question in questions]

    def test_sqlite(self):
        for kind in ("smallint", "INTEGER"):
            with self.subTest(kind), closing(sqlite3.connect(":memory:")) as database:
                database.executescript(script().replace("smallint", kind))
                self.masked("app.db", database.serialize())
                self.assertEqual(self.summary("o/app.db"), self.summary("c/app.db"))

    def test_reals_cascading_keys_and_full_text(self):
        with closing(sqlite3.connect(self.write("c/app.db", b""))) as database:
            database.executescript("""
                CREATE TABLE u (id INTEGER PRIMARY KEY, salary REAL, tag);
                CREATE TABLE o (uid REFERENCES u (id) ON UPDATE CASCADE, tag);
                CREATE VIRTUAL TABLE f USING fts5(body, email, tokenize = 'porter');
                WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 9)
                    INSERT INTO u SELECT i, 50000, i FROM n;
                INSERT INTO o SELECT id, tag FROM u;
                INSERT INTO f VALUES ('hello', 'kwz1');
            """)
        self.masked("app.db", columns=["u.id", "salary", "email"])
        with closing(sqlite3.connect(self.scratch / "o/app.db")) as database:
            question = (
                "SELECT count(*) FROM o JOIN u ON uid = id AND o.tag = u.tag WHERE salary BETWEEN 10000 AND 99999"
            )
            self.assertEqual(database.execute(question).fetchall(), [(9,)])
            self.assertEqual(database.execute("SELECT body FROM f('hello')").fetchall(), [("hello",)])

    def test_a_full_text_table_that_repeats_a_column(self):
        with closing(sqlite3.connect(self.write("c/app.db", b""))) as database:
            database.executescript("""
                CREATE TABLE u (name); CREATE VIRTUAL TABLE f USING fts5(who, body);
                INSERT INTO u VALUES ('Quentin Vash'); INSERT INTO f SELECT name, 'stays as it is' FROM u;
            """)
        self.masked("app.db", columns=["u.name"])
        with closing(sqlite3.connect(self.scratch / "o/app.db")) as database:
            self.assertEqual(
                database.execute("SELECT body FROM f JOIN u ON who = name").fetchall(), [("stays as it is",)]
            )
            self.assertEqual(database.execute("SELECT count(*) FROM f('vash')").fetchall(), [(0,)])

    def test_what_formulas_lists_and_formats_repeat_of_a_cell_goes(self):
        text = '<c r="%s" t="inlineStr"><is><t>%s</t></is></c>'
        rows = [
            text % ("A1", "name") + text % ("B1", "pay"),
            text % ("A2", "Quentin Vash") + '<c r="B2"><v>91234</v></c>'
            '<c r="C2"><f t="array" ref="C2:C3">B2:B3</f><v>91234</v></c>'
            '<c r="D2"><f>SUMIF(A:A,"Quentin Vash",B:B)&amp;"x"</f></c>'
            '<c r="E2" t="str"><f>"E"&amp;B2</f><v>E91234</v></c>',
            text % ("A3", "Wrenk") + '<c r="B3"><v>87654</v></c><c r="C3"><v>87654</v></c>',
        ]
        rows[0] += text % ("C1", "c") + text % ("D1", "d") + text % ("E1", "e")
        rest = '<cfRule text="Wrenk"><formula><![CDATA["Wrenk"]]></formula></cfRule><formula1>"Wrenk,nobody"</formula1>'
        sheet = f"<worksheet><sheetData><row>{'</row><row>'.join(rows)}</row></sheetData>{rest}</worksheet>"
        masked = self.masked("u.xlsx", zipped({"xl/worksheets/sheet1.xml": sheet}), ["name", "pay"])
        new = zipfile.ZipFile(io.BytesIO(masked)).read("xl/worksheets/sheet1.xml").decode()
        self.assertNotRegex(new, "Vash|Wrenk|91234|87654")
        root = ElementTree.fromstring(new)
        self.assertEqual(root.findtext("formula1"), f'"{root.findtext("sheetData/row[3]/c/is/t")},nobody"')

    def test_an_index_of_words_and_a_times_fraction_go_too(self):
        server = PostgreSQL(self)
        server.sql(
            "CREATE TABLE u AS SELECT 'Annika' n, 'annika'::tsvector s, '2020-01-02 10:00:00.123456'::timestamp t"
        )
        masked = self.masked("dump.sql", server.dump(), ["n", "t"])
        self.assertNotRegex(masked, b"nnika|123456")
        server.load(masked, "copy1")

    def test_a_heading_in_latin_1(self):
        self.assertNotIn(b"Haupt", self.masked("a.csv", "Name;Straße\nA;Hauptweg 1\n".encode("cp1252"), ["Straße"]))

    def test_json_under_an_index(self):
        with closing(sqlite3.connect(self.scratch / "a.db")) as database:
            database.executescript(
                "CREATE TABLE u (e text); CREATE INDEX i ON u (json_extract(e, '$.n'));"
                """INSERT INTO u VALUES ('{"n": "alice"}'), ('{"n": "smith"}')"""
            )
        self.masked("a.db", (self.scratch / "a.db").read_bytes(), ["u.e"])
        with closing(sqlite3.connect(self.scratch / "o/a.db")) as database:
            self.assertEqual(database.execute("SELECT e FROM u").fetchall(), [("{}",), ("{}",)])
            self.assertEqual(database.execute("PRAGMA integrity_check").fetchall(), [("ok",)])

    def test_in_place(self):
        with closing(sqlite3.connect(self.write("c/app.db", b""))) as database:
            database.executescript(script())
            self.write("c/dump.sql", "\n".join(database.iterdump()))
        before = self.summary("c/app.db")
        self.write_policy({"match": ["app.db", "dump.sql"], "sanitize": "mask", "columns": COLUMNS})
        self.scrubjay("sanitize", "c", "--policy", "policy.json", "--yes")
        self.assert_gone(all_bytes(self.scratch / "c"))
        self.assertEqual(self.summary("c/app.db"), before)

    def test_nulls_of_an_export_stay_and_the_results_of_formulas_go(self):
        self.assertEqual(self.masked("t.csv", "a,b\nNULL,\\N\n0,0\n", ["t.*"]), b"a,b\nNULL,\\N\n0,0\n")
        text = '<c t="inlineStr"><is><t>%s</t></is></c>'
        rows = [
            text % "name" + text % "a" + text % "b",
            text % "Zelda" + '<c t="str"><f>"Dear "&amp;A2</f><v>Dear Zelda</v></c>',
        ]
        rows[1] += "<c><f>1+1</f><v>2</v></c>"
        sheet = f"<worksheet><sheetData><row>{'</row><row>'.join(rows)}</row></sheetData></worksheet>"
        masked = self.masked("u.xlsx", zipped({"xl/worksheets/sheet1.xml": sheet}), ["name"])
        new = zipfile.ZipFile(io.BytesIO(masked)).read("xl/worksheets/sheet1.xml")
        self.assertNotIn(b"Zelda", new)
        self.assertIn(b"A2</f></c><c><f>1+1</f><v>2</v>", new)

    def test_local_dates_small_numbers_and_a_row_that_is_cut(self):
        text = "us,de,n\n" + "".join(f"12/{day + 20}/1990,{day + 20}.12.1990,{day}\n" for day in range(1, 9))
        rows = list(csv.reader(self.masked("t.csv", text, ["t.*"]).decode().splitlines()))[1:]
        dates = {(strptime(us, "%m/%d/%Y"), strptime(de, "%d.%m.%Y")) for us, de, _ in rows}
        self.assertEqual((len(dates), len({row[2] for row in rows})), (8, 8))
        self.assertEqual([day for day, row in enumerate(rows, 1) if row[2] == str(day)], [])
        self.assertIn("2 cells", self.masked("t.csv", text + "1/2/1990,3.", ["us"], expect=1))

    def test_csv_as_people_save_it(self):
        for delimiter, encoding in [(",", "utf-8"), (";", "utf-8-sig"), ("\t", "utf-16")]:
            with self.subTest(encoding):
                with self.write("c/users.csv").open("w", encoding=encoding, newline="") as file:
                    csv.writer(file, delimiter=delimiter).writerows([("id", "Email", "name", "phone", "born"), *PEOPLE])
                self.masked("users.csv", columns=COLUMNS[1:])
                with (self.scratch / "o/users.csv").open(encoding=encoding, newline="") as file:
                    rows = list(csv.reader(file, delimiter=delimiter))[1:]
                self.assert_gone(str(rows).encode())
                self.assertEqual([(int(row[0]), len(row)) for row in rows], [(row[0], 5) for row in PEOPLE])
                self.assertEqual([len(set(column)) for column in zip(*rows, strict=True)], [300, 300, 7, 300, 90])

    @unittest.skipUnless("SCRUBJAY_TEST_PYTHON" in os.environ, "needs openpyxl")
    def test_a_total_stays_a_formula_and_a_place_goes(self):
        rows = [["pay", "latitude"], [5400, 52.520008], ["=SUM(A2:A2)"]]
        code = f"import openpyxl; b = openpyxl.Workbook(); [*map(b.active.append, {rows})]; b.save('a.xlsx')"
        subprocess.run([os.environ["SCRUBJAY_TEST_PYTHON"], "-c", code], cwd=self.scratch, check=True)
        self.masked("a.xlsx", (self.scratch / "a.xlsx").read_bytes(), ["pay"])
        self.scrubjay("sanitize", "o", "--mask", "--personal-data", "--output", "p")
        self.assertEqual(re.findall(rb"<f>SUM.A2:A2.|>5400<|52\.52", all_bytes(self.scratch / "p")), [b"<f>SUM(A2:A2)"])

    @unittest.skipUnless("SCRUBJAY_TEST_PYTHON" in os.environ, "needs openpyxl")
    def test_xlsx(self):
        def python(code):
            command = [os.environ["SCRUBJAY_TEST_PYTHON"], "-c", f"import json, openpyxl\n{code}"]
            return subprocess.run(command, cwd=self.scratch, check=True, capture_output=True).stdout

        self.sh("mkdir c")
        python(f"""book = openpyxl.Workbook(); book.active.title = "Users"
for row in [("id", "email", "name", "phone", "born", "plan"), *({PEOPLE!r})]: book.active.append([*row, "gold"][:6])
book.active["B3"].hyperlink = "mailto:kwz1@corp-mail.org"
book.active.auto_filter.ref = "A1:F301"; book.active.auto_filter.add_filter_column(1, ["kwz1@corp-mail.org"])
book.save("c/a.xlsx")""")
        self.masked("a.xlsx")
        rows = json.loads(python("print(json.dumps(list(openpyxl.load_workbook('o/a.xlsx').active.values)))"))[1:]
        self.assertEqual([len(set(column)) for column in zip(*rows, strict=True)], [300, 300, 7, 300, 90, 1])
        self.assertEqual((type(rows[0][0]), rows[0][5]), (int, "gold"))
