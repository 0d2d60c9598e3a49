"""What a world holds, as its owner would read it: files decrypted, databases as SQL, keychain items by value.

It reads copies wherever reading could repair something, so that the next run meets the state that the fault left.
"""

import hashlib
import os
import re
import shutil
import sqlite3
import stat
import subprocess
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from world import World, require

from harness.legacy import APP
from harness.product import Word

RESERVED = re.compile(r"\.scrubjay-(temp|dead)-[0-9a-f]{16}")
LABEL = re.compile(rb"age-encryption.org/v1\n.*?\n-> scrubjay 1 (\w) ", re.DOTALL)
SIDECARS = ("-wal", "-shm", "-journal")
PLAIN_DATABASE, PROTECTED_DATABASE = b"SQLite format 3\0", b"\xb7SJ"
FACTS = "PRAGMA integrity_check; PRAGMA user_version; PRAGMA application_id; SELECT sql FROM sqlite_master ORDER BY 1"
# Every database that these tests plant has this table.
QUERY = f"{FACTS}; SELECT * FROM notes ORDER BY 1"
# Stock age is a second opinion, and starts faster.
AGE = shutil.which("age")


@dataclass(frozen=True)
class Entry:
    """`content` is None if it does not open. `stored` is the digest of the bytes on disk."""

    form: str
    content: bytes | None = b""
    metadata: tuple[Any, ...] = ()
    stored: bytes = field(default=b"", compare=False)

    def __repr__(self) -> str:
        content = "unreadable" if self.content is None else f"{len(self.content)} bytes {self.content[:40]!r}"
        return f"<{self.form} {content} {self.metadata}>"


Contents = dict[str, Entry]


def digest(*paths: Path) -> bytes:
    return hashlib.sha256(repr([path.is_file() and _hash(path.read_bytes()) for path in paths]).encode()).digest()


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _record(data: bytes) -> Entry:
    """Key files and markers differ from run to run, so only their being whole and finished is compared."""
    body, _, checksum = data.rpartition(b"sha256 ")
    is_whole = checksum == _hash(body).encode() + b"\n"
    return Entry("record", (b"pending" if b"state pending" in body else b"") if is_whole else None)


