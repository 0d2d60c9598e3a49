"""The home, its passcode and its lock state, across processes."""

import os
import shutil
import subprocess
import time
import unicodedata

from harness.legacy import APP, PREFERENCES, empty_container, legacy_container
from harness.product import NOBODY, ProductCase, needs_root, snapshot
from harness.terminal import Terminal

CLASSES = ("complete", "complete-unless-open", "until-first-unlock", "none")
PASSCODE = ("--passcode-file", "pass")


class KeysCase(ProductCase):
    def setUp(self):
        super().setUp()
        self.write("pass", "correct horse\n")
        empty_container(self.scratch / "c")

    def require_keyring(self):
        if not self.report("status")["keyring"]:
            self.skipTest("needs the kernel keyring")
        self.addCleanup(self.scrubjay, "lock", "--all")


class Locking(KeysCase):
    def table(self, **options):
        """The exit codes of creating and of opening a file of each class."""
        create = [
            self.scrubjay("put", "c", f"new-{c}", "--class", c, expect=None, **options).returncode for c in CLASSES
        ]
        return create, [self.scrubjay("cat", "c", c, expect=None, **options).returncode for c in CLASSES]

    def check_every_cell(self, **options):
        self.scrubjay("init", *PASSCODE)
        self.require_keyring()
        self.assertEqual(self.table(**options)[0], [4, 0, 4, 0])
        self.scrubjay("unlock", *PASSCODE, **options)
        for name in CLASSES:
            self.scrubjay("put", "c", name, "--class", name, stdin=b"content")
        self.assertEqual((self.report("status")["state"], self.table(**options)), ("unlocked", ([0] * 4, [0] * 4)))
        self.scrubjay("lock", **options)
        self.assertEqual(
            (self.report("status")["state"], self.table(**options)), ("locked", ([4, 0, 0, 0], [4, 4, 0, 0]))
        )
        self.scrubjay("lock", "--all", **options)
        self.assertEqual(self.table(**options), ([4, 0, 4, 0], [4, 4, 4, 0]))
        self.assertEqual(self.scrubjay("cat", "c", "complete", *PASSCODE).stdout, b"content")
        self.assertEqual(self.report("status")["state"], "before-first-unlock")

    def test_every_cell_of_the_class_table(self):
        self.check_every_cell()

    def test_the_table_for_a_plain_user_under_a_private_session_keyring(self):
        self.as_plain_user()
        self.check_every_cell(under=["keyctl", "session", "-"])

    def test_a_stream_of_class_complete_stops_at_a_lock_and_the_others_finish(self):
        self.scrubjay("init", *PASSCODE)
        self.require_keyring()
        self.scrubjay("unlock", *PASSCODE)
        for name in CLASSES:
            self.scrubjay("put", "c", name, "--class", name, stdin=bytes(3_000_000))
        readers = [self.start("cat", "c", name) for name in CLASSES]
        for reader in readers:
            os.read(reader.stdout.fileno(), 1)
        self.scrubjay("lock")
        outcomes = [(len(reader.communicate()[0]) == 2_999_999, reader.returncode) for reader in readers]
        self.assertEqual(outcomes, [(False, 4), (True, 0), (True, 0), (True, 0)])

    def test_timeout_locks_again(self):
        self.scrubjay("init", *PASSCODE)
        self.require_keyring()
        self.scrubjay("unlock", *PASSCODE, "--timeout", "1s")
        for _ in range(300):
            if self.report("status")["locked"]:
                break
            time.sleep(0.1)
        self.assertEqual(self.report("status")["state"], "locked")

    def test_while_locked_migrate_does_what_it_can(self):
        legacy = legacy_container(self.scratch / "app")
        self.scrubjay("init", *PASSCODE)
        self.assertEqual(
            self.report("migrate", "app", "--yes", "--passcode-file", self.write("bad", "x"), expect=4)["steps"], []
        )
        self.assertTrue((legacy.root / "Library/Caches/response.json").exists())
        steps = {step["path"]: step for step in self.report("migrate", "app", "--yes", expect=4)["steps"]}
        self.assertEqual(steps["Library/Caches/response.json"]["status"], "done")
        self.assertEqual((steps[PREFERENCES]["status"], steps[PREFERENCES]["error"]["code"]), ("skipped", "locked"))
        self.assertEqual(self.report("put", "app", "Documents/late", "--fall-back")["class"], "complete-unless-open")
        steps = self.report("migrate", "app", "--yes", *PASSCODE)["steps"]
        self.assertEqual([step["path"] for step in steps if step["action"] == "upgrade"], ["Documents/late.age"])

    def test_a_blocked_keyring_points_to_the_passcode_file(self):
        self.scrubjay("init", *PASSCODE)
        blocked = {"under": ["strace", "-f", "-o", "/dev/null", "-e", "inject=keyctl,add_key:error=EPERM"]}
        self.assertIn(b"--passcode-file", self.scrubjay("unlock", *PASSCODE, expect=1, **blocked).stderr)
        self.assertRegex(self.scrubjay("put", "c", "x", expect=4, **blocked).stderr, b"blocked.*--passcode-file")
        self.scrubjay("put", "c", "x", *PASSCODE, **blocked)

    def test_keys_are_locked_in_memory_and_kept_from_core_dumps(self):
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("put", "c", "big", stdin=bytes(3_000_000))
        with self.start("cat", "c", "big", under=["prlimit", "--core=0:"]) as reader:
            os.read(reader.stdout.fileno(), 1)
            facts = subprocess.run(
                ["cat", f"/proc/{reader.pid}/status", f"/proc/{reader.pid}/limits"], capture_output=True
            )
            reader.communicate()
        self.assertRegex(facts.stdout, rb"VmLck:\s+[1-9]")
        self.assertRegex(facts.stdout, rb"Max core file size\s+0\s+0")


