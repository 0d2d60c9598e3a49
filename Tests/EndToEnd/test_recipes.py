"""The recipes in the manual, run as they are written, with their paths moved into the scratch directory."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

from harness import hosts
from harness.legacy import APP, legacy_container
from harness.mounts import make_image, mounted
from harness.product import DOCS, ProductCase, files_holding, long, needs_root, require, snapshot
from harness.transparent import ENCRYPT, picture, plant, policy_of, require_encryption

RECIPES = DOCS / "recipes"


@long
class RecipeCase(ProductCase):
    # Without one, the steps that would change a file system are left out.
    has_own_disk = False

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

    def execute(self, *command, expect=0, as_root=False):
        settings = {"cwd": self.scratch, "env": self.environment | {"LC_ALL": "C.UTF-8"}, "stdin": subprocess.DEVNULL}
        result = subprocess.run(command, capture_output=True, text=True, **settings, **({} if as_root else self.user))
        if expect is not None:
            self.assertEqual(result.returncode, expect, result.stdout + result.stderr)
        return result.stdout

    def relocated(self, name):
        text = (RECIPES / name).read_text()
        return re.sub(r"/(var/lib|etc|usr/bin)/acme", lambda match: f"{self.scratch}{match[0]}", text)

    def assert_protected(self, expected):
        self.assertEqual(files_holding(self.legacy.secrets, self.scratch) == [], expected)

    def recipient(self):
        require("age-keygen")
        if not (self.scratch / "identity").exists():
            self.execute("age-keygen", "-o", "identity")
        return self.execute("age-keygen", "-y", "identity").strip()

    def run_pod(self, name="upgrade-pod.yaml", **variables):
        """Runs each container's command in turn, until one fails. Each privileged one has its own mounts."""
        text = self.relocated(name).replace("$(BACKUP_RECIPIENT)", recipient := self.recipient())
        script = "import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin)['spec'], sys.stdout)"
        read = subprocess.run(["/usr/bin/python3", "-c", script], input=text, text=True, capture_output=True)
        if "ModuleNotFoundError" in read.stderr:
            self.skipTest("needs python3-yaml")
        pod = json.loads(read.stdout)
        (self.scratch / "var/lib/acme-backup").mkdir(exist_ok=True)
        for container in pod["initContainers"] + pod["containers"]:
            self.environment |= {each["name"]: each.get("value", recipient) for each in container["env"]} | variables
            is_privileged = container.get("securityContext", {}).get("privileged")
            if not is_privileged:
                self.execute(*container["command"])
            elif self.has_own_disk:
                self.execute("unshare", "--mount", *container["command"], as_root=True)

    def playbook(self):
        """The command that plays it, up to its health check."""
        require("ansible-playbook")
        self.environment["ANSIBLE_REMOTE_TMP"] = str(self.scratch / "temporary")
        self.environment["ANSIBLE_PYTHON_INTERPRETER"] = sys.executable
        playbook = self.write("playbook.yaml", self.relocated("upgrade-playbook.yaml"))
        recipient = f"backup_recipient={self.recipient()}"
        return ["ansible-playbook", "-i", "localhost,", "-c", "local", playbook, "-e", recipient, "-e"]


class UnitCase(RecipeCase):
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
        """Each with the signs that stand before its program."""
        lines = re.findall(rf"(?m)^{prefix}{setting}=([-+]*)(.*)", self.unit.replace("\\\n", " "))
        return [(signs, shlex.split(Template(line).substitute(self.environment))) for signs, line in lines]

    def start_unit(self):
        for signs, command in self.unit_commands(setting="Exec(?:StartPre|Start|StartPost|StopPost)"):
            self.execute(*command, expect=None if "-" in signs else 0, as_root="+" in signs)

    def roll_unit_back(self):
        ((signs, rollback),) = self.unit_commands(prefix="# +")
        self.execute(*rollback, as_root="+" in signs)
        self.assertIn("DB_PASSWORD=x7Gq93", (self.root / ".env").read_text())
        if not self.has_own_disk:
            self.assert_protected(False)


