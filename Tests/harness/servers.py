"""Database servers of a test's own, on 127.0.0.1."""

import shutil
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.product import IS_ROOT, NOBODY, Word, remove_tree

AS_NOBODY: dict[str, Any] = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []} if IS_ROOT else {}


class Server:
    """It ends with the test."""

    def __init__(self, case: unittest.TestCase) -> None:
        self.case = case
        self.data = Path(tempfile.mkdtemp(prefix="scrubjay-test-"))
        case.addCleanup(remove_tree, self.data)
        if IS_ROOT:
            shutil.chown(self.data, NOBODY.pw_uid, NOBODY.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = str(probe.getsockname()[1])

    def prepare(self, *command: Word) -> None:
        subprocess.run(command, check=True, capture_output=True, cwd="/", **AS_NOBODY)

    def start(self, command: Sequence[Word], probe: Sequence[Word]) -> None:
        self.process = subprocess.Popen(
            command, cwd="/", stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT, **AS_NOBODY
        )
        self.case.addCleanup(self.stop)
        while subprocess.run(probe, capture_output=True).returncode:
            self.case.assertIsNone(self.process.poll(), command)
            time.sleep(0.05)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def run(self, *command: Word, stdin: bytes = b"") -> bytes:
        result = subprocess.run(command, input=stdin, capture_output=True)
        self.case.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout


class PostgreSQL(Server):
    def __init__(self, case: unittest.TestCase) -> None:
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
        if not programs:
            raise unittest.SkipTest("needs postgresql")
        super().__init__(case)
        self.programs = programs
        self.address = ["-h", "127.0.0.1", "-p", self.port, "-U", "acme"]
        self.prepare(
            programs / "initdb", "-D", self.data, "-U", "acme", "-A", "trust", "-N", "--wal-segsize=1", "-E", "UTF8"
        )
        server = [programs / "postgres", "-D", self.data, "-h", "127.0.0.1", "-p", self.port, "-k", "", "-F"]
        self.start(server, [programs / "pg_isready", *self.address, "-d", "postgres"])

    def sql(self, text: str | bytes, database: str = "postgres") -> str:
        script = text.encode() if isinstance(text, str) else text
        return self.run(
            self.programs / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", *self.address, database, stdin=script
        ).decode()

    def dump(self, *flags: str) -> bytes:
        return self.run(self.programs / "pg_dump", *self.address, *flags, "postgres")

    def load(self, dump: bytes, database: str) -> None:
        self.sql(f"CREATE DATABASE {database}")
        self.sql(dump, database)


class MariaDB(Server):
    def __init__(self, case: unittest.TestCase) -> None:
        program = shutil.which("mariadbd", path="/usr/sbin")
        if not program or not shutil.which("mariadb-dump"):
            raise unittest.SkipTest("needs mariadb-server")
        super().__init__(case)
        self.address = ["--no-defaults", "-h", "127.0.0.1", "-P", self.port, "--default-character-set=utf8mb4"]
        place = ["--no-defaults", f"--datadir={self.data}", "--innodb-log-file-size=4M", "--skip-name-resolve"]
        self.prepare("mariadb-install-db", *place, "--skip-test-db")
        server = [program, *place, "--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.data}/socket"]
        self.start(
            [*server, "--skip-grant-tables", "--character-set-server=utf8mb4"],
            ["mariadb", *self.address, "-e", "CREATE DATABASE acme"],
        )

    def sql(self, text: str | bytes, database: str = "acme") -> str:
        script = text.encode() if isinstance(text, str) else text
        return self.run("mariadb", *self.address, "-Nr", database, stdin=script).decode()

    def dump(self, *flags: str) -> bytes:
        return self.run("mariadb-dump", *self.address, *flags, "acme")

    def load(self, dump: bytes, database: str) -> None:
        self.sql(f"CREATE DATABASE {database}")
        self.sql(dump, database)
