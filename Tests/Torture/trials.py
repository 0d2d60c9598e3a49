"""A command on a small disk that holds the home too, disturbed at any one of its points."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from injection import Fault, read_trace
from share import share, sweep
from volumes import Volume, volume
from world import SCRATCH, TIMEOUT, require

from harness.mounts import run, unmount_below
from harness.product import BINARY, Word
from harness.transparent import require_encryption

# How many points of each kind a quick run takes, and a full one.
SHARES = {
    "kill": (3, None),
    "power": (3, None),
    "eio": (1, 60),
    "enospc": (1, 30),
    "full disk": (1, 30),
    "rival": (1, 30),
}


class Trial:
    """A subclass prepares the disk, names the command, and judges what is left."""

    words: Sequence[Word]

    def __init__(self, disk: Volume) -> None:
        self.disk, self.root = disk, disk.point / "c"
        self.trace, self.saved = disk.point.with_name("trace"), disk.point.with_name("saved")
        self.environment = {
            "SCRUBJAY_HOME": str(disk.point / "home"),
            "HOME": str(disk.point.parent),
            "PATH": f"{BINARY.parent}:/usr/bin:/bin",
        }
        self.has_written = False
        self.call("init", "--no-passcode")

    def judge(self, code: int) -> None:
        """Looks at what the disturbed run has left, has it finished, and looks again."""
        raise NotImplementedError

    def spawn(self, *words: Word, fault: Fault | None = None) -> "subprocess.Popen[bytes]":
        environment = self.environment | (fault.environment(self.trace) if fault else {})
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([BINARY, *words], env=environment, **pipes)

    def call(self, *words: Word, codes: Sequence[int] = (0,)) -> tuple[int, bytes]:
        process = self.spawn(*words)
        output = process.communicate(timeout=TIMEOUT)[0]
        require(process.returncode in codes, f"{words[0]} exits {process.returncode}: {output[-700:]}")
        return process.returncode, output

    def copy_image(self, source: Path, target: Path) -> None:
        unmount_below(self.disk.point)
        shutil.copyfile(source, target)
        run("mount", *self.disk.arguments, self.disk.point)

    def count_points(self) -> None:
        self.copy_image(self.disk.image, self.saved)
        self.trace.write_bytes(b"")
        self.spawn(*self.words, fault=Fault()).communicate(timeout=TIMEOUT)
        self.points = len(read_trace(self.trace))

    def disturb(self, point: tuple[str, int]) -> None:
        kind, at = point
        self.copy_image(self.saved, self.disk.image)
        self.trace.write_bytes(b"")
        self.has_written, self.at = False, at
        fault = Fault({"power": "kill", "full disk": "pause", "rival": "pause"}.get(kind, kind), at)
        with self.spawn(*self.words, fault=fault) as process:
            if fault.kind == "pause":
                os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                self.fill_disk() if kind == "full disk" else self.write_as_rival()
                process.send_signal(signal.SIGCONT)
            output = process.communicate(timeout=TIMEOUT)[0]
        require(process.returncode in (0, 1, 2, 3, -signal.SIGKILL), f"exit {process.returncode}: {output[-700:]}")
        (self.disk.point / "hog").unlink(missing_ok=True)
        if kind == "power":
            if at % 2:
                self.disk.commit_journal()
            self.disk.cut_power()
        if kind == "power" or at % 2:
            self.disk.remount()
        try:
            self.judge(process.returncode)
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n  after exit {process.returncode}: {output[-500:]}") from failure

    def fill_disk(self) -> None:
        subprocess.run(["dd", "if=/dev/zero", f"of={self.disk.point}/hog", "bs=64k"], capture_output=True)

    def write_as_rival(self) -> None:
        try:
            (self.root / "empty/late").write_bytes(b"late")
        except OSError:
            return
        self.has_written = True

    def require_rivals_file(self) -> None:
        """It may have been set aside."""
        found = [path.read_bytes() for path in self.root.rglob("late")]
        require(not self.has_written or b"late" in found, "the rival's file is lost")


def try_points(name: str, make: Callable[[Volume], Trial], size: str = "64M", options: Sequence[str] = ()) -> None:
    @contextmanager
    def bench() -> Iterator[Trial]:
        with tempfile.TemporaryDirectory(prefix="scrubjay-torture-", dir=SCRATCH) as scratch:
            with volume(Path(scratch, "v"), size, options) as disk:
                trial = make(disk)
                trial.count_points()
                yield trial

    def choose(trial: Trial) -> list[tuple[str, int]]:
        points = range(1, trial.points + 2)
        return [(kind, at) for kind, sizes in SHARES.items() for at in share(points, (kind, trial.points), *sizes)]

    require_encryption()
    sweep(lambda point: f"{name}: {point[0]}", bench, choose, Trial.disturb)
