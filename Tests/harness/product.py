"""Runs the command in a scratch directory, as its user would."""

import hashlib
import json
import os
import pwd
import shutil
import stat
import subprocess
import tempfile
import unittest
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = CHECKOUT.parent / "shared"
# The manual whose examples are run: today's, or a release's.
DOCS = Path(os.environ.get("SCRUBJAY_TEST_MANUAL", CHECKOUT)) / "docs"
BINARY = Path(os.environ.get("SCRUBJAY_BINARY", CHECKOUT / ".build/debug/scrubjay")).resolve()
IS_ROOT = os.geteuid() == 0
NOBODY = pwd.getpwnam("nobody")

needs_root = unittest.skipUnless(IS_ROOT, "needs root")
needs_shared = unittest.skipUnless(SHARED.is_dir(), "needs ../shared")

Word = str | bytes | Path


def long(test: Any) -> Any:
    """Marks a test or a class for `make test-long`, so that `make test` stays quick."""
    test.is_long = True
    return test


def require(*programs: str) -> None:
    """Skips the test, by name, on a machine where a peer or tool could not be installed."""
    for program in programs:
        if shutil.which(program) is None:
            raise unittest.SkipTest(f"needs {program}")


def remove_tree(path: Path) -> None:
    """Removes a tree of any depth, whatever its modes."""
    subprocess.run(["chmod", "-R", "u+rwx", path], check=False, stderr=subprocess.DEVNULL)
    command = ["rm", "-rf", "--one-file-system", path]
    if subprocess.run(command, stderr=subprocess.DEVNULL).returncode:
        # The directory of a volume is immutable.
        subprocess.run(["find", path, "-xdev", "-type", "d", "-exec", "chattr", "-i", "{}", "+"], check=False)
        subprocess.run(command, check=True)


def snapshot(root: Path, *, times: bool = False) -> dict[str, tuple[Any, ...]]:
    """Each entry's mode, owner and content, by relative path. With `times`, also when it was last changed."""
    found = {}
    for path in sorted(root.rglob("*")):
        facts = path.lstat()
        content: Any = None
        if stat.S_ISREG(facts.st_mode):
            content = (hashlib.sha256(path.read_bytes()).hexdigest(), facts.st_mtime_ns)
        elif stat.S_ISLNK(facts.st_mode):
            content = os.readlink(path)
        extra = (facts.st_mtime_ns, facts.st_ctime_ns) if times else ()
        found[str(path.relative_to(root))] = (facts.st_mode, facts.st_uid, facts.st_gid, content, *extra)
    return found


def spellings(secret: str) -> list[bytes]:
    return [secret.encode(encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be")]


def files_holding(secrets: Iterable[str], *roots: Path) -> list[Path]:
    """The files that hold any of the secrets, in UTF-8 or UTF-16."""
    needles = [needle for secret in secrets for needle in spellings(secret)]
    files = [path for root in roots for path in root.rglob("*") if path.is_file() and not path.is_symlink()]
    return [path for path in files for data in [path.read_bytes()] if any(needle in data for needle in needles)]


def leftovers(*roots: Path) -> list[Path]:
    return [path for root in roots for kind in ("temp", "dead") for path in root.rglob(f".scrubjay-{kind}-*")]


class ProductCase(unittest.TestCase):
    """Gives each test a scratch directory, which is the working directory of every command and holds its home."""

    maxDiff = None

    def setUp(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="scrubjay-test-")).resolve()
        self.addCleanup(remove_tree, self.scratch)
        self.home = self.scratch / "home"
        self.binary = BINARY
        self.user: dict[str, Any] = {}
        (self.scratch / "temporary").mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.scratch / "user"),
            "TMPDIR": str(self.scratch / "temporary"),
            "SCRUBJAY_HOME": str(self.home),
        }

    def as_plain_user(self) -> None:
        """Root ignores permissions, so it hands the scratch directory, as it is now, to nobody."""
        if IS_ROOT:
            self.binary = Path(shutil.copy(BINARY, self.scratch / "scrubjay"))
            subprocess.run(["chown", "-hR", f"{NOBODY.pw_uid}:{NOBODY.pw_gid}", self.scratch], check=True)
            self.user = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []}

    def start(self, *words: Word, under: Sequence[Word] = (), **options: Any) -> "subprocess.Popen[bytes]":
        """Starts the command, with no terminal. `under` is a program to run it with, such as strace."""
        require(*map(os.fsdecode, under[:1]))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        settings = {"cwd": self.scratch, "env": self.environment, "start_new_session": True}
        return subprocess.Popen([*under, self.binary, *words], **{**pipes, **settings, **self.user, **options})

    def scrubjay(
        self, *words: Word, stdin: bytes = b"", expect: int | None = 0, **options: Any
    ) -> "subprocess.CompletedProcess[bytes]":
        """Runs the command, and checks its exit code unless `expect` is None."""
        with self.start(*words, **options) as process:
            try:
                output, errors = process.communicate(stdin, timeout=300)
            finally:
                process.kill()
        if expect is not None:
            self.assertEqual(process.returncode, expect, f"{words}\n{output[-3000:]!r}\n{errors[-3000:]!r}")
        return subprocess.CompletedProcess(words, process.returncode, output, errors)

    def report(self, *words: Word, **options: Any) -> Any:
        """Runs the command with --json."""
        return json.loads(self.scrubjay("--json", *words, **options).stdout)

    def sh(self, script: str) -> bytes:
        """Runs other programs in the scratch directory."""
        result = subprocess.run(["bash", "-ec", script], cwd=self.scratch, env=self.environment, capture_output=True)
        self.assertEqual(result.returncode, 0, f"{script}\n{result.stdout[-2000:]!r}\n{result.stderr[-2000:]!r}")
        return result.stdout

    def write(self, name: str | Path, content: str | bytes = b"data") -> Path:
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def write_policy(self, *rules: dict[str, Any], **rest: Any) -> Path:
        return self.write("policy.json", json.dumps({"version": 1, "app": "acme", "rules": rules, **rest}))