class Passcodes(KeysCase):
    def test_init_stores_its_parameters_and_never_runs_twice(self):
        self.scrubjay("init", expect=2)
        self.assertIn(b"scrubjay backup", self.scrubjay("init", *PASSCODE).stdout)
        self.assertIn("scrypt 17 8 1\n", (self.home / "device").read_text())
        self.assertEqual(
            {path.stat().st_mode & 0o777 for path in self.home.iterdir()} | {self.home.stat().st_mode & 0o777},
            {0o600, 0o700},
        )
        before = snapshot(self.scratch, times=True)
        self.assertFalse(self.report("init", "--no-passcode")["changed"])
        self.scrubjay("init", "--no-passcode", "--home", "c", expect=2)
        self.assertEqual(snapshot(self.scratch, times=True), before)

    def test_no_passcode_is_warned_of(self):
        self.assertIn(b"stolen disk", self.scrubjay("init", "--no-passcode").stderr)
        self.assertIn(b"stolen disk", self.scrubjay("status").stdout)

    def test_typed_or_saved_in_any_form_it_is_one_passcode(self):
        passcode = "p\u00e4ss w\u00f6rt"
        with Terminal(self, "init") as terminal:
            terminal.answer("New passcode: ", passcode)
            terminal.answer("Once more: ", passcode)
            self.assertEqual(terminal.finish(), 0)
            self.assertNotIn("ss w", terminal.screen)
        decomposed = unicodedata.normalize("NFD", passcode)
        for saved in (passcode.encode(), f"\ufeff{decomposed}\r\n \r\n".encode(), f"{passcode}\r\n".encode("utf-16")):
            self.scrubjay("put", "c", "x", "--passcode-file", self.write("saved", saved), stdin=b"content")
        with Terminal(self, "cat", "c", "x") as terminal:
            terminal.answer("Passcode: ", decomposed)
            self.assertEqual((terminal.finish(), "content" in terminal.screen), (0, True))
        self.scrubjay("cat", "c", "x", "--passcode-file", self.write("saved", passcode + " "), expect=4)
        for saved in ("\n", "two\nlines\n"):
            self.scrubjay("cat", "c", "x", "--passcode-file", self.write("saved", saved), expect=2)

    def test_set_change_and_remove_touch_no_data(self):
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("put", "c", "x", stdin=b"content")
        before = snapshot(self.scratch / "c", times=True)
        self.scrubjay("passcode", "--new-passcode-file", "pass")
        self.scrubjay("cat", "c", "x", expect=4)
        self.scrubjay("passcode", "--remove", expect=4)
        with open(self.home / "device", "rb") as busy:
            self.scrubjay("passcode", *PASSCODE, "--remove", expect=1)
            self.assertIn(b"scrypt", busy.read())
        self.scrubjay("passcode", *PASSCODE, "--new-passcode-file", self.write("new", "other"))
        self.scrubjay("cat", "c", "x", *PASSCODE, expect=4)
        self.scrubjay("passcode", "--passcode-file", "new", "--remove")
        self.assertEqual(
            (self.scrubjay("cat", "c", "x").stdout, snapshot(self.scratch / "c", times=True)), (b"content", before)
        )

    def test_without_the_device_key_the_passcode_is_useless(self):
        self.scrubjay("init", *PASSCODE, "--device-key-file", "key")
        self.scrubjay("put", "c", "x", *PASSCODE, "--device-key-file", "key")
        self.assertFalse((self.home / "device.key").exists())
        for flags in ([], ["--device-key-file", self.write("wrong", os.urandom(32))]):
            self.assertEqual(
                self.report("check", "c", *PASSCODE, *flags, expect=4)["error"]["code"], "wrong-device-key"
            )


class Services(KeysCase):
    def test_mounted_secrets_and_a_group_writable_volume(self):
        for name, content in (("key", os.urandom(32)), ("pass", "hunter2")):
            self.write(f"secrets/..2030/{name}", content).chmod(0o440)
            (self.scratch / "secrets" / name).symlink_to(f"..data/{name}")
        (self.scratch / "secrets/..data").symlink_to("..2030")
        (self.scratch / "volume").mkdir()
        self.as_plain_user()
        (self.scratch / "volume").chmod(0o2775)
        (self.scratch / "secrets").chmod(0o555)
        self.environment |= {
            "SCRUBJAY_HOME": "volume/keys",
            "SCRUBJAY_DEVICE_KEY_FILE": "secrets/key",
            "SCRUBJAY_PASSCODE_FILE": "secrets/pass",
        }
        self.scrubjay("init")
        self.scrubjay("put", "c", "x", stdin=b"content")
        self.assertEqual(self.scrubjay("cat", "c", "x").stdout, b"content")

    @needs_root
    def test_root_works_for_a_service_user(self):
        shutil.rmtree(self.scratch / "c")
        legacy = legacy_container(self.scratch / "c")
        self.as_plain_user()
        root = {"user": 0, "group": 0}
        self.scrubjay("init", "--no-passcode", "--owner", "nobody", **root)
        self.assertIn(b"--home", self.scrubjay("migrate", "c", "--yes", expect=2, **root).stderr)
        self.scrubjay("migrate", "c", "--yes", "--home", self.home, **root)
        self.scrubjay("put", "c", "Documents/new/file", "--home", self.home, **root)
        self.assertEqual({facts[1:3] for facts in snapshot(self.scratch).values()}, {(NOBODY.pw_uid, NOBODY.pw_gid)})
        self.assertEqual(
            self.scrubjay("cat", "c", "Documents/notes.txt").stdout, legacy.documents["Documents/notes.txt"]
        )
        self.scrubjay("keychain", "set", "--app", APP, "--service", "s", "--account", "a")
