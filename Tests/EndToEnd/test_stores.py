"""The real LevelDB, RocksDB, LMDB, Redis, PostgreSQL and git: a store is changed whole or not at all."""

import json
import os
import re
import subprocess
import time
import unittest
from contextlib import contextmanager
from pathlib import Path

from harness.product import files_holding, long, require
from harness.rollback import ASIDE, ServiceCase, contents

PYTHON = "/usr/bin/python3"
ROWS = 20_000


class Store:
    """A subclass says how its program makes the store `c/db`, opens it, and counts what is in it."""

    def setUp(self):
        super().setUp()
        self.store = self.root / "db"
        self.write_policy({"match": "db", "migrate": "protect", "logout": "wipe"})
        self.fill()
        self.assertEqual(self.count(), self.size)
        self.write("c/other")

    def call(self, *command, **options):
        result = subprocess.run(command, capture_output=True, text=True, env=self.environment, **self.user, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    @contextmanager
    def serving(self, *command, ready):
        """`ready` is text that the program prints once it has the store open."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, env=self.environment, **pipes, **self.user) as process:
            try:
                self.greet(process)
                self.assertTrue(any(ready in line for line in process.stdout))
                yield
            finally:
                process.terminate()

    def greet(self, process):
        pass

    def test_while_it_runs_none_of_it_changes(self):
        def names():
            """A running LevelDB merges its own tables."""
            return {name for name in contents(self.root) if not re.search(r"/\d+\.(ldb|log)$", name)}

        with self.running():
            before = names()
            self.migrate("--all-or-nothing", expect=2)
            # A merge may also come between the plan and its steps.
            self.assertIn(self.codes(self.migrate(expect=1)), [{"busy"}, {"changed"}, {"busy", "changed"}])
            self.scrubjay("logout", "c", "--policy", "policy.json", "--yes", expect=1)
            self.assertEqual(names(), before)
        self.assertEqual(self.count(), self.size)

    def test_an_old_release_that_starts_once_loses_nothing(self):
        whole = contents(self.store)
        self.migrate()
        self.assertEqual(files_holding(["planted"], self.root), [])
        self.start_afresh()
        mixed = contents(self.store)
        # RocksDB deletes its old diagnostic logs and records of options, whatever their suffix.
        whole = {
            name: data for name, data in whole.items() if f"{name}.age" in mixed or not name.startswith(("LOG", "OPT"))
        }
        theirs = {f"{ASIDE}/1/db/{name}": data for name, data in mixed.items() if not name.endswith(".age")}
        self.scrubjay("check", "c", expect=1)
        for run in (self.revert, self.migrate):
            self.assertEqual(self.codes(run(expect=1)), {"conflict"})
            self.assertEqual(contents(self.store), mixed)
        self.revert("--on-conflict", "protected")
        self.assertEqual(
            contents(self.root), {f"db/{name}": data for name, data in whole.items()} | theirs | {"other": b"data"}
        )
        self.assertEqual(self.count(), self.size)

    def start_afresh(self):
        with self.running():
            pass


class PythonStore(Store):
    size = ROWS

    def setUp(self):
        if (
            not Path(PYTHON).exists()
            or subprocess.run([PYTHON, "-c", f"import {self.module}"], capture_output=True).returncode
        ):
            raise unittest.SkipTest(f"needs python3-{self.module}")
        super().setUp()

    def program(self, body):
        return PYTHON, "-uc", f"import sys, {self.module}\n{self.opening}\n{body}", self.store

    def running(self):
        return self.serving(*self.program("print('ready'); input()"), ready=b"ready")


class LevelDB(PythonStore, ServiceCase):
    module = "plyvel"
    opening = "db = plyvel.DB(sys.argv[1], create_if_missing=True, write_buffer_size=1 << 16, compression=None)"

    def fill(self):
        self.call(*self.program(f"for n in range({ROWS}): db.put(b'%d' % n, b'planted %d' % n)\ndb.close()"))

    def count(self):
        return int(self.call(*self.program("print(sum(1 for _ in db)); db.close()")))

    def test_the_new_store_can_win(self):
        self.migrate()
        self.start_afresh()
        self.revert("--on-conflict", "plain")
        self.assertEqual(self.count(), 0)
        self.store = self.root / ASIDE / "1/db"
        self.assertEqual(self.count(), ROWS)

    def test_a_rule_for_logs_does_not_take_its_last_rows(self):
        self.call(*self.program("db.put(b'last', b'row'); db.close()"))
        self.write_policy({"match": ["**/*.log", "**/LOG*"], "purge": "wipe", "logout": "wipe"})
        self.assertIn(
            "is damaged without it", self.report("purge", "c", "--policy", "policy.json", "--yes")["warnings"][0]
        )
        self.assertFalse((self.store / "LOG").exists())
        self.scrubjay("logout", "c", "--policy", "policy.json", "--yes", expect=1)
        self.assertEqual(self.count(), ROWS + 1)

    def test_a_rule_that_protects_a_part_protects_all_unless_another_keeps_one(self):
        before = contents(self.store)
        self.write_policy({"match": "db/CURRENT", "migrate": "keep"}, {"match": "db/*.ldb", "migrate": "protect"})
        self.assertIn("none of the", json.dumps(self.migrate(expect=1)["steps"]))
        self.assertEqual(contents(self.store), before)
        self.write_policy({"match": "**/*.log", "migrate": "wipe"}, {"match": "db/*.ldb", "migrate": "protect"})
        self.migrate()
        self.assertEqual(set(contents(self.store)), {f"{name}.age" for name in before})

    def test_one_damaged_file_keeps_all_of_it_protected(self):
        self.migrate()
        table = max(self.store.glob("*.ldb.age"))
        table.write_bytes(table.read_bytes()[:-1])
        before = contents(self.store)
        self.assertEqual(self.codes(self.revert(expect=1)), {"damaged"})
        self.assertEqual(contents(self.store), before)

    def test_a_store_that_release_1_left_half_protected_is_finished_either_way(self):
        whole = contents(self.store)
        for name in sorted(whole)[::2]:
            (self.store / name).unlink()
            self.scrubjay("put", "c", f"db/{name}", "--app", "acme", stdin=whole[name])
        subprocess.run(["cp", "-a", self.root, self.scratch / "copy"], check=True)
        self.migrate(root="copy")
        for root in ("copy", "c"):
            self.revert(root=root)
            self.assertEqual(contents(self.scratch / root / "db"), whole)


class LMDB(PythonStore, ServiceCase):
    module = "lmdb"
    opening = "db = lmdb.open(sys.argv[1])"

    def fill(self):
        self.call(
            *self.program(f"with db.begin(write=True) as t: [t.put(b'%d' % n, b'planted') for n in range({ROWS})]")
        )

    def count(self):
        return int(self.call(*self.program("print(db.stat()['entries'])")))


class LMDBInOneFile(LMDB):
    opening = "import os; os.makedirs(sys.argv[1], exist_ok=True); db = lmdb.open(sys.argv[1] + '/x', subdir=False)"


class Realm(ServiceCase):
    def test_its_files_change_together(self):
        for name in ("default.realm", "default.realm.lock", "default.realm.management/access_control.write.mx"):
            self.write(f"c/{name}", name)
        self.write_policy({"match": "*.realm", "migrate": "protect"})
        before = contents(self.root)
        with (self.root / "default.realm.lock").open():
            self.assertEqual(self.codes(self.migrate(expect=1)), {"busy"})
        self.assertEqual(contents(self.root), before)
        self.migrate()
        self.assertEqual(set(contents(self.root)), {f"{name}.age" for name in before})


class RocksDB(Store, ServiceCase):
    size = 500

    def fill(self):
        require("ldb")
        rows = "".join(f"{number} ==> planted\n" for number in range(self.size))
        self.call("ldb", f"--db={self.store}", "load", "--create_if_missing", "--compression_type=no", input=rows)

    def count(self):
        return self.call("ldb", f"--db={self.store}", "scan").count("planted")

    def greet(self, process):
        process.stdin.write(b"get 0\n" * 2000)
        process.stdin.flush()

    def running(self):
        return self.serving("ldb", f"--db={self.store}", "query", ready=b"planted")

    def start_afresh(self):
        self.call("ldb", f"--db={self.store}", "put", "key", "value", "--create_if_missing")


class Redis(Store, ServiceCase):
    size = 200

    def running(self):
        require("redis-server", "redis-cli")
        flags = f"--port 0 --unixsocket {self.scratch}/socket --appendonly yes --appenddirname db --dir {self.root}"
        return self.serving("redis-server", *flags.split(), "--save", "", ready=b"eady to accept")

    def ask(self, commands):
        with self.running():
            return self.call("redis-cli", "-s", self.scratch / "socket", input=commands)

    def fill(self):
        self.ask("".join(f"SET {number} planted\n" for number in range(self.size)))

    def count(self):
        return int(self.ask("DBSIZE\n"))


class Git(Store, ServiceCase):
    size = 3

    def git(self, *words):
        return self.call("git", "-C", self.store, "-c", "user.name=a", "-c", "user.email=a@example.com", *words)

    def fill(self):
        require("git")
        self.store.mkdir()
        self.git("init", "--bare")
        (self.scratch / "work").mkdir()
        for number in range(self.size):
            for file in range(60):
                self.write(f"work/{file}", f"planted {number} {file}")
            for words in (["add", "."], ["commit", "-m", "planted"]):
                self.git(f"--work-tree={self.scratch}/work", *words)
            if number == 0:
                self.git("gc")

    def count(self):
        self.git("fsck", "--strict")
        return int(self.git("rev-list", "--count", "HEAD"))

    def greet(self, process):
        process.stdin.write(b"absent\n")
        process.stdin.flush()

    def running(self):
        return self.serving("git", "-C", self.store, "cat-file", "--batch", ready=b"missing")

    def start_afresh(self):
        self.git("init", "--bare")
        self.write("work/0", "new")
        for words in (["add", "0"], ["commit", "-m", "new"]):
            self.git(f"--work-tree={self.scratch}/work", *words)

    def test_it_may_have_more_files_than_can_be_open(self):
        before = contents(self.root)
        for words in (["migrate", "c", "--policy", "policy.json"], ["revert", "c"]):
            self.scrubjay(*words, "--yes", under=["prlimit", "--nofile=48"])
        self.assertEqual(contents(self.root), before)

    def test_logout_takes_all_of_it(self):
        self.scrubjay("logout", "c", "--policy", "policy.json", "--yes")
        self.assertFalse(self.store.exists())


@long
class PostgreSQL(Store, ServiceCase):
    size = 100

    def fill(self):
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
        if not self.programs:
            raise unittest.SkipTest("needs postgresql")
        self.as_plain_user()
        self.call(self.programs / "initdb", "--no-sync", "--wal-segsize=1", self.store)
        self.ask(f"CREATE TABLE t AS SELECT 'planted' FROM generate_series(1, {self.size})")

    @contextmanager
    def running(self):
        command = [self.programs / "postgres", "-D", self.store, "-k", self.scratch, "-h", ""]
        with self.serving(*command, ready=b"ready to accept"):
            yield
        while (self.store / "postmaster.pid").exists():
            time.sleep(0.05)

    def ask(self, statement):
        with self.running():
            return self.call(self.programs / "psql", "-h", self.scratch, "-At", "postgres", "-c", statement)

    def count(self):
        return int(self.ask("SELECT count(*) FROM t"))

    def start_afresh(self):
        """initdb wants an empty directory, so this is a cluster that was copied in."""
        self.call(self.programs / "initdb", "--no-sync", "--wal-segsize=1", self.scratch / "new")
        self.call("cp", "-a", f"{self.scratch}/new{os.sep}.", self.store)
