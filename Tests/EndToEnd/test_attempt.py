"""An upgrade that holds or is undone, and the check that says when a person is needed."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import hosts
from harness.mounts import run
from harness.product import CHECKOUT, ProductCase, files_holding, long, require
from harness.rollback import ASIDE, ServiceCase
from harness.transparent import fill, picture, plant, policy_of

TEXT = b"planted-Zq8vN3kLp0Xw7Rt5\n"
ITEM = ["--app", "acme", "--service", "api", "--account"]
# What a failed release may do. $1 is the container.
DAMAGE = f"""cd "$1"; chmod -R u+w .; echo ruined > one; rm -r sub/deep link; mv sparse moved; mkdir made
    echo late > made/f; chmod 700 .; printf newer | scrubjay keychain set {" ".join(ITEM)} me
    printf x | scrubjay keychain set {" ".join(ITEM)} new"""


class Attempts:
    """A subclass protects the container in its way."""

    drop_table = 'sqlite3 "$1/app.db" "DROP TABLE t"'

    def setUp(self):
        require("sqlite3")
        super().setUp()
        self.root = getattr(self, "root", self.scratch / "srv/c")
        self.environment["PATH"] = f"{self.binary.parent}:{self.environment['PATH']}"
        plant(self.root, TEXT)
        run("sqlite3", self.root / "app.db", "CREATE TABLE t (x); INSERT INTO t VALUES ('a row')")
        self.prepare()
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("first-run", self.root, "--app", "acme", "--yes")
        self.protect()
        self.scrubjay("keychain", "set", *ITEM, "me", stdin=b"older")
        self.before = self.state()

    def prepare(self):
        pass

    def protect(self):
        pass

    def state(self):
        self.scrubjay("run", self.root, "--", "true")
        files = {name: facts for name, facts in picture(self.root).items() if ASIDE not in name}
        accounts = [item["account"] for item in self.report("keychain", "list", "--app", "acme")["items"]]
        return files, accounts, self.scrubjay("keychain", "get", *ITEM, "me").stdout

    def words(self, script):
        return ["attempt", self.root, "--", "scrubjay", "run", self.root, "--", "sh", "-ec", script, "-", self.root]

    def assert_ended(self):
        self.assertEqual([*self.scratch.rglob(".scrubjay-attempt-*"), *self.home.glob("attempts/*")], [])

    def test_after_a_failure_every_byte_and_item_is_as_before(self):
        report = self.report(*self.words(f"{self.drop_table}; {DAMAGE}; exit 7"), expect=1)
        self.assertEqual((report["outcome"], self.state()), ("put-back", self.before))
        self.assertEqual(Path(report["setAside"][0]["path"], "made/f").read_text(), "late\n")
        values = json.loads(self.scrubjay("cat", self.root, f"{ASIDE}/1/.keychain.secrets.json").stdout)
        self.assertLessEqual({("me", "newer"), ("new", "x")}, {(item["account"], item["value"]) for item in values})
        self.assert_ended()
        self.scrubjay("check", self.root)

    def test_what_was_set_aside_before_comes_back_too(self):
        for name in ("first", "second"):
            self.scrubjay(
                *self.words(f'chmod -R u+w "$1"; rm -rf "$1"/{ASIDE}; echo {name} > "$1/{name}"; false'), expect=1
            )
        self.scrubjay(*self.words('echo third > "$1/third"; false'), expect=1)
        found = [path.relative_to(self.root) for name in ("first", "second", "third") for path in self.root.rglob(name)]
        self.assertEqual(list(map(str, found)), [f"{ASIDE}/1/first", f"{ASIDE}/2/second", f"{ASIDE}/3/third"])

    def test_after_a_success_the_changes_stay(self):
        self.assertEqual(self.report(*self.words(DAMAGE))["outcome"], "kept")
        self.assertEqual((self.state()[1:], (self.root / "one").read_text()), ((["me", "new"], b"newer"), "ruined\n"))
        self.assert_ended()

    def test_after_a_kill_nothing_starts_until_everything_is_back(self):
        for recovery in (["attempt", self.root, "--", "true"], ["revert", self.root, "--yes"]):
            self.scrubjay(*self.words(f"{DAMAGE}; kill -KILL $PPID"), expect=-signal.SIGKILL)
            self.assertIn(b"interrupted", self.scrubjay("run", self.root, "--", "true", expect=125).stderr)
            reasons = [each["reason"] for each in self.report("status", "--check", expect=3)["attention"]]
            self.assertIn("attempt-unfinished", reasons)
            for command in ("logout", "reset", "migrate"):
                self.scrubjay(command, self.root, "--yes", expect=2)
            self.scrubjay(*recovery)
            self.assert_ended()
            if recovery[0] == "attempt":
                self.assertEqual(self.state(), self.before)
        self.assertEqual((self.root / "one").read_bytes(), TEXT * 2)


class OnPlainData(Attempts, ProductCase):
    def test_a_container_that_was_removed_comes_back(self):
        self.scrubjay(*self.words('chmod -R u+w "$1"; rm -r "$1"; false'), expect=1)
        self.assertEqual(self.state(), self.before)

    def test_a_failed_migration_is_undone_with_what_it_wiped(self):
        rules = [{"match": "notes", "migrate": "wipe"}, {"match": "app.db", "migrate": "protect"}]
        self.write_policy(*rules)
        self.scrubjay(*self.words('scrubjay migrate "$1" --policy policy.json --yes; false'), expect=1)
        self.assertEqual(self.state(), self.before)
        self.assertIn("--policy", self.report("migrate", self.root, "--dry-run", expect=2)["error"]["hint"])

    def test_both_forms_of_a_file_in_the_failed_state_stop_no_later_migration(self):
        self.sh(f"cd {self.root}; rm sparse sub/*nnn; ln -s /usr/bin/env outside")
        policy = self.write_policy({"match": "notes", "migrate": "protect"})
        self.scrubjay(
            *self.words('scrubjay migrate "$1" --policy policy.json --yes; echo new > "$1/notes"; false'), expect=1
        )
        for words in (["migrate", "--policy", policy, "--yes"], ["check"], ["revert", "--yes"]):
            self.scrubjay(words[0], self.root, *words[1:])
        self.assertEqual({path.read_bytes() for path in self.root.glob(f"{ASIDE}/*/notes")}, {TEXT, b"new\n"})

    def test_a_command_that_cannot_start_or_changes_nothing_sets_nothing_aside(self):
        for command in ("false", "no-such-program"):
            self.assertEqual(self.report("attempt", self.root, "--", command, expect=1)["setAside"], [])
        self.assertFalse((self.root / ASIDE).exists())

    def test_a_link_that_leads_elsewhere_afterwards_is_named(self):
        link = self.scratch / "current"
        link.symlink_to(self.root)
        said = self.scrubjay("attempt", link, "--", "sh", "-c", f"ln -sfn {self.scratch} {link}; false", expect=3)
        self.assertIn(b"no longer leads there", said.stderr)

    def test_a_signal_stops_the_command_and_what_it_has_started(self):
        script = f'{DAMAGE}; (while :; do echo more >> "$1/log"; sleep 0.01; done) & touch {self.scratch}/ready; wait'
        with self.start(*self.words(script)) as process:
            while not (self.scratch / "ready").exists() and process.poll() is None:
                time.sleep(0.01)
            second = self.scrubjay("attempt", self.root, "--", "true", expect=None)
            process.terminate()
            process.communicate()
        self.assertEqual((process.returncode, self.state()), (1, self.before))
        self.assertEqual((second.returncode, b"another attempt" in second.stderr), (2, True))

    def test_nothing_promises_a_destruction_while_the_snapshot_exists(self):
        for command in ("logout", "reset", "sanitize"):
            self.scrubjay(*self.words(f'scrubjay {command} "$1" --yes || test $? = 2'))
        self.assertEqual(self.state(), self.before)

    def test_logout_wipes_the_items_that_were_set_aside(self):
        self.scrubjay(*self.words(f"{DAMAGE}; false"), expect=1)
        self.scrubjay("logout", self.root, "--yes")
        self.assertEqual(list(self.root.rglob(".keychain*")), [])

    def test_the_changes_of_an_interrupted_attempt_can_be_kept(self):
        self.scrubjay(*self.words(f"{DAMAGE}; kill -KILL $PPID"), expect=-signal.SIGKILL)
        self.scrubjay("attempt", self.root, "--keep-changes")
        self.assertEqual(self.state()[2], b"newer")
        self.assert_ended()

    def test_a_snapshot_that_was_changed_is_not_put_back(self):
        script = 'echo ruined > "$1/one"; rm "$1"/../.scrubjay-attempt-*/before/app.db; false'
        self.assertEqual(self.report(*self.words(script), expect=3)["outcome"], "unfinished")
        self.assertTrue((self.root / "app.db").exists())

    def test_a_command_that_outlives_a_killed_attempt_is_ended(self):
        script = (
            "echo $$ > id; exec >&- 2>&-; until grep -q command home/attempts/*/state; do :; done; kill -KILL $PPID"
        )
        script += f"; exec env -i sh -c 'sleep 100; echo late > {self.root}/one'"
        self.scrubjay(*self.words(script), expect=-signal.SIGKILL)
        self.assertIn(b"were ended: 2", self.scrubjay("attempt", self.root, "--", "true").stderr)
        state = Path(f"/proc/{(self.scratch / 'id').read_text().strip()}/cmdline")
        self.assertFalse(state.exists() and state.read_bytes())

    def test_the_keys_and_items_of_a_container_inside_it(self):
        inner = self.write(self.root / "inner/.env", "DB_PASSWORD=x7Gq93kfLw2zPq\n").parent
        self.write(inner / "f", "precious")
        rules = [{"match": ".env", "migrate": "lift"}, {"match": "f", "migrate": "protect"}]
        self.scrubjay("migrate", inner, "--policy", self.write_policy(*rules, app="inner"), "--yes")
        for command in ("key rotate", "revert"):
            self.scrubjay(*self.words(f'scrubjay {command} "$1/inner" --yes; false'), expect=1)
            self.assertEqual(self.scrubjay("cat", inner, "f").stdout, b"precious")
            self.assertIn(b"x7Gq93", self.scrubjay("cat", inner, ".env", "--with-secrets").stdout)
        self.assertEqual(list((self.root / ASIDE).rglob("inner")), [])
        self.scrubjay("reset", inner, "--yes")
        self.assertEqual(files_holding(["x7Gq93"], self.root / "inner"), [])

    def test_a_copy_needs_consent(self):
        self.sh("cp -a srv/c copy")
        self.assertIn("--shared-keys", self.report("attempt", "copy", "--", "true", expect=2)["error"]["hint"])
        self.scrubjay("attempt", "copy", "--shared-keys", "--", "true")

    def test_the_only_app_of_a_home_needs_no_name(self):
        self.environment["SCRUBJAY_HOME"] = str(self.scratch / "other-home")
        self.sh(f"mkdir plain; scrubjay init --no-passcode; printf older | scrubjay keychain set {' '.join(ITEM)} me")
        script = f"printf newer | scrubjay keychain set {' '.join(ITEM)} me; false"
        self.scrubjay("attempt", "plain", "--", "sh", "-c", script, expect=1)
        self.assertEqual(self.scrubjay("keychain", "get", *ITEM, "me").stdout, b"older")

    def test_without_a_home_nothing_is_called_clean_beside_the_snapshot(self):
        self.environment["SCRUBJAY_HOME"] = str(self.scratch / "no-home")
        self.write("plain/f")
        self.scrubjay("attempt", "plain", "--", "sh", "-c", "scrubjay sanitize plain --yes; test $? = 2")

    def test_a_damaged_record_stops_only_its_own_container(self):
        self.scrubjay(*self.words("kill -KILL $PPID"), expect=-signal.SIGKILL)
        (state,) = self.home.glob("attempts/*/state")
        state.write_text(state.read_text().replace("running", "ending"))
        self.scrubjay("put", self.write("other/f").parent, "g", "--app", "other", stdin=b"x")
        self.scrubjay("run", self.root, "--", "true", expect=125)
        self.scrubjay("attempt", self.root, "--", "true", expect=3)
        self.scrubjay("attempt", self.root, "--keep-changes")
        self.assert_ended()

    def test_a_report_that_cannot_be_written_does_not_change_the_code(self):
        self.sh(f"scrubjay attempt {self.root} --json -- true > /dev/full")

    def test_a_program_that_has_a_file_open_is_refused(self):
        with (self.root / "one").open():
            report = self.report("attempt", self.root, "--", "touch", "ran", expect=2)
        self.assertEqual((report["error"]["code"], (self.scratch / "ran").exists()), ("busy", False))
        self.assert_ended()


class AsAPlainUser(Attempts, ProductCase):
    def prepare(self):
        self.as_plain_user()
        self.environment["PATH"] = f"{self.binary.parent}:{self.environment['PATH']}"


class OnProtectedFiles(Attempts, ProductCase):
    drop_table = 'echo "DROP TABLE t" | scrubjay sql "$1" app.db; scrubjay key rotate "$1" --yes'

    def protect(self):
        # These tests read every file whole.
        os.truncate(self.root / "sparse", 100)
        self.write(self.root / ".env", "DB_PASSWORD=x7Gq93kfLw2zPq\n")
        rules = [{"match": ["notes", "app.db"], "migrate": "protect"}, {"match": ".env", "migrate": "lift"}]
        self.scrubjay("migrate", self.root, "--policy", self.write_policy(*rules), "--yes")

    def state(self):
        files, accounts, value = super().state()
        rows = self.scrubjay("sql", self.root, "app.db", stdin=b"SELECT * FROM t").stdout
        return files, [name for name in accounts if name != "DB_PASSWORD"], value if b"a row" in rows else None

    def test_the_snapshot_holds_no_plaintext(self):
        self.scrubjay(*self.words(f"! grep -rlE 'a row|x7Gq93|older' {self.scratch}/srv {self.home}"))
        self.assertEqual(files_holding(["a row", "x7Gq93"], self.scratch), [])


@long
class OnAHost(Attempts):
    def test_no_plaintext_of_a_failure_reaches_the_disk(self):
        self.scrubjay(*self.words('echo written-by-the-release > "$1/empty/f"; sync; false'), expect=1)
        raw = self.reboot()
        self.assertEqual((b"written-by" in raw, TEXT in raw and bool(policy_of(self.root))), (False, False))


class OnATransparentDirectory(OnAHost, hosts.HostCase):
    layout = hosts.ENCRYPTING

    def protect(self):
        self.scrubjay("migrate", self.root, "--transparent", "--yes")

    def test_a_key_that_is_not_ours_covers_the_snapshot_too(self):
        os.removexattr(self.root, "user.scrubjay")
        (self.root / ".scrubjay-install").unlink()
        self.scrubjay("attempt", self.root, "--home", "none", "--", "sh", "-c", "sync; ! grep -qa planted-Zq8 image")

    def test_a_revert_and_a_rotation_are_undone(self):
        key = policy_of(self.root)
        for command in ("revert", "key rotate"):
            script = f'scrubjay {command} "$1" --yes; false'
            self.scrubjay("attempt", self.root, "--", "sh", "-ec", script, "-", self.root, expect=1)
            self.assertEqual((self.state(), policy_of(self.root)), (self.before, key))


class OnADirectoryOfARule(OnAHost, hosts.HostCase):
    layout = hosts.ENCRYPTING

    def protect(self):
        policy = self.write_policy({"match": "/empty", "migrate": "protect", "transparent": True})
        self.scrubjay("migrate", self.root, "--policy", policy, "--yes")

    def test_one_that_the_release_has_renamed_stays_encrypted(self):
        self.scrubjay(*self.words('cd "$1"; echo written-by-the-release > empty/f; mv empty old; false'), expect=1)
        self.assertEqual((self.state(), len(list(self.root.rglob("old/f")))), (self.before, 1))
        self.assertNotIn(b"written-by", self.reboot())


class ConversionsThatFail(hosts.HostCase):
    layout = hosts.ENCRYPTING

    def test_nothing_that_was_encrypted_reaches_the_disk_as_plaintext(self):
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("put", self.root, "data/old", "--app", "acme", stdin=b"planted-before")
        rows = b"CREATE TABLE t (x); INSERT INTO t VALUES ('planted-row')"
        self.scrubjay("sql", self.root, "data/app.db", "--create", stdin=rows)
        self.write_policy({"match": "/data", "migrate": "protect", "transparent": True})
        ways = ["--transparent", "--transparent --volume 16M", "--policy policy.json"]
        for number, flags in enumerate(ways, 1):
            script = f"$0 migrate disk/c {flags} --yes; $0 run disk/c -- sh -c 'echo planted-later > disk/c/data/new'"
            self.scrubjay("attempt", self.root, "--", "sh", "-ec", f"{script}; exit 9", self.binary, expect=1)
            self.assertNotIn(b"planted-", self.reboot())
            self.assertEqual(self.scrubjay("cat", self.root, f"{ASIDE}/{number}/data/new").stdout, b"planted-later\n")
            self.assertEqual(self.scrubjay("cat", self.root, "data/old").stdout, b"planted-before")


class OnAVolume(OnAHost, hosts.HostCase):
    def protect(self):
        self.give_volume()

    def test_a_release_that_fills_the_volume_is_undone(self):
        self.scrubjay(*self.words('cat /dev/zero > "$1/hog"'), expect=1)
        self.assertEqual(self.state(), self.before)


@long
class OnAMountPoint(Attempts, hosts.HostCase):
    layout = hosts.MOUNT_POINT

    def test_a_move_into_a_volume_is_undone_or_kept(self):
        script = 'scrubjay migrate "$1" --transparent --volume 32M --yes; test $2 = 0'
        for code in (1, 0):
            self.scrubjay("attempt", self.root, "--", "sh", "-ec", script, "-", self.root, str(code), expect=code)
            self.assertEqual((self.state(), bool(policy_of(self.root))), (self.before, code == 0))
            self.assert_ended()

    def test_new_owners_and_modes_for_everything_reach_no_further_than_the_command(self):
        self.scrubjay(*self.words('chown -hR 7:7 "$1"; chmod -R go= "$1"; false'), expect=1)
        self.assertEqual(self.state(), self.before)

    def test_a_snapshot_that_the_command_has_changed_is_noticed(self):
        self.write(self.root / ASIDE / "1/x.log")
        attribute = f'{sys.executable} -c \'import os, sys; os.setxattr(sys.argv[1], "user.a", b"")\''
        for change in (
            "-type l -exec ln -sfn one {} \\;",
            "-name x.log -delete",
            f"-type d -exec {attribute} {{}} \\;",
        ):
            self.scrubjay(*self.words(f'find "$1" {change}; false'), expect=3)
            self.scrubjay("attempt", self.root, "--keep-changes")

    def test_a_snapshot_that_does_not_fit_is_refused(self):
        fill(self.disk, 20 << 20)
        report = self.report("attempt", self.root, "--", "touch", "ran", expect=2)
        self.assertEqual((report["error"]["code"], (self.scratch / "ran").exists()), ("no-space", False))


@long
class OnAnOverlay(Attempts, hosts.HostCase):
    layout = hosts.OVERLAY

    def prepare(self):
        """The data lies in the image's layer, whose directories cannot be renamed."""
        self.mounts.close()
        with hosts.mounted(self.disk, "-o", "loop", self.image):
            (self.disk / "upper/c").rename(self.disk / "lower/c")
            (self.disk / "lower/c/sub/deep/two").unlink()
            (self.disk / "lower/c/sub/deep/other").touch()
        self.mount()


