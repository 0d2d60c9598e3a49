"""A random life of a container that moves into a volume and out of it. The model is what the app has written."""

import os
import random
import subprocess
from pathlib import Path

from injection import Fault
from volumes import Volume
from world import require

from harness.hosts import IMAGE
from harness.product import BINARY, Word
from harness.transparent import policy_of

MIGRATE = ["migrate", "--transparent", "--volume", "16M", "--app", "acme", "--yes"]


class VolumeLife:
    def __init__(self, disk: Volume, seed: str) -> None:
        self.disk, self.root, self.random = disk, disk.point / "c", random.Random(seed)
        self.files: dict[str, str] = {}
        self.history: list[str] = []
        self.megabytes = 16
        # What was written while the container was protected, and has been so ever since.
        self.hidden: set[str] = set()
        self.root.mkdir()
        self.run("init", "--no-passcode")
        self.run("first-run", self.root, "--app", "acme", "--yes")

    def run(self, *words: Word, kill_at: int = 0) -> int:
        trace = self.disk.point.with_name("trace")
        trace.write_bytes(b"")
        environment = {"PATH": f"{BINARY.parent}:/usr/bin:/bin", "SCRUBJAY_HOME": str(self.disk.point / "home")}
        environment |= Fault("kill", kill_at).environment(trace) if kill_at else {}
        result = subprocess.run([BINARY, *words], env=environment, capture_output=True, stdin=subprocess.DEVNULL)
        said = result.stderr[-300:].decode(errors="replace") if result.returncode > 0 else ""
        self.history.append(f"{' '.join(map(str, words))[:150]} -> {result.returncode} {kill_at or ''} {said}")
        require(result.returncode in (0, 1, 2, 3, 125, -9), "a crash")
        return result.returncode

    def live(self, commands: int) -> None:
        actions = [self.convert] * 4 + [self.write] * 3 + [self.attempt] * 2 + [self.close, self.grow, self.reset]
        try:
            while len(self.history) < commands:
                self.random.choice(actions)()
                self.require_whole()
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n  " + "\n  ".join(self.history[-15:])) from failure

    def interrupted(self, *words: Word) -> None:
        """Half of the time, the command is first killed. Some of those times the power fails too."""
        if self.random.random() < 0.5:
            return
        self.run(*words, kill_at=self.random.randint(1, self.random.choice([20, 80, 200])))
        if self.random.random() < 0.4:
            self.disk.cut_power()
            self.disk.remount()
            self.history.append("(a power cut)")

    def require_whole(self) -> None:
        require(self.run("run", self.root, "--", "true") == 0, "the app is not started")
        found = {path.name: path.read_text() for path in self.root.glob("f?")}
        require(found == self.files, f"the app finds {found}, and not {self.files}")

    def convert(self) -> None:
        commands = [
            MIGRATE,
            MIGRATE,
            [*MIGRATE, "--class", "complete"],
            ["revert", "--yes"],
            ["key", "rotate", "--yes"],
        ]
        first, second = self.random.choices(commands, k=2)
        if "revert" in first + second:
            self.hidden = set()
        self.interrupted(*first, self.root)
        code = self.run(*second, self.root)
        # A rotation keeps the old keys while the home still expects a transparent directory.
        if code == 1 and second[0] == "key" != first[0]:
            second, code = first, self.run(*first, self.root)
        require(code == 0, "it does not finish")
        if second[0] != "key":
            require(self.run("run", self.root, "--", "true") == 0, "the app is not started")
            require(bool(policy_of(self.root)) == (second[0] == "migrate"), "not converted")

    def write(self) -> None:
        name, text = f"f{self.random.randrange(5)}", f"Tk{self.random.getrandbits(64):016x}"
        require(
            self.run("run", self.root, "--", "sh", "-ec", f"printf {text} > $0; sync -f $0", self.root / name) == 0,
            name,
        )
        self.files[name] = text
        self.hidden |= {text} if policy_of(self.root) else set()

    def attempt(self) -> None:
        inner = self.random.choice(
            [["true"], ["scrubjay", *MIGRATE, self.root], ["scrubjay", "key", "rotate", "--yes", self.root]]
        )
        script = '"$@"; scrubjay run "$0" -- sh -c \'rm -f "$0"/f?; echo ruined > "$0"/f9\' "$0"; false'
        words = ["attempt", self.root, "--", "env", "-u", "LD_PRELOAD", "sh", "-c", script, self.root, *inner]
        key = policy_of(self.root)
        self.interrupted(*words)
        require(self.run(*words) == 1, "it is not put back")
        require(self.run("run", self.root, "--", "true") == 0 and policy_of(self.root) == key, "another protection")
        # Otherwise they would fill the volume.
        subprocess.run(["rm", "-rf", "--one-file-system", self.root / ".scrubjay-aside"], check=True)

    def close(self) -> None:
        require(self.run("lock", self.root) == 0, "it is not closed")
        self.disk.remount()
        raw = self.disk.image.read_bytes()
        require(not any(text.encode() in raw for text in self.hidden), "plaintext is on the disk")
        require(not self.hidden or os.listdir(self.root) == [IMAGE], "something lies beside the image")

    def grow(self) -> None:
        self.megabytes = min(self.megabytes + 4, 32)
        words = ["volume", "grow", self.root, f"{self.megabytes}M"]
        expected = 0 if Path(self.root).is_mount() else 2
        self.interrupted(*words)
        require(self.run(*words) == expected, "it has not grown")

    def reset(self) -> None:
        if policy_of(self.root):
            self.interrupted("reset", self.root, "--yes")
            require(self.run("reset", self.root, "--yes") == 0, "it is not reset")
            self.files = {}
