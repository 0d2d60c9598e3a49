"""The guides' commands and the manual's programs, run as they are printed."""

import os
import re
import shutil
import sqlite3
import subprocess
import unittest
from contextlib import closing
from pathlib import Path

from harness.mounts import unmount_below
from harness.product import DOCS, ProductCase, require
from harness.transparent import require_encryption

GO_LIBRARIES = Path("/usr/share/gocode")


def blocks(text):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", text)


class ManualCase(ProductCase):
    def execute(self, *command, expect=0, **variables):
        environment = {**self.environment, "PATH": f"{self.binary.parent}:{self.environment['PATH']}", **variables}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        result = subprocess.run(command, cwd=self.scratch, env=environment, text=True, **pipes, **self.user)
        self.assertEqual(result.returncode, expect, result.stdout + result.stderr)
        return result.stdout


class Guides(ManualCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(DOCS, self.scratch, dirs_exist_ok=True, ignore=shutil.ignore_patterns("example"))
        (self.scratch / "user").mkdir()
        self.environment["PATH"] = f"{self.scratch}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        # The last release's manual has one tutorial instead.
        self.pages = [*DOCS.glob("guides/*.md"), *DOCS.glob("tutorial.md")]

    def follow_all(self, *, with_root):
        pages = [page for page in self.pages if "```sh" in page.read_text()]
        self.assertTrue(pages)
        for page in pages:
            with self.subTest(page.name):
                sections = re.split(r"(?m)^## ", page.read_text())[1:]
                self.follow([text for text in sections if with_root or "\nsudo " not in text])

    def follow(self, steps):
        """All in one shell. The lines of a `text` block must be, in order, in what was printed since the last one."""
        script, expected = "exec 2>&1; set -o pipefail\n", []
        for kind, text in blocks("".join(steps)):
            if kind == "text":
                script += "echo '<next>'\n"
                expected.append([part.strip(" ") for part in re.split(r"\n|\.\.\.", text)])
            else:
                script += re.sub(r"(?m)^(.*?) +# exits (\d).*", r"status=0; \1 || status=$?; test $status = \2", text)
        outputs = self.execute("bash", "-ec", script + 'cd && rm -rf "$practice"\n').split("<next>\n")
        self.assertGreater(len(expected), 4)
        for lines, output in zip(expected, outputs[:-1], strict=True):
            self.assertRegex(output, "(?s)" + ".*?".join(re.escape(line) for line in lines if line))
        self.assertEqual(os.listdir(self.scratch / "temporary") + os.listdir(self.scratch / "user"), [])
        self.assertFalse(self.home.exists())

    def test_as_a_plain_user_without_the_steps_that_need_root(self):
        self.as_plain_user()
        self.follow_all(with_root=False)

    def test_with_a_transparent_directory(self):
        require_encryption()
        self.write("bin/sudo", '#!/bin/sh\nexec "$@"\n').chmod(0o755)
        self.addCleanup(unmount_below, self.scratch)
        self.follow_all(with_root=True)


class Demo(ManualCase):
    def test_the_shop_runs_on_protected_data_without_root(self):
        shutil.copytree(DOCS, self.scratch / "docs", ignore=shutil.ignore_patterns("example"))
        self.environment["PATH"] = "/usr/bin:/bin"
        self.as_plain_user()
        self.assertRegex(self.execute("docs/demo.sh"), r"(?s)\$ scrubjay run shop.*\nann: tea\n.*no file on the disk")
        self.assertEqual(os.listdir(self.scratch / "temporary"), [])


class Languages(ManualCase):
    def setUp(self):
        super().setUp()
        self.programs = dict(blocks(next(DOCS.rglob("languages.md")).read_text()))
        self.write("c/notes.txt", "Buy milk")
        with closing(sqlite3.connect(self.scratch / "c/notes.db")) as database:
            database.executescript("CREATE TABLE notes (text); INSERT INTO notes VALUES ('a'), ('b'), ('c')")
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("migrate", "c", "--yes", "--policy", self.write_policy({"match": "**", "migrate": "protect"}))
        item = ("--app", "acme", "--service", "api", "--account", "me")
        self.scrubjay("keychain", "set", *item, "--accessible", "always", stdin=b"token")

    def assert_fails_while_locked(self, *command):
        self.scrubjay("passcode", "--new-passcode-file", self.write("pass", "p"))
        self.assertEqual(self.execute(*command, expect=1), "")

    @unittest.skipUnless("SCRUBJAY_TEST_PYTHON" in os.environ, "needs SQLCipher")
    def test_python(self):
        command = [os.environ["SCRUBJAY_TEST_PYTHON"], self.write("notes.py", self.programs["python"]), "c"]
        self.assertEqual([self.execute(*command) for _ in range(2)], ["5 1 3\n", "5 2 3\n"])
        self.assert_fails_while_locked(*command)

    def test_go(self):
        require("go", "gofmt")
        if not all((GO_LIBRARIES / "src" / name).exists() for name in ("filippo.io/age", "golang.org/x/crypto")):
            self.skipTest("needs golang-filippo-age-dev and golang-golang-x-crypto-dev")
        source = self.write("notes.go", self.programs["go"])
        self.assertEqual(self.execute("gofmt", "-d", source), "")
        for words in (["vet"], ["build", "-o", "notes"]):
            self.execute("go", *words, source, GO111MODULE="off", GOPATH=str(GO_LIBRARIES), GOTOOLCHAIN="local")
        self.assertEqual(self.execute("./notes", "c"), "Buy milk")
        self.assert_fails_while_locked("./notes", "c")

    def test_node(self):
        require("node")
        command = ["node", self.write("notes.mjs", self.programs["js"]), "c"]
        self.assertEqual([self.execute(*command) for _ in range(2)], ["5 1\n", "5 2\n"])
        self.assert_fails_while_locked(*command)
