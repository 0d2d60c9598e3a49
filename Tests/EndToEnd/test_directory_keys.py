"""A transparent directory's key is there while anything needs it, and open no longer than it must be."""

import os
import shutil
import signal
import subprocess
import time

from harness.mounts import mounted, run
from harness.product import require
from harness.transparent import VolumeCase, add_key, policy_of


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


class DataCase(VolumeCase):
    """The container's `data` is transparent."""

    passcode = None
    protection = "until-first-unlock"

    def setUp(self):
        super().setUp()
        self.data = self.root / "data"
        for name in ("orders", "job/result", "stays"):
            self.write(self.data / name, name)
        (self.data / "link").symlink_to("orders")
        self.keys = ["--passcode-file", self.write("pass", self.passcode)] if self.passcode else []
        self.scrubjay("init", *self.keys or ["--no-passcode"])
        policy = self.write_policy(
            {"match": "/data", "migrate": "protect", "transparent": True, "class": self.protection}
        )
        self.scrubjay("migrate", self.root, "--policy", policy, "--yes", *self.keys)

    def inside(self, *command, expect=0):
        return self.scrubjay("run", self.root, "--", *command, expect=expect).stdout

    def is_open(self):
        return (self.data / "stays").exists()


class MovedOut(DataCase):
    def move_out(self, place):
        self.inside("mv", self.data / "orders", self.data / "job", self.data / "link", place)
        self.reboot()

    def test_revert_makes_them_plain(self):
        self.move_out(self.root)
        self.scrubjay("check", self.root)
        self.scrubjay("revert", self.root, "--yes")
        self.reboot()
        texts = [(self.root / name).read_text() for name in ("orders", "job/result", "link")]
        self.assertEqual(texts, ["orders", "job/result", "orders"])

    def test_undoing_the_migration_does_too(self):
        self.scrubjay("revert", self.root, "--yes")
        plan = self.write("plan.json", self.scrubjay("migrate", self.root, "--yes", "--json").stdout)
        (self.root / "out").mkdir()
        self.move_out(self.root / "out")
        self.scrubjay("revert", self.root, "--only", plan, "--yes")
        self.reboot()
        self.assertEqual((self.root / "out/link").read_text(), "orders")

    def test_reset_closes_what_has_left_the_container(self):
        self.inside("mv", self.data / "orders", self.root.parent)
        self.scrubjay("key", "rotate", self.root, "--yes")
        self.inside("cat", self.root.parent / "orders")
        self.scrubjay("reset", self.root, "--yes")
        self.assertRaises(OSError, (self.root.parent / "orders").read_bytes)

    def test_rotation_waits_until_they_are_back(self):
        self.move_out(self.root)
        for name in ("job", "link", "orders"):
            self.assertIn(
                f"c/{name} was moved out".encode(), self.scrubjay("key", "rotate", self.root, "--yes", expect=2).stderr
            )
            self.inside("mv", self.root / name, self.data)
        self.scrubjay("key", "rotate", self.root, "--yes")
        self.assertEqual(self.inside("cat", self.data / "link"), b"orders")

    def test_reset_wipes_them(self):
        self.move_out(self.root)
        self.scrubjay("reset", self.root, "--yes")
        self.assertEqual(sorted(os.listdir(self.root)), [".scrubjay-install", "data"])

    def test_one_outside_the_container_can_be_had_until_reset(self):
        require("age-keygen")
        self.move_out(self.volume)
        for _ in range(2):
            self.assertIn(b"-- cp FILE COPY", self.scrubjay("key", "rotate", self.root, "--yes").stderr)
        self.scrubjay("key", "rotate", "--device", "--yes")
        run("age-keygen", "-o", self.scratch / "identity")
        recipient = subprocess.check_output(["age-keygen", "-y", self.scratch / "identity"], text=True).strip()
        self.scrubjay("backup", "b.age", "--recipient", recipient)
        shutil.rmtree(self.home)
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("restore", "b.age", "--identity", "identity")
        self.reboot()
        self.assertEqual(self.inside("cat", self.volume / "orders"), b"orders")
        self.scrubjay("lock", self.root)
        self.assertRaises(OSError, (self.volume / "orders").read_text)
        export = ["key", "export", "--app", "acme", "--former-keys"]
        add_key(self.volume, bytes.fromhex(self.scrubjay(*export).stdout.decode().split()[0]))
        self.assertEqual((self.volume / "job/result").read_text(), "job/result")
        self.scrubjay("reset", self.root, "--yes")
        self.assertEqual(self.scrubjay(*export).stdout, b"")


