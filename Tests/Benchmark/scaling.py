"""Jobs whose time must grow no faster than their input. Each makes its input of a size, and gives its command."""

import json
import os
import sqlite3
import tarfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from timing import Rival, compare, shell


def start(*rules: dict[str, Any]) -> None:
    shell("rm -rf c home outside; mkdir c outside; scrubjay init --no-passcode >/dev/null 2>&1")
    Path("policy.json").write_text(json.dumps({"version": 1, "app": "acme", "rules": rules}))


def lifted_files(count: int) -> None:
    start({"match": "*.json", "migrate": "lift", "keys": ["password"]})
    for index in range(count):
        Path(f"c/{index}.json").write_text(f'{{"password": "value-{index}"}}')
    shell("scrubjay migrate c --policy policy.json --yes")


def addresses(count: int) -> None:
    start()
    Path("known").write_text("".join(f"person{index}@customers.example.org\n" for index in range(count)))
    Path("c/log").write_text("".join(f"sent to other{index}@customers.example.org\n" for index in range(10 * count)))


def tables(count: int) -> None:
    start({"match": "db", "migrate": "protect"})
    table = (
        "CREATE TABLE t{0}(id INTEGER PRIMARY KEY, v); CREATE INDEX i{0} ON t{0}(v); INSERT INTO t{0} VALUES (1, 2);"
    )
    with closing(sqlite3.connect("c/db")) as database:
        database.executescript(f"BEGIN; {''.join(map(table.format, range(count)))} COMMIT")


def linked_files(count: int) -> None:
    start()
    for index in range(count):
        Path(f"c/{index}").write_text("data")
        os.link(f"c/{index}", f"outside/{index}")


def rules(count: int) -> None:
    shapes = ["file-{}.dat", "**/file-{}.dat", "*-{}.dat"]
    start(*({"match": shapes[index % 3].format(index), "migrate": "protect"} for index in range(count)))
    for index in range(count):
        Path(f"c/file-{index}.dat").write_text("data")


def levels(count: int) -> None:
    start({"match": "**/*.log", "sanitize": "wipe"})
    shell(f"cd c; for _ in $(seq {count}); do echo text | tee notes >app.log; mkdir d; cd -P d; done")


def members(count: int) -> None:
    start({"match": "**/*.log", "sanitize": "wipe"})
    with open("c/a.tar", "wb") as archive:
        archive.writelines(tarfile.TarInfo(f"{index % 100}/{index}.txt").tobuf() for index in range(count))
        archive.write(bytes(1024))


SANITIZE = "--mask --policy policy.json --output outside/copy"
MIGRATE = "scrubjay migrate c --policy policy.json"
JOBS: list[tuple[str, Callable[[int], None], int, str]] = [
    ("a second `migrate`, files lifted with `keys`", lifted_files, 100, f"{MIGRATE} --yes"),
    ("`--find-file`, addresses at one domain", addresses, 1000, "scrubjay scan c --find-file known --fail-on high"),
    ("`migrate`, tables with an index each", tables, 500, f"{MIGRATE} --yes"),
    ("`wipe --hard-links overwrite`, files", linked_files, 1000, "scrubjay wipe -r c --hard-links overwrite --yes"),
    ("planning `migrate`, rules and files", rules, 300, f"{MIGRATE} --dry-run"),
    ("`sanitize --output`, a tree's depth", levels, 180, f"scrubjay sanitize c {SANITIZE}"),
    ("`sanitize --output`, an archive's members", members, 30_000, f"scrubjay sanitize c/a.tar {SANITIZE}"),
]


def scaling() -> None:
    for work, make, count, command in JOBS:
        sizes = [
            Rival(f"{size:,}", f"{command} >/dev/null", lambda make=make, size=size: make(size), counts_processor=True)
            for size in (count, 10 * count)
        ]
        compare(f"{work} (processor time)", *sizes, rounds=3)
    start()
    Path("c/log").write_text("nothing here")
    Path("known").write_text("".join(f"{os.urandom(8).hex()}@customers.example.org\n" for _ in range(1_000_000)))
    compare("`--find-file`, a million values", Rival("scrubjay", "scrubjay scan c --find-file known"), rounds=1)
