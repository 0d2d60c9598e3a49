"""Encrypted iOS backups. PyPI's iphone-backup-decrypt is the judge of those that the tests make."""

import hashlib
import os
import plistlib
import random
import sqlite3
import unittest
from contextlib import closing

from harness.handoff import TOKEN
from harness.product import CHECKOUT, ProductCase, files_holding, snapshot

APP = "AppDomain-com.acme.notes"
NOTES = f"{APP}/Documents/notes.txt"
OPEN = ("--backup-password-file", "password")


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@unittest.skipUnless("SCRUBJAY_TEST_PYTHON" in os.environ, "needs iphone-backup-decrypt")
class EncryptedBackups(ProductCase):
    def setUp(self):
        super().setUp()
        self.write("password", "pä55 word\r\n")
        for size in (0, 1, 15, 16, 17, 31, 300_000):
            self.write(
                f"tree/HomeDomain/Library/Notes/é {size}.txt", bytes(random.Random(size).choices(b"ab \n", k=size))
            )
        self.write(NOTES.replace(APP, f"tree/{APP}"), "harmless\n")

    def peer(self, words):
        self.sh(f"{os.environ['SCRUBJAY_TEST_PYTHON']} {CHECKOUT}/Tests/harness/ios_backup.py {words}")

    def make(self, form=""):
        self.peer(f"make tree b 'pä55 word' {form}")

    def test_we_read_the_same_files_as_the_peer(self):
        self.make()
        self.peer("read b theirs 'pä55 word'")
        before = snapshot(self.scratch / "b", times=True)
        self.scrubjay("sanitize", "b", *OPEN, "--output", "o", "--receipt", "r.json")
        self.assertEqual(contents(self.scratch / "o"), contents(self.scratch / "theirs"))
        self.assertEqual(contents(self.scratch / "o"), contents(self.scratch / "tree"))
        self.assertEqual(
            {one["path"] for one in self.report("ls", "b", *OPEN)["files"]}, set(contents(self.scratch / "o"))
        )
        self.scrubjay("verify", "o", "--receipt", "r.json")
        self.assertEqual(snapshot(self.scratch / "b", times=True), before)

    def test_an_old_one_whose_list_is_plain(self):
        self.make("old")
        self.scrubjay("sanitize", "b", *OPEN, "--output", "o")
        self.assertEqual(contents(self.scratch / "o"), contents(self.scratch / "tree"))
        self.assertIn(b"--backup-password-file", self.scrubjay("scan", "b", expect=1).stderr)

    def test_secrets_are_found_and_masked_and_reach_no_disk(self):
        self.write(f"tree/{NOTES}", f"got {TOKEN}\n")
        self.write(f"tree/{APP}/Library/Cookies/Cookies.binarycookies", "cook")
        self.write(f"tree/{APP}/Library/Preferences/a.plist", plistlib.dumps({"token": TOKEN}, fmt=plistlib.FMT_BINARY))
        with closing(sqlite3.connect(self.scratch / f"tree/{APP}/Documents/a.db")) as database:
            database.executescript(f"CREATE TABLE t (a); INSERT INTO t VALUES ('{TOKEN}')")
        self.make()
        self.sh("rm -r tree")
        findings = self.report("scan", "b", *OPEN, expect=3)["findings"]
        self.assertEqual(len({one["member"] for one in findings if one["rule"] == "github-token"}), 3)
        self.scrubjay("sanitize", "b", *OPEN, "--output", "o", "--mask", "--app", "com.acme.notes")
        self.assertEqual((self.scratch / "o" / NOTES).read_text(), "got REDACTED-github-token-1\n")
        self.assertEqual(os.listdir(self.scratch / "o"), [APP])
        self.assertFalse((self.scratch / "o" / APP / "Library/Cookies/Cookies.binarycookies").exists())
        self.assertEqual(files_holding([TOKEN], self.scratch), [])

    def test_a_wrong_password(self):
        self.make()
        self.write("password", "another\n")
        for words in (["scan"], ["ls"], ["sanitize", "--output", "o"]):
            self.scrubjay(*words, "b", *OPEN, expect=4)
        self.assertFalse((self.scratch / "o").exists())

    def test_in_place_it_is_refused(self):
        self.make()
        before = snapshot(self.scratch / "b")
        self.assertIn(b"--output", self.scrubjay("sanitize", "b", *OPEN, "--yes", expect=2).stderr)
        self.assertEqual(snapshot(self.scratch / "b"), before)

    def test_damage_is_never_clean(self):
        self.make()
        name = hashlib.sha1("HomeDomain-Library/Notes/é 300000.txt".encode()).hexdigest()
        file = f"d/{name[:2]}/{name}"
        damages = [f"rm {file}", f"truncate -s 0 {file}", f"truncate -s 4096 {file}", f"truncate -s -3 {file}"]
        damages += ["truncate -s 4096 d/Manifest.db", "rm d/Manifest.db", "truncate -s 300 d/Manifest.plist"]
        for script in damages:
            with self.subTest(script):
                self.sh(f"rm -rf d o; cp -a b d; {script}")
                self.assertIn(self.scrubjay("sanitize", "d", *OPEN, "--output", "o", expect=None).returncode, (1, 2))
                self.assertIn(self.scrubjay("scan", "d", *OPEN, "--strict", expect=None).returncode, (1, 2))
