"""A container in a volume of its own, and turning encryption on in the file system around it."""

import os
import shutil
import subprocess

from harness import hosts
from harness.hosts import IMAGE, HostCase
from harness.mounts import make_image, mounted, run
from harness.product import CHECKOUT, NOBODY, require
from harness.transparent import fill, picture, plant, policy_of

TEXT = b"planted-Zq8vN3kLp0Xw7Rt5\n"


class Planted(HostCase):
    def setUp(self):
        super().setUp()
        plant(self.root, TEXT)
        self.before = picture(self.root)
        self.scrubjay("init", "--no-passcode")

    def assert_whole(self):
        self.inside("true")
        self.assertEqual(picture(self.root), self.before)

    def assert_reserved(self):
        self.scrubjay("lock", self.root)
        facts = (self.root / IMAGE).stat()
        self.assertGreaterEqual(facts.st_blocks * 512, facts.st_size)

    def assert_refused(self, pattern, *flags, size="32M"):
        error = self.give_volume(size, *flags, expect=2)["error"]
        self.assertRegex(f"{error['message']}; {error.get('hint')}", pattern)
        self.assertEqual(picture(self.root), self.before)
        self.assertFalse((self.root / ".scrubjay-install").exists())


class RoundTrip:
    def test_all_that_a_program_can_see_survives_and_no_plaintext_is_written(self):
        self.give_volume()
        self.assert_whole()
        self.inside("echo written-while-protected > new; sync new")
        self.assertEqual(self.report("status", "--check", expect=3)["directories"][0]["volume"]["mounted"], True)
        self.assert_reserved()
        self.assertEqual(os.listdir(self.root), [IMAGE])
        self.assertRaises(PermissionError, (self.root / "empty-start").touch)
        raw = self.reboot()
        self.assertEqual((b"written-while" in raw, TEXT in raw and self.layout.kind != "btrfs"), (False, False))
        self.inside("rm new")
        self.scrubjay("revert", self.root, "--yes")
        self.assertEqual((picture(self.root), policy_of(self.root)), (self.before, None))
        (self.root / "new").touch()

    def test_a_full_disk_does_not_reach_it(self):
        self.give_volume()
        subprocess.run(["dd", "if=/dev/zero", f"of={self.disk}/hog", "bs=1M", "conv=fsync"], capture_output=True)
        digest = self.inside("head -c 16M /dev/urandom | tee new | sha256sum; sync new")
        (self.disk / "hog").unlink(missing_ok=True)
        self.reboot()
        self.assertEqual(self.inside("sha256sum < new"), digest)


class OnExt4(RoundTrip, Planted):
    pass


class OnXFS(RoundTrip, Planted):
    layout = hosts.XFS

    def test_a_volume_may_take_most_of_the_disk(self):
        self.give_volume("190M")
        self.scrubjay("volume", "grow", self.root, "270M")
        self.assert_whole()
        self.assert_reserved()


class OnBtrfs(RoundTrip, Planted):
    layout = hosts.BTRFS


class OnAnOverlay(RoundTrip, Planted):
    layout = hosts.OVERLAY


class OnABindMount(RoundTrip, Planted):
    layout = hosts.BIND


class OnAMountPoint(Planted):
    layout = hosts.MOUNT_POINT
    test_round_trip = RoundTrip.test_all_that_a_program_can_see_survives_and_no_plaintext_is_written

    def test_the_free_space_that_it_hides_is_not_called_wiped(self):
        self.give_volume()
        self.assertIn(b"volume unmount", self.scrubjay("wipe-free-space", self.root, "--yes", expect=2).stderr)
        self.scrubjay("volume", "unmount", self.root)
        self.scrubjay("wipe-free-space", self.root, "--yes")
        self.assert_whole()

    def test_lock_never_unmounts_the_hosts_own_mount(self):
        self.give_volume()
        for words in (["lock"], ["lock"], ["volume", "unmount"]):
            self.scrubjay(*words, self.root)
        self.assertEqual((self.root.is_mount(), os.listdir(self.root)), (True, [IMAGE]))


