"""For each command, a world in which it has real work to do, and what must have come of it."""

import contextlib
import json
import os
import plistlib
import shutil
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from world import World

from harness import old_schemes
from harness.handoff import tar
from harness.legacy import APP, DATABASE, PREFERENCES, Legacy, abandoned_database, empty_container
from harness.product import Word

TOKEN = f"item:{APP} {PREFERENCES} auth/token"
OTHER_APP = "com.acme.other"
# A key pair made for these tests, which guards nothing.
BACKUP_RECIPIENT = "age1653j9fck8g5utufzzrnct2alkzcfgmrarla0sdrrpax2ww7qe4ws8n9kjg"
BACKUP_IDENTITY = "AGE-SECRET-KEY-18L0202E0DFH3GUN26LG4QPXEUXR9E08P52AYJ9M2W97X2LMWVZRQ8TM0UK"


@dataclass
class Job:
    """`holds` gives bytes that an entry must contain after the run, or None for an entry that must be absent."""

    words: list[Word]
    holds: dict[str, bytes | None]
    stdin: bytes = b""
    # Files whose time is that of the run.
    new: list[str] = field(default_factory=list)
    # Databases that the judge cannot read, and that take in their logs on the way. The next run shows them to be whole.
    checkpointed: list[str] = field(default_factory=list)
    receipt: Path | None = None
    # Whose keys it replaces, "app" or "device". What the owner reads does not change then.
    renews: str | None = None


SCENARIOS: dict[str, Callable[[World], Job]] = {}
# On tmpfs the command never calls syncfs.
NEED_EXT4 = ("migrate_batch",)


def scenario(prepare: Callable[[World], Job]) -> Callable[[World], Job]:
    SCENARIOS[prepare.__name__] = prepare
    return prepare


def change(world: World, command: str, *more: Word) -> list[Word]:
    return [command, world.container, "--yes", "--json", *more]


def item(app: str = APP, service: str = "api") -> list[Word]:
    return ["--app", app, "--service", service, "--account", "me"]


def set_item(world: World, app: str = APP, service: str = "api", *more: Word) -> dict[str, bytes]:
    value = world.secret().encode()
    world.run("keychain", "set", *item(app, service), *more, stdin=value)
    return {f"item:{app} {service} me": value}


def set_attribute(path: Path, value: bytes) -> None:
    """Where the file system has them; tmpfs does from Linux 6.6."""
    with contextlib.suppress(OSError):
        os.setxattr(path, "user.origin", value)


def protected(legacy: Legacy) -> dict[str, bytes | None]:
    copies = {f"{name}.age": content for name, content in legacy.documents.items()}
    rows = "".join(f"{number}|{text}\n" for number, text in legacy.rows).encode()
    return {
        **dict.fromkeys(legacy.documents),
        **copies,
        DATABASE: rows,
        TOKEN: legacy.lifted[PREFERENCES, "auth/token"],
    }


def migrated(world: World) -> Legacy:
    legacy = world.plant()
    world.change("migrate")
    return legacy


def interrupted_database(world: World, name: str, more: str = "") -> bytes:
    """Leaves a database in the middle of a transaction, with a hot journal. Returns its last committed row."""
    live = world.scratch / "live.db"
    with contextlib.closing(sqlite3.connect(live, isolation_level=None)) as database:
        database.executescript("PRAGMA cache_size = 1; CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT)")
        body = world.secret() * 100
        database.executemany("INSERT INTO notes VALUES (?, ?)", [(number, body) for number in range(4)])
        database.executescript(f"BEGIN; UPDATE notes SET body = lower(body); {more}")
        for suffix in ("", "-journal"):
            world.write(name + suffix, Path(f"{live}{suffix}").read_bytes())
    live.unlink()
    return f"0|{body}\n".encode()


@scenario
def migrate(world: World) -> Job:
    legacy = world.plant()
    set_attribute(world.container / "Documents/notes.txt", b"from the old phone")
    world.write("Library/Caches/images/thumb", world.secret())
    (world.container / "tmp/link").symlink_to("../Documents/photo.jpg")
    gone = dict.fromkeys(["Library/Caches/images", "Library/Caches/response.json", "tmp/link", f"{DATABASE}-wal"])
    return Job(change(world, "migrate"), {**protected(legacy), **gone})


