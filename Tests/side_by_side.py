"""Runs the test modules of a directory, a few at a time: the tests marked `@long` with --long, else the rest."""

import argparse
import os
import subprocess
import sys
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


class TimedResult(unittest.TextTestResult):
    """Names the tests that take long."""

    def startTest(self, test: unittest.TestCase) -> None:
        self.start: float = time.monotonic()
        super().startTest(test)

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        if (seconds := time.monotonic() - self.start) >= 3:
            self.stream.writeln(f"{seconds:.0f} s for {test}")


def tests_in(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for part in suite:
        yield from tests_in(part) if isinstance(part, unittest.TestSuite) else [part]


def is_long(test: unittest.TestCase) -> bool:
    return any(
        hasattr(owner, "is_long")
        for owner in (test, getattr(test, unittest.TestCase.id(test).rpartition(".")[2], None))
    )


def run_module(module: Path, wants_long: bool) -> None:
    loader = unittest.TestLoader()
    suite = loader.discover(str(module.parent), module.name)
    chosen = unittest.TestSuite(test for test in tests_in(suite) if is_long(test) == wants_long or loader.errors)
    sys.exit(not unittest.TextTestRunner(verbosity=2, resultclass=TimedResult).run(chosen).wasSuccessful())


def run_directory(directory: Path, wants_long: bool) -> None:
    # A test that makes a mount namespace would otherwise keep the other modules' file systems mounted in it.
    has_namespaces = subprocess.run("unshare --mount true", shell=True, capture_output=True).returncode == 0
    command = ["unshare", "--mount"] * has_namespaces + [sys.executable, __file__] + ["--long"] * wants_long

    def passes(module: Path) -> bool:
        result = subprocess.run([*command, module], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        sys.stdout.buffer.write(b"== %s\n%s" % (bytes(module), result.stdout))
        sys.stdout.buffer.flush()
        return result.returncode == 0

    # The largest tend to take longest. Tests wait for the disk, so there is one more than there are cores.
    modules = sorted(directory.glob("test_*.py"), key=lambda module: -module.stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
        failed = [str(module) for module, passed in zip(modules, pool.map(passes, modules), strict=True) if not passed]
    if failed or not modules:
        sys.exit(f"FAILED: {' '.join(failed) or 'there are no tests'}")
    print(f"All {len(modules)} modules have passed.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true")
    parser.add_argument("place", type=Path, help="a directory, or one module")
    arguments = parser.parse_args()
    (run_directory if arguments.place.is_dir() else run_module)(arguments.place, arguments.long)
