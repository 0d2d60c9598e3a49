"""Both ways of converting a directory, in both directions, under faults, power cuts, a full disk and rivals."""

import functools
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from injection import Fault, read_trace
from share import share, sweep
from volumes import Volume, volume
from world import SCRATCH, TIMEOUT, require

from harness.mounts import run
from harness.product import BINARY
from harness.transparent import add_key, fill, picture, plant, policy_of, require_encryption

TEXT = b"planted-Zq8vN3kLp0Xw7Rt5\n"
WORDS = {"migrate": ["migrate", "--transparent", "--app", "acme"], "revert": ["revert"]}
ROTATE = ["key", "rotate"]


class Bench:
    """The home is on the same volume. The judge opens the directory with the exported key, and not through us."""

    def __init__(self, disk: Volume, command: str, way: str):
        self.disk, self.command = disk, command
        self.root, self.trace, self.saved = (
            disk.point / "c",
            disk.point.with_name("trace"),
            disk.point.with_name("saved"),
        )
        self.environment = {"SCRUBJAY_HOME": str(disk.point / "home"), "HOME": str(disk.point.parent)}
        self.call("init", "--no-passcode")
        plant(self.root, TEXT)
        for number in range(3 if way == "batches" else 0):
            (self.root / f"sub/bulk{number}").write_bytes(TEXT * 24_000)
        self.convert("migrate")
        self.key = bytes.fromhex(self.call("key", "export", "--app", "acme", "--directory", self.root).decode())
        if command == "migrate":
            self.convert("revert")
        if way == "batches":
            fill(disk.point, 1900 << 10)
        add_key(disk.point, self.key)
        self.before = picture(self.root)
        self.copy_image(disk.image, self.saved)
        output = self.finish(self.start(Fault()))
        require((b"in batches" in output) == (way == "batches"), output)
        self.calls = read_trace(self.trace)

    def copy_image(self, source: Path, target: Path):
        run("umount", self.disk.point)
        shutil.copyfile(source, target)
        run("mount", *self.disk.arguments, self.disk.point)

    def spawn(self, *words, more=None):
        return subprocess.Popen(
            [BINARY, *words], env=self.environment | (more or {}), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )

    def finish(self, process, codes=(0,)):
        output = process.communicate(timeout=TIMEOUT)[0]
        require(process.returncode in codes, f"exit {process.returncode}: {output[-700:]}")
        return output

    def call(self, *words):
        return self.finish(self.spawn(*words))

    def convert(self, command):
        self.call(*WORDS[command], self.root, "--yes")

    def start(self, fault):
        self.trace.write_bytes(b"")
        return self.spawn(*WORDS[self.command], self.root, "--yes", "-v", more=fault.environment(self.trace))

    def require_whole_or_placeholder(self):
        add_key(self.disk.point, self.key)
        if not self.root.is_file():
            now = picture(self.root)
            require(
                now == self.before, f"half a tree: {set(map(str, now.items())) ^ set(map(str, self.before.items()))}"
            )

    def require_finished(self, command):
        require(self.root.is_dir() and bool(policy_of(self.root)) == (command == "migrate"), "not converted")
        require(not list(self.disk.point.glob(".scrubjay-*")), "working names are left")
        self.call("run", self.root, "--", "/bin/true")
        self.require_whole_or_placeholder()

    def recover(self, command):
        self.disk.remount()
        self.convert(command)
        self.require_finished(command)
        if command == self.command == "migrate":
            self.disk.remount()
            require(TEXT not in self.disk.image.read_bytes(), "plaintext is left in the image")


@contextmanager
def bench(command: str, way: str) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="scrubjay-torture-", dir=SCRATCH) as scratch:
        with volume(Path(scratch, "v"), options=["-O", "encrypt"]) as disk:
            yield Bench(disk, command, way)


def fault(bench: Bench, kind: str, at: int):
    """A third of the time it is the opposite command that follows."""
    process = bench.start(Fault("kill" if kind == "power" else kind, at))
    bench.finish(process, (0, 1, 2, -signal.SIGKILL))
    if kind == "power":
        if at % 2:
            bench.disk.commit_journal()
        bench.disk.cut_power()
        bench.disk.remount()
    bench.require_whole_or_placeholder()
    if process.returncode == 0:
        bench.require_finished(bench.command)
    bench.recover(bench.command if at % 3 else next(name for name in WORDS if name != bench.command))


@contextmanager
def paused(bench: Bench, at: int) -> Iterator[None]:
    with bench.start(Fault("pause", at)) as process:
        try:
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            yield
            process.send_signal(signal.SIGCONT)
            bench.finish(process, (0, 1, 2))
        finally:
            process.kill()


def full_disk(bench: Bench, at: int):
    with paused(bench, at):
        subprocess.run(["dd", "if=/dev/zero", f"of={bench.disk.point}/hog", "bs=4k"], capture_output=True)
    bench.require_whole_or_placeholder()
    (bench.disk.point / "hog").unlink(missing_ok=True)
    bench.recover(bench.command)