class Record(DataCase):
    def replace_with_plain_copy(self):
        self.inside("cp", "-r", self.data, self.volume / "plain")
        shutil.rmtree(self.data)
        (self.volume / "plain").rename(self.data)

    def test_migrate_converts_a_plain_copy_again_without_being_told(self):
        self.replace_with_plain_copy()
        self.inside("true", expect=125)
        self.scrubjay("migrate", self.root, "--yes", "--policy", self.write_policy())
        self.assertTrue(policy_of(self.data))

    def test_one_that_the_home_forgets_keeps_its_key(self):
        self.data.rename(self.volume / "previous")
        self.data.symlink_to(self.volume / "previous")
        self.scrubjay("revert", self.root, "--yes", expect=1)
        self.data.unlink()
        self.scrubjay("revert", self.root, "--yes")
        self.scrubjay("key", "rotate", self.root, "--yes")
        self.reboot()
        key = self.scrubjay("key", "export", "--app", "acme", "--former-keys").stdout.decode().split()[0]
        add_key(self.volume, bytes.fromhex(key))
        self.assertEqual((self.volume / "previous/orders").read_text(), "orders")

    def test_another_apps_transparent_container_inside_is_left_to_that_app(self):
        inner = self.write(self.root / "up/in/f", "theirs").parent
        self.scrubjay("migrate", inner, "--app", "inner", "--transparent", "--yes")
        self.scrubjay("lock", inner)
        rules = [{"match": "/up/in", "migrate": "keep"}, {"match": "up/**", "migrate": "protect"}]
        self.scrubjay("migrate", self.root, "--yes", "--policy", self.write_policy(rules[1]), expect=1)
        self.scrubjay("migrate", self.root, "--yes", "--policy", self.write_policy(*rules))
        self.scrubjay("key", "rotate", self.root, "--yes")
        self.scrubjay("revert", self.root, "--yes")
        self.assertEqual(self.scrubjay("cat", inner, "f").stdout, b"theirs")

    def test_a_directory_is_not_called_protected_with_the_outer_apps_files_in_it(self):
        self.scrubjay("put", self.root, "up/in/f", stdin=b"outer")
        self.scrubjay("migrate", self.root / "up/in", "--app", "inner", "--transparent", "--yes", expect=1)

    def test_a_file_that_is_mounted_elsewhere_is_not_replaced(self):
        settings = self.write(self.root / ".env", "HOST=x\nDB_PASSWORD=Zq8vLk29xPw7Rt4m\n")
        policy, view = self.write_policy({"match": ".env", "migrate": "lift"}), self.write("view")
        for words in (["migrate", "--policy", policy], ["revert"]):
            run("mount", "--bind", settings, view)
            try:
                self.assertIn(b"also mounted at", self.scrubjay(*words, self.root, "--yes", expect=1).stderr)
                self.assertIn("HOST", view.read_text())
            finally:
                run("umount", view)
            self.scrubjay(*words, self.root, "--yes")

    def test_reset_takes_a_plain_copy_for_the_apps_data(self):
        self.replace_with_plain_copy()
        self.scrubjay("reset", self.root, "--yes", "--policy", self.write_policy())
        self.assertEqual(self.inside("ls", self.data), b"")

    def test_after_a_reset_there_is_nothing_to_do_until_something_is_written(self):
        self.scrubjay("reset", self.root, "--yes")
        self.scrubjay("reset", self.root, "--check")
        self.inside("sh", "-c", f"echo x > {self.data}/x; rm {self.data}/x")
        self.scrubjay("reset", self.root, "--check", expect=3)

    def test_a_directory_that_is_mounted_elsewhere_is_not_converted(self):
        with mounted(self.scratch / "view", "--bind", self.data):
            self.assertIn(b"also mounted at", self.scrubjay("revert", self.root, "--yes", expect=2).stderr)
        self.scrubjay("revert", self.root, "--yes")
        script = f"mount --bind {self.data}/job {self.scratch}/view && echo ready && read line"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["unshare", "--mount", "sh", "-c", script], **pipes) as container:
            container.stdout.readline()
            self.assertIn(b"also mounted at", self.scrubjay("migrate", self.root, "--yes", expect=2).stderr)

    def test_reset_removes_a_link_out_of_it_once_a_rule_says_that_it_needs_nothing(self):
        self.inside("ln", "-s", self.write("disk/logs/1").parent, self.data / "logs")
        self.assertIn(b'"migrate": "keep"', self.scrubjay("reset", self.root, "--yes", expect=1).stderr)
        self.scrubjay(
            "reset", self.root, "--yes", "--policy", self.write_policy({"match": "data/logs", "migrate": "keep"})
        )
        self.assertTrue((self.scratch / "disk/logs/1").exists())

    def test_a_link_out_of_it_is_named(self):
        self.inside("ln", "-s", self.write("disk/wal/1").parent, self.data / "pg_wal")
        self.assertIn(b"data/pg_wal is a link", self.scrubjay("migrate", self.root, "--yes", expect=1).stderr)


