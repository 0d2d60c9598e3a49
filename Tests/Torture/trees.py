"""Random trees, with all that makes a real one awkward."""

import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

from scenarios import interrupted_database, set_attribute
from world import World

from harness.legacy import abandoned_database, empty_container
from harness.product import IS_ROOT

STEMS = [b"plain", b"two words", b"\xff\xfe", b"\xff\xfd", b"line\nbreak", b"\x1b[31m", b"-rf", b"*?[", b'"\\', b"%41?"]
STEMS += [
    "caf\u00e9".encode(),
    "cafe\u0301".encode(),
    "\U0001f426".encode(),
    b".hidden",
    b".scrubjay-deadline",
    b"n" * 230,
]
ENDINGS = ["", "", "", ".txt", ".json", ".plist", ".db", ".age", "-wal", "-journal", " ", "."]
OPENINGS = [b"", b"", b"", b"bplist00", b"\xef\xbb\xbf{", b"\x55" * 99, b"\xb7S", b"SQLite format 2"]
# Around a block, and around a chunk of an age file.
SIZES = [0, 1, 28, 511, 512, 4095, 4096, 4097, 65535, 65536, 65537, 131072, 200_000]
TIMES = [0, 1, -86400 * 10**9 - 7, 1_234_567_890_123_456_789, 2**32 * 10**9 + 999_999_999]
# SQLite takes 512 bytes, with the suffix of a journal.
LONGEST_DATABASE_PATH = 500
SCHEMA = "CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT); CREATE INDEX by_body ON notes (body);"


def plant_tree(world: World, dice: random.Random) -> None:
    """Fills Documents with what must be kept, and tmp with what must go."""
    empty_container(world.container)
    folders, files = [world.container / "Documents"] * 3 + [world.container / "tmp"], []
    for number in range(dice.randint(1, 40)):
        path = dice.choice(folders) / f"{os.fsdecode(dice.choice(STEMS))}{number}{dice.choice(ENDINGS)}"
        kind = dice.choice(["file"] * 8 + ["folder"] * 3 + ["database", "database", "link", "hard link", "pipe"])
        if kind == "folder" and len(os.fsencode(path)) < 1500:
            path.mkdir()
            folders.append(path)
        elif kind == "link":
            path.symlink_to(dice.choice(["nowhere", "..", path.name, *files[:2]]))
        elif kind == "hard link" and files:
            os.link(dice.choice(files), path)
        elif kind == "pipe":
            os.mkfifo(path)
        elif kind == "database" and len(os.fsencode(path)) <= LONGEST_DATABASE_PATH:
            _plant_database(world, dice, path)
            _decorate(dice, path)
        else:
            size = dice.choice(SIZES)
            path.write_bytes((dice.choice(OPENINGS) + world.secret().encode() + dice.randbytes(size))[:size])
            os.truncate(path, size + dice.choice([0, 0, 0, 300_000]))
            _decorate(dice, path)
            files.append(path)
    for folder in folders[4:]:
        folder.chmod(dice.choice([0o755, 0o700, 0o2775, 0o555]))


def _plant_database(world: World, dice: random.Random, path: Path) -> None:
    rows = [f"INSERT INTO notes VALUES ({key}, '{world.secret() * dice.choice([1, 9, 400])}');" for key in range(6)]
    script = f"{SCHEMA} {' '.join(rows)} DELETE FROM notes WHERE id = 2; PRAGMA user_version = {dice.randrange(99)}"
    state = dice.choice(["closed", "log", "hot journal"])
    if state == "log":
        abandoned_database(path, script)
    elif state == "hot journal":
        interrupted_database(world, str(path.relative_to(world.container)))
    else:
        with closing(sqlite3.connect(path)) as database:
            settings = {"page_size": [512, 4096, 65536], "encoding": ["'UTF-8'", "'UTF-16le'"], "auto_vacuum": [0, 1]}
            pragmas = "".join(f"PRAGMA {name} = {dice.choice(values)};" for name, values in settings.items())
            database.executescript(pragmas + script)


def _decorate(dice: random.Random, path: Path) -> None:
    if dice.random() < 0.3:
        set_attribute(path, dice.randbytes(dice.choice([0, 1, 300])))
    if IS_ROOT and dice.random() < 0.3:
        os.chown(path, dice.randrange(1, 70000), dice.randrange(1, 70000))
    path.chmod(dice.choice([0o644, 0o644, 0o600, 0o400, 0o444, 0o755, 0o4755, 0o2750, 0o1666]))
    os.utime(path, ns=(dice.choice(TIMES), dice.choice(TIMES)))
