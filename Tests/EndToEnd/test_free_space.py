"""What `wipe-free-space` leaves in the raw image, over block sizes and histories, and what it says about that."""

import mmap
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness.mounts import make_image, mounted, require_mounts, run
from harness.oddities import pretend
from harness.product import ProductCase, long

MARK = b"DELETED-MARK-16b"


def among_live_files(mount):
    for index in range(200):
        (mount / f"dead{index}").write_bytes(MARK * 20)
        (mount / f"live{index}").write_bytes(b"live")
        if index % 50 == 0:
            run("sync", "-f", mount)
    run("sync", "-f", mount)
    for path in mount.glob("dead*"):
        path.unlink()


def then_a_small_write(mount):
    among_live_files(mount)
    run("sync", "-f", mount)
    (mount / "later").write_bytes(b"later")


def once_full(mount):
    """With the reserve lifted, as blocks that were once in use come to lie in it over time."""
    device = Path(subprocess.check_output(["findmnt", "-no", "SOURCE", mount], text=True).strip()).name
    reserve = Path("/sys/fs/ext4", device, "reserved_clusters")
    before = reserve.read_text() if reserve.exists() else None
    if before:
        reserve.write_text("0")
    with open(mount / "full", "wb", buffering=0) as file:
        try:
            while True:
                file.write(MARK * 4096)
        except OSError:
            os.fsync(file.fileno())
    if before:
        reserve.write_text(before)
    (mount / "full").unlink()


class FreeSpace(ProductCase):
    @contextmanager
    def volume(self, *options, kind="ext4", size="64M", discards=True):
        """On ramfs, an image cannot have holes punched into it."""
        require_mounts(kind)
        with mounted(self.scratch / "store", "-t", "tmpfs" if discards else "ramfs", "none") as store:
            self.image = make_image(store / "image", kind, size, options)
            with mounted(self.scratch / "mount", "-o", "loop", self.image) as mount:
                yield mount

    def remains(self):
        run("sync", "-f", self.scratch / "mount")
        with open(self.image, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            return data.find(MARK) >= 0

    @long
    def test_nothing_remains_on_ext4(self):
        layouts = [["-b", "1024"], ["-b", "2048"], ["-b", "4096"], ["-O", "^has_journal"], ["-t", "ext3"]]
        for options in layouts:
            for history in (among_live_files, then_a_small_write, once_full):
                for discards in (True, False):
                    with self.subTest(options=options, history=history.__name__, discards=discards):
                        with self.volume(*options, discards=discards) as mount:
                            history(mount)
                            self.assertTrue(self.remains())
                            before = os.statvfs(mount)
                            self.scrubjay("wipe-free-space", "--strict", "--yes", mount)
                            self.assertFalse(self.remains())
                            self.assertEqual(os.statvfs(mount), before)

    def refusal(self):
        error = self.report("wipe-free-space", "--strict", "--yes", "mount", expect=2)["error"]
        self.assertEqual(error["code"], "not-assured")
        return " ".join(self.report("wipe-free-space", "--yes", "mount")["warnings"])

    def test_the_reserve_of_xfs_is_named(self):
        with self.volume(kind="xfs", size="320M", discards=False):
            self.assertIn("xfs keeps in reserve", self.refusal())

    def test_features_that_keep_data_outside_the_free_blocks_are_named(self):
        for feature, *options in (["bigalloc", "-b", "4096", "-C", "8192"], ["inline_data"]):
            with self.volume("-O", feature, *options):
                self.assertIn(feature, self.refusal())

    def test_strict_refuses_a_plain_user(self):
        with self.volume():
            self.as_plain_user()
            self.scrubjay("wipe-free-space", "--strict", "--yes", "mount", expect=2)

    def test_a_journal_that_cannot_be_cleared_is_named(self):
        pretend(self, "no-checkpoint")
        with self.volume():
            self.assertIn("journal", self.refusal())

    def test_a_reserve_that_cannot_be_lifted_is_named(self):
        with self.volume():
            hidden = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/fs/ext4 && exec "$@"', "-"]
            result = self.scrubjay("wipe-free-space", "--strict", "--yes", "mount", under=hidden, expect=2)
        self.assertIn(b"reserve", result.stderr)

    def test_a_fill_that_falls_short_fails(self):
        with self.volume("-N", "16") as mount:
            for index in range(os.statvfs(mount).f_ffree):
                (mount / str(index)).touch()
            steps = self.report("wipe-free-space", "--yes", "mount", expect=1)["steps"]
        self.assertEqual((steps[0]["action"], steps[0]["error"]["code"]), ("fill", "not-assured"))