@scenario
def migrate_batch(world: World) -> Job:
    """Enough files to share one syncfs."""
    world.run("init", "--no-passcode")
    empty_container(world.container)
    files = {f"Documents/{number}": world.secret().encode() for number in range(16)}
    for name, content in files.items():
        world.write(name, content)
    return Job(change(world, "migrate"), {**dict.fromkeys(files), **{f"{name}.age": files[name] for name in files}})


@scenario
def migrate_hot_journal(world: World) -> Job:
    world.run("init", "--no-passcode")
    empty_container(world.container)
    row = interrupted_database(world, "Documents/app.db")
    return Job(change(world, "migrate"), {"Documents/app.db": row, "Documents/app.db-journal": None})


def old_scheme(world: World, **scheme: object) -> tuple[str, list[Word]]:
    """The password, and the command for a policy by which the documents are under this scheme."""
    world.run("init", "--no-passcode")
    empty_container(world.container)
    (password,) = set_item(world).values()
    rule = {"match": "Documents/*", "migrate": "protect", "from": {"key": "api:me", **scheme}}
    (world.scratch / "policy.json").write_text(json.dumps({"version": 1, "rules": [rule]}))
    return password.decode(), change(world, "migrate", "--policy", world.scratch / "policy.json")


@scenario
def migrate_rncryptor(world: World) -> Job:
    (password, words), content = old_scheme(world, format="rncryptor"), world.secret().encode() * 3000
    world.write("Documents/vault", old_schemes.rncryptor(content, password))
    return Job(words, {"Documents/vault": None, "Documents/vault.age": content})


@scenario
def migrate_openssl(world: World) -> Job:
    (password, words), content = old_scheme(world, format="openssl", kdf="sha256"), world.secret().encode() * 3000
    world.write("Documents/vault", old_schemes.openssl(content, password))
    aside = ".scrubjay-aside/1/Documents/vault.age"
    return Job(words, {"Documents/vault": None, "Documents/vault.age": content, aside: b"Salted__"}, new=[aside])


@scenario
def migrate_sqlcipher(world: World) -> Job:
    (password, words), row = old_scheme(world, format="sqlcipher", version=3), world.secret()
    script = f"PRAGMA journal_mode = WAL; CREATE TABLE notes (id, body); INSERT INTO notes VALUES (1, '{row}')"
    old_schemes.sqlcipher(world.container / "Documents/app.db", password, 3, script, crashes=True)
    return Job(
        words,
        {"Documents/app.db": f"1|{row}\n".encode(), "Documents/app.db-wal": None},
        checkpointed=["Documents/app.db"],
    )


def database_as_files(world: World) -> tuple[dict[str, bytes], list[Word]]:
    """A database with its commits in its log, and a policy by which it is protected byte for byte."""
    world.run("init", "--no-passcode")
    documents, policy = empty_container(world.container) / "Documents", world.scratch / "policy.json"
    script = f"CREATE TABLE notes (id, body); INSERT INTO notes VALUES (1, '{world.secret()}')"
    abandoned_database(documents / "app.db", script)
    policy.write_text('{"version": 1, "rules": [{"match": "Documents/*", "migrate": "protect", "rebuild": false}]}')
    return {f"Documents/{path.name}": path.read_bytes() for path in documents.iterdir()}, ["--policy", policy]


@scenario
def migrate_as_files(world: World) -> Job:
    files, policy = database_as_files(world)
    copies = {f"{name}.age": files[name] for name in files if not name.endswith("-shm")}
    return Job(change(world, "migrate", *policy), {**dict.fromkeys(files), **copies})


@scenario
def revert_as_files(world: World) -> Job:
    files, policy = database_as_files(world)
    world.change("migrate", *policy)
    holds = {**dict.fromkeys(f"{name}.age" for name in files), "Documents/app.db": world.secrets[-1].encode()}
    return Job(change(world, "revert", *policy), holds)


@scenario
def migrate_hard_links(world: World) -> Job:
    world.run("init", "--no-passcode")
    empty_container(world.container)
    content = world.secret().encode()
    for name in ("Documents/two", "tmp/three"):
        os.link(world.write("Documents/one", content), world.container / name)
    holds = {"Documents/one.age": content, "Documents/two.age": content, "tmp/three": None}
    return Job(change(world, "migrate"), holds)