@long
class OnXFS(Attempts, hosts.HostCase):
    layout = hosts.XFS

    def test_shared_extents_need_no_room_and_their_wipe_harms_nothing(self):
        self.sh(f"head -c 200M /dev/urandom > {self.root}/large")
        before = self.state()
        self.scrubjay("attempt", self.root, "--", "true")
        self.scrubjay(*self.words('echo ruined | dd of="$1/large" conv=notrunc; rm "$1/large"; false'), expect=1)
        self.reboot()
        self.assertEqual(self.state(), before)


@long
class OnBtrfs(Attempts, hosts.HostCase):
    layout = hosts.BTRFS


class StatusCheck(ServiceCase):
    def reasons(self):
        result = self.scrubjay("status", "--check", "--json", expect=None)
        reasons = [each["reason"] for each in json.loads(result.stdout)["attention"]]
        self.assertEqual(result.returncode, 3 if reasons else 0)
        return reasons

    def back_up(self):
        self.scrubjay("backup", "backup.age", "--recipient", self.recipient(), "--replace")

    def test_a_backup_must_have_the_present_keys_and_lifted_secrets(self):
        self.assertEqual(self.reasons(), [])
        self.write("c/f")
        self.write_policy({"match": "f", "migrate": "protect"}, {"match": "*.env", "migrate": "lift"})
        changes = [
            self.migrate,
            lambda: (self.write("c/a.env", "DB_PASSWORD=x7Gq93kfLw2zPq\n"), self.migrate()),
            lambda: self.scrubjay("key", "rotate", "c", "--yes"),
        ]
        for change in changes:
            change()
            self.assertEqual(self.reasons(), ["no-backup"])
            self.scrubjay("status")
            self.back_up()
            self.assertEqual(self.reasons(), [])

    def test_an_unfinished_rotation(self):
        self.scrubjay("put", "c", "f", "--app", "acme", stdin=b"x")
        with (self.root / "f.age").open():
            self.scrubjay("key", "rotate", "c", "--yes", expect=1)
        self.back_up()
        self.assertEqual(self.reasons(), ["rotation"])

    def test_a_missing_home_is_no_success(self):
        shutil.rmtree(self.home)
        self.assertNotEqual(self.scrubjay("status", "--check", expect=None).returncode, 0)


