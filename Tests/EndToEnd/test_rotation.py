"""After a leak: new keys for an app and for the home, and what the leaked ones still open."""

import os
import shutil
import subprocess
import threading

from harness.legacy import APP, DATABASE, PREFERENCES, legacy_container
from harness.product import CHECKOUT, ProductCase, long, needs_root, require, snapshot
from harness.transparent import VolumeCase, add_key, fill, picture, plant, policy_of

CLASSES = ("complete", "complete-unless-open", "until-first-unlock", "none")
OWNERS = (("--app", APP), ("--app", "itemsonly"), ("--group", "team"))
ITEM = ("--service", "s", "--account", "a")
ROTATE = ("key", "rotate", "--yes")


class Case(ProductCase):
    def setUp(self):
        super().setUp()
        require("age")
        self.root, self.legacy = self.scratch / "c", legacy_container(self.scratch / "c")
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("migrate", "c", "--yes")
        for name in CLASSES:
            self.scrubjay("put", "c", name, "--class", name, stdin=name.encode())
        for owner in OWNERS:
            self.scrubjay("keychain", "set", *owner, *ITEM, stdin=b"value")
        self.files = self.legacy.documents | {name: name.encode() for name in CLASSES}
        self.leaked = self.export("leaked")

    def export(self, name, *keys):
        return self.write(name, self.scrubjay("key", "export", "--app", APP, *keys).stdout)

    def opened_by(self, identities):
        """With stock age."""
        runs = {
            name: subprocess.run(["age", "-d", "-i", identities, self.root / f"{name}.age"], capture_output=True)
            for name in self.files
        }
        return {name: run.stdout for name, run in runs.items() if run.returncode == 0}

    def assert_whole(self, *keys):
        self.assertEqual(self.opened_by(self.export("present", *keys)), self.files)
        rows = self.scrubjay("sql", "c", DATABASE, *keys, stdin=b"SELECT * FROM notes").stdout.decode()
        self.assertEqual(rows, "".join(f"{number}|{text}\n" for number, text in self.legacy.rows))
        lifted = ("--app", APP, "--service", PREFERENCES, "--account", "auth/token")
        self.assertEqual(self.scrubjay("keychain", "get", *lifted, *keys).stdout, *self.legacy.lifted.values())
        for owner in OWNERS:
            self.assertEqual(self.scrubjay("keychain", "get", *owner, *ITEM, *keys).stdout, b"value")
        self.scrubjay("check", "c", *keys)

    def back_up(self, name):
        if not (self.scratch / "identity").exists():
            subprocess.run(["age-keygen", "-o", self.scratch / "identity"], check=True, capture_output=True)
        recipient = subprocess.check_output(["age-keygen", "-y", self.scratch / "identity"]).strip()
        self.scrubjay("backup", name, "--recipient", recipient)

    def details(self, *keys):
        return next(one for one in self.report("status", *keys)["appDetails"] if one["app"] == APP)


