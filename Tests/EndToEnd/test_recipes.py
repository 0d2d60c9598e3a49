"""The recipes in the manual, run as they are written, with their paths moved into the scratch directory."""

import json
import os
import re
import subprocess
import sys

from harness.legacy import APP, legacy_container
from harness.product import CHECKOUT, ProductCase, files_holding, require, snapshot

RECIPES = CHECKOUT / "docs/recipes"


class Recipes(ProductCase):
    def setUp(self):
        super().setUp()
        self.legacy = legacy_container(self.scratch / "var/lib/acme")
        self.root = self.legacy.root
        self.policy = self.write("etc/acme/policy.json", json.dumps({"version": 1, "app": APP}))
        self.environment["SCRUBJAY_PASSCODE_FILE"] = str(self.write("etc/acme/passcode", "hunter2\n"))
        self.environment["PATH"] = f"{self.binary.parent}{os.pathsep}{self.environment['PATH']}"

    def execute(self, *command, expect=0):
        settings = {"cwd": self.scratch, "env": self.environment | {"LC_ALL": "C.UTF-8"}, "stdin": subprocess.DEVNULL}
        result = subprocess.run(command, capture_output=True, text=True, **settings)
        self.assertEqual(result.returncode, expect, result.stdout + result.stderr)
        return result.stdout

    def relocated(self, name):
        text = (RECIPES / name).read_text().replace("/usr/bin/scrubjay", "scrubjay").replace("%d/", "/etc/acme/")
        return re.sub(r"/(var/lib|etc)/acme", lambda match: f"{self.scratch}{match[0]}", text)

    def assert_protected(self, expected):
        self.assertEqual(files_holding(self.legacy.secrets, self.scratch) == [], expected)

    def test_upgrade_rolls_back_and_then_succeeds(self):
        require("age")
        self.execute("age-keygen", "-o", "identity")
        recipient = self.execute("age-keygen", "-y", "identity").strip()
        upgrade = [RECIPES / "upgrade.sh", self.root, self.policy, "backup.age", recipient]
        before = snapshot(self.root / "Documents")
        self.execute(*upgrade, "false", expect=1)
        self.assertEqual(snapshot(self.root / "Documents"), before)
        self.execute(*upgrade, "scrubjay", "cat", self.root, "Documents/notes.txt")
        self.assert_protected(True)

    def test_the_commands_of_the_systemd_unit(self):
        unit = self.relocated("upgrade.service")
        self.environment |= dict(pair.split("=") for pair in re.search("Environment=(.*)", unit)[1].split())
        *upgrade, rollback = re.findall("ExecStartPre=(.*)", unit)
        for line in upgrade:
            self.execute(*line.split())
        self.assert_protected(True)
        self.execute(*rollback.split())
        self.assert_protected(False)

    def test_the_commands_of_the_pod(self):
        pod = self.relocated("upgrade-pod.yaml")
        self.environment |= dict(re.findall(r"name: (SCRUBJAY_\w+), value: (.*)}", pod))
        for line in re.findall(r"command: \[(.*)]", pod):
            self.execute(*line.split(", "))
        self.assert_protected(True)

    def test_the_playbook(self):
        require("ansible-playbook")
        self.environment["ANSIBLE_REMOTE_TMP"] = str(self.scratch / "temporary")
        self.environment["ANSIBLE_PYTHON_INTERPRETER"] = sys.executable
        playbook = self.write("playbook.yaml", self.relocated("upgrade-playbook.yaml"))
        play = ["ansible-playbook", "-i", "localhost,", "-c", "local", playbook, "-e"]
        self.execute(*play, "health_check=/bin/false", expect=2)
        self.assert_protected(False)
        self.assertIn("changed=1", self.execute(*play, "health_check=/bin/true"))
        self.assert_protected(True)

    def test_handoff(self):
        require("openssl")
        self.execute("openssl", "genpkey", "-algorithm", "ed25519", "-out", "key.pem")
        handoff = [RECIPES / "handoff.sh", self.root, "receipt.json", "key.pem"]
        self.execute(*handoff, expect=3)
        self.assertIn("Verified Successfully", self.execute(*handoff, "--wipe-findings"))

    def test_logout_and_reset(self):
        self.scrubjay("init")
        self.scrubjay("migrate", self.root, "--yes")
        del self.environment["SCRUBJAY_PASSCODE_FILE"]
        for command, documents in (("logout", 2), ("reset", 0)):
            self.execute(RECIPES / "logout-reset.sh", command, self.root)
            self.assertEqual(self.report("keychain", "list", "--app", APP)["items"], [])
            self.assertEqual(len(os.listdir(self.root / "Documents")), documents)