class Reader:
    """Remembers what it has decrypted, by the bytes of the file and of the keys."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.copies = world.scratch / "copies"
        self.unlock: list[Word] = []
        self._known: dict[tuple[Any, ...], Any] = {}

    def read(self) -> Contents:
        """By path in the container; `home:` paths, `item:` names and `passcode:` stand beside them."""
        contents = self._read_home()
        for path in sorted(self.world.container.rglob("*")):
            main = next((path.with_name(path.name[: -len(end)]) for end in SIDECARS if path.name.endswith(end)), None)
            name = str(path.relative_to(self.world.container))
            if RESERVED.fullmatch(path.name):
                continue
            if main and "database" in contents.get(str(main.relative_to(self.world.container)), Entry("")).form:
                contents[name] = Entry("sidecar", stored=hashlib.sha256(path.read_bytes()).digest())
            else:
                contents[name] = self._entry(path)
        return contents

    def readable(self, contents: Contents) -> set[str]:
        """The planted secrets that the owner can still get at."""
        text = b"\0".join(entry.content or b"" for entry in contents.values())
        return {secret for secret in self.world.secrets if secret.encode() in text}

    def _entry(self, path: Path) -> Entry:
        facts = path.lstat()
        if path.is_symlink():
            return Entry("link", os.fsencode(os.readlink(path)))
        # sanitize marks a file before its first change, if a copy of a secret would stay there.
        names = sorted(set(os.listxattr(path)) - {"user.scrubjay.copy"})
        attributes = tuple((name, os.getxattr(path, name)) for name in names)
        metadata = (oct(facts.st_mode), facts.st_uid, facts.st_gid, attributes)
        if not stat.S_ISREG(facts.st_mode):
            return Entry("directory" if path.is_dir() else "special", b"", metadata)
        data = path.read_bytes()
        stored = hashlib.sha256(data).digest()
        if path.name == ".scrubjay-install":
            return _record(data)
        if data.startswith((PLAIN_DATABASE, PROTECTED_DATABASE)):
            # No time: moving a log's commits into the database is a write, and a kill may follow it at once.
            files = [path, *(Path(f"{path}{suffix}") for suffix in SIDECARS if len(os.fsencode(path.name)) < 247)]
            is_plain = data.startswith(PLAIN_DATABASE)
            rows = self._once(lambda: self._rows(files, is_plain), digest(*files), is_plain or self._file_keys())
            return Entry("database" if is_plain else "protected database", rows, metadata, stored)
        metadata += (facts.st_mtime_ns,)
        if label := LABEL.match(data[:512]):
            content = self._once(lambda: self._decrypt(path), stored, self._file_keys())
            return Entry(f"class {label[1].decode()}", content, metadata, stored)
        return Entry("plain", data, metadata, stored)

    def _once(self, compute: Callable[[], Any], *key: Any) -> Any:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def _device(self) -> bytes:
        return digest(self.world.home / "device", *sorted(self.world.home.glob("device*.key")))

    def _file_keys(self) -> bytes:
        return self._device() + digest(*sorted(self.world.home.glob(f"apps/{APP}/files*.key")))

    def _ask(self, *words: Word, stdin: bytes = b"") -> bytes | None:
        run = self.world.run(*words, *self.unlock, stdin=stdin, expect=None, prints_secrets=True)
        return run.output if run.code == 0 else None

    def _fresh_folder(self) -> Path:
        shutil.rmtree(self.copies, ignore_errors=True)
        self.copies.mkdir()
        return self.copies

    def _copy_home(self) -> None:
        """Among the other copies, all of which go to the home's owner."""
        shutil.copytree(self.world.home, self.copies / "home", ignore=shutil.ignore_patterns("install"))
        facts = self.world.home.stat()
        for path in [self.copies, *self.copies.rglob("*")]:
            os.chown(path, facts.st_uid, facts.st_gid)

    def _decrypt(self, path: Path) -> bytes | None:
        if not AGE:
            shutil.copyfile(path, self._fresh_folder() / "file.age")
            return self._ask("cat", self.copies, "file", "--app", APP)
        identities = self._once(lambda: self._ask("key", "export", "--app", APP), "identities", self._file_keys())
        result = subprocess.run([AGE, "-d", "-i", "-", path], input=identities or b"", capture_output=True)
        return result.stdout if result.returncode == 0 else None

    def _rows(self, files: list[Path], is_plain: bool) -> bytes | None:
        folder = self._fresh_folder()
        for path in filter(Path.is_file, files):
            shutil.copyfile(path, folder / ("db" + path.name[len(files[0].name) :]))
        if not is_plain:
            self._copy_home()
            return self._ask("sql", folder, "db", "--app", APP, "--home", folder / "home", stdin=QUERY.encode())
        try:
            with closing(sqlite3.connect(folder / "db")) as database:
                rows = [row for statement in QUERY.split(";") for row in database.execute(statement)]
        except sqlite3.Error:
            return None
        return "".join("|".join("" if value is None else str(value) for value in row) + "\n" for row in rows).encode()

    def _read_home(self) -> Contents:
        home, contents = self.world.home, {}
        for path in sorted(home.rglob("*")):
            if not RESERVED.fullmatch(path.name):
                is_record = path.name in ("device", "install", "files.key", "keychain.key")
                is_passing = (
                    path.name.endswith((*SIDECARS, "-next.key", ".stale", "logged-out")) or "-retired-" in path.name
                )
                form = "sidecar" if is_passing else "part of the home"
                contents[f"home:{path.relative_to(home)}"] = _record(path.read_bytes()) if is_record else Entry(form)
        if "home:device" not in contents:
            return contents
        passcode = self._once(self._passcode, "passcode", self._device())
        self.unlock = ["--passcode-file", passcode] if passcode else []
        contents["passcode:"] = Entry("passcode", passcode.name.encode() if passcode else b"")
        keychain = digest(*sorted(home.glob("keychain.db*")), *sorted(home.glob("apps/*/keychain*.key")))
        return {**contents, **self._once(self._items, "items", self._device(), keychain)}

    def _passcode(self) -> Path | None:
        """The one passcode that unlocks a copy of the home, or None if it unlocks without any."""
        self._fresh_folder()
        self._copy_home()
        probe = ["keychain", "set", "--home", self.copies / "home", "--app", "probe", "--service=s", "--account=a"]
        if (bare := self.world.run(*probe, expect=None)).code == 0:
            return None
        require(bare.code == 4, f"the home is unusable: {bare}")
        opening = [
            path
            for path in self.world.passcodes
            if not self.world.run(*probe, "--passcode-file", path, expect=None).code
        ]
        require(len(opening) == 1, f"{len(opening)} passcodes open the home")
        return opening[0]

    def _items(self) -> Contents:
        items = {}
        for app in sorted(path.name for path in self.world.home.glob("apps/*")):
            listing = self.world.run("keychain", "list", "--json", "--app", app, expect=None)
            if listing.code:
                items[f"item:{app}"] = Entry(str(listing), None)
            for item in listing.report.get("items", []):
                names = ["--app", app, "--service", item["service"], "--account", item["account"]]
                value = self._ask("keychain", "get", *names)
                items[f"item:{app} {item['service']} {item['account']}"] = Entry(item["accessible"], value)
        return items


def differences(found: Contents, wanted: Contents) -> list[str]:
    names = sorted(name for name in found.keys() | wanted.keys() if found.get(name) != wanted.get(name))
    return [f"{name!r} is {found.get(name)}, not {wanted.get(name)}" for name in names]
