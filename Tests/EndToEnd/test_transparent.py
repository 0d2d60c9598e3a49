"""Transparent directories, and what each command does with them."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager

from harness.legacy import abandoned_database
from harness.mounts import make_image, mounted
from harness.product import CHECKOUT, long
from harness.transparent import VolumeCase, add_key, fill, picture, plant, policy_of

TEXT = b"planted-Zq8vN3kLp0Xw7Rt5\n"
ENV = "PORT=80\nDB_PASSWORD=x7Gq93kfLw2zPq\n"


class Case(VolumeCase):
    passcode = False

    def setUp(self):
        super().setUp()
        self.code = ["--passcode-file", self.write("code", "correct horse")] if self.passcode else []
        self.scrubjay("init", *(self.code or ["--no-passcode"]))
        self.addCleanup(self.scrubjay, "lock", "--all", expect=None)
        plant(self.root, TEXT)
        self.before = picture(self.root)

    def migrate(self, *more, **options):
        return self.report(
            "migrate", self.root, "--transparent", "--app", "acme", "--yes", *self.code, *more, **options
        )

    def open(self):
        self.scrubjay("run", self.root, *self.code, "--", "true")

    def state(self):
        return [item["state"] for item in self.report("ls", self.root)["files"] if item["kind"] == "directory"]

    def assert_whole(self):
        self.open()
        self.assertEqual(picture(self.root), self.before)
        self.assertEqual([path.name for path in self.volume.glob(".*")], [])

    @contextmanager
    def process(self, **options):
        with subprocess.Popen(["sleep", "600"], **options) as process:
            try:
                yield process
            finally:
                process.kill()


class Conversion(Case):
    def test_there_and_back(self):
        plan = self.migrate("--dry-run")
        self.assertIsNone(policy_of(self.root))
        self.assertRegex(plan["warnings"][0], "tampering.*plaintext")
        self.assertGreater(plan["summary"]["spaceNeeded"], 100_000)
        step = self.migrate("--expect-plan", plan["planId"])["steps"][-1]
        self.assertEqual(
            (step["action"], step["class"], step["assurance"]), ("convert", "until-first-unlock", "in-place")
        )
        self.assertEqual(self.state(), ["closed"])
        self.assertEqual(self.reboot().find(TEXT), -1)
        self.assertFalse(self.migrate()["summary"]["changed"])
        self.assertFalse(self.report("migrate", self.root, "--yes")["summary"]["changed"])
        self.assert_whole()
        self.scrubjay("revert", self.root, "--yes")
        self.assertIsNone(policy_of(self.root))
        self.assertEqual(os.listxattr(self.root), [])
        self.assertEqual(self.report("status")["directories"], [])
        self.assert_whole()

    def test_a_volume_that_is_nearly_full_goes_in_batches(self):
        for number in range(48):
            self.write(self.root / f"bulk/{number}", TEXT * 40_000)
        self.before = picture(self.root)
        self.assertIn("in batches", self.migrate()["steps"][-1]["reason"])
        self.assertEqual(self.reboot().find(TEXT), -1)
        self.assert_whole()
        self.assertIn("in batches", self.report("revert", self.root, "--yes")["steps"][0]["reason"])
        self.assert_whole()

    def test_as_the_service_user_in_both_ways(self):
        self.as_plain_user()
        for number in range(8):
            os.chown(self.write(self.root / f"bulk{number}", TEXT * 40_000), self.user["user"], self.user["group"])
        self.before = picture(self.root)
        self.migrate()
        self.assert_whole()
        fill(self.volume, 4 << 20)
        self.assertIn("in batches", self.report("revert", self.root, "--yes")["steps"][0]["reason"])
        self.assert_whole()

    def test_a_change_of_class(self):
        self.migrate("--class", "none")
        old = policy_of(self.root)
        self.migrate("--class", "complete")
        self.assertNotEqual(policy_of(self.root), old)
        self.assertEqual(self.report("status")["directories"][0]["class"], "complete")
        self.assert_whole()

    def test_what_was_protected_file_by_file_becomes_ordinary(self):
        self.write(self.root / ".env", ENV)
        self.write(self.root / "upload", TEXT)
        self.write(self.root / "cache", TEXT)
        abandoned_database(self.root / "app.db", "CREATE TABLE t(a); INSERT INTO t VALUES ('planted-row')")
        rules = [{"match": ".env", "migrate": "lift"}, {"match": ["upload", "*.db"], "migrate": "protect"}]
        self.scrubjay("migrate", self.root, "--yes", "--policy", self.write_policy(*rules))
        policy = self.write_policy(*rules, {"match": "cache", "migrate": "wipe"})
        steps = self.migrate("--policy", policy)["steps"]
        self.assertEqual({step["class"] for step in steps if step["action"] == "convert"}, {"complete"})
        raw = self.reboot()
        self.assertEqual([text for text in (TEXT, b"x7Gq93kfLw2zPq", b"planted-row") if text in raw], [])
        self.assertFalse(self.migrate("--policy", policy)["summary"]["changed"])
        self.open()
        self.assertEqual(((self.root / ".env").read_text(), (self.root / "upload").read_bytes()), (ENV, TEXT))
        self.assertFalse((self.root / "cache").exists())
        with closing(sqlite3.connect(self.root / "app.db")) as database:
            self.assertEqual(database.execute("SELECT a FROM t").fetchall(), [("planted-row",)])

    def test_nothing_runs_until_every_file_is_ordinary(self):
        self.scrubjay("put", self.root, "upload", "--app", "acme", stdin=TEXT)
        self.write(self.root / "upload", "in the way")
        self.migrate(expect=1)
        self.assertIn(b"not finished", self.scrubjay("run", self.root, "--", "true", expect=125).stderr)
        self.scrubjay("wipe", self.root / "upload", "--yes")
        self.migrate()
        self.assertEqual(self.scrubjay("run", self.root, "--", "cat", self.root / "upload").stdout, TEXT)

    @long
    def test_a_volume_that_is_short_of_inodes_goes_in_batches(self):
        for number in range(os.statvfs(self.volume).f_favail - 100):
            ((self.root if number < 150 else self.volume / "lost+found") / str(number)).touch()
        self.before = picture(self.root)
        self.assertIn("in batches", self.migrate()["steps"][-1]["reason"])
        self.assert_whole()

    def test_a_rule_converts_a_directory_inside(self):
        policy = self.write_policy({"match": "empty", "migrate": "protect", "transparent": True, "class": "none"})
        self.write(self.root / "empty/file", TEXT)
        self.scrubjay("migrate", self.root, "--yes", "--policy", policy)
        self.assertIn(
            {"path": "empty", "class": "none", "kind": "directory", "state": "closed", "app": "acme"},
            self.report("ls", self.root)["files"],
        )
        self.assertRegex(self.migrate(expect=2)["error"]["message"], "cannot nest")
        self.assertEqual(self.scrubjay("run", self.root, "--", "cat", "v/c/empty/file").stdout, TEXT)
        self.scrubjay("revert", self.root, "--yes")
        self.assertIsNone(policy_of(self.root / "empty"))

    def test_a_rules_directory_must_be_there_and_may_be_renamed(self):
        policy = ["--policy", self.write_policy({"match": "data*", "migrate": "protect", "transparent": True})]
        for name, new in (("empty", "data"), ("data", "data2")):
            self.scrubjay("migrate", self.root, "--yes", *policy)
            (self.root / name).rename(self.root / new)
            self.scrubjay("run", self.root, *policy, "--", "true", expect=125)
        self.scrubjay("migrate", self.root, "--yes", *policy)
        self.scrubjay("run", self.root, *policy, "--", "true")

    def test_the_exported_key_opens_it_without_us(self):
        self.migrate()
        key = bytes.fromhex(self.scrubjay("key", "export", "--app", "acme", "--directory", self.root).stdout.decode())
        self.assertEqual(policy_of(self.root), bytes([2, 1, 4, 3, 0, 0, 0, 0]) + add_key(self.volume, key))
        self.assertEqual(picture(self.root), self.before)

    def test_a_backup_opens_it_on_another_home(self):
        self.scrubjay(
            "migrate",
            self.root,
            "--yes",
            "--policy",
            self.write_policy({"match": "empty", "migrate": "protect", "transparent": True}),
        )
        phrase = ["--passphrase-file", self.write("phrase", "a long phrase")]
        self.scrubjay("backup", "keys.age", *phrase)
        shutil.rmtree(self.home)
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("run", self.root, "--", "true", expect=125)
        self.scrubjay("restore", "keys.age", *phrase)
        self.open()
        self.assertEqual(self.state(), ["open"])

    def test_the_record_of_this_release_stays_readable(self):
        self.migrate("--class", "none")
        shutil.copy(CHECKOUT / "Tests/Fixtures/directories-1", self.home / "apps/acme/directories")
        self.assertEqual(
            [(each["path"], each["class"]) for each in self.report("status")["directories"]], [(str(self.root), "none")]
        )

    def test_a_reset_that_stopped_while_the_directory_was_plain_is_finished(self):
        policy = ["--policy", self.write_policy({"match": "empty", "migrate": "protect", "transparent": True})]
        self.scrubjay("migrate", self.root, "--yes", *policy)
        (self.root / "empty").rmdir()
        (self.root / "empty").mkdir()
        self.scrubjay("reset", self.root, "--yes", *policy)
        self.assertEqual(self.state(), ["closed"])


class Refusals(Case):
    def assert_refused(self, pattern, *more, root=None):
        before = picture(self.root)
        error = self.report("migrate", root or self.root, "--transparent", "--app", "acme", "--yes", *more, expect=2)[
            "error"
        ]
        self.assertRegex(f"{error['message']}; {error['hint']}", pattern)
        self.assertEqual(picture(self.root), before)
        self.assertFalse((self.root / ".scrubjay-install").exists())

    def test_a_file_system_that_cannot_encrypt(self):
        with mounted(self.scratch / "plain", "-o", "loop", make_image(self.scratch / "other", size="16M")) as point:
            (point / "c").mkdir()
            self.assert_refused("(?s)not turned on.*--volume 16M.*--enable-encryption", root=point / "c")
        with mounted(self.scratch / "plain", "-t", "tmpfs", "none") as point:
            (point / "c").mkdir()
            self.assert_refused("(?s)tmpfs file system cannot encrypt.*--volume 256M", root=point / "c")

    def test_mount_points(self):
        self.assert_refused("is a mount point", root=self.volume)
        with mounted(self.root / "empty", "-t", "tmpfs", "none"):
            self.assert_refused("empty is a mount point")

    def test_keys_inside_a_link_outside_and_the_wrong_class(self):
        self.assert_refused("nothing can be created", "--class", "complete-unless-open")
        self.assert_refused("is needed to open it", "--home", shutil.copytree(self.home, self.root / "keys"))
        os.link(self.root / "one", self.volume / "outside")
        self.assert_refused("has a hard link outside")

    def test_a_process_that_uses_it(self):
        with self.process(cwd=self.root / "empty") as process:
            self.assert_refused(rf"process {process.pid} \(sleep\) is using")
        with (self.root / "one").open() as file, self.process(stdin=file):
            self.assert_refused("is using .*one")

    def test_a_parent_that_cannot_be_written(self):
        self.as_plain_user()
        self.volume.chmod(0o555)
        self.assert_refused("cannot be written")

    def test_no_room_even_for_batches(self):
        fill(self.volume, 64 << 10)
        self.assert_refused("even in batches it needs")


class Locked(Case):
    passcode = True

    def test_locked_is_never_absent_fresh_or_clean(self):
        self.migrate()
        policy = ["--policy", self.write_policy({"match": "notes", "purge": "wipe", "sanitize": "wipe"})]
        for command in ("first-run", "purge", "logout", "reset", "revert", "sanitize", "migrate"):
            self.scrubjay(command, self.root, "--yes", *policy, expect=4)
        for words in (
            ["cat", self.root, "notes"],
            ["put", self.root, "new"],
            ["sql", self.root, "db"],
            ["check", self.root],
        ):
            self.scrubjay(*words, expect=4)
        self.scrubjay("wipe", self.root / "sub/big", "--yes", expect=4)
        self.scrubjay("run", self.root, "--", "true", expect=125)
        self.assertEqual(self.report("scan", self.root)["summary"]["protected"], 1)
        self.assert_whole()

    def test_unlock_and_lock_follow_the_class(self):
        for name, unlocked, locked in (
            ("complete", "open", "closed"),
            ("until-first-unlock", "open", "open"),
            ("none", "closed", "closed"),
        ):
            self.migrate("--class", name)
            self.scrubjay("unlock", *self.code)
            self.assertEqual(self.state(), [unlocked], name)
            self.scrubjay("lock")
            self.assertEqual(self.state(), [locked], name)
            self.scrubjay("lock", "--all")
            self.assertEqual(self.state(), ["closed"], name)
        self.scrubjay("run", self.root, "--", "true")
        self.scrubjay("lock", "--all")
        self.assertEqual(self.state(), ["open"])

    def test_lock_reaches_a_directory_that_was_moved(self):
        self.migrate("--class", "complete")
        self.open()
        self.root = self.root.rename(self.volume / "moved")
        self.scrubjay("lock")
        self.assertEqual(self.state(), ["closed"])

    def test_lock_names_who_keeps_it_open(self):
        self.migrate("--class", "complete")
        self.open()
        with self.process(cwd=self.root / "sub") as process:
            self.assertEqual(self.report("status")["directories"][0]["usedBy"], [f"{process.pid} (sleep)"])
            self.assertIn(f"{process.pid} (sleep)", self.report("lock", expect=1)["error"]["message"])
            self.assertEqual(self.state(), ["closing"])
        self.scrubjay("lock", self.root)
        self.assertEqual(self.state(), ["closed"])


class Commands(Case):
    def setUp(self):
        super().setUp()
        self.migrate()

    def test_each_leaves_the_state_as_it_found_it(self):
        policy = [
            "--policy",
            self.write_policy({"match": "new*", "purge": "wipe", "logout": "wipe", "sanitize": "wipe"}),
        ]
        for state in ("closed", "open"):
            for command in ("purge", "logout", "sanitize"):
                self.scrubjay("put", self.root, "new/file", stdin=b"fresh")
                self.assertEqual(self.scrubjay("cat", self.root, "new/file").stdout, b"fresh")
                self.scrubjay(command, self.root, "--yes", *policy)
                self.scrubjay("cat", self.root, "new/file", expect=5)
                self.assertEqual(self.state(), [state], command)
            self.assertEqual(self.report("first-run", self.root, "--yes")["firstRun"], "same-install")
            self.assertIn(b"not authenticated", self.scrubjay("check", self.root).stdout)
            self.assertEqual(self.state(), [state])
            self.assert_whole()

    def test_sql_shares_a_database_in_wal_mode_with_the_app(self):
        self.scrubjay("sql", self.root, "app.db", "--create", stdin=b"CREATE TABLE t(a)")
        self.open()
        with closing(sqlite3.connect(self.root / "app.db", isolation_level=None)) as database:
            database.executescript("PRAGMA journal_mode = WAL; INSERT INTO t VALUES (1)")
            self.assertEqual(
                self.scrubjay("sql", self.root, "app.db", stdin=b"INSERT INTO t VALUES (2); SELECT * FROM t").stdout,
                b"1\n2\n",
            )
            self.assertEqual(database.execute("SELECT count(*) FROM t").fetchone(), (2,))

    def test_overlapping_runs_share_the_key_and_the_last_closes_it(self):
        with self.start("put", self.root, "slow") as slow:
            slow.stdin.write(b"x" * (2 << 20))
            self.assertEqual(self.scrubjay("cat", self.root, "notes").stdout, TEXT)
            self.assertEqual(self.state(), ["open"])
            slow.communicate()
        self.assertEqual((slow.returncode, self.state()), (0, ["closed"]))

    def test_reset_leaves_an_empty_directory_under_new_keys(self):
        self.open()
        old = policy_of(self.root)
        self.write(self.root / ".env", ENV)
        keeping = self.write_policy({"match": ".env", "reset": "redact"})
        self.scrubjay("reset", self.root, "--yes", "--policy", keeping, expect=1)
        self.assertEqual(policy_of(self.root), old)
        self.scrubjay("reset", self.root, "--yes", "--policy", self.write_policy({"match": ".env", "migrate": "lift"}))
        self.assertNotIn(policy_of(self.root), (old, None))
        for _ in range(4):
            self.scrubjay("reset", self.root, "--yes")
            self.assertEqual(self.state(), ["closed"])
        self.open()
        self.assertEqual(picture(self.root), {".": self.before["."]})

    def test_a_directory_that_was_made_anew_is_not_run_on(self):
        shutil.rmtree(self.root)
        self.root.mkdir()
        self.assertIn(
            b"should be a transparent directory",
            self.scrubjay("run", self.root, "--app", "acme", "--", "true", expect=125).stderr,
        )
        self.assertEqual(self.report("status")["directories"][0]["state"], "missing")

    def test_a_copy_keeps_the_label_and_is_not_believed(self):
        self.open()
        self.write(self.root / ".env", ENV)
        (self.root / "sparse").unlink()
        subprocess.run(["cp", "-a", self.root, self.volume / "copy"], check=True)
        self.assertEqual(
            json.loads(self.scrubjay("scan", self.volume / "copy", "--json", expect=3).stdout)["summary"]["protected"],
            0,
        )
        self.scrubjay("run", self.volume / "copy", "--", "true", expect=125)
        self.scrubjay("migrate", self.volume / "copy", "--transparent", "--yes")
        self.scrubjay("revert", self.volume / "copy", "--yes")
        self.scrubjay("reset", self.volume / "copy", "--yes", expect=2)
        self.assertEqual(self.report("status")["directories"][0]["state"], "open")
        self.reboot()
        self.assertEqual(self.scrubjay("cat", self.root, "notes").stdout, TEXT)

    def test_a_second_container_cannot_take_the_app_id(self):
        other = self.write(self.volume / "other/file").parent
        self.assertIn(
            b"id of its own",
            self.scrubjay("first-run", other, "--app", "acme", "--assume", "same-install", "--yes", expect=2).stderr,
        )
        self.assertIn(
            str(self.root).encode(), self.scrubjay("run", other, "--app", "acme", "--", "true", expect=125).stderr
        )
        self.scrubjay("run", other, "--app", "typo", "--", "true", expect=125)

    def test_it_runs_without_its_marker_and_exports_a_dotenv_file(self):
        self.scrubjay("put", self.root, ".env", stdin=ENV.encode())
        self.open()
        (self.root / ".scrubjay-install").unlink()
        self.assertEqual(
            self.scrubjay("run", self.root, "--env-from", ".env", "--", "printenv", "DB_PASSWORD").stdout,
            b"x7Gq93kfLw2zPq\n",
        )

    def test_a_lost_label_is_put_back(self):
        for opens in (True, False):
            self.scrubjay(*(["run", self.root, "--", "true"] if opens else ["lock", self.root]))
            os.removexattr(self.root, "user.scrubjay")
            self.assert_whole()
        os.removexattr(self.root, "user.scrubjay")
        self.scrubjay("revert", self.root, "--yes")
        self.assertIsNone(policy_of(self.root))