class AnApp(Case):
    def test_the_old_keys_open_nothing_and_everything_else_is_as_it_was(self):
        shutil.copytree(self.home, self.scratch / "old-home")
        os.link(self.root / "none.age", self.root / "link.age")
        facts = {name: (self.root / f"{name}.age").stat() for name in self.files}
        classes = self.report("ls", "c")["files"]
        self.assertEqual(self.opened_by(self.leaked), self.files)
        self.assertIn(b"Make a new backup", self.scrubjay(*ROTATE, "c").stdout.splitlines()[-1])
        self.assert_whole()
        self.assertEqual((self.opened_by(self.leaked), self.report("ls", "c")["files"]), ({}, classes))
        for name, old in facts.items():
            new = (self.root / f"{name}.age").stat()
            self.assertEqual((new.st_mode, new.st_mtime_ns, new.st_nlink), (old.st_mode, old.st_mtime_ns, old.st_nlink))
        self.assertEqual(sorted(os.listdir(self.home / "apps" / APP)), ["files.key", "install", "keychain.key"])
        self.scrubjay("sql", "c", DATABASE, "--home", "old-home", stdin=b"SELECT 1", expect=1)
        shutil.copy(self.home / "keychain.db", self.scratch / "old-home")
        self.scrubjay("keychain", "get", *OWNERS[0], *ITEM, "--home", "old-home", expect=1)

    def test_the_plan_warns_and_changes_nothing(self):
        before = snapshot(self.scratch, times=True)
        plan = self.report("key", "rotate", "c", "--dry-run")
        self.scrubjay("key", "rotate", "c", expect=2)
        self.assertEqual(snapshot(self.scratch, times=True), before)
        self.assertEqual([step["action"] for step in plan["steps"]], ["make-keys", *["rotate"] * 9, "erase-keys"])
        self.assertIn("only with an older backup", " ".join(plan["warnings"]))
        self.assertEqual(self.report(*ROTATE, "c", "--expect-plan", plan["planId"])["command"], "key rotate")

    def test_the_old_keys_stay_for_as_long_as_anything_needs_them(self):
        with (self.root / "none.age").open("rb"):
            self.scrubjay(*ROTATE, "c", "--all-or-nothing", expect=2)
            self.assertIn(b"the old keys stay, since c/none.age", self.scrubjay(*ROTATE, "c", expect=1).stderr)
        self.assert_whole()
        self.assertEqual((self.opened_by(self.leaked), self.details()["needsRotation"]), ({"none": b"none"}, True))
        self.back_up("between")
        paths = [step["path"] for step in self.report(*ROTATE, "c")["steps"]]
        self.assertEqual(paths, ["none.age", f"apps/{APP}/keychain.key", f"apps/{APP}"])
        self.assertEqual((self.opened_by(self.leaked), self.details()["needsRotation"]), ({}, False))
        shutil.rmtree(self.home)
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("restore", "between", "--identity", "identity")
        self.assert_whole()

    def test_what_cannot_be_read_keeps_the_old_keys(self):
        self.as_plain_user()
        (self.root / "Documents").chmod(0)
        self.scrubjay(*ROTATE, "c", expect=1)
        (self.root / "Documents").chmod(0o700)
        damaged = (self.root / "none.age").read_bytes()
        (self.root / "none.age").write_bytes(damaged.replace(b"-> scrubjay", b"-> scrubjai"))
        self.scrubjay(*ROTATE, "c", expect=1)
        (self.root / "none.age").write_bytes(damaged)
        self.assert_whole()

    def test_files_that_stock_age_wrote_or_that_lost_their_suffix_are_the_apps(self):
        subprocess.run(["age", "-e", "-a", "-i", self.leaked, "-o", self.root / "own.age"], input=b"own", check=True)
        (self.root / "none.age").rename(self.root / "renamed")
        self.scrubjay(*ROTATE, "c")
        (self.root / "renamed").rename(self.root / "none.age")
        self.files["own"] = b"own"
        self.assert_whole()

    def test_only_the_recorded_container_is_rotated(self):
        subprocess.run(["cp", "-a", self.root, self.scratch / "copy"], check=True)
        (self.scratch / "other").mkdir()
        before = snapshot(self.home)
        for words in (["copy"], ["other", "--app", APP], ["other", "--app", "itemsonly"], [], ["c", "--device"]):
            self.scrubjay(*ROTATE, *words, expect=2)
        self.assertEqual(snapshot(self.home), before)

    def test_an_older_copy_opens_with_an_older_backup(self):
        self.assertEqual(
            self.details(), {"app": APP, "container": str(self.root), "backedUp": False, "needsRotation": False}
        )
        self.back_up("older")
        self.assertNotIn(b"no backup", self.scrubjay("status").stdout)
        subprocess.run(["cp", "-a", self.root, self.scratch / "copy"], check=True)
        self.scrubjay(*ROTATE, "c")
        self.assertIn(f"no backup on record of the present keys of {APP};".encode(), self.scrubjay("status").stdout)
        self.scrubjay("cat", "copy", "none", expect=1)
        self.scrubjay("restore", "older", "--identity", "identity")
        self.assertEqual(self.scrubjay("cat", "copy", "none").stdout, b"none")
        self.scrubjay("put", "c", "none", stdin=b"none")
        self.assertEqual(self.opened_by(self.leaked), {})


