"""The rows on transparent directories. They need root, for a loop image in the scratch directory."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timing import Rival, compare, shell

from harness.mounts import make_image, mounted
from harness.transparent import ENCRYPT

CONVERT = "scrubjay migrate v/c --transparent --app acme --yes 2>&1"


@contextmanager
def volume(*options: str) -> Iterator[None]:
    with mounted(Path("v"), "-o", "loop", make_image(Path("image"), size="12G", options=(*ENCRYPT, *options))):
        yield


def plant(count: int, size: int) -> None:
    shell("rm -rf v/c v/copy home; scrubjay init --no-passcode >/dev/null 2>&1; mkdir v/c")
    block = os.urandom(size)
    for index in range(count):
        folder = Path("v/c", str(index // 10_000))
        folder.mkdir(exist_ok=True)
        (folder / str(index)).write_bytes(block)


def transparent_use() -> None:
    commits = "".join(f"INSERT INTO t VALUES ({number}, randomblob(100));" for number in range(2000))
    Path("commits.sql").write_text(f"PRAGMA journal_mode = WAL; CREATE TABLE t (a, b); {commits}")
    with volume():
        plant(0, 0)
        shell(f"{CONVERT}; scrubjay run v/c -- true; mkdir v/plain v/cipher fuse")
        shell("gocryptfs -q -init -passfile pass v/cipher; gocryptfs -q -passfile pass v/cipher fuse >/dev/null 2>&1")
        try:
            for work, before, command in (
                (
                    "write 512 MiB and sync",
                    "rm -f {}/f",
                    "dd if=/dev/zero of={}/f bs=1M count=512 conv=fsync status=none",
                ),
                (
                    "read it, uncached",
                    "for f in {}/f v/cipher/*; do dd if=$f iflag=nocache count=0 status=none; done",
                    "cat {}/f >/dev/null",
                ),
                ("2,000 SQLite commits", "rm -f {}/db*", "sqlite3 {}/db < commits.sql"),
            ):
                places = {"plain ext4": "v/plain", "transparent": "v/c", "gocryptfs": "fuse"}
                rivals = [
                    Rival(name, command.format(place), functools.partial(shell, before.format(place)))
                    for name, place in places.items()
                ]
                compare(work, *rivals)
        finally:
            shell("umount fuse")
        loop = "for _ in {{1..200}}; do {}/bin/true; done"
        compare(
            "`run`, 200 times",
            Rival("scrubjay", loop.format("scrubjay run v/c -- ")),
            Rival("directly", loop.format("")),
        )


def conversion() -> None:
    by_hand = "cp -a v/c v/copy; sync -f v; find v/c -type f -exec shred -n3 -u {} +"
    with volume():
        compare(
            "`migrate --transparent`, 2,000 files of 8 kB",
            Rival("scrubjay", CONVERT, lambda: plant(2000, 8000)),
            Rival("`cp -a`, `sync`, `shred -n3 -u`", by_hand, lambda: plant(2000, 8000)),
            rounds=3,
        )


def conversion_memory() -> None:
    with volume("-N", "2200000"):
        compare(
            "`migrate --transparent`, a million files",
            Rival("scrubjay", CONVERT, lambda: plant(1_000_000, 100)),
            rounds=1,
        )
