"""A forgotten --policy loses nothing."""

import json
import plistlib
import shutil
import subprocess

from harness.rollback import MARKER, ServiceCase

TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
RULES = [
    {"match": "cache/outbox", "purge": "keep"},
    {"match": "sessions/**", "migrate": "protect", "class": "none", "logout": "wipe", "sanitize": "wipe"},
]


class RememberedPolicy(ServiceCase):
    def setUp(self):
        super().setUp()
        self.write("c/cache/CACHEDIR.TAG", TAG)
        self.draft = self.write("c/cache/outbox/draft", "only copy")
        self.thumbnail = self.write("c/cache/thumbnail")
        self.write("c/sessions/1")
        self.text = self.write_policy(*RULES).read_bytes()
        self.migrate()

    def assert_purge_keeps(self, *flags, root="c", expect=0):
        self.scrubjay("purge", root, "--yes", *flags, expect=expect)
        self.assertTrue((self.scratch / root / "cache/outbox/draft").exists())
        self.assertEqual((self.scratch / root / "cache/thumbnail").exists(), expect != 0)

    def test_every_command_follows_it_and_says_so(self):
        (self.scratch / "policy.json").unlink()
        self.assertEqual(self.scrubjay("policy", "c").stdout, self.text)
        self.assertEqual(self.report("policy", "c")["policy"]["rules"], RULES)
        self.assertIn(b"the remembered policy", self.scrubjay("purge", "c", "--dry-run").stdout)
        self.assert_purge_keeps()
        self.write("c/sessions/2")
        self.assertEqual(self.report("migrate", "c", "--yes")["policySource"], "remembered")
        self.scrubjay("put", "c", "sessions/3", stdin=b"x")
        classes = {file["class"] for file in self.report("ls", "c")["files"] if "sessions" in file["path"]}
        self.assertEqual(classes, {"none"})
        self.scrubjay("sanitize", "c", "--output", "copy")
        self.assertEqual(list((self.scratch / "copy").glob("sessions/*")), [])
        self.scrubjay("logout", "c", "--yes")
        self.assertEqual(list(self.root.glob("sessions/*")), [])

    def test_a_profile_alone_does_not_displace_it(self):
        self.assert_purge_keeps("--profile", "plain")

    def test_its_file_in_the_container_is_still_spared(self):
        inside = self.write(
            "c/p.json", json.dumps({"version": 1, "app": "acme", "rules": [{"match": "**", "migrate": "protect"}]})
        )
        self.scrubjay("migrate", "c", "--policy", inside, "--yes")
        self.scrubjay("migrate", "c", "--check")
        self.scrubjay("reset", "c", "--yes")
        self.assertTrue(inside.exists())

    def test_only_a_migrate_replaces_it(self):
        self.write_policy({"match": "sessions/**", "purge": "wipe"})
        self.assertEqual(self.report("purge", "c", "--policy", "policy.json", "--dry-run")["policySource"], "given")
        self.scrubjay("logout", "c", "--policy", "policy.json", "--yes")
        self.scrubjay("migrate", "c", "--policy", "policy.json", expect=2)
        self.migrate("--check", expect=3)
        self.revert()
        self.assertEqual(self.scrubjay("policy", "c").stdout, self.text)
        self.migrate()
        self.assertFalse(self.migrate()["summary"]["changed"])
        self.assertEqual(self.scrubjay("policy", "c").stdout, (self.scratch / "policy.json").read_bytes())

    def test_without_its_home_no_profile_takes_its_place(self):
        self.assert_purge_keeps("--home", "absent", expect=2)
        self.scrubjay("sanitize", "c", "--output", "copy", "--home", "absent", expect=2)
        self.scrubjay("scan", "c", "--home", "absent")
        record = self.home / "apps/acme/policy"
        record.write_bytes(record.read_bytes().replace(b"text 7b", b"text 5b"))
        self.assert_purge_keeps(expect=2)
        record.unlink()
        for command in ("migrate", "logout", "reset"):
            self.assertEqual(self.report(command, "c", "--yes", expect=2)["error"]["code"], "policy")
        self.assert_purge_keeps("--policy", "policy.json")
        self.revert()

    def test_a_scan_that_would_miss_its_rules_is_refused(self):
        self.write_policy(*RULES, detect=[{"rule": "badge", "pattern": "BADGE-[0-9]+"}])
        self.migrate()
        self.write("c/note", "BADGE-7")
        self.assertEqual([finding["rule"] for finding in self.report("scan", "c", expect=3)["findings"]], ["badge"])
        self.scrubjay("scan", "c", "--home", "absent", expect=2)

    def test_whoever_can_only_write_the_container_cannot_change_it(self):
        self.write("other/file")
        self.write("other.json", '{"version": 1, "app": "other", "rules": [{"match": "cache", "purge": "wipe"}]}')
        self.scrubjay("migrate", "other", "--policy", "other.json", "--yes")
        marker = (self.root / MARKER).read_bytes()
        shutil.copy(self.scratch / "other" / MARKER, self.root)
        self.assert_purge_keeps(expect=2)
        (self.root / MARKER).unlink()
        self.assert_purge_keeps(expect=2)
        self.write(self.root / MARKER, marker)
        self.write("c/.com.apple.mobile_container_manager.metadata.plist", plistlib.dumps({}))
        kept = self.write("c/tmp/upload")
        self.assert_purge_keeps()
        self.assertTrue(kept.exists())

    def test_a_backup_holds_it_and_an_older_one_is_not_taken_for_it(self):
        self.scrubjay("backup", "old.age", "--recipient", self.recipient())
        self.write_policy(*RULES, {"match": "cache/more", "purge": "keep"})
        self.migrate()
        self.scrubjay("backup", "new.age", "--recipient", self.recipient())
        for name, code in (("old", 2), ("new", 0)):
            self.scrubjay("init", "--no-passcode", "--home", name)
            self.scrubjay("restore", f"{name}.age", "--identity", "identity", "--home", name)
            self.assert_purge_keeps("--home", name, expect=code)

    def test_a_copy_has_one_of_its_own(self):
        subprocess.run(["cp", "-a", self.root, self.scratch / "copy"], check=True)
        self.assertEqual(self.scrubjay("policy", "copy").stdout, self.text)
        other = self.write_policy({"match": "cache", "purge": "keep"}).read_bytes()
        self.migrate(root="copy")
        self.assertEqual([self.scrubjay("policy", root).stdout for root in ("c", "copy")], [self.text, other])

    def test_a_snapshot_from_before_it_follows_it(self):
        marker = (self.root / MARKER).read_bytes()
        newer = self.write_policy(*RULES, {"match": "x", "purge": "keep"}).read_bytes()
        self.migrate()
        self.write(self.root / MARKER, marker)
        self.assertEqual(self.scrubjay("policy", "c").stdout, newer)