class Doubts(Case):
    def test_a_damaged_file_keeps_the_old_keys(self):
        for name, offset in (("none.age", 3), (DATABASE, 0), (DATABASE, 5)):
            sound = (self.root / name).read_bytes()
            self.write(self.root / name, sound[:offset] + bytes([sound[offset] ^ 1]) + sound[offset + 1 :])
            self.assertIn(name.encode(), self.scrubjay(*ROTATE, "c", expect=1).stderr)
            self.write(self.root / name, sound)
            self.scrubjay(*ROTATE, "c")
            self.assert_whole()

    def test_a_copy_is_not_rotated_while_the_original_may_live_elsewhere(self):
        shutil.copytree(self.root, self.scratch / "copy")
        self.root.rename(self.scratch / "moved")
        self.assertIn(b"--shared-keys", self.scrubjay(*ROTATE, "copy", expect=2).stderr)
        self.scrubjay("check", "moved")
        (self.scratch / "copy").rename(self.root)
        self.scrubjay(*ROTATE, "c", "--shared-keys")
        self.assert_whole()

    def test_a_backup_that_failed_does_not_count(self):
        self.back_up("first.age")
        self.scrubjay(*ROTATE, "c")
        (self.scratch / "out").mkdir()
        recipient = subprocess.check_output(["age-keygen", "-y", self.scratch / "identity"]).strip()
        failing = ["strace", "-fo", "trace", "-P", self.scratch / "out", "-e", "inject=renameat2:error=ENOSPC"]
        self.scrubjay("backup", "out/keys.age", "--recipient", recipient, under=failing, expect=1)
        self.assertFalse(self.details()["backedUp"])

    def test_a_partial_restore_counts_for_what_it_restored(self):
        self.back_up("keys.age")
        self.environment["SCRUBJAY_HOME"] = "second"
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("keychain", "set", "--group", "team", *ITEM, stdin=b"other")
        self.scrubjay("restore", "keys.age", "--identity", "identity", "--app", APP)
        self.assertIn(b"present keys of team;", self.scrubjay("status").stdout)

    def test_a_backup_from_the_middle_of_a_rotation_still_asks_for_one(self):
        with open(self.root / "none.age"):
            self.scrubjay(*ROTATE, "c", expect=1)
        self.back_up("keys.age")
        self.environment["SCRUBJAY_HOME"] = "second"
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("restore", "keys.age", "--identity", "identity")
        self.assertTrue(self.details()["needsRotation"])

    def test_status_names_an_interrupted_rotation_of_the_device(self):
        killing = ["strace", "-fo", "trace", "-e", "inject=renameat2:signal=KILL:when=8"]
        self.scrubjay(*ROTATE, "--device", under=killing, expect=-9)
        self.assertIn(b"key rotate --device", self.scrubjay("status").stdout)
        self.scrubjay(*ROTATE, "--device")
        self.assertNotIn(b"key rotate --device", self.scrubjay("status").stdout)


