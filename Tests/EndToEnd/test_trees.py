"""A rule means the same in every kind of tree. Tests/Torture/test_one_decision.py tries that at random."""

import io
import json
import os
import sqlite3
import subprocess
import tarfile
import time
from contextlib import closing

from harness.handoff import TOKEN, all_bytes, tar, write_image
from harness.product import ProductCase, long, remove_tree, require


class Case(ProductCase):
    def copy(self, source, *rules, flags=(), **options):
        self.write_policy(*rules)
        return self.report("sanitize", source, "--output", "out", "--policy", "policy.json", *flags, **options)

    def members(self):
        with tarfile.open(self.scratch / "out") as archive:
            return {one.name: archive.extractfile(one).read() for one in archive if not one.isdir()}


class Rules(Case):
    def test_a_members_age_counts(self):
        self.write("a.tar", tar({"old.log": {"data": "x", "mtime": 1}, "new.log": {"data": "y", "mtime": time.time()}}))
        self.copy("a.tar", {"match": "*.log", "sanitize": "wipe", "olderThan": "30d"})
        self.assertEqual(self.members(), {"new.log": b"y"})

    def test_sql_runs_on_a_member(self):
        with closing(sqlite3.connect(self.scratch / "db")) as database:
            database.executescript("CREATE TABLE people(name); INSERT INTO people VALUES ('Ann Example')")
        self.write("a.tar", tar({"db": (self.scratch / "db").read_bytes()}))
        self.copy("a.tar", {"match": "db", "sanitize": "redact", "sql": ["DELETE FROM people"]})
        self.assertTrue(self.members()["db"].startswith(b"SQLite format 3"))
        self.assertNotIn(b"Ann Example", self.members()["db"])

    def test_a_part_of_a_store_is_not_left_out(self):
        store = {"db/CURRENT": "MANIFEST-000002\n", "db/MANIFEST-000002": "m", "db/000003.log": "rows"}
        self.write("a.tar", tar(store))
        report = self.copy("a.tar", {"match": "**/*.log", "sanitize": "wipe"}, expect=1)
        self.assertIn("is damaged without it", json.dumps(report["steps"]))
        self.assertEqual(set(self.members()), set(store))

    def test_a_hard_link_keeps_its_content_when_its_other_name_goes(self):
        self.write("a.tar", tar({"a.log": "text", "b.txt": {"type": tarfile.LNKTYPE, "linkname": "a.log"}}))
        self.copy("a.tar", {"match": "*.log", "sanitize": "wipe"})
        self.assertEqual(self.members(), {"b.txt": b"text"})

    def test_a_link_to_a_sparse_member_does_not_get_its_packed_data(self):
        script = "truncate -s 1M a; echo data >>a; ln a b; tar -Scf a.tar a b"
        subprocess.run(["bash", "-ec", script], cwd=self.scratch, check=True)
        self.copy("a.tar", {"match": "a", "sanitize": "wipe"}, expect=1)
        self.assertEqual(self.members(), {})

    def test_a_store_that_lies_in_two_layers_stays_whole(self):
        lower = tar({"db/CURRENT": "MANIFEST-000002\n", "db/MANIFEST-000002": "m"})
        write_image(self.scratch / "image", {"amd64": [lower, tar({"db/000003.log": "its rows"})]})
        self.copy("image", {"match": "**/*.log", "sanitize": "wipe"}, expect=1)
        self.assertIn(b"its rows", all_bytes(self.scratch / "out"))

    def test_a_rule_reaches_an_image_in_a_directory(self):
        write_image(self.scratch / "c/private/image", {"amd64": [tar({"a": "private text"})]})
        self.write("c/private/image/README", "stays")
        self.copy("c", {"match": "**/README", "sanitize": "keep"}, {"match": "private/**", "sanitize": "wipe"})
        self.assertEqual([one.name for one in (self.scratch / "out").rglob("*") if one.is_file()], ["README"])

    def test_a_sidecar_that_cannot_go_fails_the_run(self):
        (self.scratch / "c").mkdir()
        with closing(sqlite3.connect(self.scratch / "w.db")) as database:
            database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t(a)")
            for name in ("w.db", "w.db-wal"):
                self.write(f"c/{name}", (self.scratch / name).read_bytes())
        rules = ({"match": "*-wal", "sanitize": "wipe"}, {"match": "w.db", "sanitize": "keep", "rebuild": False})
        self.copy("c", *rules, expect=1)
        self.scrubjay("sanitize", "c", "--policy", "policy.json", "--yes", expect=1)
        self.assertTrue((self.scratch / "c/w.db-wal").exists() and (self.scratch / "out/w.db-wal").exists())

    def test_a_receipt_hides_a_secret_directory_above_an_accepted_finding(self):
        self.write(f"c/{TOKEN}/.env", "DB_PASSWORD=Kqzt47mwrpx562\n")
        self.write_policy(accept=[{"match": "**", "reason": "known"}])
        self.scrubjay("sanitize", "c", "--output", "out", "--policy", "policy.json", "--receipt", "receipt")
        self.assertNotIn(TOKEN, (self.scratch / "receipt").read_text())

    def test_a_log_in_a_later_layer_shares_its_databases_fate(self):
        with closing(sqlite3.connect(self.scratch / "db")) as database:
            database.executescript("CREATE TABLE t(a); PRAGMA journal_mode = WAL; INSERT INTO t VALUES ('Bob Example')")
            layers = [tar({name: (self.scratch / name).read_bytes()}) for name in ("db", "db-wal")]
        write_image(self.scratch / "image", {"amd64": layers})
        self.copy("image", {"match": "db", "sanitize": "redact", "sql": ["DELETE FROM t"]}, expect=1)
        remove_tree(self.scratch / "out")
        self.copy("image", {"match": "db", "sanitize": "wipe"})
        self.assertNotIn(b"Bob Example", all_bytes(self.scratch / "out"))

    def test_a_rule_that_names_a_link_must_reach_its_file(self):
        require("zip")
        self.write("c/data/real.txt", "private")
        (self.scratch / "c/app.txt").symlink_to("data/real.txt")
        (self.scratch / "c/out.txt").symlink_to("/dev/stdout")
        subprocess.run(["bash", "-ec", "cd c; tar -cf ../a.tar .; zip -qry ../a.zip ."], cwd=self.scratch, check=True)
        for glob, code in (("*.txt", 1), ("**/*.txt", 0)):
            for source in ("c", "a.tar", "a.zip"):
                self.copy(source, {"match": glob, "sanitize": "truncate"}, expect=code)
                remove_tree(self.scratch / "out")
            self.scrubjay("sanitize", "c", "--policy", "policy.json", "--yes", expect=code)

    def test_a_finding_is_accepted_under_one_name_of_a_file_only(self):
        self.write("a.tar", tar({"samples/a": TOKEN, "live": {"type": tarfile.LNKTYPE, "linkname": "samples/a"}}))
        self.write_policy(accept=[{"match": "samples/**"}])
        findings = self.report("scan", "a.tar", "--policy", "policy.json", expect=3)["findings"]
        self.assertEqual([finding["member"] for finding in findings], ["live"])

    def test_an_archive_that_lists_its_top_has_no_second_one(self):
        self.write("a.tar", tar({".": {"type": tarfile.DIRTYPE}, "./data/a.log": "stays"}))
        self.copy("a.tar", {"match": "*.log", "sanitize": "wipe"})
        self.assertEqual(list(self.members().values()), [b"stays"])

    def test_what_sql_leaves_is_wiped_with_its_database(self):
        with closing(sqlite3.connect(self.write("c/db", ""))) as database:
            database.executescript(f"CREATE TABLE t(a); CREATE TABLE u AS SELECT '{TOKEN}'; INSERT INTO t VALUES (1)")
        self.copy("c", {"match": "db", "sanitize": "redact", "sql": ["DELETE FROM t"]}, flags=["--wipe-findings"])
        self.assertEqual(list((self.scratch / "out").iterdir()), [])

    def test_a_home_in_an_archive_is_found_and_left_out(self):
        self.scrubjay("init", "--no-passcode")
        self.write("notes", "text")
        with tarfile.open(self.scratch / "a.tar", "w") as archive:
            for name in ("home", "notes"):
                archive.add(self.scratch / name, name)
        self.assertIn("scrubjay-home", {one["rule"] for one in self.report("scan", "a.tar", expect=3)["findings"]})
        self.copy("a.tar")
        self.assertEqual(self.members(), {"notes": b"text"})

    def test_an_attribute_is_masked_in_place_as_in_a_copy(self):
        file = self.write("c/notes", "text")
        os.setxattr(file, "user.origin", TOKEN.encode())
        self.scrubjay("sanitize", "c", "--mask", "--yes")
        self.assertRegex(os.getxattr(file, "user.origin"), rb"^REDACTED-")
        self.assertEqual(file.read_text(), "text")


@long
class Limits(Case):
    def assert_unexamined(self, cause):
        self.assertIn(cause, self.scrubjay("scan", "--strict", "a.tar", expect=1).stderr.decode())

    def test_a_name_over_the_limit(self):
        self.write("a.tar", tar({"ab/" * 6000 + "x": "text"}))
        self.assert_unexamined("over 16 KiB long")

    def test_too_many_members(self):
        self.write("a.tar", tarfile.TarInfo("f").tobuf() * 500_001 + bytes(1024))
        self.assert_unexamined("more than 500000 members")

    def test_a_long_list_of_members_is_copied_whole(self):
        members = {f"{'directory/' * 20}{number}": TOKEN if number == 5999 else "text" for number in range(6000)}
        self.write("a.tar", tar(members))
        self.copy("a.tar", flags=["--mask"])
        with tarfile.open(fileobj=io.BytesIO((self.scratch / "out").read_bytes())) as archive:
            self.assertEqual(archive.getnames(), list(members))
        self.assertNotIn(TOKEN.encode(), all_bytes(self.scratch / "out"))
