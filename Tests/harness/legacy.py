"""Builds the container of an iOS app from before it protected anything. As a script: legacy.py DIR."""

import plistlib
import random
import shutil
import sqlite3
import string
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

APP = "com.acme.notes"
PREFERENCES = f"Library/Preferences/{APP}.plist"
DATABASE = "Library/Application Support/notes.db"
METADATA = ".com.apple.mobile_container_manager.metadata.plist"


@dataclass
class Legacy:
    """What was planted."""

    root: Path
    secrets: list[str] = field(default_factory=list)
    documents: dict[str, bytes] = field(default_factory=dict)
    lifted: dict[tuple[str, str], bytes] = field(default_factory=dict)
    rows: list[tuple[int, str]] = field(default_factory=list)


def empty_container(root: Path, app: str = APP) -> Path:
    for name in ("Documents", "Library/Caches", "Library/Preferences", "tmp"):
        (root / name).mkdir(parents=True)
    (root / METADATA).write_bytes(plistlib.dumps({"MCMMetadataIdentifier": app}, fmt=plistlib.FMT_BINARY))
    return root


def abandoned_database(path: Path, script: str) -> None:
    """Runs a script in WAL mode, and leaves the files as a killed app would: with its commits only in the log."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, closing(sqlite3.connect(Path(scratch, "db"))) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF; {script}")
        for suffix in ("", "-wal", "-shm"):
            shutil.copy(Path(scratch, "db" + suffix), f"{path}{suffix}")


def legacy_container(root: Path, seed: int = 1, app: str = APP) -> Legacy:
    generator = random.Random(seed)
    legacy = Legacy(empty_container(root, app))

    def secret() -> str:
        legacy.secrets.append("".join(generator.choices(string.ascii_letters + string.digits, k=27)) + "7")
        return legacy.secrets[-1]

    def write(name: str, content: bytes) -> bytes:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
        return content

    for name, content in {
        "Documents/notes.txt": f"Buy milk. The wifi password = {secret()}\n".encode(),
        "Documents/photo.jpg": b"\xff\xd8\xff\xe0" + generator.randbytes(140_000)[4:],
        "Library/Logs/app.log": f"GET /sync\nAuthorization: Bearer {secret()}\n".encode(),
    }.items():
        legacy.documents[name] = write(name, content)
    token = secret()
    legacy.lifted[PREFERENCES, "auth/token"] = token.encode()
    write(PREFERENCES, plistlib.dumps({"auth": {"token": token}, "theme": "dark"}, fmt=plistlib.FMT_BINARY))
    write("Library/Caches/response.json", f'{{"access_token": "{secret()}"}}'.encode())
    legacy.rows = [(1, "first note"), (2, secret())]
    values = ", ".join(f"({number}, '{text}')" for number, text in legacy.rows)
    abandoned_database(
        root / DATABASE,
        f"""CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT); INSERT INTO notes VALUES {values};
            PRAGMA user_version = 4; PRAGMA application_id = 77""",
    )
    return legacy


if __name__ == "__main__":
    print("\n".join(legacy_container(Path(sys.argv[1])).secrets))
