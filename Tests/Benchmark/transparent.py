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


def compare_use(places: dict[str, str], cipher: str) -> None:
    """The first place is the plain one. gocryptfs keeps its files in `cipher`."""
    commits = "".join(f"INSERT INTO t VALUES ({number}, randomblob(100));" for number in range(2000))
    Path("commits.sql").write_text(f"PRAGMA journal_mode = WAL; CREATE TABLE t (a, b); {commits}")
    shell(f"mkdir -p {cipher} fuse; gocryptfs -q -init -passfile pass {cipher}")
    shell(f"gocryptfs -q -passfile pass {cipher} fuse >/dev/null 2>&1")
    write = "dd if=/dev/zero of={}/f bs=1M count=512 conv=fsync status=none"
    forget = f"for f in {{}}/f {cipher}/*; do dd if=$f iflag=nocache count=0 status=none; done"
    try:
        for work, before, command in (
            ("write 512 MiB and sync", "rm -f {}/f", write),
            ("read it, uncached", forget, "cat {}/f >/dev/null"),
            ("2,000 SQLite commits", "rm -f {}/db*", "sqlite3 {}/db < commits.sql"),
        ):
            rivals = [
                Rival(name, command.format(place), functools.partial(shell, before.format(place)))
                for name, place in (places | {"gocryptfs": "fuse"}).items()
            ]
            compare(work, *rivals, rounds=7)
    finally:
        shell("umount fuse")


def volume_use() -> None:
    """The scratch directory's own file system may have no journal, so a default ext4 is measured too."""
    shell("scrubjay init --no-passcode 2>&1")
    device = shell(f"losetup --find --show --direct-io=on {make_image(Path('image'), size='16G')}").strip()
    with mounted(Path("v"), device):
        # It goes with its mount.
        shell(f"losetup --detach {device}")
        for name, top in (("the host's file system", "."), ("a default ext4", "v")):
            shell(f"mkdir {top}/c {top}/plain")
            shell(f"scrubjay migrate {top}/c --transparent --volume 4G --app app{len(name)} --yes 2>&1")
            try:
                shell(f"scrubjay run {top}/c -- true")
                compare_use({name: f"{top}/plain", "a volume": f"{top}/c"}, f"{top}/cipher")
            finally:
                shell(f"scrubjay revert {top}/c --yes 2>&1")


def attempt() -> None:
    """An app's data of 2,000 files of 8 kB and two of 128 MiB."""
    fill = "for n in {1..2000}; do head -c 8000 /dev/urandom > $n; done; head -c 128M /dev/urandom | tee a > b"
    shell("scrubjay init --no-passcode 2>&1")
    with mounted(Path("xfs"), "-o", "loop", make_image(Path("image"), "xfs", "4G")):
        for name, top in (("the host's file system", "."), ("xfs, which shares extents", "xfs")):
            shell(f"mkdir {top}/c; cd {top}/c; {fill}")
            by_hand = f"cp -a --reflink=never {top}/c {top}/copy; sync -f {top}; scrubjay wipe -r --yes {top}/copy"
            compare(
                f"`attempt` of `true`, on {name}",
                Rival("a synced `cp -a` and its wipe", f"{by_hand} 2>&1"),
                Rival("scrubjay", f"scrubjay attempt {top}/c -- true 2>&1"),
            )


def transparent_use() -> None:
    with volume():
        plant(0, 0)
        shell(f"{CONVERT}; scrubjay run v/c -- true; mkdir v/plain")
        compare_use({"plain ext4": "v/plain", "transparent": "v/c"}, "v/cipher")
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
