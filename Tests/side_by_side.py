"""Runs the test modules of some directories, a few at a time: side_by_side.py DIRECTORY..."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A test that makes a mount namespace would otherwise keep the other modules' file systems mounted in it.
HAS_NAMESPACES: bool = subprocess.run("unshare --mount true", shell=True, capture_output=True).returncode == 0
APART: list[str] = ["unshare", "--mount"] if HAS_NAMESPACES else []


def passes(module: Path) -> bool:
    command = [*APART, sys.executable, "-m", "unittest", "discover", "-v", "-s", module.parent, "-p", module.name]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    sys.stdout.buffer.write(b"== %s\n%s" % (bytes(module), result.stdout))
    sys.stdout.buffer.flush()
    return result.returncode == 0


def main(directories: list[str]) -> None:
    modules = [module for directory in directories for module in Path(directory).glob("test_*.py")]
    # The largest tend to take longest. Tests wait for the disk, so there is one more than there are cores.
    modules.sort(key=lambda module: -module.stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
        failed = [str(module) for module, passed in zip(modules, pool.map(passes, modules), strict=True) if not passed]
    if failed or not modules:
        sys.exit(f"FAILED: {' '.join(failed) or 'there are no tests'}")
    print(f"All {len(modules)} modules have passed.")


if __name__ == "__main__":
    main(sys.argv[1:])
