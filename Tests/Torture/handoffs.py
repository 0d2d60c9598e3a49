"""Random trees and policies for `sanitize`, and the forms in which a tree can be handed over."""

import gzip
import io
import json
import os
import plistlib
import random
import re
import shutil
import sqlite3
import stat
import struct
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from harness.handoff import tar, zipped

DAY: int = 86400
DIRECTORIES: list[str] = ["", "", "app", "app/conf", "cache", "cache/deep/er", "logs", "store", "tagged"]
CACHE_TAG: str = "Signature: 8a477f597d28d172789f06886806bc55\n"
DELETED: str = "a row that was deleted"


def token(dice: random.Random) -> str:
    return "ghp_" + "".join(dice.choices("abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789", k=36))


def secret_or_not(dice: random.Random) -> str:
    return token(dice) if dice.random() < 0.5 else "nothing"


def write_database(path: Path, dice: random.Random) -> None:
    """With or without deleted rows, a secret, and commits that are only in its log."""
    with tempfile.TemporaryDirectory() as scratch, closing(sqlite3.connect(Path(scratch, "d"))) as db:
        db.isolation_level = None
        db.execute("PRAGMA secure_delete = OFF")
        if dice.random() < 0.4:
            db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE users (name, note)")
        db.executemany("INSERT INTO users VALUES (?, ?)", [("ann", secret_or_not(dice)), ("bob", "plain")])
        if dice.random() < 0.5:
            db.execute("INSERT INTO users VALUES ('eve', ?)", [f"{DELETED} {secret_or_not(dice)}"])
            db.execute("DELETE FROM users WHERE name = 'eve'")
        for part in Path(scratch).iterdir():
            shutil.copy(part, f"{path}{part.name[1:]}")


def write_store(directory: Path, dice: random.Random) -> None:
    directory.mkdir(exist_ok=True)
    if dice.random() < 0.5:
        files = {"CURRENT": "MANIFEST-000002\n", "MANIFEST-000002": "m", "000003.log": "\0" + secret_or_not(dice)}
        files["LOG"] = "compacted\n"
    else:
        files = {"PG_VERSION": "15\n", "base/1/2": "\0" + secret_or_not(dice), "global/1": "g", "pg_log/a.log": "up\n"}
        (directory / "pg_wal/status").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


CONTENTS: dict[str, Callable[[random.Random], str | bytes]] = {
    "notes.txt": lambda dice: f"buy milk\n{secret_or_not(dice)}\n",
    "run.log": lambda dice: f"GET /?key={secret_or_not(dice)}\n",
    "empty.log": lambda dice: "",
    "settings.json": lambda dice: json.dumps({"user": "ann", "token": secret_or_not(dice), "db": {"host": "h"}}),
    "broken.json": lambda dice: f'{{"user": "ann", "token": "{secret_or_not(dice)}"',
    ".env": lambda dice: f"user=ann\nAPI_TOKEN={secret_or_not(dice)}\n",
    "values.yaml": lambda dice: f"user: ann\ndb:\n  host: h\n  token: {secret_or_not(dice)}\n",
    "prefs.plist": lambda dice: plistlib.dumps({"user": "ann", "token": secret_or_not(dice)}, fmt=plistlib.FMT_BINARY),
    "blob.bin": lambda dice: b"\0\1\2" + secret_or_not(dice).encode() + b"\0",
    "old.log.gz": lambda dice: gzip.compress(f"seen {secret_or_not(dice)}\n".encode(), mtime=0),
    "fake.db": lambda dice: "no database\n",
    "diary-journal": lambda dice: "no sidecar\n",
}
ARCHIVES: dict[str, Callable[[random.Random], bytes]] = {
    "inner.zip": lambda dice: zipped({"a.txt": secret_or_not(dice), "b.txt": "kept"}),
    "inner.tar": lambda dice: tar({"a.txt": secret_or_not(dice), "b.bin": "\0" + secret_or_not(dice)}),
}


