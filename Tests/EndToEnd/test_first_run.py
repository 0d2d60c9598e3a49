"""Each row of the first-run table."""

import shutil

from harness.legacy import APP, empty_container
from harness.mounts import mounted, require_mounts
from harness.product import ProductCase, snapshot

MARKER = ".scrubjay-install"


class FirstRun(ProductCase):
    def setUp(self):
        super().setUp()
        self.root = empty_container(self.scratch / "c")
        self.scrubjay("init", "--no-passcode")

    def set_item(self, *owner):
        self.scrubjay("keychain", "set", *(owner or ["--app", APP]), "--service", "s", "--account", "a", stdin=b"v")

    def count(self, *owner):
        return len(self.report("keychain", "list", *(owner or ["--app", APP]))["items"])

    def first_run(self, *flags, root="c"):
        return self.report("first-run", root, "--yes", *flags)["firstRun"]

    def install(self, root="c"):
        self.assertEqual(self.first_run(root=root), "fresh-install")
        self.set_item()

    def assert_unknown(self, root="c"):
        before = snapshot(self.home, times=True), sorted((self.scratch / root).iterdir())
        self.assertEqual(self.report("first-run", root, "--yes", expect=2)["firstRun"], "unknown")
        for words in (
            ["migrate", root, "--yes"],
            ["put", root, "Documents/x"],
            ["logout", root, "--yes"],
            ["reset", root, "--yes"],
        ):
            self.assertIn(b"first-run", self.scrubjay(*words, expect=2).stderr)
        self.assertEqual((snapshot(self.home, times=True), sorted((self.scratch / root).iterdir())), before)

    def test_same_install_changes_nothing(self):
        self.install()
        before = snapshot(self.scratch, times=True)
        self.assertEqual(self.report("first-run", "c")["firstRun"], "same-install")
        self.assertEqual(snapshot(self.scratch, times=True), before)

    def test_case_12_a_reinstall_clears_only_the_apps_own_items(self):
        self.install()
        self.set_item("--app", "other")
        self.set_item("--app", APP, "--group", "team")
        shutil.rmtree(self.root)
        empty_container(self.scratch / "new")
        self.write("new/tmp/not-data")
        self.write("new/StoreKit/receipt")
        self.assertEqual(self.first_run(root="new"), "fresh-install")
        self.assertEqual((self.count(), self.count("--app", "other"), self.count("--group", "team")), (0, 1, 1))

    def test_clearing_needs_no_passcode(self):
        self.install()
        self.scrubjay("passcode", "--new-passcode-file", self.write("pass", "p"))
        (self.root / MARKER).unlink()
        self.assertEqual((self.first_run(), self.count()), ("fresh-install", 0))

    def test_data_without_a_record_is_adopted(self):
        self.set_item()
        self.write("c/Documents/old")
        self.assertEqual((self.first_run(), self.count(), self.first_run()), ("adopted", 1, "same-install"))

    def test_data_with_a_record_is_unknown_until_assumed(self):
        self.install()
        self.write("c/Documents/old")
        for assumption, items in (("same-install", 1), ("fresh-install", 0)):
            (self.root / MARKER).unlink()
            self.assert_unknown()
            self.assertEqual((self.first_run("--assume", assumption), self.count()), (assumption, items))
            self.assertEqual(self.first_run(), "same-install")

    def test_case_10_an_unreadable_marker_is_unknown(self):
        self.install()
        self.as_plain_user()
        (self.root / MARKER).chmod(0)
        self.assert_unknown()

    def test_a_damaged_or_different_marker_is_unknown(self):
        self.install()
        old = (self.root / MARKER).read_bytes()
        (self.root / MARKER).write_bytes(old.replace(b"id ", b"id 00"))
        self.assert_unknown()
        self.first_run("--assume", "same-install")
        (self.root / MARKER).write_bytes(old)
        self.assert_unknown()

    def test_a_marker_without_a_record_is_unknown(self):
        self.install()
        shutil.rmtree(self.home)
        self.scrubjay("init", "--no-passcode")
        self.assert_unknown()

    def test_an_empty_directory_is_no_reinstall_while_the_container_exists(self):
        self.install()
        empty_container(self.scratch / "typo")
        self.assert_unknown("typo")
        self.root.rename(self.scratch / "moved")
        self.assertEqual(self.first_run(root="moved"), "same-install")
        self.assert_unknown("typo")

    def test_an_absent_mount_is_no_reinstall(self):
        require_mounts()
        with mounted(self.scratch / "volume", "-t", "tmpfs", "tmpfs"):
            empty_container(self.scratch / "volume/c")
            self.install("volume/c")
        empty_container(self.scratch / "volume/c")
        self.assert_unknown("volume/c")

    def test_put_writes_the_marker_and_clears_nothing(self):
        self.set_item()
        self.scrubjay("put", "c", "Documents/x")
        self.assertEqual((self.first_run(), self.count()), ("same-install", 1))

    def test_what_a_rule_keeps_is_data(self):
        self.set_item()
        self.write("c/Library/Caches/kept/file")
        self.write_policy({"match": "Library/Caches/kept", "purge": "keep", "reset": "keep"}, app=APP)
        self.assertEqual((self.first_run("--policy", "policy.json"), self.count()), ("adopted", 1))
