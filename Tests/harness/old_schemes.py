"""Data as apps have encrypted it by themselves, written by the real programs."""

import os
import subprocess
import unittest
from pathlib import Path

from harness.product import require


def _with_peers(script: str, *words: str, stdin: bytes = b"") -> bytes:
    python = os.environ.get("SCRUBJAY_TEST_PYTHON")
    if not python:
        raise unittest.SkipTest("needs the peers from PyPI")
    return subprocess.run([python, "-c", script, *words], input=stdin, capture_output=True, check=True).stdout


def rncryptor(content: bytes, password: str) -> bytes:
    script = "import sys, rncryptor; sys.stdout.buffer.write(rncryptor.encrypt(sys.stdin.buffer.read(), sys.argv[1]))"
    return _with_peers(script, password, stdin=content)


def openssl(content: bytes, password: str, *options: str) -> bytes:
    require("openssl")
    command = ["openssl", "enc", "-aes-256-cbc", "-pass", f"pass:{password}", *options]
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout


def sqlcipher(path: Path, password: str, version: int, script: str, *, crashes: bool = False) -> None:
    """With `crashes`, the program ends without closing the database."""
    path.parent.mkdir(parents=True, exist_ok=True)
    script = f"PRAGMA key = '{password}'; {script};"
    if version == 3 and not crashes and _is_version_3():
        subprocess.run(["sqlcipher", "-bail", path, script], check=True, capture_output=True)
        return
    script = script.replace(";", f"; PRAGMA cipher_compatibility = {version};", 1)
    program = "import os, sys, sqlcipher3; d = sqlcipher3.connect(sys.argv[1]); d.executescript(sys.argv[2]); "
    _with_peers(program + ("os._exit(0)" if crashes else "d.close()"), str(path), script)


def _is_version_3() -> bool:
    """Debian 12 has it. Later systems have version 4, which writes the same format on request."""
    require("sqlcipher")
    return subprocess.check_output(["sqlcipher", ":memory:", "PRAGMA cipher_version"]).startswith(b"3.")