class Recipes(UnitCase):
    """These hold for the last release's recipes too."""

    def test_upgrade_rolls_back_and_then_succeeds(self):
        upgrade = [RECIPES / "upgrade.sh", self.root, self.policy, "backup.age", self.recipient()]
        before = snapshot(self.root / "Documents")
        self.execute(*upgrade, "false", expect=1)
        self.assertEqual(snapshot(self.root / "Documents"), before)
        self.execute(*upgrade, "scrubjay", "cat", self.root, "Documents/notes.txt")
        self.assert_protected(True)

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
        init, migrate = (command for _, command in self.unit_commands() if command[1] in ("init", "migrate"))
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
            ExecStartPost ExecStopPost RequiresMountsFor TimeoutStartSec WantedBy"""
        self.assertEqual([(name, value) for name, value in lines if name not in known.split() or "%" in value], [])

    def test_systemd_accepts_the_unit(self):
        require("systemd-analyze")
        unit = re.sub("(=[-+]*)scrubjay ", rf"\1{self.binary} ", self.relocated("upgrade.service"))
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

    def test_upgrade_undoes_what_the_release_wrote(self):
        before = snapshot(self.root / "Documents")
        check = ["sh", "-c", f"echo changed | scrubjay put {self.root} Documents/notes.txt; false"]
        self.execute(RECIPES / "upgrade.sh", self.root, self.policy, "backup.age", self.recipient(), *check, expect=1)
        self.assertEqual(snapshot(self.root / "Documents"), before)


class OnAnyHost(UnitCase):
    """The app's directory is the top of a disk that cannot encrypt yet, as a container's claim is."""

    has_own_disk = True

    def setUp(self):
        require_encryption()
        super().setUp()
        shutil.rmtree(self.root)
        self.image = make_image(self.scratch / "image", size="96M")
        self.enterContext(mounted(self.root, "-o", "loop", self.image))
        (self.root / "lost+found").rmdir()
        self.write(self.root / ".env", "DB_PASSWORD=x7Gq93kfLw2zPq\n")
        self.write(self.root / "data/file", "planted-content\n")
        shutil.copy(RECIPES / "policy.json", self.policy)
        self.release("true")

    def release(self, ending):
        """Its upgrade adds a line to the data."""
        upgrade = f'if [ "$1" = --upgrade ]; then echo planted-upgrade >> {self.root}/data/file; {ending}; fi'
        self.write("usr/bin/acme", f"#!/bin/sh -e\ngrep -q planted-content {self.root}/data/file\n{upgrade}\n")

    def assert_upgraded_once_and_protected(self):
        read = ["scrubjay", "run", self.root, "--home", self.environment["SCRUBJAY_HOME"], "--", "cat"]
        text = self.execute("unshare", "--mount", *read, self.root / "data/file", as_root=True)
        self.assertEqual(text, "planted-content\nplanted-upgrade\n")
        os.sync()
        self.assertNotIn(b"planted-", self.image.read_bytes())

    def test_the_unit_on_a_volume(self):
        self.install_unit()
        self.as_plain_user()
        for line in re.findall(r"(?m)^#   (scrubjay .*)", self.unit):
            words = line.replace("20G", "32M --yes").replace("--owner acme", "--owner nobody").split()
            self.execute(*words, as_root=True)
        self.release("false")
        self.assertRaisesRegex(AssertionError, "as it was before", self.start_unit)
        self.release("true")
        for _ in range(2):
            self.start_unit()
            self.assertEqual(os.listdir(self.root), [hosts.IMAGE])
        self.assert_upgraded_once_and_protected()
        self.roll_unit_back()
        self.assertIsNone(policy_of(self.root))

    def test_the_pod_turns_encryption_on(self):
        self.recipient()
        (self.scratch / "var/lib/acme-backup").mkdir()
        self.as_plain_user()
        self.release("false")
        self.assertRaisesRegex(AssertionError, "as it was before", self.run_pod)
        self.release("true")
        for _ in range(2):
            self.run_pod()
        self.assert_upgraded_once_and_protected()

    def test_the_pod_with_a_volume(self):
        self.scratch.chmod(0o755)
        self.execute("chown", "-R", "1000:1000", self.root)
        self.release("false")
        self.assertRaisesRegex(AssertionError, "as it was before", self.run_pod, "volume-pod.yaml", VOLUME_SIZE="16M")
        self.release("true")
        for size in ("16M", "32M"):
            self.run_pod("volume-pod.yaml", VOLUME_SIZE=size)
        self.assertEqual([(path.name, path.stat().st_size) for path in self.root.iterdir()], [(hosts.IMAGE, 32 << 20)])
        self.assert_upgraded_once_and_protected()

    def test_the_playbook_with_a_volume(self):
        settings = {
            "health_check": f"{self.scratch}/usr/bin/acme --upgrade",
            "migrate_flags": "--transparent --volume 16M",
        }
        self.environment["SCRUBJAY_HOME"] = str(self.scratch / "var/lib/acme-keys")
        self.release("false")
        self.execute(*self.playbook(), json.dumps(settings), expect=2)
        self.assertEqual((self.root / "data/file").read_text(), "planted-content\n")
        self.release("true")
        self.execute(*self.playbook(), json.dumps(settings))
        self.assert_upgraded_once_and_protected()


@long
class DeadHost(hosts.HostCase):
    layout = hosts.ENCRYPTING
    text = b"planted-Zq8vN3kLp0Xw7Rt5\n"

    def recipe(self, *words, expect=0):
        command = [RECIPES / "restic.sh", words[0], self.root, "keys/keys.age", *words[1:]]
        result = subprocess.run(command, cwd=self.scratch, env=self.environment, capture_output=True, text=True)
        self.assertEqual(result.returncode, expect, result.stdout + result.stderr)

    def live_and_die(self, before, after, options):
        """`before` and `after` are the flags of the two hosts' migrations; `options` are those of the new disk."""
        require("restic", "jq", "age-keygen")
        self.environment |= {"RESTIC_REPOSITORY": str(self.scratch / "repository"), "RESTIC_PASSWORD": "open"}
        self.environment["PATH"] = f"{self.binary.parent}:{self.environment['PATH']}"
        self.root = self.disk / "my [app]*"
        plant(self.root / "data", self.text)
        (self.root / "data/sparse").unlink()
        self.write(self.root / ".env", "DB_PASSWORD=x7Gq93kfLw2zPq\n")
        expected = picture(self.root / "data")
        self.sh("mkdir keys; restic init; scrubjay init --no-passcode; age-keygen -o identity")
        self.scrubjay("migrate", self.root, "--policy", RECIPES / "policy.json", *before, "--yes")
        self.recipe("backup", self.sh("age-keygen -y identity").strip())
        self.mounts.close()
        self.sh("rm -rf home keys image user")
        make_image(self.image, size=self.size, options=options)
        self.mount()
        self.environment["SCRUBJAY_PASSCODE_FILE"] = str(self.write("passcode", "another"))
        if after:
            self.recipe("restore", "identity", expect=2)
        self.recipe("restore", "identity", *after)
        self.recipe("restore", "identity", *after, expect=2)
        raw = self.reboot()
        elsewhere = [path for path in self.scratch.iterdir() if path != self.disk]
        self.assertEqual((self.text in raw, b"x7Gq93" in raw), (False, False))
        self.assertEqual(files_holding([self.text.decode(), "x7Gq93"], *elsewhere), [])
        password = self.scrubjay("run", self.root, "--env-from", ".env", "--", "printenv", "DB_PASSWORD").stdout
        self.assertEqual((picture(self.root / "data"), password), (expected, b"x7Gq93kfLw2zPq\n"))
        self.scrubjay("status", "--check")
        self.scrubjay("revert", self.root, "--yes")
        self.assertEqual((self.root / ".env").read_text(), "DB_PASSWORD=x7Gq93kfLw2zPq\n")

    def test_a_directory_of_a_rule(self):
        self.live_and_die([], [], ENCRYPT)

    def test_a_directory_of_a_rule_comes_back_into_a_volume(self):
        self.live_and_die([], ["--transparent", "--volume", "32M"], [])

    def test_a_volume_of_another_class_comes_back_into_a_directory(self):
        self.live_and_die(["--transparent", "--volume", "32M", "--class", "complete"], ["--enable-encryption"], [])