@scenario
def upgrade(world: World) -> Job:
    holds = protected(migrated(world))
    for name in ("Documents/inbox", "Library/mail"):
        holds[f"{name}.age"] = content = world.secret().encode() * 3000
        world.run("put", world.container, name, "--class", "complete-unless-open", stdin=content)
    return Job(change(world, "upgrade"), holds)


@scenario
def upgrade_by_rule(world: World) -> Job:
    world.run("init", "--no-passcode")
    empty_container(world.container)
    content, policy = world.secret(), world.scratch / "policy.json"
    world.run("put", world.container, "Documents/file", "--class", "none", stdin=content.encode())
    script = f"CREATE TABLE notes (id, body); INSERT INTO notes VALUES (1, '{content}')"
    world.run("sql", world.container, "Documents/app.db", "--create", "--class", "none", stdin=script.encode())
    policy.write_text('{"version": 1, "rules": [{"match": "Documents/*", "migrate": "protect", "class": "complete"}]}')
    holds = dict.fromkeys(["Documents/file.age", "Documents/app.db"], content.encode())
    return Job(change(world, "migrate", "--policy", policy), holds)


@scenario
def revert(world: World) -> Job:
    legacy = migrated(world)
    row = world.secret()
    world.run("sql", world.container, DATABASE, stdin=f"INSERT INTO notes VALUES (3, '{row}')".encode())
    gone = dict.fromkeys([TOKEN, *(f"{name}.age" for name in legacy.documents)])
    restored = {PREFERENCES: legacy.lifted[PREFERENCES, "auth/token"], DATABASE: f"3|{row}\n".encode()}
    return Job(change(world, "revert"), {**legacy.documents, **restored, **gone, **set_item(world)})


@scenario
def first_run_fresh(world: World) -> Job:
    migrated(world)
    shutil.rmtree(world.container)
    empty_container(world.container)
    return Job(change(world, "first-run"), {TOKEN: None, ".scrubjay-install": b"", **set_item(world, OTHER_APP)})


@scenario
def first_run_adopted(world: World) -> Job:
    legacy = world.plant()
    return Job(change(world, "first-run"), {**legacy.documents, ".scrubjay-install": b"", **set_item(world)})


@scenario
def logout(world: World) -> Job:
    holds = {**protected(migrated(world)), TOKEN: None, "Library/Logs/app.log.age": None, PREFERENCES: b"dark"}
    world.write(PREFERENCES, plistlib.dumps({"theme": "dark", "password": world.secret()}))
    world.write("Library/Cookies/jar", world.secret())
    policy = world.scratch / "policy.json"
    policy.write_text('{"version": 1, "extends": "ios-app", "rules": [], "keepItems": [{"service": "licence"}]}')
    holds.update({"Library/Cookies/jar": None, **set_item(world, service="licence")})
    return Job(change(world, "logout", "--policy", policy), holds)


@scenario
def reset(world: World) -> Job:
    keys = [f"home:apps/{APP}/{name}.key" for name in ("files", "keychain")]
    gone = dict.fromkeys([*protected(migrated(world)), PREFERENCES, *keys])
    return Job(change(world, "reset"), {**gone, **set_item(world, OTHER_APP)})


@scenario
def sanitize(world: World) -> Job:
    legacy = world.plant()
    policy, receipt = world.scratch / "policy.json", world.data / "receipt.json"
    policy.write_text(
        f"""{{"version": 1, "extends": "ios-app", "rules": [
            {{"match": "Documents/notes.txt", "sanitize": "truncate"}},
            {{"match": "{DATABASE}", "sanitize": "redact", "sql": ["DELETE FROM notes WHERE id = 2"]}}]}}"""
    )
    holds = {"Documents/photo.jpg": legacy.documents["Documents/photo.jpg"], "Library/Logs/app.log": None}
    holds.update({DATABASE: b"1|first note\n", PREFERENCES: b"dark"})
    return Job(change(world, "sanitize", "--policy", policy, "--receipt", receipt), holds, receipt=receipt)


@scenario
def sanitize_with_masks(world: World) -> Job:
    world.run("init", "--no-passcode")
    world.write("app.log", f"GET /\npassword={world.secret()}\nbye\n")
    world.write("bundle.tar", tar({"a.env": f"PORT=80\nPASSWORD={world.secret()}\n"}))
    script = f"CREATE TABLE notes (id, password); INSERT INTO notes VALUES (1, '{world.secret()}')"
    abandoned_database(world.container / "app.db", script)
    holds = {"app.log": b"\nbye\n", "bundle.tar": b"PORT=80\nPASSWORD=REDACTED-", "app.db": b"1|REDACTED-"}
    return Job(change(world, "sanitize", "--mask"), holds, new=["app.log", "bundle.tar"])


