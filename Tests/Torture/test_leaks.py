"""Every run in these tests is searched for secrets. These are the runs with the best chance to show one."""

import plistlib
import re
from pathlib import Path

from scenarios import change, item
from world import WorldCase

from harness.legacy import APP, DATABASE, PREFERENCES


class Leaks(WorldCase):
    def setUp(self):
        super().setUp()
        self.world.plant()
        self.world.secrets.append((self.world.home / "device.key").read_text().strip())

    def test_the_search_finds_a_secret_in_the_output(self):
        self.world.change("migrate")
        with self.assertRaisesRegex(AssertionError, "the secret"):
            self.world.run("cat", self.container, "Documents/notes.txt")

    def test_no_report_or_receipt_holds_a_secret(self):
        world, known, receipt = self.world, self.world.scratch / "known", self.world.scratch / "receipt.json"
        known.write_text("\n".join(world.secrets))
        world.save()
        for form in ("text", "json", "sarif"):
            world.run("scan", self.container, "-v", "--format", form, "--find-file", known, expect=3)
        for form in ([], ["-v"], ["--json"]):
            world.go_back()
            for command in ("first-run", "purge", "migrate", "upgrade", "revert", "logout", "reset"):
                world.run(command, self.container, "--dry-run", *form)
                world.run(command, self.container, "--yes", *form)
            world.go_back()
            world.run("sanitize", self.container, "-y", "--find-file", known, "--receipt", receipt, *form, expect=3)
            world.require_no_secret(receipt.read_bytes(), "the receipt")
        world.go_back()
        world.change("migrate")
        for words in (
            ["ls", self.container],
            ["check", self.container],
            ["status"],
            ["keychain", "list", "--app", APP],
        ):
            world.run(*words)
            world.run(*words, "--json")

    def test_no_complaint_about_a_broken_file_quotes_it(self):
        world, secret = self.world, self.world.secret()
        whole = plistlib.dumps({"password": secret})
        for number, content in enumerate(
            [
                whole[:-20],
                whole.replace(b"string>", b"integer>"),
                whole.replace(b"string>", b"date>"),
                whole.replace(b"string>", b"real>"),
                whole.replace(secret.encode(), f"&{secret};".encode()),
                plistlib.dumps({"password": secret}, fmt=plistlib.FMT_BINARY)[:-9],
                f'{{"password": {secret}}}'.encode(),
                f'{{ password = "{secret}'.encode(),
            ]
        ):
            world.write(f"Library/Preferences/{number}.plist", content)
        for command in ("migrate", "logout"):
            self.assertGreaterEqual(len(world.change(command, "-v", expect=1).failures), 6)
        world.run("scan", self.container, "-v", expect=None)

    def test_no_complaint_about_a_wrong_argument_quotes_the_file(self):
        world, wrong = self.world, self.world.passcode("wrong")
        world.change("migrate")
        for words in (
            change(world, "migrate", "--policy", wrong),
            change(world, "sanitize", "--receipt", wrong),
            change(world, "sanitize", "--receipt", "receipt", "--sign-key", wrong),
            change(world, "revert", "--device-key-file", wrong),
            ["restore", wrong, "--identity", wrong],
            ["restore", wrong, "--passphrase-file", wrong],
            ["check", self.container, "--receipt", wrong],
        ):
            self.assertNotEqual(world.run(*words, expect=None).code, 0)

    def test_no_conflict_shows_the_values(self):
        world = self.world
        world.change("migrate")
        world.write(PREFERENCES, plistlib.dumps({"auth": {"token": world.secret()}}))
        self.assertEqual(world.change("migrate", expect=1).failures, {PREFERENCES: "conflict"})
        world.run("keychain", "set", *item(), stdin=world.secret().encode())
        self.assertNotEqual(world.run("keychain", "set", *item(), "--add", stdin=b"x", expect=None).code, 0)
        world.run(
            "sql",
            self.container,
            DATABASE,
            stdin=f"INSERT INTO notes VALUES (1, '{world.secret()}')".encode(),
            expect=1,
        )

    def test_a_run_can_leave_no_core_dump(self):
        with self.world.paused(1, *change(self.world, "migrate")) as run:
            process = Path(f"/proc/{run.process.pid}")
            has_no_room = re.search(r"Max core file size +0 +0 ", (process / "limits").read_text())
            self.assertTrue(has_no_room)
