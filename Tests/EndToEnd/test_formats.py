"""What a release stored still opens, and docs/reference/formats.md is enough to write another reader."""

import hashlib
import hmac
import json
import os
import plistlib
import sqlite3
import subprocess
from contextlib import closing

from harness.aead import open_box
from harness.legacy import APP, DATABASE, PREFERENCES, legacy_container
from harness.product import CHECKOUT, ProductCase

CLASSES = ("complete", "complete-unless-open", "until-first-unlock", "none")


def derive(key, info, salt=b""):
    return hmac.digest(hmac.digest(salt, key, "sha256"), info.encode() + b"\1", "sha256")


def record(path):
    *lines, last = path.read_bytes().splitlines(keepends=True)
    assert last.split() == [b"sha256", hashlib.sha256(b"".join(lines)).hexdigest().encode()]
    return dict(line.decode().rstrip().split(" ", 1) for line in lines[1:])


class ReceiptVersion2(ProductCase):
    def test_it_still_matches_its_tree(self):
        image = self.write("c/image", b"start")
        image.chmod(0o644)
        os.truncate(image, 1 << 30)
        self.scrubjay("check", "c", "--receipt", CHECKOUT / "Tests/Fixtures/receipt-version-2.json")


class Version1(ProductCase):
    def setUp(self):
        super().setUp()
        archive = CHECKOUT / "Tests/Fixtures/version-1.tar.gz"
        subprocess.run(["tar", "--no-same-owner", "-pxf", archive], cwd=self.scratch, check=True)
        self.legacy = legacy_container(self.scratch / "expected")
        # The stored picture has no header of JPEG's.
        photo = "Documents/photo.jpg"
        self.legacy.documents[photo] = b"\xfd\xc8\xc08" + self.legacy.documents[photo][4:]

    def assert_reverts_whole(self, *keys):
        self.scrubjay("revert", "c", "--yes", *keys)
        root = self.scratch / "c"
        expected = {f"Documents/{name}": name.encode() for name in CLASSES} | self.legacy.documents
        expected |= {".env": b'# comment\nexport TOKEN="t0ken"\n', "config.json": b'{"db": {"password": 42}}'}
        self.assertEqual({name: (root / name).read_bytes() for name in expected}, expected)
        self.assertEqual(*(plistlib.loads((tree / PREFERENCES).read_bytes()) for tree in (root, self.legacy.root)))
        with closing(sqlite3.connect(root / DATABASE)) as database:
            self.assertEqual(database.execute("SELECT * FROM notes").fetchall(), self.legacy.rows)

    def test_home_and_container(self):
        keys = ["--passcode-file", "passcode", "--account", "a"]
        self.assertEqual(self.scrubjay("keychain", "get", "--app", APP, "--service", "s", *keys).stdout, b"bound")
        internet = ["--group", "team", "--server", "example.com", "--port", "443", "--protocol", "https"]
        self.assertEqual(self.scrubjay("keychain", "get", *internet, *keys).stdout, b"shared")
        self.assertEqual(self.report("first-run", "c")["firstRun"], "same-install")
        self.assert_reverts_whole(*keys[:2])

    def test_restored_home(self):
        self.assert_reverts_whole("--home", "restored")

    def test_backup(self):
        self.scrubjay("init", "--no-passcode", "--home", "new")
        self.scrubjay("restore", "backup.age", "--identity", "identity", "--home", "new")
        self.assert_reverts_whole("--home", "new")

    def test_receipt(self):
        self.scrubjay("check", "handoff", "--receipt", "receipt.json")

    def test_a_reader_written_from_the_manual(self):
        device, device_key = record(self.home / "device"), (self.home / "device.key").read_bytes().strip()
        stretched = hashlib.scrypt(
            b"fixture", salt=bytes.fromhex(device["salt"]), n=1 << 17, r=8, p=1, maxmem=1 << 28, dklen=32
        )
        device_a = open_box(
            derive(stretched + device_key, "scrubjay 1 passcode"),
            bytes.fromhex(device["key-A"]),
            f"{device['id']} key-A",
        )
        device_d = open_box(
            derive(device_key, "scrubjay 1 device"), bytes.fromhex(device["key-D"]), f"{device['id']} key-D"
        )

        def class_a(purpose):
            sealed = bytes.fromhex(record(self.home / f"apps/{APP}/{purpose}.key")["seed"])
            return derive(
                open_box(device_d, sealed, f"apps/{APP} {purpose}-keys seed") + device_a, "scrubjay 1 class A"
            )

        exported = self.scrubjay(
            "key", "export", "--app", APP, "--database", f"c/{DATABASE}", "--passcode-file", "passcode"
        )
        salt = (self.scratch / "c" / DATABASE).read_bytes()[:16]
        self.assertEqual(derive(class_a("files"), "scrubjay 1 database", salt).hex(), exported.stdout.decode().strip())
        with closing(sqlite3.connect(self.home / "keychain.db")) as database:
            rows = database.execute(
                "SELECT tag, salt, content FROM items WHERE owner = ? AND class = 'A'", [f"apps/{APP}"]
            ).fetchall()
        key = class_a("keychain")
        contents = [
            open_box(derive(key, "scrubjay 1 item content", s), box, f"apps/{APP} A {tag.hex()}")
            for tag, s, box in rows
        ]
        values = {content[4 : 4 + int.from_bytes(content[:4], "big")] for content in contents}
        self.assertEqual(values, {b"t0ken", b"42", *self.legacy.lifted.values()})


