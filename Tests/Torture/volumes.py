"""Small ext4 file systems on loop images, and cutting their power."""

import fcntl
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.mounts import make_image, mounted, require_mounts, run, unmount_below

EXT4_IOC_SHUTDOWN = 0x8004587D
EXT4_GOING_FLAGS_NOLOGFLUSH = 2


class Volume:
    def __init__(self, point: Path) -> None:
        self.point, self.image = point, point.with_suffix(".img")
        self.arguments = ("-o", "loop", self.image)

    def sync(self) -> None:
        run("sync", "--file-system", self.point)

    def commit_journal(self) -> None:
        """As another program's fsync would: names and sizes become durable, and delayed data does not."""
        descriptor = os.open(self.point / "bystander", os.O_CREAT | os.O_WRONLY)
        os.fsync(descriptor)
        os.close(descriptor)
        (self.point / "bystander").unlink()

    def cut_power(self) -> None:
        """Nothing more reaches the image, not even the journal."""
        # The call stops whichever file system holds the descriptor, so it must be this image's and no other.
        device = self.point.stat().st_dev
        backing = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/loop/backing_file")
        if not self.point.is_mount() or not self.image.samefile(backing.read_text().rstrip("\n")):
            raise RuntimeError(f"{self.point} is not a mount of {self.image}")
        descriptor = os.open(self.point, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.ioctl(descriptor, EXT4_IOC_SHUTDOWN, struct.pack("I", EXT4_GOING_FLAGS_NOLOGFLUSH))
        finally:
            os.close(descriptor)

    def remount(self) -> None:
        unmount_below(self.point)
        run("mount", *self.arguments, self.point)


@contextmanager
def volume(point: Path, size: str = "16M", options: Sequence[str] = ()) -> Iterator[Volume]:
    require_mounts("ext4")
    made = Volume(point)
    make_image(made.image, "ext4", size, ["-b", "4096", "-m", "0", "-I", "256", *options])
    with mounted(point, *made.arguments):
        yield made