class TheDevice(Case):
    def set_passcode(self):
        self.scrubjay("passcode", "--new-passcode-file", self.write("old", "correct horse"))
        return "--passcode-file", "old"

    @long
    def test_an_old_copy_of_the_home_opens_nothing_afterwards(self):
        old, new = self.set_passcode(), ("--passcode-file", self.write("new", "battery staple"))
        bound = (*OWNERS[0], "--service", "pin", "--account", "a")
        self.scrubjay("keychain", "set", *bound, "--accessible", "when-passcode-set-this-device-only", *old, stdin=b"1")
        stolen = shutil.copytree(self.home, self.scratch / "stolen")
        self.scrubjay(*ROTATE, "c", expect=4)
        self.scrubjay(*ROTATE, "--device", expect=4)
        self.assertIn(b"scrubjay restore", self.scrubjay(*ROTATE, "--device", *new, expect=4).stderr)
        self.scrubjay("key", "rotate", "--device", "--dry-run")
        self.assertEqual(snapshot(self.home), snapshot(stolen))
        self.scrubjay(*ROTATE, "--device", *old)
        self.assert_whole(*old)
        self.assertTrue(self.details()["needsRotation"])
        self.scrubjay("passcode", *old, "--new-passcode-file", "new")
        self.scrubjay(*ROTATE, "c", *new)
        self.assert_whole(*new)
        self.assertEqual(self.scrubjay("keychain", "get", *bound, *new).stdout, b"1")
        self.assertEqual(self.opened_by(self.export("stolen-keys", "--home", stolen, *old)), {})
        # Not even with all else that the home holds now.
        for kept in (["apps", "groups", "device", "device.key"], ["device", "device.key"], ["device.key"]):
            mixed = shutil.copytree(self.home, self.scratch / f"mixed-{len(kept)}")
            subprocess.run(["cp", "-a", *kept, mixed], cwd=stolen, check=True)
            for words in (["cat", "c", "none"], *(["keychain", "get", *owner, *ITEM] for owner in OWNERS)):
                self.assertEqual(self.scrubjay(*words, "--home", mixed, *old, expect=None).stdout, b"")

    def test_the_lock_state_stays_but_for_a_timeout(self):
        old = self.set_passcode()
        if not self.report("status")["keyring"]:
            self.skipTest("needs the kernel keyring")
        self.addCleanup(self.scrubjay, "lock", "--all")
        for unlock, state in ((None, "before-first-unlock"), ([], "unlocked"), (["--timeout", "1h"], "locked")):
            if unlock is not None:
                self.scrubjay("unlock", *old, *unlock)
            self.scrubjay(*ROTATE, "--device", *old)
            self.assertEqual(self.report("status")["state"], state)

    def test_a_rotation_that_began_before_the_devices_starts_anew(self):
        with (self.root / "none.age").open("rb"):
            self.scrubjay(*ROTATE, "c", expect=1)
        between = self.export("between")
        self.scrubjay(*ROTATE, "--device")
        self.scrubjay(*ROTATE, "c")
        self.assert_whole()
        self.assertEqual(self.opened_by(between), {})

    def test_what_is_written_meanwhile_can_be_read(self):
        written, is_over = {}, threading.Event()

        def write():
            while not is_over.is_set():
                name = f"n{len(written)}"
                item = ("--app", name, *ITEM)
                runs = [["put", "c", name, "--class", CLASSES[len(written) % 4]], ["keychain", "set", *item]]
                written[name] = [self.scrubjay(*words, stdin=b"new", expect=None).returncode for words in runs]

        writer = threading.Thread(target=write)
        writer.start()
        try:
            for _ in range(6):
                # A reader may have the device key open.
                self.assertIn(self.scrubjay(*ROTATE, "--device", expect=None).returncode, (0, 1))
        finally:
            is_over.set()
            writer.join()
        for name, codes in written.items():
            self.assertEqual(codes, [0, 0])
            self.assertEqual(self.scrubjay("cat", "c", name).stdout, b"new")
            self.assertEqual(self.scrubjay("keychain", "get", "--app", name, *ITEM).stdout, b"new")


class Recovery(Case):
    def test_a_forgotten_passcode_as_its_hint_says(self):
        self.back_up("backup")
        self.scrubjay("passcode", "--new-passcode-file", self.write("code", "forgotten"))
        hint = self.report("check", "c", "--passcode-file", self.write("code", "guess"), expect=4)["error"]["hint"]
        self.assertIn("rename the home, run 'scrubjay init', then 'scrubjay restore'", hint)
        self.home.rename(self.scratch / "home.old")
        self.scrubjay("init", "--passcode-file", "code")
        self.scrubjay("restore", "backup", "--identity", "identity", "--passcode-file", "code")
        self.assert_whole("--passcode-file", "code")
        self.assertTrue(self.details()["backedUp"])

    def test_one_app_is_restored(self):
        self.back_up("backup")
        restore = ("restore", "backup", "--identity", "identity", "--home", "second")
        self.scrubjay("init", "--no-passcode", "--home", "second")
        self.scrubjay(*restore, "--app", APP, "--app", "typo", expect=5)
        self.assertEqual(self.report("status", "--home", "second")["apps"], [])
        self.scrubjay(*restore, "--app", APP)
        status = self.report("status", "--home", "second")
        self.assertEqual((status["apps"], status["groups"]), ([APP], []))
        self.scrubjay("check", "c", "--home", "second")


