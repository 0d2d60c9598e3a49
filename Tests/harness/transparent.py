"""Volumes that can encrypt, a tree with everything that a copy can get wrong, and the kernel's own interface."""

import fcntl
import functools
import hashlib
import os
import stat
import struct
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness.mounts import make_image, mounted, require_mounts, run
from harness.product import ProductCase

ADD_KEY = 0xC0506617
REMOVE_KEY = 0xC0406618
KEY_STATUS = 0xC080661A
GET_POLICY = 0xC0096616
ENCRYPT = ("-O", "encrypt", "-b", "4096")
MARKER = ".scrubjay-install"


def ioctl(path: Path, request: int, argument: bytes) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return fcntl.ioctl(descriptor, request, argument)
    finally:
        os.close(descriptor)


def add_key(volume: Path, key: bytes) -> bytes:
    """Returns the id that the kernel gives it."""
    return ioctl(volume, ADD_KEY, struct.pack("II32sI36x", 2, 0, b"", len(key)) + key)[8:24]


def remove_key(volume: Path, key_id: bytes) -> None:
    ioctl(volume, REMOVE_KEY, struct.pack("II32s24x", 2, 0, key_id))


def has_key(volume: Path, key_id: bytes) -> bool:
    return ioctl(volume, KEY_STATUS, struct.pack("II32s88x", 2, 0, key_id))[64] == 2


def policy_of(directory: Path) -> bytes | None:
    """Version, the two modes, the flags, four unused bytes and the key's id."""
    try:
        return ioctl(directory, GET_POLICY, struct.pack("Q24x", 24))[8:]
    except OSError:
        return None


@functools.cache
def can_encrypt() -> bool:
    with tempfile.TemporaryDirectory(prefix="scrubjay-test-") as scratch:
        image = make_image(Path(scratch, "image"), size="16M", options=ENCRYPT)
        with mounted(Path(scratch, "mount"), "-o", "loop", image) as point:
            try:
                return bool(add_key(point, bytes(64)))
            except OSError:
                return False


def require_encryption() -> None:
    require_mounts()
    if not can_encrypt():
        raise unittest.SkipTest("needs a kernel with fscrypt")


def plant(root: Path, text: bytes, big: int = 100_000) -> None:
    """Every file holds `text`."""
    (root / "sub/deep").mkdir(parents=True)
    (root / "empty").mkdir()
    (root / "notes").write_bytes(text)
    (root / "sub/big").write_bytes((text * (big // len(text) + 1))[:big])
    (root / os.fsdecode(b"sub/\xff\n" + b"n" * 250)).write_bytes(text)
    with (root / "sparse").open("wb") as file:
        file.seek(1 << 32)
        file.write(text)
        file.truncate(1 << 33)
    (root / "one").write_bytes(text * 2)
    os.link(root / "one", root / "sub/deep/two")
    (root / "link").symlink_to("sub/big")
    os.mkfifo(root / "pipe", 0o620)
    os.setxattr(root / "notes", "user.origin", b"here")
    os.setxattr(root / "sub", "user.origin", b"there")
    (root / "notes").chmod(0o440)
    (root / "sub/deep").chmod(0o555)
    root.chmod(0o2750)
    for number, path in enumerate(sorted(root.rglob("*"))):
        os.utime(path, ns=(10**18, 10**18 + number), follow_symlinks=False)


def digest(path: Path) -> str:
    """Of the data and where it lies, without reading the holes."""
    result = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        offset, size = 0, path.stat().st_size
        while offset < size:
            try:
                start = file.seek(offset, os.SEEK_DATA)
            except OSError:
                break
            offset = file.seek(start, os.SEEK_HOLE)
            result.update(b"%d:" % start + os.pread(file.fileno(), offset - start, start))
    return result.hexdigest()


def picture(root: Path) -> dict[str, tuple[Any, ...]]:
    """All that a program can see of a tree, apart from inode numbers, our marker and the time of its top."""
    top = root.stat()
    result: dict[str, tuple[Any, ...]] = {".": (top.st_mode, top.st_uid, top.st_gid)}
    for path in root.rglob("*"):
        facts = path.lstat()
        if path.name == MARKER or path.name.startswith(".scrubjay-temp-"):
            continue
        seen: tuple[Any, ...] = (facts.st_mode, facts.st_uid, facts.st_gid, facts.st_mtime_ns)
        # Each kind of file system counts a directory's links in its own way.
        seen += () if stat.S_ISDIR(facts.st_mode) else (facts.st_nlink,)
        if stat.S_ISLNK(facts.st_mode):
            seen += (os.readlink(path),)
        else:
            seen += ({name: os.getxattr(path, name) for name in os.listxattr(path)},)
        result[str(path.relative_to(root))] = seen + (
            (facts.st_size, digest(path)) if stat.S_ISREG(facts.st_mode) else ()
        )
    return result


def fill(volume: Path, leave: int) -> None:
    facts = os.statvfs(volume)
    run("fallocate", "-l", str(facts.f_bavail * facts.f_frsize - leave), volume / "ballast")


class VolumeCase(ProductCase):
    """Gives each test the volume `v`, which can encrypt."""

    size = "64M"

    def setUp(self) -> None:
        require_encryption()
        super().setUp()
        self.image = make_image(self.scratch / "image", size=self.size, options=(*ENCRYPT, "-m", "0"))
        self.mounts = ExitStack()
        self.addCleanup(self.mounts.close)
        self.volume = self.scratch / "v"
        self.root = self.volume / "c"
        self.reboot()

    def reboot(self) -> bytes:
        """Mounts the volume anew, which drops every key. Returns the image as it was in between."""
        self.mounts.close()
        raw = self.image.read_bytes()
        self.mounts.enter_context(mounted(self.volume, "-o", "loop", self.image))
        return raw