def plant_tree(root: Path, dice: random.Random, *, archives: bool) -> None:
    """It has several entries at its top, so that no archive of it looks like a wrapped directory."""
    kinds = CONTENTS | (ARCHIVES if archives else {})
    for name in DIRECTORIES:
        (root / name).mkdir(parents=True, exist_ok=True)
    for _ in range(dice.randint(4, 16)):
        name = dice.choice(list(kinds))
        content = kinds[name](dice)
        (root / dice.choice(DIRECTORIES) / name).write_bytes(content.encode() if isinstance(content, str) else content)
    originals = sorted(path for path in root.rglob("*") if path.is_file())
    for directory in dice.sample(sorted(set(DIRECTORIES)), dice.randint(0, 2)):
        write_database(root / directory / "app.db", dice)
    if dice.random() < 0.5:
        write_store(root / "store" / "data", dice)
    if dice.random() < 0.6:
        (root / "tagged/CACHEDIR.TAG").write_text(CACHE_TAG)
    if dice.random() < 0.2:
        (root / dice.choice(["tagged", "cache"]) / "pyvenv.cfg").write_text("home = /usr/bin\n")
    for _ in range(dice.randint(0, 2)):
        original, place = dice.choice(originals), root / dice.choice(DIRECTORIES)
        if not (place / original.name).exists():
            os.link(original, place / original.name)
    if dice.random() < 0.5:
        (root / dice.choice(DIRECTORIES) / "link.log").symlink_to("elsewhere")
    for path in sorted(root.rglob("*")):
        changed = time.time() - dice.choice([0, 100 * DAY])
        os.utime(path, (changed, changed), follow_symlinks=False)


def make_policy(dice: random.Random) -> dict[str, Any]:
    places = ["cache", "cache/**", "app/**", "**/conf", "logs", "store", "store/data/base", "tagged", "**", "*"]
    files = ["**/*.log", "**/*.json", "**/.env", "**/*.db", "**/*.db-wal", "**/*.yaml", "**/*.plist", "**/CURRENT"]
    actions: list[dict[str, Any]] = [
        {"sanitize": "wipe"},
        {"sanitize": "wipe"},
        {"sanitize": "wipe", "if": "cachedir-tag"},
        {"sanitize": "wipe", "olderThan": "30d"},
        {"sanitize": "truncate"},
        {"sanitize": "keep"},
        {"sanitize": "keep", "rebuild": False},
        {"sanitize": "mask"},
        {"sanitize": "redact"},
        {"sanitize": "redact", "keys": ["user", "db/host"]},
        {"sanitize": "redact", "sql": ["DELETE FROM users WHERE name = 'bob'"]},
        {"sanitize": "redact", "sql": ["DELETE FROM absent"]},
    ]
    rules = [{"match": dice.choice(places + files), **dice.choice(actions)} for _ in range(dice.randint(0, 4))]
    policy: dict[str, Any] = {"version": 1, "rules": rules}
    if dice.random() < 0.3:
        policy["accept"] = [{"match": dice.choice(places + files)}]
    if dice.random() < 0.3:
        policy["keepDirectories"] = dice.choice(["cache", "**/deep"])
    return policy


def as_tar(root: Path, dice: random.Random) -> bytes:
    """In any order that an archiver could have met the files in."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:

        def add(directory: Path) -> None:
            paths = sorted(directory.iterdir())
            for path in dice.sample(paths, len(paths)):
                archive.add(path, path.relative_to(root), recursive=False)
                if path.is_dir() and not path.is_symlink():
                    add(path)

        add(root)
    return out.getvalue()


def as_zip(root: Path) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for path in sorted(root.rglob("*")):
            facts = path.lstat()
            is_directory = stat.S_ISDIR(facts.st_mode)
            info = zipfile.ZipInfo(str(path.relative_to(root)) + "/" * is_directory, time.gmtime(facts.st_mtime)[:6])
            info.external_attr, info.compress_type = facts.st_mode << 16, zipfile.ZIP_DEFLATED
            if facts.st_size % 2:
                info.extra = struct.pack("<HHBI", 0x5455, 5, 1, int(facts.st_mtime))
            data = os.readlink(path) if path.is_symlink() else b"" if is_directory else path.read_bytes()
            archive.writestr(info, data)
    return out.getvalue()


def describe(root: Path) -> dict[str, Any]:
    """What each path holds. Masks are numbered in the order in which they were made, which is no part of the result."""
    found: dict[str, Any] = {}
    for path in sorted(root.rglob("*")):
        name = str(path.relative_to(root))
        if path.is_symlink():
            found[name] = f"-> {os.readlink(path)}"
        elif path.is_dir():
            found[name] = "a directory"
        else:
            found[name] = re.sub(r"(REDACTED-[a-z-]+)\d+", r"\1", repr(meaning(path)))
    return found


def meaning(path: Path) -> Any:
    data = path.read_bytes()
    if data.startswith(b"SQLite format 3"):
        with tempfile.TemporaryDirectory() as scratch:
            for part in path.parent.glob(f"{path.name}*"):
                shutil.copy(part, scratch)
            with closing(sqlite3.connect(Path(scratch, path.name))) as database:
                return list(database.iterdump()), DELETED.encode() in data
    if data.startswith(b"bplist"):
        return plistlib.loads(data)
    if data.startswith(b"\x1f\x8b"):
        return gzip.decompress(data)
    if data.startswith(b"PK"):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    if data[257:262] == b"ustar":
        with tarfile.open(path) as archive:
            return {member.name: archive.extractfile(member).read() for member in archive}
    return data