class AsFirstWritten(ProductCase):
    def test_a_home_in_the_middle_of_both_rotations(self):
        archive = CHECKOUT / "Tests/Fixtures/rotation-1.tar.gz"
        subprocess.run(["tar", "--no-same-owner", "-pxf", archive], cwd=self.scratch, check=True)
        self.environment["SCRUBJAY_DEVICE_KEY_COMMAND"] = "cat key"
        self.assertIn(b"next-seed", (self.home / "apps/acme/keychain.key").read_bytes())
        for words in (["status"], [*ROTATE, "--device"], [*ROTATE, "c", "--shared-keys"]):
            self.scrubjay(*words)
            self.assertEqual([self.scrubjay("cat", "c", name).stdout for name in ("old", "new")], [b"old", b"new"])
            self.assertEqual(self.scrubjay("keychain", "get", "--app", "acme", *ITEM).stdout, b"value")


@needs_root
class Directories(VolumeCase):
    TEXT = b"planted-Zq8vN3kLp0Xw7Rt5\n"

    def setUp(self):
        super().setUp()
        self.scrubjay("init", "--no-passcode")

    def key(self, directory):
        return bytes.fromhex(self.scrubjay("key", "export", "--app", "acme", "--directory", directory).stdout.decode())

    def states(self):
        return [one["state"] for one in self.report("status")["directories"]]

    def test_a_container_whole_and_in_batches(self):
        plant(self.root, self.TEXT)
        for number in range(8):
            self.write(self.root / f"bulk{number}", self.TEXT * 40_000)
        before = picture(self.root)
        self.scrubjay("migrate", self.root, "--transparent", "--app", "acme", "--yes")
        for way in ("all of it is copied", "in batches"):
            leaked = self.key(self.root)
            self.assertIn(way, str(self.report(*ROTATE, self.root)["steps"]))
            self.assertEqual(self.states(), ["closed"])
            self.assertNotIn(self.TEXT, self.reboot())
            self.assertNotEqual(add_key(self.volume, leaked), policy_of(self.root)[8:])
            add_key(self.volume, self.key(self.root))
            self.assertEqual(picture(self.root), before)
            self.reboot()
            if way != "in batches":
                fill(self.volume, 5 << 20)

    def test_directories_that_are_open_stay_so_and_one_in_use_is_refused(self):
        for name in ("a/f", "b/f", "notes"):
            self.write(self.root / name, self.TEXT)
        rules = (
            {"match": ["/a", "/b"], "migrate": "protect", "transparent": True},
            {"match": "notes", "migrate": "protect"},
        )
        self.scrubjay("migrate", self.root, "--yes", "--policy", self.write_policy(*rules))
        self.scrubjay("run", self.root, "--", "true")
        before = snapshot(self.home)
        with (self.root / "b/f").open():
            self.scrubjay(*ROTATE, self.root, expect=2)
        (self.root / "b").rename(self.volume / "away")
        self.assertIn("should be a transparent", str(self.report("key", "rotate", self.root, "--dry-run", expect=1)))
        (self.volume / "away").rename(self.root / "b")
        self.assertEqual(snapshot(self.home), before)
        old = policy_of(self.root / "a")
        self.scrubjay(*ROTATE, self.root)
        self.assertEqual(self.states(), ["open", "open"])
        self.assertNotIn(old, [policy_of(self.root / name) for name in "ab"])
        self.assertEqual([(self.root / name / "f").read_bytes() for name in "ab"], [self.TEXT] * 2)
        self.scrubjay("lock", self.root)
        self.assertEqual(self.states(), ["closed", "closed"])
