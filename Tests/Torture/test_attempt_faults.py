"""An attempt that fails and one that holds, under faults, power cuts, a full disk and rivals."""

import functools
import itertools
import json
import tempfile
import unittest
from pathlib import Path

from injection import Fault
from trials import Trial, try_points
from volumes import volume
from world import SCRATCH, require

from harness.transparent import picture, plant, policy_of, require_encryption

TEXT = b"planted-Zq8vN3kLp0Xw7Rt5\n"
ITEM = "--app acme --service api --account me"
RELEASE = f"""cd "$0"; echo changed > one; rm -r sub/deep; mkdir made; echo new > made/file
    printf newer | scrubjay keychain set {ITEM}"""
PROTECTIONS = {
    "plain": ["first-run"],
    "files": ["migrate", "--policy", "POLICY"],
    "transparent": ["migrate", "--transparent"],
    "volume": ["migrate", "--transparent", "--volume", "16M"],
}


class Attempt(Trial):
    def __init__(self, protection, holds, disk):
        super().__init__(disk)
        self.holds = holds
        plant(self.root, TEXT)
        policy = disk.point.with_name("policy.json")
        policy.write_text(json.dumps({"version": 1, "rules": [{"match": ["notes", "big"], "migrate": "protect"}]}))
        words = [policy if word == "POLICY" else word for word in PROTECTIONS[protection]]
        self.call(*words, self.root, "--app", "acme", "--yes")
        self.call("run", self.root, "--", "sh", "-c", f"printf older | scrubjay keychain set {ITEM}")
        self.before = self.state()
        script = f"{RELEASE}; {'true' if holds else 'false'}"
        # The faults are for the attempt alone.
        release = ["env", "-u", "LD_PRELOAD", "scrubjay", "run", self.root, "--", "sh", "-ec", script, self.root]
        self.words = ["attempt", self.root, "--", *release]

    def state(self):
        """None while no program is started on it."""
        if self.call("run", self.root, "--", "true", codes=[0, 125])[0]:
            return None
        files = {
            name: facts for name, facts in picture(self.root).items() if not name.startswith(("empty", ".scrubjay"))
        }
        return files, self.call("keychain", "get", *ITEM.split())[1]

    def name_of(self, state):
        if state is None or state == self.before:
            return state and "before"
        is_changed = state[1] == b"newer" and (self.root / "one").read_bytes() == b"changed\n"
        return "after" if is_changed and "sub/deep" not in state[0] and "made/file" in state[0] else "a mixture"

    def judge(self, code):
        possible = {0: ["after"], 1: ["before"], 2: ["before"]}.get(code, [None, "before", *["after"] * self.holds])
        first = self.name_of(self.state())
        require(first in possible, f"it has left {first}")
        # It exits 3 once, to say that a rival has written to what was put back.
        if self.call("attempt", self.root, "--", "true", codes=[0, 3] if self.has_written else [0])[0]:
            self.call("attempt", self.root, "--", "true")
        second = self.name_of(self.state())
        require(second == (first or "before"), f"{first} has become {second}")
        self.require_rivals_file()
        left = [*self.disk.point.rglob(".scrubjay-attempt-*"), *self.disk.point.glob("home/attempts/*/*")]
        require(not left, f"{left} is left")
        self.call("check", self.root)


class Attempts(unittest.TestCase):
    def test_a_rotation_that_was_unfinished_is_so_again(self):
        require_encryption()
        with tempfile.TemporaryDirectory(prefix="scrubjay-torture-", dir=SCRATCH) as scratch:
            with volume(Path(scratch, "v"), "64M", ["-O", "encrypt"]) as disk:
                trial = Attempt("transparent", False, disk)
                key, keys = policy_of(trial.root), disk.point / "home/apps/acme/files.key"
                old, rotate = keys.read_bytes(), ["key", "rotate", trial.root, "--yes"]
                for at in itertools.takewhile(lambda _: keys.read_bytes() == old, range(1, 99)):
                    trial.trace.write_bytes(b"")
                    trial.spawn(*rotate, fault=Fault("kill", at)).communicate()
                self.assertEqual((keys.read_bytes() != old, policy_of(trial.root)), (True, key))
                trial.call("attempt", trial.root, "--", "sh", "-c", '"$@"; false', "-", "scrubjay", *rotate, codes=[1])
                self.assertEqual((trial.state(), policy_of(trial.root)), (trial.before, key))

    def sweep(self, protection):
        for holds in (False, True):
            with self.subTest(holds=holds):
                try_points("attempts", functools.partial(Attempt, protection, holds), options=["-O", "encrypt"])

    def test_on_plain_data(self):
        self.sweep("plain")

    def test_on_protected_files(self):
        self.sweep("files")

    def test_on_a_transparent_directory(self):
        self.sweep("transparent")

    def test_on_a_volume(self):
        self.sweep("volume")
