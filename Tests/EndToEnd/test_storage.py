"""What a wipe leaves on real file systems, counted in their raw images."""

import mmap
import os
import re
import subprocess
import time

from harness.mounts import make_image, mounted, require_mounts, run
from harness.product import ProductCase, long


@long
class Residue(ProductCase):
    def plant(self, directory):
        directory.mkdir()
        for index in range(30):
            file = directory / f"NAME-MARK-{index:02}"
            file.write_bytes(b"BODY-MARK-%02d" % index * (3 + index * 150))
            os.setxattr(file, "user.comment", b"ATTRIBUTE-MARK-%02d" % index)
        (directory / "state").write_bytes(b"OLD-MARK-00" * 200)
        run("sync", "-f", directory)
        (directory / "state.new").write_bytes(b"new")
        (directory / "state.new").rename(directory / "state")
        run("sync", "-f", directory)

    def remains(self):
        with open(self.scratch / "image", "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            return {kind for kind in ("BODY", "NAME", "ATTRIBUTE", "OLD") if data.find(f"{kind}-MARK-".encode()) >= 0}

    def measure(self, kind, options="loop", features=()):
        """The assurances of a wipe, then what remains after it, and after wiping the free space as well."""
        require_mounts(kind)
        volume = (self.scratch / "mount", "-o", options, make_image(self.scratch / "image", kind, options=features))
        with mounted(*volume) as mount:
            self.plant(mount / "tree")
        self.assertEqual(self.remains(), {"BODY", "NAME", "ATTRIBUTE", "OLD"})
        with mounted(*volume):
            plan = self.report("wipe", "-r", "--dry-run", "mount/tree")["steps"]
            steps = self.report("wipe", "-r", "--yes", "mount/tree")["steps"]
        self.assertEqual([step.get("cause") for step in plan], [step.get("cause") for step in steps])
        first = self.remains()
        with mounted(*volume):
            self.free_space = self.report("wipe-free-space", "--yes", "mount")
            self.assertEqual(set(os.listdir(mount)) - {"lost+found"}, set())
        return (
            {step.get("cause", step["assurance"]) for step in steps if step["action"] == "wipe"},
            first,
            self.remains(),
        )

    def test_ext4(self):
        assurances, first, second = self.measure("ext4")
        self.assertEqual((assurances, "BODY" in first, second), ({"in-place"}, False, set()))

    def test_ext4_with_data_journaling(self):
        assurances, _, second = self.measure("ext4", "loop,data=journal")
        self.assertEqual((assurances, second), ({"data-journaling"}, set()))

    def test_ext4_with_data_in_inodes(self):
        assurances, _, second = self.measure("ext4", features=["-O", "inline_data", "-I", "512"])
        self.assertEqual((assurances, second), ({"in-place", "data-journaling"}, set()))

    def test_xfs(self):
        assurances, first, second = self.measure("xfs")
        self.assertEqual((assurances, "BODY" in first, second & {"BODY", "OLD"}), ({"in-place"}, False, set()))
        self.assertIn("xfs log", " ".join(self.free_space["warnings"]))

    def test_btrfs(self):
        assurances, _, second = self.measure("btrfs", "loop,nodiscard")
        self.assertEqual((assurances, second), ({"copy-on-write"}, set()))

    def test_block_slack_goes(self):
        require_mounts()
        image = make_image(self.scratch / "image")
        with mounted(self.scratch / "mount", "-o", "loop", image):
            self.write("mount/file", "the-file-itself")
        with open(image, "r+b") as file, mmap.mmap(file.fileno(), 0) as data:
            start = data.find(b"the-file-itself") + 500
            data[start : start + 10] = b"OLD-MARK-0"
        with mounted(self.scratch / "mount", "-o", "loop", image):
            self.scrubjay("wipe", "--yes", "mount/file")
        self.assertEqual(self.remains(), set())

    def test_extents_that_read_as_zeros_are_overwritten_too(self):
        for kind in ("ext4", "xfs"):
            require_mounts(kind)
            (self.scratch / "image").unlink(missing_ok=True)
            with mounted(self.scratch / "mount", "-o", "loop", make_image(self.scratch / "image", kind)) as mount:
                file = self.write("mount/file", b"OLD-MARK-0" * 100_000)
                run("sync", "-f", mount)
                run("fallocate", "--zero-range", "--offset", "4096", "--length", "512K", file)
                self.scrubjay("wipe", "--yes", "--strict", file)
                # xfs zeroes a range by giving the file other blocks, so the old ones are free space.
                if kind == "xfs":
                    self.scrubjay("wipe-free-space", "--yes", mount)
            self.assertEqual(self.remains(), set(), kind)


class Storage(ProductCase):
    def setUp(self):
        super().setUp()
        require_mounts()

    def volume(self, kind="ext4", size="320M"):
        require_mounts(kind)
        return mounted(self.scratch / "mount", "-o", "loop", make_image(self.scratch / "image", kind, size))

    def test_a_reflinked_file_is_not_assured_and_strict_refuses(self):
        with self.volume("xfs") as mount:
            run("cp", "--reflink=always", self.write("mount/file", b"s" * 50_000), mount / "copy")
            self.assertEqual(
                self.report("wipe", "--yes", "--strict", "mount/file", expect=2)["error"]["code"], "not-assured"
            )
            result = self.scrubjay("wipe", "--yes", "mount/file")
            self.assertRegex(result.stderr, rb"warning: not-assured \(shared-extents\).*wipe-free-space")
            self.assertEqual((mount / "copy").read_bytes(), b"s" * 50_000)

    def test_an_overlays_lower_file_is_not_assured(self):
        with self.volume() as mount:
            for name in ("lower/file", "upper/x", "work/x"):
                self.write(mount / name)
            layers = f"lowerdir={mount}/lower,upperdir={mount}/upper,workdir={mount}/work"
            with mounted(self.scratch / "merged", "-t", "overlay", "-o", layers, "overlay"):
                self.assertEqual(self.report("wipe", "--yes", "merged/file")["steps"][0]["cause"], "overlay")

    def test_tmpfs_is_memory_and_a_named_mount_point_is_emptied(self):
        with mounted(self.scratch / "mount", "-t", "tmpfs", "tmpfs") as mount:
            self.write("mount/sub/file")
            self.assertEqual(self.report("wipe", "-r", "--yes", "mount")["steps"][0]["assurance"], "memory")
            self.assertEqual(os.listdir(mount), [])

    def test_mounts_are_reported_and_not_entered(self):
        self.write("outside/file", "precious")
        self.write("tree/file")
        with mounted(self.scratch / "tree/bound", "--bind", self.scratch / "outside"):
            steps = self.report("wipe", "-r", "--yes", "tree", expect=1)["steps"]
        self.assertEqual(
            [(step["path"], step["error"]["code"]) for step in steps if "error" in step], [("tree/bound", "mount")]
        )
        self.assertEqual(
            ((self.scratch / "outside/file").read_text(), os.listdir(self.scratch / "tree")), ("precious", ["bound"])
        )

    def test_immutable_and_read_only_are_named_and_the_rest_goes_on(self):
        with self.volume() as mount:
            run("chattr", "+i", self.write("mount/tree/frozen", "content"))
            self.write("mount/tree/other")
            self.write("mount/file")
            self.assertEqual(
                self.report("wipe", "-rf", "--yes", "mount/tree", expect=1)["steps"][0]["error"]["code"], "immutable"
            )
            self.assertEqual(os.listdir(mount / "tree"), ["frozen"])
            run("mount", "-o", "remount,ro", mount)
            self.assertEqual(
                self.report("wipe", "--yes", "mount/file", expect=1)["steps"][0]["error"]["code"], "read-only"
            )

    def test_free_space_takes_a_mount_point(self):
        with self.volume():
            self.write("mount/sub/file")
            self.assertIn(
                b"not a mount point", self.scrubjay("wipe-free-space", "--dry-run", "mount/sub", expect=2).stderr
            )

    def test_a_plain_user_fills_and_is_told_what_was_out_of_reach(self):
        with self.volume(size="64M"):
            self.as_plain_user()
            result = self.scrubjay("wipe-free-space", "--yes", "mount", expect=1)
        self.assertIn(b"fill: 1", result.stdout)
        self.assertRegex(result.stderr, re.compile(rb"no room.*only root can reach the journal", re.DOTALL))

    def test_a_killed_fill_leaves_no_filler(self):
        with self.volume(size="2G") as mount:
            self.as_plain_user()
            free = os.statvfs(mount).f_bfree
            with self.start("wipe-free-space", "--yes", "mount", stdout=subprocess.DEVNULL) as process:
                while os.statvfs(mount).f_bfree > free - 2000:
                    self.assertIsNone(process.poll())
                    time.sleep(0.002)
                process.kill()
            run("sync", "-f", mount)
            self.assertEqual((os.statvfs(mount).f_bfree, os.listdir(mount)), (free, ["lost+found"]))
