"""released.py REVISION EXCEPTIONS: runs that release's end-to-end tests, taken from git, on today's command."""

import os
import re
import sys
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

from history import extract


def read_exceptions(path: Path) -> dict[str, tuple[str, str]]:
    """Each listed test's kind and reason."""
    listed = {}
    text = re.sub(r"(?m)^#.*", "", path.read_text())
    for entry in filter(None, re.sub(r"\n +", " ", text).splitlines()):
        match = re.fullmatch(r"(wrong|unrelated) (\S+) +(\S.*)", entry)
        if not match:
            sys.exit(f"{path}: expected `wrong` or `unrelated`, a test and a reason: {entry}")
        listed[match[2]] = match[1], match[3]
    return listed


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        yield from flatten(member) if isinstance(member, unittest.TestSuite) else [member]


def main(revision: str, exceptions: str) -> int:
    listed = read_exceptions(Path(exceptions))
    os.environ.setdefault("SCRUBJAY_BINARY", str(Path(".build/debug/scrubjay").resolve()))
    with tempfile.TemporaryDirectory(prefix="scrubjay-release-") as name:
        scratch = Path(name)
        release = extract(Path.cwd(), revision, scratch / "release")
        (scratch / "shared").symlink_to(Path.cwd().parent / "shared")
        sys.path.insert(0, str(release / "Tests"))
        tests = list(flatten(unittest.TestLoader().discover(str(release / "Tests/EndToEnd"))))
        if unknown := listed.keys() - {test.id() for test in tests}:
            sys.exit(f"{exceptions} lists what {revision} does not have: {', '.join(sorted(unknown))}")
        suite = unittest.TestSuite()
        for test in tests:
            kind, reason = listed.get(test.id(), (None, None))
            if kind == "unrelated":
                print(f"Not run: {test.id()}. {reason}", file=sys.stderr)
            else:
                suite.addTest(unittest.expectedFailure(test) if kind == "wrong" else test)
        result = unittest.TextTestRunner(verbosity=2).run(suite)
    for test in result.unexpectedSuccesses:
        print(f"{test.id()} passes, so take it out of {exceptions}", file=sys.stderr)
    return 0 if result.wasSuccessful() and result.testsRun else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