class Refusals(Planted):
    def test_the_refusal_prints_commands_that_work(self):
        said = self.scrubjay("migrate", self.root, "--transparent", "--app", "acme", "--yes", expect=2).stderr
        (line,) = [line for line in said.decode().splitlines() if "--volume" in line]
        self.assertEqual(picture(self.root), self.before)
        self.environment["PATH"] = f"{self.binary.parent}:{self.environment['PATH']}"
        self.sh(line)
        self.assert_whole()

    def test_a_size_that_is_too_small_or_no_size(self):
        self.write(self.root / "large", bytes(14 << 20))
        self.before = picture(self.root)
        self.assert_refused("too small.*at least 32M", size="16M")
        for size in ("0", "1M", "", "many", "-5G", "1e9", "99999999T", "20X"):
            self.assert_refused("(?i)size", size=size)

    def test_a_disk_without_room(self):
        fill(self.disk, 20 << 20)
        self.assert_refused("more bytes on its disk")

    def test_a_plain_user(self):
        self.as_plain_user()
        self.before = picture(self.root)
        self.assert_refused("root")

    def test_no_e2fsprogs(self):
        self.write("hide", '#!/bin/sh\nmount -t tmpfs none /usr/sbin\nexec "$@"\n').chmod(0o755)
        self.environment["PATH"] = "/usr/bin"
        words = ["migrate", self.root, "--transparent", "--volume", "32M", "--app", "acme", "--yes"]
        error = self.report(*words, under=["unshare", "--mount", self.scratch / "hide"], expect=2)["error"]
        self.assertIn("e2fsprogs", error["hint"])

    def test_a_mount_in_it_or_a_program_that_uses_it(self):
        with (self.root / "one").open():
            self.assert_refused("process")
        with mounted(self.root / "empty", "-t", "tmpfs", "none"):
            self.before = picture(self.root)
            self.assert_refused("mount point")

    def test_a_dry_run_changes_nothing(self):
        self.give_volume("32M", "--dry-run")
        self.assertEqual(picture(self.root), self.before)

    def test_a_directory_without_a_volume(self):
        for words in (["mount", self.root], ["unmount", self.root], ["grow", self.root, "1G"]):
            self.assertIn("has no volume", self.report("volume", *words, expect=2)["error"]["message"])


