"""A random life of one app, and a model of what must still be recoverable after each command.

The model knows whose each token is, and which tokens each container is owed. The app and the operator may destroy
data; a command may destroy only what it was asked to.
"""

import json
import os
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from pathlib import Path

import injection
from salvage import Findings, Keys, Salvager, app_of, is_at_rest, read_without_key, tokens

from harness.product import BINARY, Word
from harness.rollback import MARKER
from harness.transparent import policy_of

FILES = ["data/a", "data/b", "notes", "session"]
PROTECT = {"migrate": "protect"}
SECRETS = [{"match": "config.json", "migrate": "lift"}, {"match": ".env", "migrate": "lift", "logout": "keep"}]
# Without its policy, a command would take the draft for a cache.
DRAFT = {"match": "cache/draft", "purge": "keep", "logout": "keep", "reset": "keep"}
SESSION = {"match": "session", "logout": "wipe", **PROTECT}
COMMON = [DRAFT, *SECRETS, SESSION, {"match": "app.db", **PROTECT}]
POLICIES = {
    "small": [DRAFT, SECRETS[1], SESSION, {"match": "data/a", "class": "none", **PROTECT}],
    "large": [*COMMON, {"match": ["data", "notes", "log"], "class": "complete", **PROTECT}],
    "transparent": [*COMMON, {"match": "/data", "transparent": True, **PROTECT}],
}
# What must hold no token in plaintext after a migration, by the start of its path.
COVERED = {
    None: (".env", "session"),
    "small": (".env", "session", "data/a"),
    "large": (".env", "session", "config.json", "app.db", "data/", "notes", "log"),
    "transparent": (".env", "session", "config.json", "app.db", "data/"),
}
KILLED = -9


class Fault(AssertionError):
    def __init__(self, kind: str, detail: object) -> None:
        super().__init__(f"{kind}: {detail}")


@dataclass
class Container:
    root: Path
    owed: set[str] = field(default_factory=set)
    # The secrets that its app has been given, and has not replaced or given up.
    secrets: dict[str, str] = field(default_factory=dict)
    plan: Path | None = None
    has_policy: bool = False


