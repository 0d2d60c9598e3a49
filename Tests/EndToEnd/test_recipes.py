"""The recipes in the manual, run as they are written, with their paths moved into the scratch directory."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

from harness.legacy import APP, legacy_container
from harness.mounts import make_image, mounted
from harness.product import DOCS, ProductCase, files_holding, needs_root, require, snapshot
from harness.transparent import ENCRYPT, require_encryption

RECIPES = DOCS / "recipes"


class RecipeCase(ProductCase):
    def setUp(self):
        super().setUp()
        self.legacy = legacy_container(self.scratch / "var/lib/acme")
        self.root = self.legacy.root
        self.policy = self.write(
            "etc/acme/policy.json",
            json.dumps(
                {"version": 1, "app": APP, "extends": "ios-app", "rules": [{"match": "/.env", "migrate": "lift"}]}
            ),
        )
        self.write(self.root / ".env", "DB_PASSWORD=x7Gq93kfLw2zPq\n")
        # The app checks that it has its secret.
        self.write("usr/bin/acme", '#!/bin/sh\ntest "$DB_PASSWORD" = "x7Gq93"kfLw2zPq\n').chmod(0o755)
        self.environment["SCRUBJAY_PASSCODE_FILE"] = str(self.write("etc/acme/passcode", "hunter2\n"))
        self.environment["PATH"] = f"{self.binary.parent}{os.pathsep}{self.environment['PATH']}"

    def execute(self, *command, expect=0):
        settings = {"cwd": self.scratch, "env": self.environment | {"LC_ALL": "C.UTF-8"}, "stdin": subprocess.DEVNULL}
        result = subprocess.run(command, capture_output=True, text=True, **settings, **self.user)
        self.assertEqual(result.returncode, expect, result.stdout + result.stderr)
        return result.stdout

    def relocated(self, name):
        text = (RECIPES / name).read_text()
        return re.sub(r"/(var/lib|etc|usr/bin)/acme", lambda match: f"{self.scratch}{match[0]}", text)

    def assert_protected(self, expected):
        self.assertEqual(files_holding(self.legacy.secrets, self.scratch) == [], expected)

    def recipient(self):
        require("age-keygen")
        self.execute("age-keygen", "-o", "identity")
        return self.execute("age-keygen", "-y", "identity").strip()

    def run_pod(self):
        pod = self.relocated("upgrade-pod.yaml").replace("$(BACKUP_RECIPIENT)", self.recipient())
        (self.scratch / "var/lib/acme-backup").mkdir()
        self.environment |= dict(re.findall(r"name: (SCRUBJAY_\w+), value: (.*)}", pod))
        for line in re.findall(r"command: \[(.*)]", pod):
            self.execute(*line.split(", "))

    def playbook(self):
        """The command that plays it, up to its health check."""
        require("ansible-playbook")
        self.environment["ANSIBLE_REMOTE_TMP"] = str(self.scratch / "temporary")
        self.environment["ANSIBLE_PYTHON_INTERPRETER"] = sys.executable
        playbook = self.write("playbook.yaml", self.relocated("upgrade-playbook.yaml"))
        recipient = f"backup_recipient={self.recipient()}"
        return ["ansible-playbook", "-i", "localhost,", "-c", "local", playbook, "-e", recipient, "-e"]


class Recipes(RecipeCase):
    """These hold for the last release's recipes too."""

    def test_upgrade_rolls_back_and_then_succeeds(self):
        upgrade = [RECIPES / "upgrade.sh", self.root, self.policy, "backup.age", self.recipient()]
        before = snapshot(self.root / "Documents")
        self.execute(*upgrade, "false", expect=1)
        self.assertEqual(snapshot(self.root / "Documents"), before)
        self.execute(*upgrade, "scrubjay", "cat", self.root, "Documents/notes.txt")
        self.assert_protected(True)

    def install_unit(self):
        """Does for the unit what its comments ask of the administrator, and what systemd does before a start."""
        require("age-keygen")
        self.unit = self.relocated("upgrade.service")
        self.execute("age-keygen", "-o", "identity")
        self.write("etc/acme/backup.env", f"BACKUP_RECIPIENT={self.execute('age-keygen', '-y', 'identity')}")
        settings = dict(re.findall(r"(?m)^(\w+)=(.*)", self.unit))
        for name in settings["StateDirectory"].split():
            (self.scratch / "var/lib" / name).mkdir(mode=int(settings["StateDirectoryMode"], 8), exist_ok=True)
        del self.environment["SCRUBJAY_HOME"], self.environment["SCRUBJAY_PASSCODE_FILE"]
        pairs = f"{settings['Environment']} {Path(settings['EnvironmentFile']).read_text()}"
        self.environment |= dict(pair.split("=") for pair in pairs.split())
        self.backup = Path(re.search(r"scrubjay backup (\S+)", self.unit)[1])

    def unit_commands(self, prefix="", setting="ExecStartPre"):
        lines = re.findall(rf"(?m)^{prefix}{setting}=scrubjay (.*)", self.unit)
        return [[self.binary, *Template(line).substitute(self.environment).split()] for line in lines]

    def start_unit(self):
        for command in self.unit_commands(setting="Exec(?:StartPre|Start|StopPost)"):
            self.execute(*command)

    def roll_unit_back(self):
        (rollback,) = self.unit_commands(prefix="# +")
        self.execute(*rollback)
        self.assert_protected(False)

    def test_the_systemd_unit_starts_twice_and_rolls_back(self):
        self.install_unit()
        for _ in range(2):
            self.start_unit()
            self.assert_protected(True)
        self.roll_unit_back()

    def test_the_systemd_units_backup_outlives_the_home(self):
        self.install_unit()
        self.start_unit()
        saved = self.backup.read_bytes()
        shutil.rmtree(self.environment["SCRUBJAY_HOME"])
        init, migrate, _ = self.unit_commands()
        self.execute(*init)
        self.execute(*migrate, expect=2)
        self.assertEqual((self.backup.read_bytes(), self.root in self.backup.parents), (saved, False))
        self.scrubjay("restore", self.backup, "--identity", "identity")
        notes = "Documents/notes.txt"
        self.assertEqual(self.scrubjay("cat", self.root, notes).stdout, self.legacy.documents[notes])

    @needs_root
    def test_the_systemd_unit_as_a_service_account_whose_home_is_the_container(self):
        self.install_unit()
        self.environment["HOME"] = str(self.root)
        self.as_plain_user()
        for path in (self.scratch / "etc/acme").iterdir():
            os.chown(path, 0, -1)
            path.chmod(0o640)
        self.start_unit()
        self.assert_protected(True)
        self.assertTrue(self.backup.exists())
        self.roll_unit_back()

    def test_the_systemd_unit_with_its_own_policy_on_a_volume_that_encrypts(self):
        require_encryption()
        image = make_image(self.scratch / "image", size="16M", options=ENCRYPT)
        with mounted(self.scratch / "var/lib", "-o", "loop", image):
            self.write(self.root / ".env", "DB_PASSWORD=x7Gq93kfLw2zPq\n")
            self.write(self.root / "data/file", "planted-content")
            shutil.copy(RECIPES / "policy.json", self.policy)
            with (self.scratch / "usr/bin/acme").open("a") as app:
                app.write(f"test $? = 0 && grep -q planted {self.root}/data/file\n")
            self.install_unit()
            self.as_plain_user()
            for _ in range(2):
                self.start_unit()
                self.assertFalse((self.root / "data/file").exists())
        self.assertNotIn(b"planted-content", image.read_bytes())

    def test_the_systemd_unit_needs_nothing_newer_than_249(self):
        lines = re.findall(r"(?m)^(\w+)=(.*)", (RECIPES / "upgrade.service").read_text())
        known = """Description User StateDirectory StateDirectoryMode Environment EnvironmentFile ExecStartPre ExecStart
            ExecStopPost TimeoutStartSec WantedBy"""
        self.assertEqual([(name, value) for name, value in lines if name not in known.split() or "%" in value], [])

    def test_systemd_accepts_the_unit(self):
        require("systemd-analyze")
        unit = self.relocated("upgrade.service").replace("=scrubjay ", f"={self.binary} ")
        path = self.write("acme.service", unit)
        # It exits 0 after most mistakes, and may also remark on the machine's own units.
        result = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
        remarks = [line for line in (result.stdout + result.stderr).splitlines() if path.name in line]
        self.assertEqual((result.returncode, remarks), (0, []))

    def test_the_commands_of_the_pod(self):
        self.run_pod()
        self.assert_protected(True)

    def test_the_playbook(self):
        play = self.playbook()
        self.execute(*play, "health_check=/bin/false", expect=2)
        self.assert_protected(False)
        self.assertIn("changed=1", self.execute(*play, f"health_check={self.scratch}/usr/bin/acme"))
        self.assert_protected(True)

    def test_handoff(self):
        require("openssl")
        self.execute("openssl", "genpkey", "-algorithm", "ed25519", "-out", "key.pem")
        handoff = [RECIPES / "handoff.sh", self.root, "receipt.json", "key.pem"]
        self.execute(*handoff, expect=3)
        self.assertIn("Verified Successfully", self.execute(*handoff, "--wipe-findings"))

    def test_reset_of_a_transparent_directory(self):
        require_encryption()
        with mounted(self.scratch / "v", "-o", "loop", make_image(self.scratch / "image", size="16M", options=ENCRYPT)):
            self.write("v/c/file")
            self.scrubjay("init")
            self.scrubjay("migrate", "v/c", "--transparent", "--app", "acme", "--yes")
            self.execute(RECIPES / "logout-reset.sh", "reset", "v/c")
            self.assertEqual(self.scrubjay("run", "v/c", "--", "ls", "v/c").stdout, b"")

    def test_an_app_that_writes_after_the_reset_is_noticed(self):
        self.scrubjay("init")
        script = f'#!/bin/sh\necho again > {self.root}/Documents/new\nexec {self.binary} "$@"\n'
        self.environment["PATH"] = f"{self.scratch}/bin:{self.environment['PATH']}"
        self.write("bin/scrubjay", script).chmod(0o755)
        self.execute(RECIPES / "logout-reset.sh", "reset", self.root, expect=3)

    def test_logout_and_reset(self):
        self.scrubjay("init")
        self.scrubjay("migrate", self.root, "--yes")
        for command, documents in (("logout", 2), ("reset", 0)):
            self.execute(RECIPES / "logout-reset.sh", command, self.root)
            self.assertEqual(self.report("keychain", "list", "--app", APP)["items"], [])
            self.assertEqual(len(os.listdir(self.root / "Documents")), documents)
            self.environment.pop("SCRUBJAY_PASSCODE_FILE", None)


