"""Logout, reset, revert, backup and check."""

import os
import plistlib
import shutil
import sqlite3
import subprocess
from contextlib import closing

from harness.legacy import APP, DATABASE, METADATA, PREFERENCES, empty_container, legacy_container
from harness.product import ProductCase, require, snapshot

NOTES = "Documents/notes.txt"


class MigratedCase(ProductCase):
    def setUp(self):
        super().setUp()
        self.root = self.scratch / "c"
        self.legacy = legacy_container(self.root)
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("migrate", "c", "--yes")

    def item(self, verb, service, *flags, account="a", **options):
        return self.scrubjay(
            "keychain", verb, "--app", APP, "--service", service, "--account", account, *flags, **options
        )

    def services(self, *flags):
        return [item["service"] for item in self.report("keychain", "list", "--app", APP, *flags)["items"]]


class Lifecycle(MigratedCase):
    def test_case_13_logout_keeps_what_it_is_told_to_even_while_locked(self):
        self.item("set", "licence", stdin=b"paid")
        self.write(f"c/{PREFERENCES}", plistlib.dumps({"password": self.legacy.secrets[0], "theme": "dark"}))
        self.write_policy(app=APP, keepItems=[{"service": "licence"}])
        self.scrubjay("passcode", "--new-passcode-file", self.write("pass", "p"))
        self.scrubjay("logout", "c", "--yes", "--policy", "policy.json", expect=4)
        self.scrubjay("logout", "c", "--check", "--policy", "policy.json")
        self.assertEqual((self.services(), os.listdir(self.root / "Library/Logs")), (["licence"], []))
        self.assertEqual(plistlib.loads((self.root / PREFERENCES).read_bytes()), {"theme": "dark"})
        self.assertEqual(self.item("get", "licence", "--passcode-file", "pass").stdout, b"paid")
        self.assertEqual(
            self.scrubjay("cat", "c", NOTES, "--passcode-file", "pass").stdout, self.legacy.documents[NOTES]
        )

    def test_reset_erases_every_copy_and_spares_other_apps(self):
        empty_container(self.scratch / "other", "other")
        self.scrubjay("put", "other", "x", stdin=b"theirs")
        self.item("set", "shared", "--group", "team", stdin=b"v")
        shutil.copytree(self.root, self.scratch / "saved")
        steps = self.report("reset", "c", "--yes")["steps"]
        self.assertEqual([("assurance" in step) for step in steps if step["action"] == "erase-keys"], [True, True])
        self.assertEqual(
            {path.name for path in self.root.rglob("*") if path.is_file()}, {METADATA, ".scrubjay-install"}
        )
        self.assertTrue((self.root / "Library/Preferences").is_dir())
        self.scrubjay("reset", "c", "--check")
        self.scrubjay("first-run", "c")
        self.scrubjay("put", "c", NOTES, stdin=b"afresh")
        for words in (["cat", "saved", NOTES], ["sql", "saved", DATABASE]):
            self.assertIn(b"does not hold", self.scrubjay(*words, expect=1).stderr)
        self.assertEqual((self.services(), self.services("--group", "team")), ([], ["shared"]))
        self.assertEqual(self.scrubjay("cat", "other", "x").stdout, b"theirs")

    def test_reset_keeps_the_keys_that_a_kept_file_needs(self):
        self.write_policy({"match": NOTES, "reset": "keep"}, app=APP)
        self.scrubjay("reset", "c", "--yes", "--policy", "policy.json", expect=1)
        self.assertEqual(self.scrubjay("cat", "c", NOTES).stdout, self.legacy.documents[NOTES])

    def test_revert_gives_back_the_data_as_it_is_now(self):
        self.scrubjay("put", "c", NOTES, stdin=b"edited")
        self.item("set", PREFERENCES, account="auth/token", stdin=b"Zq8rotated4Kd93LmXw01PbT7")
        self.item("set", "own")
        self.scrubjay("revert", "c", "--yes")
        self.assertEqual(((self.root / NOTES).read_bytes(), self.services()), (b"edited", ["own"]))
        self.assertEqual(
            plistlib.loads((self.root / PREFERENCES).read_bytes())["auth"], {"token": "Zq8rotated4Kd93LmXw01PbT7"}
        )
        self.scrubjay("revert", "c", "--check")
        self.scrubjay("migrate", "c", "--yes")
        self.assertEqual(self.item("get", PREFERENCES, account="auth/token").stdout, b"Zq8rotated4Kd93LmXw01PbT7")

    def test_revert_restores_each_type_and_a_deleted_file(self):
        values = {"pin": 1234, "key": b"\0\xff", "on": True, "ratio": 0.1, "tree": {"list": [1, "a"]}}
        self.write("c/Library/Preferences/t.plist", plistlib.dumps(values, fmt=plistlib.FMT_BINARY))
        self.write_policy({"match": "Library/Preferences/t.plist", "migrate": "lift", "keys": list(values)}, app=APP)
        self.scrubjay("migrate", "c", "--yes", "--policy", "policy.json")
        (self.root / PREFERENCES).unlink()
        self.scrubjay("revert", "c", "--yes")
        self.assertEqual(
            repr(sorted(plistlib.loads((self.root / "Library/Preferences/t.plist").read_bytes()).items())),
            repr(sorted(values.items())),
        )
        self.assertEqual(
            plistlib.loads((self.root / PREFERENCES).read_bytes())["auth"]["token"], self.legacy.secrets[2]
        )

    def test_cat_and_put_stay_inside_and_off_plain_files(self):
        (self.root / "Documents/out").symlink_to(self.scratch)
        self.scrubjay("put", "c", "Documents/out/x", expect=2)
        self.scrubjay("put", "c", "../x", expect=2)
        self.scrubjay("put", "c", PREFERENCES, expect=2)
        for name in ("Documents/absent", "Nowhere/absent", PREFERENCES):
            self.scrubjay("cat", "c", name, expect=5)
        self.assertFalse((self.scratch / "x.age").exists())

    def test_reset_keeps_the_keys_if_it_cannot_see_what_a_rule_keeps(self):
        self.write_policy({"match": "Documents", "reset": "keep"}, app=APP)
        self.as_plain_user()
        (self.root / "Documents").chmod(0)
        self.scrubjay("reset", "c", "--yes", "--policy", "policy.json", expect=1)
        (self.root / "Documents").chmod(0o700)
        self.assertEqual(self.scrubjay("cat", "c", NOTES).stdout, self.legacy.documents[NOTES])

    def test_reset_warns_of_the_original_and_of_what_stays(self):
        shutil.copytree(self.root, self.scratch / "copy")
        warnings = " ".join(
            self.report("reset", "copy", "--dry-run", "--shared-keys", "--profile", "plain")["warnings"]
        )
        self.assertRegex(warnings, f"copy of {self.root}.*no rule names stay: 2")