class InUse(Planted):
    def setUp(self):
        super().setUp()
        self.give_volume()

    def test_mount_and_unmount_can_be_repeated(self):
        changes = [self.report("volume", verb, self.root) for verb in ("mount", "unmount", "unmount", "mount")]
        self.assertEqual([each["changed"] for each in changes], [False, True, False, True])
        self.assertFalse((self.root / "notes").exists())
        self.assert_whole()

    def test_it_stays_mounted_while_a_program_uses_it(self):
        self.inside("true")
        with (self.root / "one").open():
            error = self.report("volume", "unmount", self.root, expect=None)["error"]
            self.assertIn(f"process {os.getpid()}", error["message"])
            self.scrubjay("lock", self.root, expect=1)
        self.assert_reserved()

    def test_trims_and_wipes_keep_the_reservation(self):
        self.inside("head -c 8M /dev/urandom > gone; sync gone; rm gone; sync -f .")
        subprocess.run(["fstrim", self.root], capture_output=True)
        self.scrubjay("wipe-free-space", self.root, "--yes")
        self.assert_reserved()
        self.scrubjay("wipe-free-space", self.disk, "--yes")
        self.assert_reserved()
        self.assert_whole()

    def test_grow(self):
        self.inside("head -c 40M /dev/zero > large", expect=1)
        self.assertIn("volume-full", [each["reason"] for each in self.report("status")["attention"]])
        self.assertIn("cannot shrink", self.report("volume", "grow", self.root, "16M", expect=2)["error"]["message"])
        self.assertIn("more bytes", self.report("volume", "grow", self.root, "1G", expect=2)["error"]["message"])
        self.assertEqual([self.report("volume", "grow", self.root, "64M")["changed"] for _ in range(2)], [True, False])
        self.inside("head -c 40M /dev/zero > large; rm large")
        self.assert_whole()
        self.assert_reserved()
        run("e2fsck", "-fn", self.root / IMAGE)

    def test_a_copy_of_the_image_with_holes_opens_elsewhere_and_gets_its_space_back(self):
        self.scrubjay("lock", self.root)
        self.sh(
            "mkdir disk/copy; cp -a --sparse=always disk/c/.scrubjay-volume disk/copy; chattr -i disk/c; rm -r disk/c"
        )
        (self.disk / "copy").rename(self.root)
        self.assert_whole()
        self.assert_reserved()

    def test_an_image_that_another_user_can_write_is_not_mounted(self):
        self.scrubjay("lock", self.root)
        os.chown(self.root / IMAGE, NOBODY.pw_uid, -1)
        self.assertIn("other than root", self.report("volume", "mount", self.root, expect=None)["error"]["message"])
        self.assertIn(b"other than root", self.scrubjay("volume", "grow", self.root, "64M", expect=None).stderr)

    def test_from_inside_the_unmounted_directory(self):
        self.scrubjay("lock", self.root)
        self.assertEqual(self.scrubjay("run", ".", "--", "cat", "notes", cwd=self.root).stdout, TEXT)

    def test_status_knows_of_a_mount_that_it_cannot_see(self):
        self.scrubjay("lock", self.root)
        with self.start("run", self.root, "--", "sh", "-c", "echo; cat", under=["unshare", "--mount"]) as process:
            process.stdout.readline()
            directories = self.report("status")["directories"]
        self.assertEqual(directories[0]["state"], "open")

    def test_lock_names_the_process_that_has_inherited_the_mount(self):
        self.scrubjay("run", self.root, "--", "true")
        sandbox = ["unshare", "--mount", "sh", "-c", "echo; exec cat"]
        with subprocess.Popen(sandbox, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            self.assertIn(f"process {process.pid} sees", self.report("lock", self.root, expect=1)["error"]["message"])
        self.scrubjay("lock", self.root)

    def test_a_damaged_image_starts_nothing_and_is_left_alone(self):
        self.scrubjay("lock", self.root)
        with (self.root / IMAGE).open("r+b") as image:
            image.write(bytes(4096))
        content = (self.root / IMAGE).read_bytes()
        self.assertIn(b"damaged", self.scrubjay("run", self.root, "--", "true", expect=125).stderr)
        self.assertIn(b"damaged", self.scrubjay("volume", "grow", self.root, "40M", expect=1).stderr)
        self.assertIn("protection-lost", [each["reason"] for each in self.report("status")["attention"]])
        for command in ("migrate", "revert", "logout", "reset", "check"):
            flags = [] if command == "check" else ["--yes", "--app", "acme"]
            self.assertNotEqual(self.scrubjay(command, self.root, *flags, expect=None).returncode, 0, command)
        self.assertEqual((self.root / IMAGE).read_bytes(), content)

    def test_rotation_a_change_of_class_and_reset(self):
        key = ["key", "export", "--app", "acme", "--directory", self.root]
        old = self.scrubjay(*key).stdout
        self.scrubjay("key", "rotate", self.root, "--yes")
        self.assertNotEqual(self.scrubjay(*key).stdout, old)
        self.scrubjay("migrate", self.root, "--transparent", "--class", "complete", "--yes")
        self.assert_whole()
        self.scrubjay("lock", self.root)
        self.scrubjay("reset", self.root, "--yes")
        self.assertEqual((self.inside("ls"), bool(policy_of(self.root))), (b"", True))

    def test_reset_after_a_revert_and_a_second_migration(self):
        self.scrubjay("revert", self.root, "--yes")
        self.give_volume()
        self.scrubjay("reset", self.root, "--yes")

    def test_revert_without_room_changes_nothing(self):
        self.inside("head -c 8M /dev/urandom > large")
        self.before = picture(self.root)
        fill(self.disk, 4 << 20)
        self.assertIn("free some space", self.report("revert", self.root, "--yes", expect=2)["error"]["hint"])
        self.assert_whole()

    def test_the_services_own_user_runs_on_it_once_root_has_mounted_it(self):
        self.scrubjay("revert", self.root, "--yes")
        self.as_plain_user()
        words = ["--home", self.home, "--transparent", "--volume", "32M", "--yes"]
        self.scrubjay("migrate", self.root, *words, user=None, group=None)
        self.scrubjay("volume", "unmount", self.root, user=None, group=None)
        refused = self.scrubjay("run", self.root, "--", "true", expect=125)
        self.assertIn(b"scrubjay volume mount", refused.stderr)
        self.scrubjay("volume", "mount", self.root, user=None, group=None)
        self.assertEqual(self.inside("cat notes"), TEXT)
        self.scrubjay(
            "attempt",
            self.root,
            "--",
            "sh",
            "-c",
            f"chmod -R 0 {self.root}/*; chmod -R a-w {self.root}; false",
            expect=1,
        )
        self.assertEqual(self.inside("cat notes"), TEXT)
        self.scrubjay("lock", self.root, "--home", self.home, user=None, group=None)
        self.assertEqual(os.listdir(self.root), [IMAGE])


class Stored(HostCase):
    def test_the_fixture_opens(self):
        run("tar", "-C", self.scratch, "--xattrs", "-xzf", CHECKOUT / "Tests/Fixtures/volume-1.tar.gz")
        shutil.move(self.scratch / "c" / IMAGE, self.root)
        self.assertEqual(self.inside("cat file"), b"value")


class EnablingEncryption(Planted):
    def enable(self, *flags, expect=0):
        words = ["migrate", self.root, "--transparent", "--enable-encryption", "--app", "acme", *flags]
        return self.report(*words, expect=expect)

    def has_feature(self):
        self.reboot()
        return b" encrypt " in subprocess.check_output(["dumpe2fs", "-h", self.image], stderr=subprocess.DEVNULL)

    def test_the_plan_says_that_it_is_for_good(self):
        steps = self.enable("--dry-run")["steps"]
        self.assertIn("for good", next(step for step in steps if step["action"] == "enable-encryption")["reason"])
        self.assertFalse(self.has_feature())
        self.enable("--yes")
        self.assertTrue(self.has_feature())
        self.assertEqual(self.enable("--yes")["steps"], [])
        self.assert_whole()
        self.mounts.close()
        run("e2fsck", "-fn", self.image)

    def test_for_a_rule(self):
        policy = self.write_policy({"match": "/empty", "migrate": "protect", "transparent": True})
        self.scrubjay("migrate", self.root, "--policy", policy, "--enable-encryption", "--yes")
        self.assertTrue(policy_of(self.root / "empty"))

    def test_it_is_not_turned_on_for_a_conversion_that_is_refused(self):
        os.link(self.root / "one", self.disk / "outside")
        self.enable("--yes", expect=2)
        self.assertFalse(self.has_feature())

    def test_an_old_or_unknown_grub_forbids_it(self):
        self.write(self.disk / "boot/vmlinuz-4.15")
        self.assertIn("GRUB", self.enable("--yes", expect=2)["error"]["message"])
        modules = self.write(self.disk / "boot/grub/i386-pc/modinfo.sh", 'grub_package_version="2.02-2ubuntu8"\n')
        self.assertIn("--volume", self.enable("--yes", expect=2)["error"]["hint"])
        self.assertFalse(self.has_feature())
        modules.write_text('grub_package_version="2.06-13"\n')
        self.enable("--yes")

    def test_only_ext4_has_it(self):
        require("mkfs.xfs")
        with mounted(self.root / "empty", "-o", "loop", make_image(self.scratch / "xfs", "xfs")) as point:
            self.root = self.write(point / "c/file").parent
            self.assertIn("--volume", self.enable("--yes", expect=2)["error"]["hint"])
