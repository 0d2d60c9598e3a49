"""File systems of a test's own."""

import functools
import subprocess
import tempfile
import time
import unittest
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.product import IS_ROOT


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, capture_output=True)


def make_image(image: Path, kind: str = "ext4", size: str = "320M", options: Sequence[str] = ()) -> Path:
    run("truncate", "-s", size, image)
    run(f"mkfs.{kind}", "-q", *options, image)
    return image


def mounts_below(top: Path) -> list[str]:
    """The mount points at or below it, the latest last."""
    lines = Path("/proc/self/mountinfo").read_text().splitlines()
    points = [line.split()[4].replace("\\040", " ") for line in lines]
    return [point for point in points if Path(point).is_relative_to(top.resolve())]


def unmount_below(top: Path, keep: int = 0) -> None:
    """A loop device lets go of its image a moment after its last unmount, so the file system around it may be busy."""
    for _ in range(500):
        points = mounts_below(top)[keep:]
        if not points:
            return
        if subprocess.run(["umount", points[-1]], capture_output=True).returncode:
            time.sleep(0.01)
    run("umount", points[-1])


@contextmanager
def mounted(point: Path, *arguments: str | Path) -> Iterator[Path]:
    """`arguments` are those of mount(8), without the mount point. What is mounted in it meanwhile goes with it."""
    point.mkdir(parents=True, exist_ok=True)
    earlier = len(mounts_below(point))
    run("mount", *arguments, point)
    try:
        yield point
    finally:
        unmount_below(point, keep=earlier)


@functools.cache
def can_mount(kind: str) -> bool:
    if not IS_ROOT:
        return False
    with tempfile.TemporaryDirectory(prefix="scrubjay-test-") as scratch:
        try:
            with mounted(Path(scratch, "mount"), "-o", "loop", make_image(Path(scratch, "image"), kind)):
                return True
        except (OSError, subprocess.CalledProcessError):
            return False


def require_mounts(kind: str = "ext4") -> None:
    if not can_mount(kind):
        raise unittest.SkipTest(f"needs root and loop mounts of {kind}")