class Checking(MigratedCase):
    def test_case_18_a_file_cut_at_a_chunk_boundary_gives_no_data(self):
        photo = self.root / "Documents/photo.jpg.age"
        os.truncate(photo, photo.stat().st_size - (140_000 % 65536 + 16))
        self.assertEqual(self.scrubjay("cat", "c", "Documents/photo.jpg", expect=1).stdout, b"")
        self.scrubjay("revert", "c", "--yes", expect=1)
        self.assertEqual(sorted(os.listdir(photo.parent)), ["notes.txt", "photo.jpg.age"])

    def test_a_flip_anywhere_in_a_header_is_named(self):
        file = self.root / f"{NOTES}.age"
        sound = file.read_bytes()
        for offset in range(0, len(sound), 3):
            file.write_bytes(sound[:offset] + bytes([sound[offset] ^ 1]) + sound[offset + 1 :])
            self.assertEqual(
                [problem["path"] for problem in self.report("check", "c", expect=1)["problems"]],
                [f"{NOTES}.age"],
                offset,
            )

    def test_each_damaged_thing_is_named(self):
        self.assertEqual(self.report("check", "c")["summary"], {"files": 4, "items": 1, "problems": 0})
        for name, offset in (("Documents/photo.jpg.age", 70_000), (DATABASE, 5000)):
            data = bytearray((self.root / name).read_bytes())
            data[offset] ^= 1
            (self.root / name).write_bytes(data)
        with closing(sqlite3.connect(self.home / "keychain.db")) as database, database:
            database.execute("UPDATE items SET content = zeroblob(90)")
        problems = self.report("check", "c", expect=1)["problems"]
        self.assertEqual(
            [(p["path"], p["error"]["code"]) for p in problems],
            [(path, "damaged") for path in ("Documents/photo.jpg.age", DATABASE, "keychain.db")],
        )
        self.assertIn("auth/token", problems[2]["error"]["message"])

    def test_a_cut_or_disguised_database_is_damaged_and_not_plain(self):
        sound = (self.root / DATABASE).read_bytes()
        for content in (b"x" + sound[1:], sound[:-100]):
            (self.root / DATABASE).write_bytes(content)
            self.assertEqual(
                [problem["path"] for problem in self.report("check", "c", expect=1)["problems"]], [DATABASE]
            )
        self.scrubjay("migrate", "c", "--check")
        self.scrubjay("revert", "c", "--yes", expect=1)

    def test_a_lost_keychain_is_not_an_empty_one(self):
        for lose in (lambda path: path.write_bytes(b""), lambda path: path.unlink()):
            lose(self.home / "keychain.db")
            self.item("get", PREFERENCES, account="auth/token", expect=1)
            self.scrubjay("check", "c", expect=1)
        self.scrubjay("revert", "c", "--yes", expect=1)
        self.assertEqual((self.root / NOTES).read_bytes(), self.legacy.documents[NOTES])

    def test_one_damaged_item_stops_nothing_else(self):
        self.item("set", "other")
        self.item("set", "shared", "--group", "team")
        with closing(sqlite3.connect(self.home / "keychain.db")) as database, database:
            database.execute("UPDATE items SET attributes = x'00' WHERE rowid > 1")
        self.assertEqual(len(self.report("check", "c", expect=1)["problems"]), 2)
        self.assertEqual(len(self.report("keychain", "list", "--app", APP, expect=1)["items"]), 1)
        self.assertEqual(self.report("backup", "b.age", "--passphrase-file", self.write("p"), expect=1)["items"], 1)
        policy = self.write_policy(app=APP, keepItems=[{"service": "licence"}])
        self.scrubjay("logout", "c", "--yes", "--policy", policy, expect=1)
        self.item("get", PREFERENCES, account="auth/token", expect=5)
        self.assertEqual(os.listdir(self.root / "Library/Logs"), [])


