"""No exit 0 leaves a copy of a secret that can be taken out again.

One secret is planted where a rule finds it, and copies of it under random stacks of encoders and containers.
Some of those are not read by the product. The judge undoes each stack with the programs that made it.
"""

import os
import string
import subprocess
import tempfile
import unittest
from contextlib import nullcontext
from pathlib import Path

from share import EVERYTHING, generator, sweep, tally

from harness.product import BINARY, require

try:
    from wrappings import WRAPPINGS
except ImportError:
    WRAPPINGS = []


TREES = int(os.environ.get("SCRUBJAY_TORTURE_TREES", 5000 if EVERYTHING else 80))
WORDS = "the job ran at noon and wrote its report to a queue that nobody reads until Monday morning".split()
ORIGINS = [
    (".env", "PORT=80\nDB_PASSWORD={}\n"),
    ("config.json", '{{"db": {{"password": "{}"}}}}'),
    ("app.yaml", "db:\n  password: {}\n"),
    ("settings.py", 'DB_PASSWORD = "{}"\n'),
    ("run.log", "connecting to postgres://app:{}@db/shop\n"),
]
WAYS = [["--mask"], ["--mask"], ["--mask", "--wipe-findings"], ["--wipe-findings"]]


def is_beyond_reach(stack):
    """The manual names this limit: among other data, a Snappy block without a mark hides an encoded copy."""
    names = [one.name for one in stack]
    return any(
        name == "bare snappy" and {"a disk image", "a program", "pickle", "marshal"} & set(names[index + 1 :])
        for index, name in enumerate(names[1:], 1)
    )


def make_stack(dice):
    stack, is_text = [], True
    for _ in range(dice.randint(1, 4)):
        stack.append(dice.choice([one for one in WRAPPINGS if is_text or not one.needs_text]))
        is_text = stack[-1].gives_text
    return make_stack(dice) if is_beyond_reach(stack) else stack


def make_note(dice, secret, stack):
    """What hides all must be too long to pass for a hash or a key, as the manual says."""

    is_hidden = any(one.hides_all for one in stack) or any(one.name.endswith("85") for one in stack[1:-1])

    def filler():
        count = dice.randint(60, 200) if is_hidden else dice.choice([0, 3, 30])
        return [f"{dice.choice(WORDS)}{dice.choice(['', dice.randrange(1000)])}" for _ in range(count)]

    return " ".join([*filler(), secret, *filler()]).encode()


def unwrapped(data, stack):
    for wrapping in reversed(stack):
        data = wrapping.unwrap(data)
    return data


def check_tree(_, number):
    dice = generator(f"clean {number}")
    secret = "".join(dice.choices(string.ascii_letters + string.digits, k=dice.randint(12, 30))) + "7q"
    stacks = {f"copy-{index}": make_stack(dice) for index in range(dice.choice([1, 1, 2]))}
    with tempfile.TemporaryDirectory(prefix="scrubjay-torture-") as name:
        tree, output = Path(name, "tree"), Path(name, "out")
        tree.mkdir()
        origin, text = dice.choice(ORIGINS)
        (tree / origin).write_text(text.format(secret))
        planted = {}
        for file, stack in stacks.items():
            planted[file] = make_note(dice, secret, stack)
            stacks[file] = []
            for wrapping in stack:
                inner, planted[file] = planted[file], wrapping.wrap(planted[file])
                # Nothing can tell that an encoder was there if it has changed no byte.
                stacks[file] += [wrapping] * (planted[file] != inner)
            (tree / file).write_bytes(planted[file])
        is_in_place = dice.random() < 0.3
        command = [BINARY, "sanitize", tree, *dice.choice(WAYS), *(["--yes"] if is_in_place else ["--output", output])]
        result = subprocess.run(command, env={"SCRUBJAY_HOME": f"{name}/home"}, capture_output=True, check=False)
        story = f"{[[one.name for one in stack] for stack in stacks.values()]} {command[3:]}"
        assert result.returncode in (0, 1, 3), f"{story}: exit {result.returncode} {result.stderr[-300:]}"
        assert secret.encode() not in result.stdout + result.stderr, f"{story}: the output shows the secret"
        tally(f"trees with planted copies that exit {result.returncode}")
        if result.returncode == 0:
            judge(tree if is_in_place else output, secret.encode(), stacks, planted, story)


def judge(root, secret, stacks, planted, story):
    for file in root.iterdir():
        data = file.read_bytes()
        assert data != planted.get(file.name), f"{story}: clean, and {file.name} is as it was"
        try:
            inner = unwrapped(data, stacks.get(file.name, []))
        except KeyError:
            # The member that held it has been left out.
            assert "--wipe-findings" in story, f"{story}: clean, and {file.name} has lost its member"
            inner = data
        except Exception as error:
            raise AssertionError(f"{story}: clean, and {file.name} no longer opens: {error!r}") from error
        assert secret not in inner, f"{story}: clean, and {file.name} holds the secret"


class Clean(unittest.TestCase):
    @unittest.skipUnless(WRAPPINGS, "needs python3-brotli, python3-lz4, python3-plyvel and python3-snappy")
    def test_no_exit_0_leaves_a_copy(self):
        require("xxd", "zstd", "openssl")
        sweep("trees with planted copies", nullcontext, lambda _: range(TREES), check_tree)
