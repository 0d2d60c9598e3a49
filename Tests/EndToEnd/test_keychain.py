"""Keychain items."""

import os
import sqlite3
from contextlib import closing

from harness.product import ProductCase, files_holding

ITEM = ("--app", "acme", "--service", "api", "--account", "me")


class Keychain(ProductCase):
    def setUp(self):
        super().setUp()
        self.scrubjay("init", "--no-passcode")

    def items(self, *words):
        return self.report("keychain", "list", *(words or ("--app", "acme")))["items"]

    def test_exact_bytes_up_to_the_limit(self):
        for value in (b"", b"line\n", b"\0\xff\r\n", os.urandom(1 << 20)):
            self.scrubjay("keychain", "set", *ITEM, stdin=value)
            self.assertEqual(self.scrubjay("keychain", "get", *ITEM).stdout, value)
        self.assertEqual(
            self.report("keychain", "set", *ITEM, stdin=value + b"x", expect=2)["error"]["code"], "too-large"
        )
        self.assertEqual(self.scrubjay("keychain", "get", *ITEM).stdout, value)

    def test_add_update_and_delete(self):
        for words in (["get"], ["delete"], ["set", "--update"]):
            self.scrubjay("keychain", *words, *ITEM, expect=5)
        self.scrubjay("keychain", "set", "--add", *ITEM, "--label", "Sync", stdin=b"1")
        self.scrubjay("keychain", "set", "--add", *ITEM, stdin=b"2", expect=2)
        self.scrubjay("keychain", "set", "--update", *ITEM, stdin=b"3")
        (item,) = self.items()
        self.assertEqual(
            [item[key] for key in ("service", "account", "group", "accessible", "label")],
            ["api", "me", "acme", "when-unlocked", "Sync"],
        )
        self.assertLessEqual(item["created"], item["modified"])
        self.scrubjay("keychain", "delete", *ITEM)
        self.assertEqual(self.items(), [])

    def test_internet_passwords_groups_and_apps_are_all_distinct(self):
        names = [
            ["--app", "acme", "--service", "host"],
            ["--app", "acme", "--server", "host"],
            ["--app", "acme", "--server", "host", "--port", "443", "--protocol", "https"],
            ["--app", "other", "--service", "host"],
            ["--app", "acme", "--group", "acme", "--service", "host"],
            ["--app", "acme", "--service", "\u00e9"],
            ["--app", "acme", "--service", "e\u0301"],
        ]
        for index, name in enumerate(names):
            self.scrubjay("keychain", "set", *name, "--account", "me", stdin=b"%d" % index)
        values = [int(self.scrubjay("keychain", "get", *name, "--account", "me").stdout) for name in names]
        self.assertEqual(values, list(range(len(names))))
        self.assertEqual([item["protocol"] for item in self.items("--app", "acme", "--port", "443")], ["https"])
        self.assertEqual(
            self.scrubjay("keychain", "get", "--app", "other", *names[4][2:], "--account", "me").stdout, b"4"
        )

    def test_case_14_a_new_accessibility_leaves_one_item(self):
        for accessible in ("always", "after-first-unlock-this-device-only"):
            self.scrubjay("keychain", "set", *ITEM, "--accessible", accessible, stdin=b"v")
            self.assertEqual([item["accessible"] for item in self.items()], [accessible])

    def test_case_9_locked_is_never_not_found(self):
        self.scrubjay("keychain", "set", *ITEM, stdin=b"v")
        self.scrubjay("keychain", "set", *ITEM[:-1], "open", "--accessible", "always", stdin=b"v")
        self.scrubjay("passcode", "--new-passcode-file", self.write("pass", "p"))
        codes = [
            self.scrubjay("keychain", "get", *ITEM[:-1], account, expect=None).returncode
            for account in ("me", "open", "absent")
        ]
        self.assertEqual((codes, len(self.items())), ([4, 0, 5], 2))

    def test_an_item_that_needs_a_passcode_dies_with_it(self):
        words = ["keychain", "set", *ITEM, "--accessible", "when-passcode-set-this-device-only"]
        self.scrubjay(*words, expect=2)
        self.environment["SCRUBJAY_PASSCODE_FILE"] = str(self.write("pass", "p"))
        self.scrubjay("passcode", "--new-passcode-file", "pass")
        self.scrubjay(*words, stdin=b"v")
        self.assertEqual(self.scrubjay("keychain", "get", *ITEM).stdout, b"v")
        self.scrubjay("passcode", "--remove")
        self.scrubjay("passcode", "--new-passcode-file", "pass")
        self.scrubjay("keychain", "get", *ITEM, expect=5)

    def test_names_are_encrypted_and_a_deleted_item_leaves_no_ciphertext(self):
        item = ["--app", "acme", "--service", "secret-service", "--account", "secret-account"]
        self.scrubjay("keychain", "set", *item, stdin=b"secret-value" * 1000)
        self.scrubjay("keychain", "set", *ITEM)
        self.assertEqual(files_holding(["secret-"], self.home), [])
        with closing(sqlite3.connect(self.home / "keychain.db")) as database:
            content, salt = database.execute("SELECT content, salt FROM items ORDER BY length(content) DESC").fetchone()
        pieces = [salt] + [content[start : start + 16] for start in range(0, len(content) - 16, 500)]
        self.assertIn(salt, (self.home / "keychain.db").read_bytes())
        self.scrubjay("keychain", "delete", *item)
        everything = b"".join(path.read_bytes() for path in self.home.rglob("*") if path.is_file())
        self.assertEqual([piece for piece in pieces if piece in everything], [])

    def test_a_value_is_bound_to_its_item(self):
        for account in ("me", "you"):
            self.scrubjay("keychain", "set", *ITEM[:-1], account, stdin=account.encode())
        with closing(sqlite3.connect(self.home / "keychain.db")) as database, database:
            database.execute(
                "UPDATE items SET (salt, attributes, content) = "
                "(SELECT salt, attributes, content FROM items WHERE rowid = 2)"
            )
        self.assertIn(b"fails authentication", self.scrubjay("keychain", "get", *ITEM, expect=1).stderr)
        self.scrubjay("keychain", "delete", *ITEM)
        self.assertEqual([item["account"] for item in self.items()], ["you"])