def rival(bench: Bench, at: int):
    """A program writes a file, and a second run waits for its turn. Whatever the program could write must survive."""
    with paused(bench, at):
        second = bench.spawn(*WORDS[bench.command], bench.root, "--yes", "--wait")
        try:
            (bench.root / "empty/late").write_bytes(b"late")
        except (NotADirectoryError, FileNotFoundError):
            has_written = False
        else:
            has_written = True
    bench.finish(second, (0, 1, 2))
    is_undecided = any(bench.disk.point.glob("scrubjay-kept-*"))
    bench.finish(bench.spawn(*WORDS[bench.command], bench.root, "--yes"), (0, 1) if is_undecided else (0,))
    add_key(bench.disk.point, bench.key)
    # One that comes in the instant before the exchange lands in the old tree, which is then kept.
    places = [bench.root, *bench.disk.point.glob("scrubjay-kept-*")]
    found = [file.read_bytes() for place in places for file in place.glob("empty/late")]
    require(found == [b"late"] * has_written, "the rival's file is lost")
    ignored = {"empty": None, "empty/late": None}
    require(picture(bench.root) | ignored == bench.before | ignored, "the tree differs")


def attempt(bench: Bench, point: tuple[str, int]):
    kind, at = point
    bench.copy_image(bench.saved, bench.disk.image)
    {"full disk": full_disk, "rival": rival}.get(kind, lambda bench, at: fault(bench, kind, at))(bench, at)


def choose(bench: Bench):
    points = range(1, len(bench.calls) + 2)
    plan = {
        "kill": (5, None),
        "power": (5, None),
        "eio": (2, 100),
        "enospc": (1, 50),
        "full disk": (2, 50),
        "rival": (2, 50),
    }
    return [(kind, at) for kind, sizes in plan.items() for at in share(points, (kind, len(points)), *sizes)]


class Conversions(unittest.TestCase):
    def sweep(self, command, way):
        require_encryption()
        sweep(lambda point: f"conversions: {point[0]}", functools.partial(bench, command, way), choose, attempt)

    def test_migrate_as_a_whole_copy(self):
        self.sweep("migrate", "whole")

    def test_migrate_in_batches(self):
        self.sweep("migrate", "batches")

    def test_revert_as_a_whole_copy(self):
        self.sweep("revert", "whole")

    def test_revert_in_batches(self):
        self.sweep("revert", "batches")

    def test_the_judge_notices_a_lost_file(self):
        require_encryption()
        with bench("revert", "whole") as made:
            (made.root / "notes").unlink()
            self.assertRaisesRegex(AssertionError, "half a tree", made.require_whole_or_placeholder)

    def test_a_directory_that_is_renamed_after_the_exchange_is_not_called_done(self):
        require_encryption()
        with bench("migrate", "whole") as made:
            exchange = next(call for call in made.calls if call.name == "renameat2" and call.path.endswith("/c"))
            made.copy_image(made.saved, made.disk.image)
            made.finish(made.start(Fault("kill", exchange.number + 1)), [-signal.SIGKILL])
            moved = made.root.rename(made.disk.point / "moved")
            self.assertIn(b"move it back", made.finish(made.spawn(*WORDS["migrate"], moved, "--yes"), [2]))
            moved.rename(made.root)
            made.recover("migrate")

    def test_a_write_in_the_instant_before_the_exchange_is_kept(self):
        require_encryption()
        with bench("migrate", "whole") as made:
            exchange = next(call for call in made.calls if call.name == "renameat2" and call.path.endswith("/c"))
            attempt(made, ("rival", exchange.number))
            self.assertEqual(len(list(made.disk.point.glob("scrubjay-kept-*/empty/late"))), 1)

    def test_a_half_copied_marker_does_not_stop_the_next_run(self):
        require_encryption()
        with bench("revert", "batches") as made:
            write = next(call for call in made.calls if call.is_write and call.path.endswith("/.scrubjay-install"))
            attempt(made, ("kill", write.number))
            self.assertTrue((made.root / ".scrubjay-install").read_bytes())


class Rotations(unittest.TestCase):
    """The copy is under another key, so the judge asks for each key as `run` does."""

    @staticmethod
    @contextmanager
    def bench(way: str) -> Iterator[Bench]:
        with bench("revert", way) as made:
            made.copy_image(made.saved, made.disk.image)
            made.trace.write_bytes(b"")
            made.finish(made.spawn(*ROTATE, made.root, "--yes", more=Fault().environment(made.trace)))
            made.calls = read_trace(made.trace)
            yield made

    @staticmethod
    def attempt(made: Bench, point: tuple[str, int]):
        kind, at = point
        made.copy_image(made.saved, made.disk.image)
        failure = Fault("kill" if kind == "power" else kind, at)
        made.finish(made.spawn(*ROTATE, made.root, "--yes", more=failure.environment(made.trace)), (0, 1, 2, -9))
        if kind == "power":
            made.disk.cut_power()
        made.disk.remount()
        if made.root.is_dir():
            add_key(
                made.disk.point,
                bytes.fromhex(made.call("key", "export", "--app=acme", "--directory", made.root).decode()),
            )
            made.require_whole_or_placeholder()
            made.disk.remount()
        made.call(*ROTATE, made.root, "--yes")
        made.require_finished("migrate")
        require(add_key(made.disk.point, made.key) != policy_of(made.root)[8:], "it has its old key")
        require(not list(made.disk.point.glob("home/apps/*/files-*")), "old keys are left")
        made.disk.remount()
        require(TEXT not in made.disk.image.read_bytes(), "plaintext is in the image")

    def sweep(self, way):
        def choose(made: Bench):
            points = range(1, len(made.calls) + 1)
            return [(kind, at) for kind in ("kill", "power", "eio") for at in share(points, (kind, way), 3, 100)]

        require_encryption()
        sweep(lambda point: f"rotations: {point[0]}", functools.partial(self.bench, way), choose, self.attempt)

    def test_as_a_whole_copy(self):
        self.sweep("whole")

    def test_in_batches(self):
        self.sweep("batches")