class Safeguards(RecipeCase):
    def assert_restores(self, backup):
        self.scrubjay("init", "--no-passcode", "--home", "new")
        self.scrubjay("restore", backup, "--identity", "identity", "--home", "new")
        notes = "Documents/notes.txt"
        self.assertEqual(self.scrubjay("cat", self.root, notes, "--home", "new").stdout, self.legacy.documents[notes])

    def test_the_pod_backs_its_keys_up(self):
        self.run_pod()
        self.assert_restores("var/lib/acme-backup/keys.age")

    def test_the_playbook_fetches_a_backup_of_the_keys(self):
        self.execute(*self.playbook(), f"health_check={self.scratch}/usr/bin/acme")
        (backup,) = (self.scratch / "acme-backups").rglob("keys.age")
        self.assert_restores(backup)

    def test_upgrade_does_not_claim_to_undo_what_the_release_wrote(self):
        check = ["sh", "-c", f"echo changed | scrubjay put {self.root} Documents/notes.txt; false"]
        upgrade = [RECIPES / "upgrade.sh", self.root, self.policy, "backup.age", self.recipient(), *check]
        result = subprocess.run(upgrade, capture_output=True, text=True, cwd=self.scratch, env=self.environment)
        self.assertEqual((result.returncode, (self.root / "Documents/notes.txt").read_text()), (1, "changed\n"))
        self.assertIn("stays changed", result.stderr)

    def test_no_volume_is_mounted_over_data(self):
        self.execute("sh", RECIPES / "make-volume.sh", "volume.img", "16M", self.root, expect=2)
        self.assertFalse((self.scratch / "volume.img").exists())
