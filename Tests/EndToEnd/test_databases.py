"""Protected databases, through the command. The VFS's own tests, against SQLCipher, are in Swift."""

import os
import shutil
import sqlite3
import subprocess
import unittest
from contextlib import closing

from harness.legacy import APP, DATABASE, abandoned_database, empty_container, legacy_container
from harness.product import SHARED, ProductCase, files_holding, needs_shared, require, snapshot

PEER = os.environ.get("SCRUBJAY_TEST_PYTHON")
needs_sqlcipher = unittest.skipUnless(PEER, "needs $SCRUBJAY_TEST_PYTHON, a Python with sqlcipher3-binary")


def contents(path):
    """Everything about a database, or the error that stock SQLite gives."""
    pragmas = "PRAGMA user_version; PRAGMA application_id; PRAGMA journal_mode; PRAGMA encoding"
    return subprocess.run(["sqlite3", path, pragmas, ".dump --preserve-rowids"], capture_output=True).stdout


class Databases(ProductCase):
    def setUp(self):
        super().setUp()
        self.root = self.scratch / "c"
        self.scrubjay("init", "--no-passcode")

    def sql(self, script, *flags, path=DATABASE, **options):
        return self.scrubjay("sql", "c", path, *flags, stdin=script.encode(), **options).stdout.decode()

    def stock(self, path, key, script):
        program = """if True:
            import sqlcipher3, sys
            database = sqlcipher3.connect(sys.argv[1], isolation_level=None)
            database.execute(f'''PRAGMA key = "x'{sys.argv[2]}'"''')
            print([row for statement in sys.argv[3].split(";") for row in database.execute(statement)])"""
        return subprocess.check_output([PEER, "-c", program, path, key, script]).decode().strip()

    def test_case_16_rows_only_in_the_wal_survive_both_ways(self):
        require("sqlite3")
        legacy_container(self.root)
        shutil.copytree(self.root, self.scratch / "original")
        self.scrubjay("migrate", "c", "--yes")
        self.assertEqual(os.listdir((self.root / DATABASE).parent), ["notes.db"])
        self.assertEqual(
            self.sql("SELECT count(*), NULL, 1.5 FROM notes; PRAGMA user_version; PRAGMA application_id"),
            "2||1.5\n4\n77\n",
        )
        self.scrubjay("revert", "c", "--yes")
        self.assertEqual(contents(self.root / DATABASE), contents(self.scratch / "original" / DATABASE))
        self.assertIn(b"\nwal\n", contents(self.root / DATABASE))

    def test_rows_from_one_byte_to_many_pages_stay_live(self):
        values = [os.urandom(size) for size in (1, 100, 4000, 4096, 20_000, 1_000_000)]
        with closing(sqlite3.connect(empty_container(self.root) / "Documents/db")) as database, database:
            database.executescript("CREATE TABLE t(v); CREATE VIRTUAL TABLE f USING fts5(v)")
            database.executemany("INSERT INTO t VALUES (?)", [(value,) for value in values])
            database.execute("INSERT INTO f SELECT 'word ' || hex(v) FROM t")
        self.scrubjay("migrate", "c", "--yes")
        read = self.sql("SELECT lower(hex(v)) FROM t; SELECT count(*) FROM f('word')", path="Documents/db")
        self.assertEqual(read.split(), [*(value.hex() for value in values), "6"])

    @needs_sqlcipher
    def test_free_pages_that_sqlcipher_never_wrote_are_sound(self):
        empty_container(self.root)
        self.sql("CREATE TABLE t(v)", "--create", path="db")
        key = self.scrubjay("key", "export", "--app", APP, "--database", "c/db").stdout.decode().strip()
        churn = "PRAGMA secure_delete = OFF; BEGIN; INSERT INTO t VALUES (zeroblob(99000)); DELETE FROM t; COMMIT"
        self.stock(self.root / "db", key, churn)
        self.assertIn(bytes(4096), (self.root / "db").read_bytes())
        self.scrubjay("check", "c")
        self.assertEqual(self.sql("INSERT INTO t VALUES (zeroblob(50000)); PRAGMA integrity_check", path="db"), "ok\n")
        self.scrubjay("revert", "c", "--yes")

    def test_case_17_an_idle_connection_makes_it_busy(self):
        legacy_container(self.root)
        with closing(sqlite3.connect(self.root / DATABASE)) as idle:
            idle.execute("SELECT * FROM notes").fetchall()
            before = subprocess.check_output("sha256sum notes.db*", shell=True, cwd=(self.root / DATABASE).parent)
            failed = {
                s["path"]: s["error"]["code"]
                for s in self.report("migrate", "c", "--yes", expect=1)["steps"]
                if "error" in s
            }
            self.assertEqual(failed, {DATABASE + suffix: "busy" for suffix in ("", "-wal", "-shm")})
            self.assertEqual(
                subprocess.check_output("sha256sum notes.db*", shell=True, cwd=(self.root / DATABASE).parent), before
            )

    def test_case_15_locked_is_never_damaged(self):
        empty_container(self.root)
        for name in ("complete", "until-first-unlock", "none"):
            self.sql("CREATE TABLE t (x); INSERT INTO t VALUES (1)", "--create", "--class", name, path=name)
        self.sql("", "--create", "--class", "complete-unless-open", expect=2)
        self.sql("", expect=5)
        self.scrubjay("passcode", "--new-passcode-file", self.write("pass", "p"))
        before = snapshot(self.root, times=True)
        for name in ("complete", "until-first-unlock"):
            self.assertIn(b"locked", self.scrubjay("sql", "c", name, "--create", expect=4).stderr)
        self.assertEqual(
            {problem["error"]["code"] for problem in self.report("check", "c", expect=4)["problems"]}, {"locked"}
        )
        self.scrubjay("migrate", "c", "--check")
        self.assertEqual((self.sql("SELECT * FROM t", path="none"), snapshot(self.root, times=True)), ("1\n", before))

    def test_what_cannot_be_rebuilt_or_is_not_to_be_goes_as_files(self):
        empty_container(self.root, "acme")
        with closing(sqlite3.connect(self.root / "Documents/odd.db")) as database:
            database.create_collation("backwards", lambda one, other: (one < other) - (one > other))
            database.executescript("CREATE TABLE t (x COLLATE backwards UNIQUE); INSERT INTO t VALUES ('a'), ('b')")
        with closing(sqlite3.connect(self.root / "Documents/torn.db")) as database:
            database.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (zeroblob(9000))")
        with open(self.root / "Documents/torn.db", "r+b") as file:
            file.seek(4096)
            file.write(b"\xff" * 100)
        abandoned_database(self.root / "Documents/asked.db", "CREATE TABLE t (x)")
        before = snapshot(self.root / "Documents")
        policy = self.write_policy({"match": "Documents/asked.db", "migrate": "protect", "rebuild": False})
        reasons = {
            step["path"]: step["reason"] for step in self.report("migrate", "c", "--yes", "--policy", policy)["steps"]
        }
        self.assertRegex(reasons["Documents/odd.db"], "as files.*backwards")
        self.assertIn("as files", reasons["Documents/torn.db"])
        self.assertEqual(sorted(os.listdir(self.root / "Documents")), sorted(f"{name}.age" for name in before))
        self.scrubjay("revert", "c", "--yes")
        self.assertEqual(snapshot(self.root / "Documents"), before)

    def test_logout_redacts_rows_of_a_protected_database(self):
        legacy = legacy_container(self.root)
        self.scrubjay("migrate", "c", "--yes")
        self.write_policy({"match": DATABASE, "logout": "redact", "sql": ["DELETE FROM notes WHERE id = 2"]}, app=APP)
        self.scrubjay("logout", "c", "--yes", "--policy", "policy.json")
        self.assertEqual(
            (self.sql("SELECT * FROM notes"), files_holding(["first note"], legacy.root)), ("1|first note\n", [])
        )

    @needs_sqlcipher
    def test_sqlcipher_and_the_command_read_each_others_writes(self):
        legacy_container(self.root)
        self.scrubjay("migrate", "c", "--yes")
        key = self.scrubjay("key", "export", "--app", APP, "--database", self.root / DATABASE).stdout.decode().strip()
        script = (
            "PRAGMA cipher_integrity_check; INSERT INTO notes VALUES (3, 'theirs'); SELECT body FROM notes WHERE id = 1"
        )
        self.assertEqual(self.stock(self.root / DATABASE, key, script), "[('first note',)]")
        self.assertEqual(self.sql("SELECT body FROM notes WHERE id = 3"), "theirs\n")

    @needs_sqlcipher
    def test_somebody_elses_sqlcipher_file_is_not_taken_for_ours(self):
        empty_container(self.root)
        self.stock(self.root / "Documents/theirs.db", "ab" * 32, "CREATE TABLE t (x)")
        before = snapshot(self.root / "Documents")
        self.assertEqual({file["class"] for file in self.report("ls", "c")["files"]}, {"unprotected"})
        for command in ("migrate", "revert"):
            self.scrubjay(command, "c", "--yes")
        self.assertEqual(snapshot(self.root / "Documents"), before)

    @needs_shared
    def test_every_sample_survives_migrate_and_revert(self):
        require("sqlite3")
        empty_container(self.root)
        for target in (self.root / "Documents/samples", self.scratch / "original"):
            shutil.copytree(SHARED / "samples", target, copy_function=shutil.copyfile)
            subprocess.run(["chmod", "-R", "u+w", target], check=True)
        names = [file["path"] for file in self.report("ls", "original")["files"] if file["kind"] == "database"]
        self.assertGreater(len(names), 6)
        for command in ("migrate", "check", "revert"):
            self.scrubjay(command, "c", *([] if command == "check" else ["--yes"]))
        for name in names:
            ours, theirs = contents(self.root / "Documents/samples" / name), contents(self.scratch / "original" / name)
            self.assertEqual(sorted(ours.splitlines()), sorted(theirs.splitlines()), name)

    def test_nothing_beside_or_behind_a_database_is_dropped(self):
        documents = empty_container(self.root) / "Documents"
        for name in ("travel", "w", "w-shm", "tail"):
            with closing(sqlite3.connect(documents / name)) as database:
                database.execute("CREATE TABLE t (x)")
        self.write(documents / "travel-journal", "Dear diary")
        self.write(documents / "w-wal", "text")
        with open(documents / "tail", "ab") as file:
            file.write(b"appended" * 1024)
        before = snapshot(documents)
        self.scrubjay("migrate", "c", "--yes")
        self.write(documents / "w-shm-journal", "A later diary")
        self.scrubjay("migrate", "c", "--check", expect=3)
        self.scrubjay("revert", "c", "--yes")
        after = snapshot(documents)
        self.assertEqual([name for name in before if after[name] != before[name]], ["w-shm"])
        self.assertIn("w-shm-journal", after)

    def test_a_rule_for_a_protected_file_beats_its_likeness_to_a_sidecar(self):
        empty_container(self.root, "acme")
        for name in ("n.txt", "n.txt-journal", "n.txt-wal"):
            self.scrubjay("put", "c", f"Documents/{name}")
        rules = [{"match": "Documents/n.txt-journal", "logout": "keep"}, {"match": "Documents/n.txt", "logout": "wipe"}]
        self.scrubjay("logout", "c", "--yes", "--policy", self.write_policy(*rules))
        self.assertEqual(os.listdir(self.root / "Documents"), ["n.txt-journal.age"])

    def test_revert_does_not_write_through_a_hard_link(self):
        legacy_container(self.root)
        self.scrubjay("migrate", "c", "--yes")
        self.write(f"c/{DATABASE}-journal", "")
        os.link(self.root / DATABASE, self.scratch / "outside")
        steps = self.report("revert", "c", "--yes", expect=1)["steps"]
        self.assertEqual({step["error"]["code"] for step in steps if "error" in step}, {"hard-link"})
