"""File systems of a test's own."""

import functools
import subprocess
import tempfile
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


@contextmanager
def mounted(point: Path, *arguments: str | Path) -> Iterator[Path]:
    """`arguments` are those of mount(8), without the mount point."""
    point.mkdir(parents=True, exist_ok=True)
    run("mount", *arguments, point)
    try:
        yield point
    finally:
        run("umount", point)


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
