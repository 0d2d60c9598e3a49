"""File systems, kernels and accounts that differ from the usual ones."""

import mmap
import os
import sqlite3
import subprocess
import sys
import unittest
from contextlib import closing, contextmanager

from harness.legacy import APP, legacy_container
from harness.mounts import make_image, mounted, require_mounts, run
from harness.oddities import pretend
from harness.product import ProductCase, leftovers, needs_root, require

MAPPER = """import ctypes, os, sys
libc, file = ctypes.CDLL(None), os.open(sys.argv[1], os.O_RDONLY)
libc.mmap(None, ctypes.c_size_t(4096), 1, 1, file, ctypes.c_long(0))
os.close(file)
print(flush=True)
sys.stdin.read()"""


@contextmanager
def holder(*command):
    """A process that says when it is ready, and lasts until its input closes."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield


class FileSystems(ProductCase):
    def setUp(self):
        super().setUp()
        require_mounts()
        self.scrubjay("init", "--no-passcode")
        self.policy = self.write_policy({"match": "**", "migrate": "protect"})

    @contextmanager
    def fuse(self):
        """bindfs takes no rename flags. Below it is an ext4 image."""
        require("bindfs")
        if not os.path.exists("/dev/fuse"):
            raise unittest.SkipTest("needs /dev/fuse")
        with mounted(self.scratch / "disk", "-o", "loop", make_image(self.scratch / "image", size="32M")) as disk:
            (self.scratch / "fuse").mkdir()
            with subprocess.Popen(["bindfs", "-f", disk, self.scratch / "fuse"]) as server:
                while not os.path.ismount(self.scratch / "fuse"):
                    self.assertIsNone(server.poll())
                try:
                    yield self.scratch / "fuse"
                finally:
                    run("umount", self.scratch / "fuse")

    def errors(self, report):
        return {step["path"]: step["error"]["code"] for step in report["steps"] if "error" in step}

    def test_originals_are_overwritten_on_fuse_without_rename_flags(self):
        with self.fuse() as mount:
            legacy = legacy_container(mount / "c")
            run("sync", "-f", self.scratch / "disk")
            steps = self.report("migrate", "fuse/c", "--yes")["steps"]
            self.assertEqual({step["cause"] for step in steps if "cause" in step}, {"network-or-fuse"})
            self.assertEqual(leftovers(mount), [])
        with open(self.scratch / "image", "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            self.assertEqual([secret for secret in legacy.secrets if data.find(secret.encode()) >= 0], [])

    def test_a_network_file_system_that_refuses_leases_works_and_still_sees_local_users(self):
        pretend(self, "no-delegation")
        with self.fuse():
            self.write("fuse/c/free")
            with holder("sh", "-c", 'exec 3<"$0"; echo; cat', self.write("fuse/c/open")):
                report = self.report("migrate", "fuse/c", "--policy", self.policy, "--yes", expect=1)
        self.assertEqual(self.errors(report), {"open": "busy"})
        self.assertEqual([step["cause"] for step in report["steps"] if step["path"] == "free"], ["network-or-fuse"])

    def test_a_mapped_file_on_an_overlay_is_busy(self):
        with mounted(self.scratch / "disk", "-o", "loop", make_image(self.scratch / "image", size="32M")) as disk:
            for name in ("lower/c/below", "upper/c/above", "upper/c/free", "work/x"):
                self.write(disk / name, bytes(4096))
            layers = f"lowerdir={disk}/lower,upperdir={disk}/upper,workdir={disk}/work"
            with (
                mounted(self.scratch / "merged", "-t", "overlay", "-o", layers, "overlay") as merged,
                holder(sys.executable, "-c", MAPPER, merged / "c/below"),
                holder(sys.executable, "-c", MAPPER, merged / "c/above"),
            ):
                report = self.report("migrate", "merged/c", "--policy", self.policy, "--yes", expect=1)
        self.assertEqual(self.errors(report), {"above": "busy", "below": "busy"})

    def test_a_bind_mount_is_not_entered_where_no_call_names_mounts(self):
        precious = self.write("outside/file", "precious")
        for oddities in ("no-mount-id", "no-mount-id no-fdinfo"):
            pretend(self, oddities)
            self.write("tree/file")
            with mounted(self.scratch / "tree/bound", "--bind", precious.parent):
                report = self.report("wipe", "-r", "--yes", "tree", expect=1)
            self.assertEqual(self.errors(report), {"tree/bound": "mount"})
            self.assertEqual((precious.read_text(), os.listdir(self.scratch / "tree")), ("precious", ["bound"]))

    def test_logout_on_btrfs_is_not_assured(self):
        require_mounts("btrfs")
        (self.scratch / "c").mkdir()
        with mounted(self.scratch / "keys", "-o", "loop", make_image(self.scratch / "image", "btrfs")) as keys:
            self.environment["SCRUBJAY_HOME"] = str(keys / "home")
            self.scrubjay("init", "--no-passcode")
            self.scrubjay("keychain", "set", "--app", APP, "--service", "s", "--account", "a", stdin=b"token")
            self.scrubjay("logout", "c", "--app", APP, "--yes", "--strict", expect=2)
            (step,) = self.report("logout", "c", "--app", APP, "--yes")["steps"]
        self.assertEqual((step["action"], step["cause"]), ("clear-items", "copy-on-write"))


class Accounts(ProductCase):
    @needs_root
    def test_a_services_home_directory_can_be_its_container_and_is_still_not_wiped(self):
        self.write("user/state")
        policy = self.write_policy({"match": "state", "migrate": "protect"})
        self.scrubjay("init", "--no-passcode")
        refusal = self.report("migrate", "user", "--policy", policy, "--dry-run", expect=2)
        self.assertEqual(refusal["error"]["code"], "dangerous-target")
        self.as_plain_user()
        self.scrubjay("migrate", "user", "--policy", policy, "--yes")
        self.assertEqual(self.scrubjay("cat", "user", "state").stdout, b"data")
        self.assertEqual(self.report("wipe", "-r", "user", "--dry-run", expect=2)["error"]["code"], "dangerous-target")

    def test_lock_claims_only_what_it_knows_where_the_keyring_is_filtered(self):
        passcode = ["--passcode-file", self.write("pass", "hunter2")]
        self.scrubjay("init", *passcode)
        if not self.report("status")["keyring"] or not os.path.isfile("/proc/keys"):
            self.skipTest("needs the kernel keyring")
        filtered = {"under": ["strace", "-f", "-o", "/dev/null", "-e", "inject=keyctl:error=EPERM"]}
        self.assertEqual(self.scrubjay("lock", **filtered).stdout, b"Locked.\n")
        self.scrubjay("unlock", *passcode)
        self.addCleanup(self.scrubjay, "lock", "--all")
        self.assertEqual(self.scrubjay("lock", expect=1, **filtered).stdout, b"")
        self.assertEqual(self.report("status")["state"], "unlocked")


class Classes(ProductCase):
    def setUp(self):
        super().setUp()
        (self.scratch / "c").mkdir()
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("put", "c", "file", "--app", "acme", "--class", "none", stdin=b"content")
        self.scrubjay("sql", "c", "db", "--create", "--class", "none", stdin=b"CREATE TABLE t AS SELECT 7")

    def classes(self):
        return {file["path"]: file["class"] for file in self.report("ls", "c")["files"]}

    def test_a_database_of_a_weaker_class_than_the_one_asked_for_is_refused(self):
        self.scrubjay("sql", "c", "db", "--create", "--class", "complete", stdin=b"DROP TABLE t", expect=2)
        self.scrubjay("sql", "c", "db", "--class", "until-first-unlock", stdin=b"DROP TABLE t", expect=2)
        policy = self.write_policy({"match": "d*", "migrate": "protect", "class": "complete"})
        self.scrubjay("sql", "c", "db", "--policy", policy, stdin=b"DROP TABLE t", expect=2)
        self.assertEqual(self.scrubjay("sql", "c", "db", stdin=b"SELECT * FROM t").stdout, b"7\n")

    def test_a_rule_that_names_a_class_raises_and_never_lowers(self):
        for named, expected in (
            ({}, "none"),
            ({"class": "until-first-unlock"}, "until-first-unlock"),
            ({"class": "complete"}, "complete"),
            ({"class": "none"}, "complete"),
        ):
            policy = self.write_policy({"match": "*", "migrate": "protect", **named})
            self.scrubjay("migrate", "c", "--policy", policy, "--yes")
            self.assertEqual(self.classes(), {"db": expected, "file": expected})
            self.scrubjay("migrate", "c", "--policy", policy, "--check")
        self.assertEqual(self.scrubjay("cat", "c", "file").stdout, b"content")
        self.scrubjay("revert", "c", "--yes")
        with closing(sqlite3.connect(self.scratch / "c/db")) as database:
            self.assertEqual(database.execute("SELECT * FROM t").fetchall(), [(7,)])


class Logout(ProductCase):
    def setUp(self):
        super().setUp()
        (self.scratch / "c").mkdir()
        self.passcode = ["--passcode-file", self.write("pass", "hunter2")]
        self.scrubjay("init", *self.passcode)
        for service in ("token", "licence"):
            self.keychain("set", service, stdin=service.encode())
        self.rows = (self.home / "keychain.db").read_bytes()

    def keychain(self, verb, service, **options):
        item = ["--app", "acme", "--service", service, "--account", "me"]
        return self.scrubjay("keychain", verb, *item, *self.passcode, **options).stdout

    def assert_old_rows_do_not_open(self):
        (self.home / "keychain.db").write_bytes(self.rows)
        self.keychain("get", "token", expect=1)

    def test_rows_that_the_storage_kept_do_not_open_afterwards(self):
        self.scrubjay("logout", "c", "--app", "acme", "--yes")
        self.keychain("set", "token", stdin=b"the next user's")
        self.assert_old_rows_do_not_open()

    def test_kept_items_move_to_a_new_key(self):
        policy = ["--policy", self.write_policy(keepItems=[{"service": "licence"}])]
        self.scrubjay("logout", "c", *policy, "--yes", *self.passcode)
        self.assertEqual(self.keychain("get", "licence"), b"licence")
        self.scrubjay("logout", "c", *policy, "--check")
        self.assert_old_rows_do_not_open()

    def test_while_kept_items_are_locked_the_key_stays_and_is_named(self):
        policy = ["--policy", self.write_policy(keepItems=[{"service": "licence"}])]
        self.assertRegex(self.scrubjay("logout", "c", *policy, "--yes").stdout, b"keychain.key: .*stays")
        self.keychain("get", "token", expect=5)
        self.assertEqual(self.keychain("get", "licence"), b"licence")
        self.scrubjay("logout", "c", *policy, "--check")
        self.scrubjay("logout", "c", *policy, "--yes", *self.passcode)
        self.assert_old_rows_do_not_open()

    def test_an_item_that_the_app_deleted_first_loses_its_key_too(self):
        self.keychain("delete", "token")
        policy = ["--policy", self.write_policy(keepItems=[{"service": "licence"}])]
        self.scrubjay("logout", "c", *policy, "--yes", *self.passcode)
        self.scrubjay("logout", "c", *policy, "--check", *self.passcode)
        self.assert_old_rows_do_not_open()