@scenario
def init(world: World) -> Job:
    return Job(["init", "--json", "--passcode-file", world.passcode("first")], {"passcode:": b"first"})


def locked_world(world: World) -> tuple[dict[str, bytes | None], Path]:
    holds, old = protected(migrated(world)), world.passcode("old")
    world.run("passcode", "--new-passcode-file", old)
    return holds, old


@scenario
def passcode(world: World) -> Job:
    holds, old = locked_world(world)
    words = ["passcode", "--json", "--passcode-file", old, "--new-passcode-file", world.passcode("new")]
    return Job(words, {**holds, "passcode:": b"new"})


@scenario
def passcode_removal(world: World) -> Job:
    holds, old = locked_world(world)
    bound = set_item(world, APP, "pin", "--accessible", "when-passcode-set-this-device-only", "--passcode-file", old)
    return Job(["passcode", "--json", "--passcode-file", old, "--remove"], {**holds, **dict.fromkeys(bound)})


@scenario
def rotate(world: World) -> Job:
    holds = {**protected(migrated(world)), **set_item(world)}
    holds["Documents/inbox.age"] = content = world.secret().encode()
    world.run("put", world.container, "Documents/inbox", "--class", "complete-unless-open", stdin=content)
    return Job(["key", *change(world, "rotate")], holds, renews="app")


@scenario
def rotate_device(world: World) -> Job:
    holds, old = locked_world(world)
    bound = set_item(world, APP, "pin", "--accessible", "when-passcode-set-this-device-only", "--passcode-file", old)
    holds = {**holds, **bound, **set_item(world, OTHER_APP, "api", "--passcode-file", old)}
    return Job(["key", "rotate", "--device", "--yes", "--json", "--passcode-file", old], holds, renews="device")


@scenario
def restore(world: World) -> Job:
    holds = {**protected(migrated(world)), **set_item(world, OTHER_APP)}
    identity, backup = world.scratch / "identity", world.scratch / "backup.age"
    identity.write_text(BACKUP_IDENTITY)
    world.run("backup", backup, "--recipient", BACKUP_RECIPIENT)
    shutil.rmtree(world.home)
    world.run("init", "--no-passcode")
    return Job(["restore", "--json", backup, "--identity", identity], holds)


@scenario
def wipe(world: World) -> Job:
    legacy = world.plant()
    set_attribute(world.write("Documents/old/draft", world.secret()), b"from the old phone")
    targets = [world.container / "Documents", world.container / "Library/Logs/app.log"]
    holds = {**dict.fromkeys([*legacy.documents, "Documents"]), PREFERENCES: b"dark"}
    return Job(["wipe", "-r", "--yes", "--json", *targets], holds)


@scenario
def put(world: World) -> Job:
    """Under another class, so that the old version is wiped."""
    holds, content, name = protected(migrated(world)), world.secret().encode() * 5000, "Documents/notes.txt"
    words = ["put", "--json", world.container, name, "--class", "until-first-unlock"]
    return Job(words, {**holds, f"{name}.age": content}, stdin=content, new=[f"{name}.age"])


@scenario
def put_first(world: World) -> Job:
    """Makes the marker, the keys and a directory as well."""
    world.run("init", "--no-passcode")
    empty_container(world.container)
    content, name = world.secret().encode(), "Documents/new/state"
    return Job(["put", "--json", world.container, name], {f"{name}.age": content}, stdin=content, new=[f"{name}.age"])


@scenario
def keychain_set(world: World) -> Job:
    world.run("init", "--no-passcode")
    holds, value = {**set_item(world), **set_item(world, service="other")}, world.secret().encode() * 200
    return Job(["keychain", "set", "--json", *item()], {**holds, f"item:{APP} api me": value}, stdin=value)


@scenario
def sql(world: World) -> Job:
    holds, row = protected(migrated(world)), world.secret() * 200
    script = f"BEGIN; REPLACE INTO notes VALUES (3, '{row}'); UPDATE notes SET body = 'edited' WHERE id = 1; COMMIT"
    return Job(["sql", world.container, DATABASE], {**holds, DATABASE: f"3|{row}\n".encode()}, stdin=script.encode())