class Life:
    """With `transparent`, the scratch directory can encrypt."""

    def __init__(self, scratch: Path, seed: object, *, transparent: bool) -> None:
        self.scratch, self.random = scratch, random.Random(str(seed))
        self.home, self.backup = scratch / "home", scratch / "backup.age"
        self.policies = [name for name in POLICIES if transparent or name != "transparent"]
        for name, rules in POLICIES.items():
            (scratch / name).write_text(json.dumps({"version": 1, "app": "acme", "rules": rules}))
        self.salvager = Salvager(scratch, self.run)
        self.history: list[str] = []
        self.commands = 0
        # A file's path or an account's name for each token, and for those of the store, which store it was.
        self.owners: dict[str, str] = {}
        self.generations: dict[str, str] = {}
        self.rotating: dict[str, tuple[Keys, bytes | None]] = {}
        self.logged: set[str] = set()
        self.original = Container(scratch / "c0")
        self.containers = [self.original]
        self.snapshot: Container | None = None
        self.is_home_lost = False
        # A new home's backup has set these aside, since they have the lost home's keys.
        self.kept_backups: list[Path] = []
        # The policy that the home remembers for each app, where that is certain.
        self.remembered: dict[str, str] = {}
        # Files that have left the original's transparent directory, and the container too.
        self.outside: dict[Path, set[str]] = {}
        # How the next command is to be killed.
        self.fault: injection.Fault | None = None
        self.backed_up_install: str | None = None
        self.run("init", "--no-passcode").check_returncode()
        self.install(self.original)

    def run(
        self, *words: Word, fault: injection.Fault | None = None, **options: object
    ) -> "subprocess.CompletedProcess[bytes]":
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.scratch), "SCRUBJAY_HOME": str(self.home)}
        environment |= fault.environment(self.scratch / "trace") if fault else {}
        options.setdefault("input", b"")
        return subprocess.run([BINARY, *words], env=environment, capture_output=True, start_new_session=True, **options)

    def live(self, commands: int) -> None:
        actions = {
            self.migrate: 12, self.revert: 9, self.put: 3, self.logout: 2, self.reset: 1, self.check: 5,
            self.back_up: 3, self.restore: 2, self.first_run: 2, self.app_writes: 5, self.app_opens_store: 4,
            self.app_edits_accounts: 5, self.app_gets_password: 2, self.copy: 2, self.move: 1, self.take_snapshot: 2,
            self.restore_snapshot: 2, self.lose_home: 0.7, self.rotate: 4, self.rotate_device: 1, self.purge: 2,
            self.interrupt: 5, self.app_moves_file_out: 3, self.app_leaves_token: 1.5, self.stand_in: 2,
            self.restore_plain_copy: 1.5, self.attempt: 3,
        }  # fmt: skip
        try:
            while self.commands < commands:
                (action,) = self.random.choices(list(actions), list(actions.values()))
                action(self.random.choice([*self.containers, self.original]))
        except Fault as fault:
            fault.args = (f"{fault}\n  " + "\n  ".join(self.history[-25:]),)
            raise

    # What is recoverable

    def keys(self) -> tuple[Keys, Keys]:
        home = self.salvager.keys_of_home(self.home)
        backups = sorted(self.backup.parent.glob(f"{self.backup.name}*")) if self.is_home_lost else self.kept_backups
        return home, reduce(or_, map(self.salvager.keys_of_backup, backups), home)

    def look(self) -> list[tuple[Findings, set[str]]]:
        """For each container, what is in it and all that can be got back for it."""
        home, keys = self.keys()
        found = [self.salvager.find(container.root, home, keys) for container in self.containers]
        # A secret that lost a conflict in one copy has left the keychain of all.
        items = [
            keys.items.get(app_of(each.root), set()) if (each.root / MARKER).exists() else set()
            for each in self.containers
        ]
        shared = {token for findings in found for token in findings.aside if self.owners[token].startswith("@")}
        return [
            (findings, findings.in_place() | findings.aside | shared | own)
            for own, findings in zip(items, found, strict=True)
        ]

    def note(self, event: str, container: Container, new: set[str] | None = None) -> None:
        """After something that scrubjay has no part in. What that destroyed is owed no longer."""
        self.history.append(f"({event} {container.root.name})")
        container.owed |= new or set()
        for each, (_, recoverable) in zip(self.containers, self.look(), strict=True):
            each.owed &= recoverable

    def command(
        self, container: Container, *words: Word, may_destroy: set[str] | None = None, **options: object
    ) -> tuple[int, dict, Findings]:
        fault, self.fault = self.fault, None
        result = self.run("--json", *words, fault=fault, **options)
        self.commands += 1
        self.history.append(" ".join(getattr(word, "name", word) for word in words) + f" -> {result.returncode}")
        if fault and result.returncode == KILLED:
            self.history[-1] += f" at {fault.at}"
            report = {}
        elif result.returncode in range(6):
            report = json.loads(result.stdout)
        else:
            raise Fault("a crash", result.stderr[-500:])
        if words[0] == "restore" and result.returncode == 0:
            self.is_home_lost = False
        # It cannot know of copies, and says so where it cannot find the original.
        if b"may be a copy" in result.stderr and report.get("summary", {"changed": True})["changed"]:
            self.original = container
        if result.returncode != 2:
            container.owed -= may_destroy or set()
        if not is_at_rest(container.root):
            if result.returncode == 0 and words[0] in ("migrate", "revert", "key", "reset") and "--only" not in words:
                raise Fault(f"{words[0]} left working files", list(container.root.rglob(".scrubjay-*")))
            # The data may lie under working names. It is looked for when they have gone.
            return result.returncode, report, self.salvager.find(container.root, *self.keys())
        self.require_outside_readable(words[0])
        for each, (findings, recoverable) in zip(self.containers, self.look(), strict=True):
            lost = {self.owners[token] for token in each.owed - recoverable}
            if lost and (each is container or words[0] in ("backup", "restore")):
                raise Fault(f"{words[0]} lost data", lost)
            if lost and each is self.original and not self.are_of_two_installs(each, container):
                raise Fault("a command on a copy lost the original's data", lost)
            each.owed &= recoverable
            self.require_in_order(findings)
            if each is container:
                own = findings
        return result.returncode, report, own

    def require_outside_readable(self, command: Word) -> None:
        if not self.outside:
            return
        with self.salvager.opened(self.original.root, *self.outside):
            if any(tokens(read_without_key(path) or b"") != held for path, held in self.outside.items()):
                raise Fault(f"{command} lost a file that had left the container", "")

    def require_in_order(self, findings: Findings) -> None:
        for account, password in findings.accounts.items():
            if password and self.owners[password] != f"@{account}":
                raise Fault("a password went to another account", (account, self.owners[password]))
        for side in (findings.plain, findings.protected):
            stores = {self.generations[token] for name in side if name.startswith("data/db/") for token in side[name]}
            if len(stores) > 1:
                raise Fault("two stores were mixed", stores)
            for name, found in side.items():
                if name == "log" or name.startswith("moved/"):
                    continue
                if any(self.owners[token] != name and not self.owners[token].startswith("@") for token in found):
                    raise Fault("a file got another's content", name)

    # Commands

    def flags(self, *choices: list[Word]) -> list[Word]:
        return [word for flags in choices if self.random.random() < 0.3 for word in flags]

    def winner(self) -> list[Word]:
        return ["--on-conflict", self.random.choice(["protected", "plain"])]

    def policy_flag(self, container: Container, name: str) -> list[Word]:
        """Once a container has been given a policy, the flag is often forgotten."""
        return [] if container.has_policy and self.random.random() < 0.5 else ["--policy", self.scratch / name]

    def change(self, name: str, container: Container, *flags: Word, **options: object) -> tuple[int, dict, Findings]:
        before, was_at_rest = self.look(), is_at_rest(container.root)
        code, report, findings = self.command(container, name, container.root, "--yes", *flags, **options)
        if "--all-or-nothing" in flags and was_at_rest and (code == 1 or (code == 2 and self.look() != before)):
            raise Fault("all or nothing was something", [step for step in report["steps"] if "error" in step])
        return code, report, findings

    def migrate(self, container: Container) -> None:
        policy = self.random.choice(self.policies)
        named, app = self.policy_flag(container, policy), app_of(container.root)
        in_force = policy if named else self.remembered.get(app) if container is self.original else None
        code, report, findings = self.change(
            "migrate", container, *named, *self.flags(self.winner(), ["--all-or-nothing"])
        )
        if report:
            container.plan = self.scratch / f"plan-{self.commands}"
            container.plan.write_text(json.dumps(report))
        if named and code != 2:
            self.remembered.pop(app, None)
        if code != 0:
            return
        container.has_policy = True
        if named and container is self.original:
            self.remembered[app] = policy
        exposed = {name for name, found in findings.plain.items() if found and name.startswith(COVERED[in_force])}
        if exposed - findings.keyed:
            raise Fault("migrate left plaintext", exposed - findings.keyed)

    def revert(self, container: Container) -> None:
        flags = self.flags(self.winner(), ["--all-or-nothing"], ["--only", container.plan] if container.plan else [])
        code, _, findings = self.change("revert", container, "--app", app_of(container.root), *flags)
        if code == 0 and "--only" not in flags and not self.is_home_lost:
            if left := findings.keyed | {name for name, found in findings.protected.items() if found}:
                raise Fault("revert left files under keys", left)
            shared = {token for other, _ in self.look() for token in other.aside}
            if left := container.owed - set().union(*findings.plain.values()) - shared - self.given_up(container):
                raise Fault("revert did not give everything back", {self.owners[token] for token in left})

    def given_up(self, container: Container) -> set[str]:
        """A copy leaves these in the keychain when they lose a conflict."""
        return {token for token in container.owed if self.owners[token].startswith("@")} - set(
            container.secrets.values()
        )

    def put(self, container: Container) -> None:
        name = self.random.choice(FILES)
        token, (findings, _) = self.token(name), self.look()[self.containers.index(container)]
        replaced = findings.protected.get(name) or findings.plain.get(name, set())
        words = ["put", container.root, name, "--app", app_of(container.root)]
        if self.command(container, *words, may_destroy=replaced, input=token.encode())[0] == 0:
            container.owed.add(token)
            self.command(container, "ls", container.root)

    def logout(self, container: Container) -> None:
        before, _ = self.look()[self.containers.index(container)]
        sessions = {token for token, owner in self.owners.items() if owner == "session"}
        flags = self.policy_flag(container, "large")
        code, _, findings = self.change("logout", container, *flags, may_destroy=sessions)
        # A copy in the log is known only by the value that is destroyed.
        ended = before.plain.get("session", set()) | before.protected.get("session", set())
        left = findings.plain.get("session", set()) | findings.protected.get("session", set())
        left |= findings.aside & sessions - self.logged
        if code == 0 and (left or (ended & findings.in_place() and not self.is_home_lost)):
            raise Fault("logout left the session", "")

    def purge(self, container: Container) -> None:
        self.change("purge", container, *self.policy_flag(container, "large"))

    def reset(self, container: Container) -> None:
        owed = {token for token in container.owed if self.owners[token] != "cache/draft"}
        outside, self.outside = self.outside, {}
        code, _, findings = self.change("reset", container, *self.policy_flag(container, "large"), may_destroy=owed)
        if code == 0 and (left := [name for name in findings.in_place() if self.is_for_reset(name, findings)]):
            raise Fault("reset left data", {self.owners[token] for token in left})
        if code == 2:
            self.outside = outside
            return
        container.secrets = {}
        if is_at_rest(container.root):
            self.install(container)

    def is_for_reset(self, token: str, findings: Findings) -> bool:
        """Whether every one of the policies has it wiped."""
        sides = [*findings.protected.values(), findings.plain.get("session", set()), findings.plain.get(".env", set())]
        return any(token in side for side in sides) or any(
            token in findings.plain.get(name, ()) for name in findings.keyed
        )

    def interrupt(self, container: Container) -> None:
        """A command is killed and another follows. The first is repeated only if it has left work half done."""
        commands = [self.migrate, self.migrate, self.revert, self.revert, self.rotate, self.logout, self.reset]
        first = self.random.choice(commands)
        self.fault = injection.Fault("kill", self.random.randint(1, self.random.choice([30, 100, 250])))
        (self.scratch / "trace").write_bytes(b"")
        first(container)
        self.random.choice([each for each in (*commands, self.purge, self.check) if each != first])(container)
        for action in (first, first, self.migrate, self.revert, self.rotate, self.reset):
            if not is_at_rest(container.root):
                action(container)
        if not is_at_rest(container.root):
            raise Fault("nothing finishes what a killed command began", list(container.root.rglob(".scrubjay-*")))
        if not (container.root / "config.json").exists():
            self.install(container)

    def attempt(self, container: Container) -> None:
        """A release runs two commands, removes files and fails."""
        if container is not self.original or self.is_home_lost:
            return
        before, items = self.look()[self.containers.index(container)][0], self.keys()[0].items
        policy = self.scratch / self.random.choice(self.policies)
        commands = [f"migrate --policy {policy}", "revert --on-conflict protected", "key rotate", "purge"]
        script = "".join(f"{BINARY} {words} $0 --yes; " for words in self.random.choices(commands, k=2))
        script += "rm -rf $0/notes* $0/app.db $0/.env; false"
        code, report, after = self.command(
            container, "attempt", container.root, "--", "sh", "-c", script, container.root
        )
        if code not in (1, 2) or (before.plain, before.protected) != (after.plain, after.protected):
            raise Fault("attempt did not put the files back", code)
        if any(found != items.get(app, set()) for app, found in self.keys()[0].items.items()):
            raise Fault("attempt did not put the items back", "")
        # Its copies would keep tokens owed that the app has given up.
        with self.salvager.opened(container.root):
            for place in report["setAside"]:
                shutil.rmtree(place["path"])
        self.note("the failed state is removed from", container)

    def rotate(self, container: Container) -> None:
        """Copies of the container lose their keys, as the plan says."""
        app, old, policy = app_of(container.root), self.keys()[0], policy_of(container.root / "data")
        leaked = Keys(frozenset(self.run("key", "export", "--app", app).stdout.decode().split()) & old.identities)
        # A rotation that was cut short is finished, and keeps the new keys that it has made.
        leaked, policy = self.rotating.setdefault(app, (leaked, policy))
        code, _, _ = self.command(container, "key", "rotate", container.root, "--yes", "--app", app)
        if code == 0:
            del self.rotating[app]
        if code == 0 and leaked.identities & self.keys()[0].identities:
            raise Fault("rotate left old keys", "")
        if code == 0 and policy and policy == policy_of(container.root / "data"):
            raise Fault("rotate left a directory under its old key", "")
        if code == 0 and any(
            self.salvager.decrypt(path.read_bytes(), leaked) for path in container.root.rglob("*.age")
        ):
            raise Fault("rotate left a file under old keys", "")

    def rotate_device(self, container: Container) -> None:
        before = self.keys()[0]
        if self.command(container, "key", "rotate", "--device", "--yes")[0] != 0 or self.keys()[0] != before:
            raise Fault("the device's rotation changed what the home holds", "")

    def check(self, container: Container) -> None:
        code, _, findings = self.command(container, "check", container.root, "--app", app_of(container.root))
        if code != 0:
            return
        twins = findings.plain.keys() & findings.protected.keys()
        # A stated limit: the home has no record of a copy's conversions.
        if container is not self.original and policy_of(container.root / "data"):
            twins = {name for name in twins if not name.startswith("data/")}
        if twins:
            raise Fault("check called a plain file beside its twin sound", twins)
        at_hand = findings.in_place() | findings.aside | self.keys()[0].items.get(app_of(container.root), set())
        # Another value may have taken its place.
        replaced = {self.owners[token] for token in at_hand}
        if "env" in container.secrets and "@env" not in replaced:
            raise Fault("check called a missing secret sound", "")

    def back_up(self, container: Container) -> None:
        if self.command(container, "backup", self.backup, "--recipient", self.salvager.recipient, "--replace")[0] == 0:
            if self.is_home_lost:
                self.kept_backups = sorted(self.backup.parent.glob(f"{self.backup.name}.*"))
            self.is_home_lost = False
            self.backed_up_install = self.only_install()

    def restore(self, container: Container) -> None:
        if self.backup.exists():
            code, report, _ = self.command(container, "restore", self.backup, "--identity", self.salvager.identity)
            # The keys of two installs do not go into one home, and `first-run` may have begun another.
            install = self.only_install()
            if code == 2 and self.is_home_lost and install and install == self.backed_up_install:
                raise Fault("restore was refused", report["error"])
            if code == 1:
                self.is_home_lost = False
                self.note("the home's newer values stay, also for", container)

    def are_of_two_installs(self, *containers: Container) -> bool:
        """After a loss of the home, a copy that had no marker can begin an install of its own under the same id."""
        markers = [container.root / MARKER for container in containers]
        return len({marker.read_text().split()[6] for marker in markers if marker.exists()}) > 1

    def only_install(self) -> str | None:
        markers = [container.root / MARKER for container in self.containers]
        installs = {marker.read_text().split()[6] if marker.exists() else None for marker in markers}
        return installs.pop() if len(installs) == 1 else None

    def first_run(self, container: Container) -> None:
        """It follows the hints: an assumption only for a marked container, after the home was lost."""
        was_lost = not (self.home / "apps" / app_of(container.root) / "install").exists()
        assumes = was_lost and (container.root / MARKER).exists()
        flags = ["--assume", "same-install"] if assumes else ["--own-id"]
        if not (container.root / MARKER).exists():
            self.outside = {}
        self.command(container, "first-run", container.root, "--yes", "--policy", self.scratch / "small", *flags)
        if assumes:
            self.original = container

    # The app, which knows nothing of scrubjay

    def token(self, owner: str) -> str:
        token = f"Tk{len(self.owners):05}{self.random.getrandbits(48):012x}Zq"
        self.owners[token] = owner
        return token

    def write(self, container: Container, name: str, text: str) -> None:
        (container.root / name).parent.mkdir(parents=True, exist_ok=True)
        (container.root / name).write_text(text)

    def install(self, container: Container) -> None:
        (container.root / "data").mkdir(parents=True, exist_ok=True)
        accounts = [self.account(container) for _ in range(2)]
        self.write(container, "config.json", json.dumps({"accounts": accounts}))
        self.write(container, "cache/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
        self.write(container, "cache/draft", draft := self.token("cache/draft"))
        new = {draft, *(account["password"] for account in accounts)}
        if not (container.root / "app.db").exists():
            with closing(sqlite3.connect(container.root / "app.db")) as database, database:
                new.add(row := self.token("app.db"))
                database.execute("CREATE TABLE t (x)")
                database.execute("INSERT INTO t VALUES (?)", [row])
        self.note("install", container, new)
        for action in (self.app_gets_password, self.app_opens_store, self.app_writes, self.app_writes):
            action(container)

    def account(self, container: Container) -> dict[str, str]:
        name = f"user{len(self.owners)}"
        container.secrets[name] = self.token(f"@{name}")
        return {"user": name, "password": container.secrets[name]}

    def app_writes(self, container: Container) -> None:
        name = self.random.choice(FILES)
        with self.salvager.opened(container.root) as is_open:
            if not is_open:
                return
            self.write(container, name, token := self.token(name))
        self.note(f"the app writes {name} in", container, {token})

    def app_leaves_token(self, container: Container) -> None:
        self.write(container, "session", token := self.token("session"))
        self.write(container, "log", f"signed in with {token}\n")
        self.logged.add(token)
        self.note("the app logs its session in", container, {token})

    def app_moves_file_out(self, container: Container) -> None:
        """A file that leaves a transparent directory by rename stays under its key."""
        with self.salvager.opened(container.root) as is_open:
            sources = sorted(container.root.glob("data/[ab]*"))
            if not is_open or not sources:
                return
            source, is_transparent = self.random.choice(sources), policy_of(container.root / "data")
            leaves = is_transparent and container is self.original and self.random.random() < 0.4
            folder = self.scratch / "outside" if leaves else container.root / "moved"
            folder.mkdir(exist_ok=True)
            target = source.rename(folder / f"{len(self.history)}{source.name}")
            if leaves and not self.is_home_lost:
                self.outside[target] = tokens(target.read_bytes())
        self.note(f"the app moves {source.name} to {folder.name} from", container)

    def app_opens_store(self, container: Container) -> None:
        """As LevelDB does: without CURRENT it starts afresh, and deletes the tables that it does not know."""
        store, new = container.root / "data/db", set()
        with self.salvager.opened(container.root) as is_open:
            if not is_open:
                return
            names = [f"{len(self.owners):06}.ldb"]
            if (store / "CURRENT").exists():
                generation = self.generations[(store / "CURRENT").read_text()]
            else:
                generation, names = str(len(self.owners)), [*names, "CURRENT", "MANIFEST-000002"]
                for table in store.glob("*.ldb"):
                    table.unlink()
            for name in names:
                new.add(token := self.token(f"data/db/{name}"))
                self.generations[token] = generation
                self.write(container, f"data/db/{name}", token)
        self.note("the app opens its store in", container, new)

    def app_edits_accounts(self, container: Container) -> None:
        accounts, new = json.loads((container.root / "config.json").read_text())["accounts"], set()
        edit = self.random.choice(["shuffles", "shuffles", "adds", "removes"])
        if edit == "shuffles":
            self.random.shuffle(accounts)
        elif edit == "adds":
            accounts.insert(self.random.randint(0, len(accounts)), account := self.account(container))
            new.add(account["password"])
        elif accounts:
            container.secrets.pop(accounts.pop(self.random.randrange(len(accounts))).get("user"), None)
        self.write(container, "config.json", json.dumps({"accounts": accounts}))
        self.note(f"the app {edit} accounts in", container, new)

    def app_gets_password(self, container: Container) -> None:
        container.secrets["env"] = self.token("@env")
        self.write(container, ".env", f"PORT=80\nDB_PASSWORD={container.secrets['env']}\n")
        self.note("a new password in", container, {container.secrets["env"]})

    # The operator

    def duplicate(self, container: Container, name: str) -> Container | None:
        with self.salvager.opened(container.root) as is_open:
            if not is_open:
                return None
            subprocess.run(["cp", "-a", container.root, self.scratch / name], check=True)
        return Container(self.scratch / name, set(container.owed), dict(container.secrets), None, container.has_policy)

    def copy(self, container: Container) -> None:
        if len(self.containers) < 3 and (copy := self.duplicate(container, f"c{len(self.history)}")):
            self.containers.append(copy)
            self.note(f"cp -a {container.root.name}", copy)

    def move(self, container: Container) -> None:
        container.root = container.root.rename(self.scratch / f"m{len(self.history)}")
        self.note("moved to", container)

    def take_snapshot(self, container: Container) -> None:
        self.snapshot = self.duplicate(self.original, f"s{len(self.history)}")
        self.note("a snapshot of", self.original)

    def restore_snapshot(self, container: Container) -> None:
        if self.snapshot and app_of(self.snapshot.root) == app_of(self.original.root):
            saved, self.snapshot, target = self.snapshot, None, self.original
            shutil.rmtree(target.root)
            saved.root.rename(target.root)
            target.owed, target.secrets, target.has_policy = saved.owed, saved.secrets, saved.has_policy
            self.remembered.clear()
            self.note("the snapshot replaces", target)

    def stand_in(self, container: Container) -> None:
        """An empty directory is in the data's place for one command, as when a volume is not mounted."""
        app, away = app_of(container.root), self.scratch / "away"
        place = container.root / "data" if policy_of(container.root / "data") and self.flags([1]) else container.root
        words = self.random.choice(
            [["migrate", "--policy", self.scratch / "large"], ["revert"], ["key", "rotate"], ["logout"]]
        )
        if place != container.root and words[0] != "revert":
            words = self.random.choice([["migrate"], ["key", "rotate"]])
        if words[0] == "key":
            self.rotating.setdefault(app, (Keys(), None))
        place.rename(away)
        place.mkdir()
        code = self.run(*words, container.root, "--yes", "--app", app).returncode
        self.commands += 1
        self.history.append(f"({words[0]} on an empty {place.name} -> {code})")
        if (
            place != container.root
            and code == 0
            and words[0] != "revert"
            and container is self.original
            and not policy_of(place)
        ):
            raise Fault(f"{words[0]} took an empty directory for the transparent one", "")
        shutil.rmtree(place)
        away.rename(place)
        self.remembered.clear()
        self.check(container)

    def restore_plain_copy(self, container: Container) -> None:
        """As a backup tool does, which reads the open directory and writes an ordinary one."""
        data, app = container.root / "data", app_of(container.root)
        if not policy_of(data) or self.is_home_lost or container is not self.original:
            return
        starts = self.run("run", container.root, "--", "/bin/true").returncode == 0
        self.run("lock", container.root)
        with self.salvager.opened(container.root) as is_open:
            if not is_open:
                return
            subprocess.run(["cp", "-a", data, self.scratch / "plain"], check=True)
            shutil.rmtree(data)
        (self.scratch / "plain").rename(data)
        self.note("a plain copy replaces data in", container)
        if starts and self.run("run", container.root, "--app", app, "--", "/bin/true").returncode == 0:
            raise Fault("run started the app on a plain copy", "")

    def lose_home(self, container: Container) -> None:
        shutil.rmtree(self.home)
        self.run("init", "--no-passcode").check_returncode()
        self.is_home_lost, self.outside, self.remembered = True, {}, {}
        self.note("the home is lost, and not", container)
