"""A move into a volume and out of it, its growth and its rotation, under faults, power cuts, a full disk and rivals."""

import functools
import os
import unittest

from trials import Trial, try_points
from world import require

from harness.hosts import IMAGE
from harness.mounts import run
from harness.transparent import picture, plant, policy_of

TEXT = b"planted-Zq8vN3kLp0Xw7Rt5\n"
WORDS = {
    "migrate": ["migrate", "--transparent", "--volume", "16M", "--app", "acme", "--yes"],
    "revert": ["revert", "--yes"],
    "rotate": ["key", "rotate", "--yes"],
}


class Conversion(Trial):
    def __init__(self, command, disk):
        super().__init__(disk)
        self.command = command
        plant(self.root, TEXT)
        self.before = self.seen()
        # The container has its marker from the start.
        self.call("first-run", self.root, "--app", "acme", "--yes")
        if command != "migrate":
            self.call(*WORDS["migrate"], self.root)
        self.words = ["volume", "grow", self.root, "24M"] if command == "grow" else [*WORDS[command], self.root]

    def seen(self):
        return {
            name: facts for name, facts in picture(self.root).items() if not name.startswith(("empty", ".scrubjay"))
        }

    def require_whole(self, codes):
        if self.call("run", self.root, "--", "true", codes=codes)[0] == 0:
            now = self.seen()
            differing = [name for name in now.keys() | self.before.keys() if now.get(name) != self.before.get(name)]
            require(not differing, f"a program is started on half a tree: {differing}")

    def require_finished(self, command):
        self.require_whole([0])
        self.require_rivals_file()
        require(bool(policy_of(self.root)) == self.root.is_mount() == (command != "revert"), "not converted")
        self.call("lock", self.root)
        names = [name for name in os.listdir(self.root) if name.startswith(".scrubjay-") and "aside" not in name]
        require(names == [".scrubjay-install" if command == "revert" else IMAGE], f"names are left: {names}")
        if command != "revert":
            facts = (self.root / IMAGE).stat()
            require(facts.st_blocks * 512 >= facts.st_size >= (24 if command == "grow" else 16) << 20, "not reserved")
            run("e2fsck", "-fn", self.root / IMAGE)

    def judge(self, code):
        """A third of the time it is the opposite command that follows."""
        self.require_whole([0, 125])
        if code == 0:
            self.require_finished(self.command)
        command = self.command if self.at % 3 else "migrate" if self.command == "revert" else "revert"
        words = self.words if command == self.command else [*WORDS[command], self.root]
        # It exits 1 once, to say that it has set a rival's file aside.
        if self.call(*words, codes=[0, 1] if self.has_written else [0])[0]:
            self.call(*words)
        self.require_finished(command)
        if "revert" not in (command, self.command):
            self.disk.remount()
            require(TEXT not in self.disk.image.read_bytes(), "plaintext is left on the disk")


class Volumes(unittest.TestCase):
    def test_migrate(self):
        try_points("volumes", functools.partial(Conversion, "migrate"))

    def test_revert(self):
        try_points("volumes", functools.partial(Conversion, "revert"))

    def test_grow(self):
        try_points("volumes", functools.partial(Conversion, "grow"))

    def test_rotate(self):
        try_points("volumes", functools.partial(Conversion, "rotate"))
