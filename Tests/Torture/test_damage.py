"""Damaged files, and formats from a later release, are refused by name and left as they are."""

import re
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from contents import AGE, Reader
from scenarios import BACKUP_IDENTITY, BACKUP_RECIPIENT, change, item, migrated
from share import share, sweep
from world import World, require

from harness.legacy import APP, DATABASE, PREFERENCES

PHOTO = "Documents/photo.jpg"


def patched(offset, new):
    return lambda data: data[:offset] + new(data[offset]) + data[offset + 1 :]


def flipped(offset):
    return patched(offset, lambda byte: bytes([byte ^ 1]))


def next_version(data):
    return re.sub(rb" ([12])\n", lambda found: b" %d\n" % (int(found[1]) + 1), data, count=1)


def next_backup_version(data):
    with tempfile.NamedTemporaryFile(buffering=0) as backup:
        backup.write(data)
        text = subprocess.check_output([AGE, "-d", "-i", "-", backup.name], input=BACKUP_IDENTITY.encode())
    return subprocess.check_output([AGE, "-r", BACKUP_RECIPIENT], input=next_version(text))


CUT = {"cut short": lambda data: data[: len(data) // 2]}
RECORD = {**CUT, "emptied": lambda _: b"", "with a flipped bit": flipped(40), "from the future": next_version}
KEYCHAIN = {**CUT, "without its header": flipped(0), "from the future": patched(63, lambda _: b"\2")}
FILE = {
    "with a flipped bit": flipped(70_000),
    "with a flipped bit in its header": flipped(40),
    "cut at a chunk": lambda data: data[: data.index(b"\n", data.index(b"\n--- ") + 1) + 17 + 65552],
    "of no class": lambda data: data.replace(b"-> scrubjay 1 A", b"-> scrubjay 1 Z", 1),
    "from the future": lambda data: data.replace(b"-> scrubjay 1", b"-> scrubjay 2", 1),
}
PAGES = {
    "with a flipped bit": flipped(5000),
    "with a flipped bit in its salt": flipped(12),
    "of version 0": patched(3, lambda byte: bytes([byte & 15])),
    "from the future": patched(3, lambda byte: bytes([byte + 16])),
}
BACKUP = {**CUT, "with a flipped bit": flipped(-20), **({"from the future": next_backup_version} if AGE else {})}

# For each file, the ways to harm it and the commands that need it.
TARGETS = {
    "keys/home/device": (RECORD, "init migrate revert logout reset first-run cat put get set passcode backup restore"),
    "keys/home/device.key": ({**CUT, "with a flipped bit": flipped(9)}, "migrate revert cat put get set passcode"),
    f"keys/home/apps/{APP}/files.key": (RECORD, "migrate revert reset check cat put sql backup restore"),
    f"keys/home/apps/{APP}/keychain.key": (RECORD, "migrate revert check get set backup restore"),
    f"keys/home/apps/{APP}/install": (RECORD, "migrate revert logout reset first-run put"),
    "keys/home/keychain.db": (KEYCHAIN, "migrate revert logout check get set backup restore"),
    "data/container/.scrubjay-install": (RECORD, "migrate revert logout reset first-run put"),
    f"data/container/{PHOTO}.age": (FILE, "revert check cat"),
    f"data/container/{DATABASE}": (PAGES, "revert check sql"),
    "data/backup.age": (BACKUP, "restore"),
}


@dataclass(frozen=True)
class Trial:
    file: str
    harm: str
    command: str


@contextmanager
def bench() -> Iterator[tuple[Reader, set[str]]]:
    """A migrated container, which has since got another plain file and another secret to lift."""
    with World() as world:
        migrated(world)
        world.write("Documents/later", world.secret())
        world.write(PREFERENCES.replace(APP, "later"), f'{{ password = "{world.secret()}"; }}')
        (world.scratch / "identity").write_text(BACKUP_IDENTITY)
        world.run("backup", world.data / "backup.age", "--recipient", BACKUP_RECIPIENT)
        world.passcode("new")
        world.save()
        reader = Reader(world)
        yield reader, reader.readable(reader.read())


def words_of(world, command):
    return {
        "init": ["init", "--no-passcode"],
        "check": ["check", world.container],
        "cat": ["cat", world.container, PHOTO],
        "put": ["put", world.container, "Documents/new"],
        "sql": ["sql", world.container, DATABASE],
        "get": ["keychain", "get", "--app", APP, "--service", PREFERENCES, "--account", "auth/token"],
        "set": ["keychain", "set", *item()],
        "passcode": ["passcode", "--new-passcode-file", world.passcodes[0]],
        "backup": ["backup", world.data / "second.age", "--recipient", BACKUP_RECIPIENT],
        "restore": ["restore", world.data / "backup.age", "--identity", world.scratch / "identity"],
    }.get(command) or change(world, command)


def attempt(made, trial: Trial):
    reader, kept = made
    world = reader.world
    world.go_back()
    path = world.scratch / trial.file
    whole = path.read_bytes()
    harmed = TARGETS[trial.file][0][trial.harm](whole)
    require(harmed != whole, "the harm did nothing")
    path.write_bytes(harmed)
    before = path.stat()
    run = world.run(*words_of(world, trial.command), stdin=b"SELECT * FROM notes", expect=None)
    said = run.errors + (b"" if trial.command == "cat" else run.output)
    require(run.code in (1, 2, 4), f"not refused: {run}")
    require(path.name.removesuffix(".age").encode() in said, f"not named: {run}")
    require(trial.harm != "from the future" or re.search(rb"version [23]|newer|later", said), f"no word of it: {run}")
    require(path.is_file() and path.read_bytes() == harmed, f"it was changed: {run}")
    require((path.stat().st_ino, path.stat().st_ctime_ns) == (before.st_ino, before.st_ctime_ns), "it was touched")
    path.write_bytes(whole)
    if trial.command not in ("logout", "reset"):
        require(kept <= reader.readable(reader.read()), f"with the file repaired, something is lost: {run}")


class Damage(unittest.TestCase):
    def test_each_command_refuses_each_harmed_file_that_it_needs(self):
        def choose(_):
            chosen = []
            for file, (harms, commands) in TARGETS.items():
                trials = [Trial(file, harm, command) for harm in harms for command in commands.split()]
                chosen += share(trials, file, 3)
            return chosen

        sweep("damaged or future files", bench, choose, attempt)