class LostProtection(hosts.HostCase):
    layout = hosts.ENCRYPTING

    def test_a_plain_directory_in_its_place(self):
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("migrate", self.root, "--transparent", "--app", "acme", "--yes")
        shutil.rmtree(self.root)
        self.root.mkdir()
        attention = self.report("status", "--check", expect=3)["attention"]
        self.assertEqual([each["path"] for each in attention if each["reason"] == "protection-lost"], [str(self.root)])


class Stored(ProductCase):
    def test_an_interrupted_attempt_of_the_fixture_is_put_back(self):
        """Its records name /srv/c and root, which a namespace provides."""
        if subprocess.run(["unshare", "-Urm", "true"], capture_output=True).returncode:
            self.skipTest("needs user namespaces")
        os.mkdir(self.scratch / "srv")
        script = f"""mount --bind srv /srv; cd /srv; export SCRUBJAY_HOME=/srv/home
            tar --xattrs -xzf {CHECKOUT}/Tests/Fixtures/attempt-1.tar.gz
            {self.binary} attempt c -- true
            cat c/file; {self.binary} run c --env-from .env -- printenv DB_PASSWORD
            {self.binary} keychain get {" ".join(ITEM)} me"""
        self.write("script", script)
        self.assertEqual(self.sh("unshare -Urm bash -e script"), b"before\nWm4tY8qzLc52\nolder")
