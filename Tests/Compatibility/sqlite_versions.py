"""sqlite_versions.py VERSION...: runs the database tests of the debug build on each of conda-forge's SQLites.

A version is a number or `newest`. Only scrubjay and the Swift test runner get the library: Python and the `sqlite3`
command, which judge the results, keep the system's.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
BUILD = Path(".build/debug").resolve()
LIBRARY = "libsqlite3.so.0"


def fetch(wanted: str, directory: Path) -> str:
    """Puts the library, and nothing else of conda's, into `directory`/lib. Returns its version."""
    prefix = directory / "conda"
    # The library has had a package of its own since 3.39.
    old = wanted != "newest" and int(wanted.split(".")[1]) < 39
    package = "libsqlite" if wanted == "newest" else f"{'sqlite' if old else 'libsqlite'}=={wanted}"
    options = ["--quiet", "--yes", "--no-deps", "--override-channels", "--channel", "conda-forge"]
    subprocess.run(["micromamba", "create", *options, "--prefix", prefix, package], check=True)
    (directory / "lib").mkdir()
    shutil.copy(prefix / "lib" / LIBRARY, directory / "lib")
    (record,) = prefix.glob("conda-meta/*sqlite-*.json")
    return json.loads(record.read_text())["version"]


def wrapper(path: Path, *env_arguments: str) -> Path:
    path.write_text(f'#!/bin/sh\nexec env {shlex.join(env_arguments)} "$@"\n')
    path.chmod(0o755)
    return path


def version_in(command: Path, directory: Path) -> str:
    """Asks the command which SQLite it runs on."""
    settings = {"cwd": directory, "env": {"SCRUBJAY_HOME": str(directory / "home")}, "text": True}
    (directory / "container").mkdir()
    subprocess.check_output([command, "init", "--no-passcode"], **settings)
    sql = [command, "sql", "container", "db", "--create", "--app", "probe"]
    result = subprocess.run(sql, input="SELECT sqlite_version()", capture_output=True, **settings)
    return (result.stdout + result.stderr).strip()


def swift_problems(directory: Path) -> list[str]:
    """Runs the test runner itself, since `swift test` would load the library too. The loader logs what it loads."""
    log = directory / "loader"
    loader = {"LD_LIBRARY_PATH": str(directory / "lib"), "LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(log)}
    if peer := os.environ.get("SCRUBJAY_TEST_PYTHON"):
        loader["SCRUBJAY_TEST_PYTHON"] = str(wrapper(directory / "python", "-u", "LD_LIBRARY_PATH", peer))
    command = [BUILD / "scrubjayPackageTests.xctest", "--testing-library", "swift-testing"]
    with subprocess.Popen([*command, "--filter", r"^DatabaseTests\."], env=os.environ | loader) as runner:
        # It also fails if the filter matches no test.
        problems = [] if runner.wait() == 0 else ["the Swift tests failed"]
    loaded = re.findall(r"calling init: (.*libsqlite3.*)", Path(f"{log}.{runner.pid}").read_text())
    if loaded != [str(directory / "lib" / LIBRARY)]:
        problems.append(f"the Swift test runner loaded {loaded}")
    return problems


def command_problems(directory: Path, version: str) -> list[str]:
    # The tests give the command an environment of their own, so a script has to choose the library.
    binary = shutil.copy(BUILD / "scrubjay", directory / "lib")
    command = wrapper(directory / "scrubjay", f"LD_LIBRARY_PATH={directory / 'lib'}", str(binary))
    if (found := version_in(command, directory)) != version:
        return [f"asked for its SQLite, the command said: {found}"]
    files = [path.stem for path in sorted(TESTS.glob("EndToEnd/test_database*.py"))]
    if not files:
        return ["there are no end-to-end tests"]
    environment = {"SCRUBJAY_BINARY": str(command), "PYTHONPATH": f"{TESTS}{os.pathsep}{TESTS / 'EndToEnd'}"}
    result = subprocess.run([sys.executable, "-m", "unittest", "-v", *files], env=os.environ | environment)
    return [] if result.returncode == 0 else ["the end-to-end tests failed"]


def main(versions: list[str]) -> int:
    if not versions:
        sys.exit(__doc__)
    if not shutil.which("micromamba"):
        sys.exit("Install micromamba, which fetches these versions of SQLite from conda-forge.")
    results = []
    for wanted in versions:
        with tempfile.TemporaryDirectory(prefix="scrubjay-sqlite-") as name:
            directory = Path(name).resolve()
            directory.chmod(0o755)  # some tests run the command as nobody
            version = fetch(wanted, directory)
            print(f"SQLite {version}", flush=True)
            results.append((version, swift_problems(directory) + command_problems(directory, version)))
    for version, problems in results:
        print(f"SQLite {version}: {'; '.join(problems) or 'passed, and was loaded by the test runner and the command'}")
    return 1 if any(problems for _, problems in results) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
