"""The Python side of faults.c: builds it, reads its trace, and makes a failed sync cost what it does on a disk."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

SYNC_FILE_RANGE_WAIT_AFTER = 4
KILLS = ("kill", "torn")
ONLY_FOR_WRITES = ("short", "torn")

Inode = tuple[int, int]


@dataclass(frozen=True)
class Fault:
    """What happens to the call numbered `at`.

    kill, pause: the process gets SIGKILL or SIGSTOP before it. eio, enospc: it fails. dead: it and all later ones
    fail with EIO. short: half of the bytes are written. torn: the same, and then the process is killed.
    The syncs whose numbers are in `muted` do nothing.
    """

    kind: str = "none"
    at: int = 0
    counts_reads: bool = field(default=False, repr=False)
    muted: range = field(default=range(0), repr=False)

    def environment(self, trace: Path) -> dict[str, str]:
        settings = {"TRACE": trace, "KIND": self.kind, "AT": self.at}
        settings.update(READS=int(self.counts_reads), MUTE_FROM=self.muted.start, MUTE_UNTIL=self.muted.stop)
        return {"LD_PRELOAD": str(library()), **{f"FAULT_{name}": str(value) for name, value in settings.items()}}


@dataclass(frozen=True)
class Call:
    """One numbered call. For one that names an entry, `inode` is the directory's."""

    number: int
    name: str
    error: int
    inode: Inode
    offset: int
    length: int
    path: str
    replaced: bytes

    @property
    def is_read(self) -> bool:
        return self.name in ("open", "read", "statx")

    @property
    def is_write(self) -> bool:
        return self.name in ("write", "pwrite64")

    @property
    def is_sync(self) -> bool:
        """Whether it waits for the device. Starting the write-back is only a hint."""
        waits = self.name == "sync_file_range" and bool(self.length & SYNC_FILE_RANGE_WAIT_AFTER)
        return waits or self.name in ("fsync", "fdatasync", "syncfs")

    def __str__(self) -> str:
        return f"#{self.number} {self.name} {self.path}"


@functools.cache
def library() -> Path:
    # Not in /dev/shm, which often forbids executing.
    folder = Path(tempfile.mkdtemp(prefix="scrubjay-faults-"))
    atexit.register(shutil.rmtree, folder)
    folder.chmod(0o755)
    flags = ["-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror"]
    source = Path(__file__).with_name("faults.c")
    subprocess.run(["clang", *flags, source, "-o", folder / "faults.so", "-ldl"], check=True)
    return folder / "faults.so"


def read_trace(trace: Path) -> list[Call]:
    calls: list[Call] = []
    with trace.open("rb") as stream:
        while line := stream.readline():
            name, *numbers = line.decode().split()
            error, device, inode, offset, length, path_size, replaced_size = map(int, numbers)
            path, replaced = os.fsdecode(stream.read(path_size)), stream.read(replaced_size)
            calls.append(Call(len(calls) + 1, name, error, (device, inode), offset, length, path, replaced))
    return calls


def lost_writes(calls: list[Call]) -> set[int]:
    """The numbers of the writes that a failed sync was to make durable. No later sync brings them back."""
    lost: set[int] = set()
    pending: list[Call] = []
    # Before Linux 5.8 syncfs reports no error, and the wait on each file that follows it does.
    unconfirmed: list[Call] = []
    for call in calls:
        if call.is_write and not call.error:
            pending.append(call)
        elif call.name == "syncfs":
            unconfirmed, pending = pending, []
            lost.update(write.number for write in unconfirmed if call.error)
        elif call.is_sync:
            lost.update(write.number for write in pending + unconfirmed if call.error and write.inode == call.inode)
            pending = [write for write in pending if write.inode != call.inode]
            unconfirmed = [write for write in unconfirmed if write.inode != call.inode]
    return lost


def spoil(calls: list[Call], files: list[Path]) -> None:
    """Takes back the lost writes that were not made again.

    Linux marks their pages clean, so they read back until they are evicted. Here that is when the process has
    ended, which is the worst moment: neither a second sync nor reading back can have noticed.
    """
    lost = lost_writes(calls)
    if not lost:
        return
    history: dict[Inode, list[Call]] = defaultdict(list)
    for call in calls:
        if not call.error and (call.is_write or call.name == "ftruncate"):
            history[call.inode].append(call)
    for path in files:
        facts = path.stat()
        changes = history[facts.st_dev, facts.st_ino]
        if not any(call.number in lost for call in changes):
            continue
        cached = path.read_bytes()
        stored = bytearray(cached)
        for call in reversed(changes):
            if call.number in lost:
                stored[call.offset : call.offset + call.length] = call.replaced.ljust(call.length, b"\0")
        first = min(call.number for call in changes if call.number in lost)
        for call in changes:
            if call.number > first and call.number not in lost:
                end = call.offset + call.length if call.is_write else len(cached)
                stored[call.offset : end] = cached[call.offset : end]
        with path.open("r+b") as stream:
            stream.write(stored[: len(cached)])
        os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))


def unanswered_syncs(calls: list[Call]) -> list[Call]:
    """The failed syncs whose file or directory was not changed again, so that nothing can have made up for them."""
    return [
        call
        for call in calls
        if call.is_sync
        and call.error
        and not any(later.inode == call.inode and "sync" not in later.name for later in calls[call.number :])
    ]