class Loans(DataCase):
    def borrow(self):
        """A command that has the directory open, and waits to be read from."""
        self.scrubjay("put", self.root, "data/big", stdin=bytes(4 << 20))
        reader = self.start("cat", self.root, "data/big")
        self.addCleanup(reader.communicate)
        self.addCleanup(reader.kill)
        reader.stdout.read(1)
        self.assertTrue(self.is_open())
        return reader

    def kill(self, reader):
        os.killpg(reader.pid, signal.SIGKILL)
        reader.stderr.read()

    def test_the_last_borrower_closes_it_even_if_it_is_killed(self):
        first, second = self.borrow(), self.borrow()
        self.kill(first)
        self.assertTrue(self.is_open())
        self.kill(second)
        self.assertFalse(self.is_open())

    def test_run_does_not_wait_for_a_borrower_and_outlasts_it(self):
        for end in (self.kill, lambda reader: reader.stdout.read() + reader.stderr.read()):
            reader = self.borrow()
            self.inside("true")
            end(reader)
            self.assertTrue(self.is_open())
            self.scrubjay("lock", self.root)
        self.scrubjay("cat", self.root, "data/stays")
        self.assertFalse(self.is_open())


class TimedUnlock(DataCase):
    passcode = "hunter2"
    protection = "complete"

    def setUp(self):
        super().setUp()
        if not self.report("status")["keyring"]:
            self.skipTest("needs the kernel keyring")
        self.addCleanup(self.scrubjay, "lock", "--all")

    def test_it_closes_what_run_has_opened(self):
        self.scrubjay("unlock", "--timeout", "4", *self.keys)
        self.inside("cat", self.data / "stays")
        self.assertTrue(eventually(lambda: not self.is_open()))

    def test_it_closes_what_was_open_before(self):
        self.scrubjay("unlock", *self.keys)
        self.assertTrue(self.is_open())
        self.scrubjay("unlock", "--timeout", "2", *self.keys)
        self.assertTrue(eventually(lambda: not self.is_open()))

    def test_a_later_unlock_without_a_timeout_holds(self):
        self.scrubjay("unlock", "--timeout", "4", *self.keys)
        self.inside("true")
        self.scrubjay("unlock", *self.keys)
        time.sleep(5)
        self.assertTrue(self.is_open())
