"""The rows for a repository's history and a database's dump."""

import json
import random
import subprocess
from pathlib import Path

from timing import Rival, compare, shell

from harness.handoff import TOKEN


def history() -> None:
    """Each commit changes a line in two of 500 files. The first has a token, so that every commit gets a new id."""
    chance = random.Random(1)
    lines = Path("/usr/share/common-licenses/GPL-3").read_text().splitlines(keepends=True)
    files = {f"src/{index // 25}/{index}.txt": lines[index : index + 60] for index in range(500)}
    files["src/0/0.txt"].append(f"{TOKEN}\n")
    stream = []
    for number in range(20_000):
        stream.append(f"commit refs/heads/main\ncommitter Ann <ann@example.com> {1700000000 + number} +0000\n")
        stream.append(f"data <<END\nChange {number}\nEND\n")
        for name in chance.sample(sorted(files), 2) if number else files:
            files[name][chance.randrange(60)] = f"line of change {number}\n"
            stream.append(f"M 644 inline {name}\ndata <<END\n{''.join(files[name])}END\n")
    shell("git init -q --bare -b main r")
    subprocess.run(["git", "-C", "r", "fast-import", "--quiet"], input="".join(stream).encode(), check=True)
    shell(f"git -C r repack -adfq; echo {TOKEN} > values")
    peer = "cd copy; PATH=/usr/bin:/bin git filter-repo --force --quiet --replace-text ../values >/dev/null 2>&1"
    compare(
        "`sanitize --mask --output`, a history of 20,000 commits",
        Rival("scrubjay", "scrubjay sanitize r --mask --output out >/dev/null 2>&1", lambda: shell("rm -rf out")),
        Rival("`git filter-repo --replace-text`", peer, lambda: shell("rm -rf copy; cp -a r copy")),
        rounds=3,
    )


def dump() -> None:
    chance = random.Random(1)
    words = Path("/usr/share/common-licenses/GPL-3").read_text().split()
    notes = [" ".join(words[index : index + 25]) for index in range(5000)]
    Path("c").mkdir()
    with open("c/dump.sql", "w") as file:
        file.write("CREATE TABLE public.users (id integer, email text, phone text, joined date, note text);\n")
        file.write("COPY public.users (id, email, phone, joined, note) FROM stdin;\n")
        number, size = 0, 0
        while size < 1e9:
            number += 1
            phone = f"+44 20 {chance.randrange(10**8):08}"
            size += file.write(f"{number}\tuser{number}@mail.org\t{phone}\t2024-02-29\t{chance.choice(notes)}\n")
        file.write("\\.\n")
    rule = {"match": "dump.sql", "sanitize": "mask", "columns": ["users.email", "*.phone"]}
    Path("policy.json").write_text(json.dumps({"version": 1, "rules": [rule]}))
    compare(
        "`sanitize --output` of two `columns`, a dump of 1 GB",
        Rival(
            "scrubjay", "scrubjay sanitize c --policy policy.json --output out >/dev/null", lambda: shell("rm -rf out")
        ),
        Rival("`scrubjay scan`", "scrubjay scan c || test $? = 3"),
        rounds=3,
    )
