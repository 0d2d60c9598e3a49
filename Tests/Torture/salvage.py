"""What can be got back from a container, read with stock age wherever it can be.

Every piece of data is a token that occurs nowhere else, so finding it is proof that it is there.
"""

import errno
import hashlib
import json
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness.rollback import ASIDE, MARKER
from harness.transparent import add_key, has_key, policy_of, remove_key

TOKEN = re.compile(rb"Tk[0-9]{5}[0-9a-f]{12}Zq")
Run = Callable[..., "subprocess.CompletedProcess[bytes]"]


def tokens(data: bytes) -> set[str]:
    return {match.decode() for match in TOKEN.findall(data)}


def is_working_name(name: str) -> bool:
    """Whether the path lies in what a command makes for its own use, and removes before it ends."""
    return any(part.startswith(".scrubjay-") and part not in (ASIDE, MARKER) for part in name.split("/"))


def is_at_rest(root: Path) -> bool:
    return not any(is_working_name(path.name) for path in root.rglob(".scrubjay-*"))


def read_without_key(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError as error:
        if error.errno != errno.ENOKEY:
            raise
        return None


def app_of(root: Path) -> str:
    marker = root / MARKER
    return marker.read_text().split()[4] if marker.exists() else "acme"


@dataclass
class Keys:
    """What a home or a backup holds."""

    identities: frozenset[str] = frozenset()
    items: dict[str, set[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.items = {app: found for app, found in self.items.items() if found}

    def __or__(self, other: "Keys") -> "Keys":
        apps = self.items.keys() | other.items.keys()
        items = {app: self.items.get(app, set()) | other.items.get(app, set()) for app in apps}
        return Keys(self.identities | other.identities, items)


@dataclass
class Findings:
    """Tokens by the path at which the app would look for them."""

    plain: dict[str, set[str]] = field(default_factory=dict)
    protected: dict[str, set[str]] = field(default_factory=dict)
    aside: set[str] = field(default_factory=set)
    # The names that the kernel opens only with a key.
    keyed: set[str] = field(default_factory=set)
    # Each account in the configuration, with its password.
    accounts: dict[str, str | None] = field(default_factory=dict)

    def in_place(self) -> set[str]:
        return set().union(*self.plain.values(), *self.protected.values())


class Salvager:
    def __init__(self, scratch: Path, run: Run) -> None:
        self.scratch = scratch
        self.run = run
        self.identity = scratch / "identity"
        subprocess.run(["age-keygen", "-o", self.identity], check=True, capture_output=True)
        self.recipient = subprocess.check_output(["age-keygen", "-y", self.identity], text=True).strip()
        self.known: dict[object, object] = {}
        # What only scrubjay itself can read, with the identities that the home had when it did.
        self.sealed: dict[object, tuple[frozenset[str], object]] = {}

    def remember(self, key: object, compute: Callable[[], object]) -> object:
        if key not in self.known:
            self.known[key] = compute()
        return self.known[key]

    def keys_of_backup(self, path: Path) -> Keys:
        def read() -> Keys:
            text = subprocess.check_output(["age", "-d", "-i", self.identity, path], text=True)
            items: dict[str, set[str]] = {}
            for words in map(str.split, text.splitlines()):
                if words[0] == "app":
                    found = items.setdefault(words[1], set())
                elif words[0] == "item":
                    content = bytes.fromhex(words[2])
                    found |= tokens(content[4 : 4 + int.from_bytes(content[:4], "big")])
            return Keys(frozenset(re.findall(r"AGE-SECRET-KEY-\S+", text)), items)

        return self.remember(path.read_bytes(), read) if path.exists() else Keys()

    def keys_of_home(self, home: Path) -> Keys:
        def read() -> Keys:
            copy, backup = self.scratch / "home-copy", self.scratch / "home-copy.age"
            shutil.copytree(home, copy)
            self.run("backup", backup, "--home", copy, "--recipient", self.recipient).check_returncode()
            keys = self.keys_of_backup(backup)
            shutil.rmtree(copy)
            backup.unlink()
            return keys

        state = hashlib.sha256()
        for path in sorted([*home.rglob("*.key"), *home.glob("keychain.db")]):
            state.update(path.read_bytes())
        return self.remember(state.digest(), read)

    def decrypt(self, data: bytes, keys: Keys) -> bytes:
        def read() -> bytes:
            (self.scratch / "identities").write_text("\n".join(keys.identities))
            command = ["age", "-d", "-i", self.scratch / "identities"]
            return subprocess.run(command, input=data, capture_output=True).stdout

        return self.remember((data, keys.identities), read)

    def through_scrubjay(self, key: object, value: object, home: Keys, keys: Keys) -> object:
        """Where the home cannot read it now, what it read last counts for as long as `keys` has what it had then."""
        if value is not None:
            needed = self.sealed[key][0] if key in self.sealed and self.sealed[key][1] == value else home.identities
            self.sealed[key] = (needed & home.identities, value)
            return value
        needed, value = self.sealed.get(key, (frozenset(), None))
        return value if needed and needed <= keys.identities else None

    @contextmanager
    def opened(self, root: Path, *others: Path) -> Iterator[bool]:
        """Gives the kernel the keys that the home exports, as fscryptctl would. Tells whether all can then be read."""
        data, app = root / "data", app_of(root)
        policy = policy_of(data)
        strays = [path for path in (*root.glob("moved/*"), *others) if read_without_key(path) is None]
        exported = self.run("key", "export", "--app", app, "--directory", data).stdout if policy else b""
        if strays or (policy and not exported):
            exported += self.run("key", "export", "--app", app, "--former-keys").stdout
        added = {add_key(root, bytes.fromhex(key.decode())) for key in re.findall(rb"\b[0-9a-f]{128}\b", exported)}
        try:
            yield (not policy or policy[8:] in added) and all(read_without_key(path) is not None for path in strays)
        finally:
            for key_id in added:
                remove_key(root, key_id)

    def files(self, root: Path, home: Keys, keys: Keys, keyed: set[str]) -> dict[str, bytes]:
        def listing(top: Path) -> dict[str, bytes | None]:
            names = (str(path.relative_to(root)) for path in top.rglob("*") if path.is_file())
            return {name: read_without_key(root / name) for name in names if not is_working_name(name)}

        policy = policy_of(root / "data")
        found = {name: data for name, data in listing(root).items() if not (policy and name.startswith("data/"))}
        strays = [name for name, data in found.items() if data is None]
        if not policy and not strays:
            return found
        with self.opened(root):
            unlocked = {}
            for name in strays:
                data = read_without_key(root / name)
                unlocked[name] = self.through_scrubjay(((root / name).stat().st_ino, name), data, home, keys) or b""
            if policy:
                inside = listing(root / "data") if has_key(root, policy[8:]) else None
                unlocked |= self.through_scrubjay(((root / "data").stat().st_ino, policy), inside, home, keys) or {}
        keyed.update(unlocked)
        return found | unlocked

    def find(self, root: Path, home: Keys, keys: Keys) -> Findings:
        """`keys` is what may be used: the home's own, and the backup's while the home is lost."""
        findings = Findings()
        for name, data in self.files(root, home, keys, findings.keyed).items():
            side = findings.plain
            if name.endswith(".age"):
                name, data, side = name.removesuffix(".age"), self.decrypt(data, keys), findings.protected
            elif data.startswith(b"\xb7SJ"):
                data, side = self.rows(root, name, data, home, keys), findings.protected
            if ASIDE in name:
                findings.aside |= tokens(data)
            elif name != MARKER:
                side[name] = tokens(data)
            if name == "config.json" and side is findings.plain:
                findings.accounts = {entry.get("user"): entry.get("password") for entry in json.loads(data)["accounts"]}
        return findings

    def rows(self, root: Path, name: str, data: bytes, home: Keys, keys: Keys) -> bytes:
        def read() -> bytes | None:
            return self.run("sql", root, name, input=b"SELECT * FROM t").stdout or None

        return self.through_scrubjay(data, self.remember((data, home.identities), read), home, keys) or b""
