"""last_release.py REVISION: checks what that release has promised, with its manual and its fixtures from git."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.history import extract
from harness.product import CHECKOUT

# The tests that run what a manual prints.
READERS: list[str] = ["test_guides", "test_recipes.Recipes"]
# What CHANGELOG.md asks of the users of that manual: a file, the text in it, and what takes its place.
UPGRADE_STEPS: list[tuple[str, str, str]] = [
    ("docs/tutorial.md", '"logs/**",     "reset": "wipe"', '"logs/**", "logout": "keep", "reset": "wipe"'),
]


def neglected_fixtures(release: Path) -> list[str]:
    tests = "".join(path.read_text() for path in (CHECKOUT / "Tests").glob("*/test_*.py"))
    faults = []
    for old in sorted((release / "Tests/Fixtures").iterdir()):
        new = CHECKOUT / "Tests/Fixtures" / old.name
        if old.suffix == ".py":
            continue
        if not new.exists() or new.read_bytes() != old.read_bytes():
            faults.append(f"the fixture {old.name} has been changed or removed")
        elif f"Fixtures/{old.name}" not in tests:
            faults.append(f"no test opens the fixture {old.name}")
    return faults


def manual_still_runs(release: Path) -> bool:
    for name, old, new in UPGRADE_STEPS:
        text = (release / name).read_text()
        if old not in text:
            sys.exit(f"An upgrade step is not for this release, whose {name} lacks: {old}")
        (release / name).write_text(text.replace(old, new))
    environment = {"SCRUBJAY_TEST_MANUAL": str(release), "PYTHONPATH": "Tests:Tests/EndToEnd"}
    command = [sys.executable, "-m", "unittest", "-v", *READERS]
    return subprocess.run(command, cwd=CHECKOUT, env=os.environ | environment).returncode == 0


def main(revision: str) -> int:
    with tempfile.TemporaryDirectory(prefix="scrubjay-release-") as name:
        # Some of the tests run as another user.
        Path(name).chmod(0o755)
        release = extract(CHECKOUT, revision, Path(name, "release"))
        faults = neglected_fixtures(release)
        for fault in faults:
            print(f"error: {fault}", file=sys.stderr)
        return 0 if manual_still_runs(release) and not faults else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