class RollbackFormats(ProductCase):
    def test_they_open_and_do_their_jobs(self):
        archive = CHECKOUT / "Tests/Fixtures/rollback-1.tar.gz"
        subprocess.run(["tar", "-C", self.scratch, "--no-same-owner", "-xzf", archive], check=True)
        self.environment["SCRUBJAY_PASSCODE_FILE"] = "passcode"
        self.assertEqual(self.report("check", "c")["summary"], {"files": 3, "items": 1, "problems": 0})
        replaced = self.report("backup", "backup.age", "--passphrase-file", "passcode", "--replace")
        self.assertNotIn("keptBackup", replaced)
        marker = (self.scratch / "c/.scrubjay-install").read_bytes()
        accounts = self.write("c/accounts.json", '[{"user": "bob"}, {"user": "alice"}]')
        self.scrubjay("revert", "c", "--yes")
        self.assertEqual(json.loads(accounts.read_text())[1], {"user": "alice", "password": "New4Hd81mxTr6yVb"})
        sparse = self.scratch / "c/sparse"
        self.assertEqual((sparse.read_bytes(), sparse.stat().st_blocks < 100), (b"early".ljust(200 << 10, b"\0"), True))
        self.assertIn("Old7Gq93kfLw2zPq", (self.scratch / "c/.scrubjay-aside/1/accounts.json.secrets.json").read_text())
        accounts.unlink()
        self.write("c/.scrubjay-install", marker)
        self.assertIn(b"0/password", self.scrubjay("check", "c", expect=1).stderr)


class ConfigurationFormats(ProductCase):
    def test_the_entries_of_every_dialect_go_back(self):
        archive = CHECKOUT / "Tests/Fixtures/configuration-1.tar.gz"
        subprocess.run(["tar", "-C", self.scratch, "--no-same-owner", "-xzf", archive], check=True)
        self.assertEqual(self.report("check", "c")["summary"]["items"], 10)
        self.scrubjay("revert", "c", "--yes")
        for file in (self.scratch / "before").iterdir():
            self.assertEqual((self.scratch / "c" / file.name).read_bytes(), file.read_bytes())

    def test_a_quoted_ini_value_goes_back_before_its_comment_and_a_known_copy_stays_known(self):
        archive = CHECKOUT / "Tests/Fixtures/settings-1.tar.gz"
        subprocess.run(["tar", "-C", self.scratch, "--no-same-owner", "-xzf", archive], check=True)
        self.assertIn("value", record(self.home / "apps/acme/logged-out"))
        self.assertEqual(bytes.fromhex(record(self.home / "apps/acme/policy")["file"]), b"policy.json")
        findings = self.report("logout", "c", "--yes", "--shared-keys", expect=3)["findings"]
        self.assertEqual([(finding["path"], finding["rule"]) for finding in findings], [("copy", "known-value")])
        self.scrubjay("revert", "c", "--yes")
        self.assertEqual((self.scratch / "c/a.ini").read_bytes(), (self.scratch / "before").read_bytes())

    def test_a_line_of_words_finds_its_block(self):
        archive = CHECKOUT / "Tests/Fixtures/words-1.tar.gz"
        subprocess.run(["tar", "-C", self.scratch, "--no-same-owner", "-xzf", archive], check=True)
        file = self.write("c/a.conf", "host b\nuser u\nhost a\nuser u\n")
        self.scrubjay("revert", "c", "--yes")
        self.assertEqual(file.read_text(), "host b\nuser u\npassword Wm4tY8qzLc52\nhost a\nuser u\n")


class AuditFormats(ProductCase):
    def setUp(self):
        super().setUp()
        archive = CHECKOUT / "Tests/Fixtures/audit-1.tar.gz"
        subprocess.run(["tar", "-C", self.scratch, "--no-same-owner", "-xzf", archive], check=True)

    def assert_whole(self):
        self.assertEqual(self.scrubjay("policy", "c").stdout, (self.scratch / "policy.json").read_bytes())
        former = self.scrubjay("key", "export", "--app", "acme", "--former-keys").stdout
        # That of the directory which has lost its encryption follows.
        self.assertEqual(former.splitlines()[:-1], (self.scratch / "former").read_bytes().splitlines())
        self.assertTrue(self.report("status")["appDetails"][0]["needsRotation"])
        self.assertIn(b"should be a transparent directory", self.scrubjay("run", "c", "--", "true", expect=125).stderr)

    def test_the_home(self):
        self.assert_whole()
        self.assertEqual(set(record(self.home / "apps/other/reset")), {"state"})
        findings = self.report("logout", "c", "--yes", "--shared-keys", expect=3)["findings"]
        self.assertEqual([(finding["path"], finding["rule"]) for finding in findings], [("copy", "known-value")])

    def test_the_backup(self):
        self.environment["SCRUBJAY_HOME"] = "new"
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("restore", "backup.age", "--identity", "identity")
        self.assert_whole()
