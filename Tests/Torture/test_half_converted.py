"""A conversion is cut off or disturbed, and another command follows."""

import os
import signal
import subprocess
import unittest
from collections.abc import Iterator
from contextlib import contextmanager

import test_conversions
from injection import Fault, read_trace
from test_conversions import ROTATE, TEXT, Bench

from harness.transparent import policy_of, require_encryption


def exchanges(made: Bench) -> list[int]:
    return [call.number for call in made.calls if call.name == "renameat2" and call.path.endswith("/c")]


@contextmanager
def killed(command: str, way: str, after: int = 12) -> Iterator[Bench]:
    """A few calls after the directory's first exchange."""
    require_encryption()
    with test_conversions.bench(command, way) as made:
        made.copy_image(made.saved, made.disk.image)
        made.finish(made.start(Fault("kill", exchanges(made)[0] + after)), codes=[-signal.SIGKILL])
        yield made


class HalfConverted(unittest.TestCase):
    def test_reset_after_a_killed_revert_wipes_all_and_copies_nothing(self):
        for way in ("whole", "batches"):
            with self.subTest(way=way), killed("revert", way) as made:
                made.trace.write_bytes(b"")
                made.finish(made.spawn("reset", made.root, "--yes", more=Fault().environment(made.trace)))
                written = [call.path for call in read_trace(made.trace) if call.is_write]
                self.assertEqual([path for path in written if "/sub/b" in path or path.endswith("/notes")], [])
                self.assertEqual(made.call("run", made.root, "--", "/bin/ls", made.root), b"")
                made.disk.remount()
                self.assertNotIn(TEXT, made.disk.image.read_bytes())

    def test_no_command_takes_what_is_at_its_path_for_the_data(self):
        for way in ("whole", "batches"):
            with self.subTest(way=way), killed("migrate", way, after=2) as made:
                copy, names = made.trace.with_name("copy"), sorted(os.listdir(made.disk.point))
                for words in (
                    ["wipe", "-r", made.root, "--yes"],
                    ["wipe", next(made.disk.point.glob(".scrubjay-*")), "-r", "--yes"],
                    ["sanitize", made.root, "--output", copy],
                    ["sanitize", made.disk.point, "--output", copy],
                    ["sanitize", made.root, "--yes"],
                    ["purge", made.root, "--yes"],
                    ["first-run", made.root, "--yes"],
                    ["scan", made.root],
                    ["scan", made.disk.point],
                    ["ls", made.root],
                    ["check", made.root],
                    ["policy", "suggest", made.root],
                    ["run", made.root, "--", "/bin/true"],
                ):
                    self.assertIn(b"is not finished", made.finish(made.spawn(*words), codes=[1, 2, 125]), words)
                self.assertEqual((sorted(os.listdir(made.disk.point)), copy.exists()), (names, False))
                made.recover("migrate")

    def test_an_empty_directory_in_its_place_is_no_fresh_install(self):
        with killed("migrate", "batches", after=40) as made:
            made.root.unlink()
            made.root.mkdir()
            made.finish(made.spawn("first-run", made.root, "--app", "acme", "--yes"), codes=[2])
            made.convert("migrate")
            self.assertEqual(made.call("cat", made.root, "notes"), TEXT)


class Rotation(unittest.TestCase):
    @contextmanager
    def paused(self, after: int) -> Iterator[tuple[Bench, object]]:
        """The rotation of an open directory, near its exchange."""
        require_encryption()
        with test_conversions.Rotations.bench("whole") as made:
            made.copy_image(made.saved, made.disk.image)
            made.call("run", made.root, "--", "/bin/true")
            made.trace.write_bytes(b"")
            fault = Fault("pause", exchanges(made)[0] + after).environment(made.trace)
            rotation = made.spawn(*ROTATE, made.root, "--yes", more=fault)
            self.assertTrue(os.WIFSTOPPED(os.waitpid(rotation.pid, os.WUNTRACED)[1]))
            try:
                yield made, rotation
            finally:
                rotation.kill()
                rotation.communicate()

    def test_a_tree_that_is_kept_keeps_its_key_and_the_home_follows_the_new_one(self):
        with self.paused(after=0) as (made, rotation):
            (made.root / "late").write_bytes(b"late")
            rotation.send_signal(signal.SIGCONT)
            made.finish(rotation, codes=[1])
            (kept,) = made.disk.point.glob("scrubjay-kept-*")
            output = made.finish(made.spawn(*ROTATE, made.root, "--yes"), codes=[1])
            self.assertEqual((b"copy of" in output, kept.name.encode() in output), (False, True))
            made.disk.remount()
            self.assertEqual(made.call("run", made.root, "--", "/bin/cat", kept / "late"), b"late")
            old = policy_of(kept)
            made.call("wipe", "-rf", kept, "--yes")
            made.call(*ROTATE, made.root, "--yes")
            self.assertNotEqual(policy_of(made.root), old)

    def test_a_run_that_waits_for_it_ends_with_it(self):
        for after in (-3, 3):
            with self.subTest(after=after), self.paused(after) as (made, rotation):
                waiting = made.spawn("run", made.root, "--", "/bin/cat", made.root / "notes")
                self.assertRaises(subprocess.TimeoutExpired, waiting.wait, 1)
                rotation.send_signal(signal.SIGCONT)
                made.finish(rotation)
                self.assertEqual(made.finish(waiting), TEXT)