class Backups(MigratedCase):
    def setUp(self):
        require("age")
        super().setUp()
        subprocess.run(["age-keygen", "-o", self.scratch / "identity"], check=True, capture_output=True)
        self.recipient = subprocess.check_output(["age-keygen", "-y", self.scratch / "identity"]).strip()

    def new_home(self):
        self.environment["SCRUBJAY_HOME"] = "second"
        self.scrubjay("init", "--no-passcode")

    def test_another_home_opens_the_files_and_can_revert(self):
        self.item("set", "bound", "--accessible", "always-this-device-only")
        self.scrubjay("put", "c", "Documents/mail", "--class", "complete-unless-open", stdin=b"mail")
        self.scrubjay("backup", "keys.age", "--recipient", self.recipient)
        self.scrubjay("backup", "keys.age", "--recipient", self.recipient, expect=2)
        self.new_home()
        self.scrubjay("cat", "c", NOTES, expect=1)
        for _ in range(2):
            self.scrubjay("restore", "keys.age", "--identity", "identity")
        self.assertEqual(self.services(), [PREFERENCES])
        self.assertEqual(self.report("check", "c")["summary"], {"files": 5, "items": 1, "problems": 0})
        self.scrubjay("revert", "c", "--yes")
        self.assertEqual((self.root / "Documents/mail").read_bytes(), b"mail")

    def test_a_passphrase_and_what_is_refused(self):
        self.scrubjay("backup", "keys.age", "--passphrase-file", self.write("phrase", "long phrase"))
        self.new_home()
        self.scrubjay("restore", "keys.age", "--identity", "identity", expect=4)
        empty_container(self.scratch / "new")
        self.scrubjay("put", "new", "x")
        before = snapshot(self.scratch / "second")
        self.assertEqual(
            self.report("restore", "keys.age", "--passphrase-file", "phrase", expect=2)["error"]["code"], "conflict"
        )
        self.assertEqual(snapshot(self.scratch / "second"), before)

    def test_restore_keeps_a_newer_value_unless_told(self):
        self.item("set", "api", stdin=b"old")
        self.scrubjay("backup", "keys.age", "--recipient", self.recipient, "--app", APP)
        self.item("set", "api", stdin=b"new")
        for flags, code, value in (([], 1, b"new"), (["--replace"], 0, b"old")):
            self.scrubjay("restore", "keys.age", "--identity", "identity", *flags, expect=code)
            self.assertEqual(self.item("get", "api").stdout, value)

    def test_age_alone_recovers_a_file_from_a_backup(self):
        self.scrubjay("backup", "keys.age", "--recipient", self.recipient)
        script = f"age -d -i identity keys.age | grep -o 'AGE-SECRET-KEY-.*' | age -d -i - c/{NOTES}.age"
        self.assertEqual(subprocess.check_output(script, shell=True, cwd=self.scratch), self.legacy.documents[NOTES])

    def test_replace_takes_only_a_backup(self):
        for _ in range(2):
            self.scrubjay("backup", "keys.age", "--recipient", self.recipient, "--replace")
        before = snapshot(self.scratch)
        for target in ("home/device.key", f"c/{NOTES}.age", "identity"):
            self.scrubjay("backup", target, "--recipient", self.recipient, "--replace", expect=2)
        self.assertEqual(snapshot(self.scratch), before)
