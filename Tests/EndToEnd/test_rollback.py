"""Undoing one migration, copies and instances of a container, and a home that is lost."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

from harness.product import CHECKOUT, files_holding, require, snapshot
from harness.rollback import ASIDE, ServiceCase, contents
from harness.transparent import VolumeCase, policy_of

PASSWORD, TOKEN = "x7Gq93kfLw2zPq", "Tk4Hd81mxTr6yVb"
ENV = f"DB_PASSWORD={PASSWORD}\nAPI_TOKEN={TOKEN}\n"
FIRST = [
    {"match": "f", "migrate": "protect", "class": "none"},
    {"match": ".env", "migrate": "lift", "keys": "DB_PASSWORD"},
]
SECOND = [{"match": ["f", "g"], "migrate": "protect", "class": "complete"}, {"match": ".env", "migrate": "lift"}]


class Service(ServiceCase):
    def setUp(self):
        super().setUp()
        self.populate(self.root)
        self.write_policy(*FIRST)

    def populate(self, root):
        for name, text in (("f", f"f of {root.name}"), ("g", f"g of {root.name}"), (".env", ENV)):
            self.write(root / name, text)

    def classes(self, root="c"):
        return {file["path"]: file["class"] for file in self.report("ls", root)["files"]}


class Only(Service):
    def test_it_undoes_the_second_release_and_leaves_the_first(self):
        self.migrate()
        before = (self.classes(), self.items(), (self.root / ".env").read_text())
        self.write_policy(*SECOND)
        for flags in (["--dry-run"], []):
            plan = self.save_plan("plan.json", *flags)
            self.migrate()
            self.assertEqual(self.classes(), {".env": "unprotected", "f": "complete", "g": "complete"})
            self.revert("--only", plan)
            self.assertEqual((self.classes(), self.items(), (self.root / ".env").read_text()), before)
            self.revert("--only", plan, "--check")

    def test_a_plan_that_was_not_carried_out_undoes_nothing(self):
        plan = self.save_plan("plan.json", "--dry-run")
        self.assertEqual(self.revert("--only", plan, "--app", "acme")["steps"], [])

    def test_an_item_that_was_there_before_stays(self):
        self.migrate()
        self.write("c/.env", ENV)
        self.revert("--only", self.save_plan("plan.json"))
        self.assertEqual(((self.root / ".env").read_text(), list(self.items())), (ENV, [".env:DB_PASSWORD"]))
        self.revert("--only", "plan.json", "--check")

    def test_a_result_that_was_moved_or_damaged_is_named(self):
        self.write("c/sub/h")
        with closing(sqlite3.connect(self.root / "app.db")) as database:
            database.execute("CREATE TABLE t (x)")
        self.write_policy({"match": "**", "migrate": "protect"})
        plan = self.save_plan("plan.json")
        (self.root / "sub").rename(self.root / "moved")
        (self.root / "app.db").rename(self.root / "app.db.corrupt")
        os.utime(self.write("c/app.db"), (1, 1))
        os.truncate(self.root / "f.age", 0)
        (self.root / "g.age").unlink()
        report = self.revert("--only", plan, expect=1)
        failed = {step["path"] for step in report["steps"] if "error" in step}
        self.assertEqual(failed, {"moved/h.age", "app.db.corrupt", "f.age"})
        os.truncate(self.root / "moved/h.age", 60)
        self.assertEqual(self.codes(self.revert(expect=1)), {"damaged"})

    def test_a_name_that_is_not_text(self):
        self.write(os.fsdecode(b"c/\xff\n"), "odd")
        self.write_policy({"match": "*", "migrate": "protect"})
        before = contents(self.root)
        self.revert("--only", self.save_plan("plan.json"))
        self.assertEqual(contents(self.root), before)

    def test_any_other_file_is_refused(self):
        plan = self.migrate()
        before = contents(self.root)
        others = [plan | {"app": "other"}, plan | {"command": "purge"}, plan | {"steps": [{}]}, plan | {"steps": 1}, []]
        for text in [*map(json.dumps, others), "", json.dumps(plan)[:-9]]:
            self.assertEqual(self.revert("--only", self.write("bad.json", text), expect=2)["error"]["code"], "usage")
        self.revert("--only", "absent.json", expect=2)
        self.assertEqual(contents(self.root), before)


class OnlyTransparent(VolumeCase):
    def test_files_and_items_are_protected_one_by_one_again(self):
        self.scrubjay("init", "--no-passcode")
        self.write("v/c/f", "planted-content")
        self.write("v/c/.env", ENV)
        with closing(sqlite3.connect(self.root / "app.db")) as database:
            database.execute("CREATE TABLE t (x)")
        self.write_policy(*FIRST, {"match": "app.db", "migrate": "protect"})
        self.scrubjay("migrate", self.root, "--policy", "policy.json", "--yes")
        state = [["ls", self.root], ["keychain", "list", "--app", "acme"]]

        def look():
            listing, items = (self.report(*words) for words in state)
            return listing["files"], [(item["account"], item["accessible"]) for item in items["items"]]

        before = look()
        self.write("plan.json", self.scrubjay("migrate", self.root, "--transparent", "--yes", "--json").stdout)
        self.assertNotIn("plain", self.scrubjay("revert", self.root, "--only", "plan.json", "--yes").stderr.decode())
        self.assertEqual((look(), policy_of(self.root)), (before, None))
        self.assertEqual(self.scrubjay("cat", self.root, "f").stdout, b"planted-content")

    def test_a_loser_stays_inside_its_transparent_directory(self):
        self.scrubjay("init", "--no-passcode")
        self.write("v/c/data/f", "planted-old")
        self.write_policy({"match": "data", "migrate": "protect"})
        migrate = ["migrate", self.root, "--policy", "policy.json", "--yes"]
        self.scrubjay(*migrate)
        self.write("v/c/data/f", "planted-new")
        self.write_policy({"match": "/data", "migrate": "protect", "transparent": True})
        self.scrubjay(*migrate, "--on-conflict", "plain")
        self.scrubjay(*migrate, "--check")
        self.assertEqual(self.report("check", self.root)["setAside"], [{"path": f"data/{ASIDE}/1/f"}])
        self.scrubjay("run", self.root, "--", "true")
        self.assertEqual(contents(self.root), {"data/f": b"planted-new", f"data/{ASIDE}/1/f": b"planted-old"})


class AllOrNothing(Service):
    def assert_refused(self, code):
        before = snapshot(self.scratch)
        for flags in (["--dry-run"], []):
            report = self.migrate("--all-or-nothing", *flags, expect=2)
            self.assertEqual((report["error"]["code"], self.codes(report)), ("would-fail", {code}))
        self.assertEqual(snapshot(self.scratch), before)

    def test_an_open_file(self):
        with (self.root / "f").open():
            self.assert_refused("busy")
        self.migrate("--all-or-nothing")

    def test_a_locked_key(self):
        self.scrubjay("passcode", "--new-passcode-file", self.write("pass", "p"))
        self.assert_refused("locked")
        self.migrate("--all-or-nothing", "--passcode-file", "pass")


class Copies(Service):
    def setUp(self):
        super().setUp()
        self.migrate()
        subprocess.run(["cp", "-a", self.root, self.scratch / "copy"], check=True)

    def assert_whole(self, root="c"):
        self.revert(root=root)
        self.assertEqual(contents(self.scratch / root), {".env": ENV.encode(), "f": b"f of c", "g": b"g of c"})

    def test_a_rehearsal_leaves_the_original_whole(self):
        self.assert_whole("copy")
        self.revert("--check", root="copy")
        self.migrate(root="copy")
        self.write("copy/.env", "DB_PASSWORD=another-one\n")
        self.migrate("--on-conflict", "plain", root="copy", expect=1)
        self.revert("--on-conflict", "plain", root="copy")
        for command in ("logout", "reset"):
            for flag in ("--dry-run", "--yes"):
                self.assertIn("--shared-keys", self.report(command, "copy", flag, expect=2)["error"]["hint"])
        self.assert_whole()

    def test_shared_keys_goes_ahead(self):
        self.scrubjay("reset", "copy", "--yes", "--shared-keys", expect=3)
        self.scrubjay("cat", "c", "f", expect=1)

    def test_where_the_original_is_not_found_only_a_copy_is_warned_of(self):
        self.root.rename(self.scratch / "moved")
        self.root.mkdir()

        def warnings(root):
            runs = (["revert"], ["logout", "--shared-keys"], ["reset", "--shared-keys"])
            return [" ".join(self.report(*words, root, "--dry-run")["warnings"]) for words in runs]

        self.assertEqual(["may be a copy" in text for text in warnings("copy")], [True] * 3)
        self.assertEqual(["copy" in text for text in warnings("moved")], [False] * 3)
        self.scrubjay("first-run", "copy")
        self.assertEqual(["may be a copy" in text for text in warnings("copy")], [True] * 3)

    def test_a_second_instance_is_led_to_an_id_of_its_own(self):
        self.populate(self.scratch / "second")
        for words in (["migrate", "second", "--yes"], ["first-run", "second", "--yes"]):
            hint = self.report(*words, "--policy", "policy.json", expect=2)["error"]["hint"]
            self.assertEqual(re.findall(r"--[\w-]+", hint), ["--own-id"])
        for _ in range(2):
            report = self.report("first-run", "second", "--app", "acme", "--policy", "policy.json", "--own-id", "--yes")
        self.assertEqual(self.migrate(root="second")["app"], report["app"])
        self.assertEqual(self.report("status")["apps"], ["acme", report["app"]])
        self.scrubjay("reset", "second", "--yes", expect=3)
        self.assert_whole()


class Recipe(Service):
    def upgrade(self, *check, root="c", expect=0):
        environment = self.environment | {"PATH": f"{self.binary.parent}:{self.environment['PATH']}"}
        command = [CHECKOUT / "docs/recipes/upgrade.sh", root, "policy.json", "backup.age", self.recipient(), *check]
        result = subprocess.run(command, cwd=self.scratch, env=environment, capture_output=True, text=True)
        self.assertEqual(result.returncode, expect, result.stdout + result.stderr)

    def test_what_the_failed_release_wrote_goes_aside(self):
        before = contents(self.root)
        for ending in ("false", "true"):
            self.upgrade("sh", "-c", f": >c/f; echo DB_PASSWORD=theirs >>c/.env; {ending}", expect=1)
            now, number = contents(self.root), max(os.listdir(self.root / ASIDE))
            self.assertEqual(now[f"{ASIDE}/{number}/f"], b"")
            self.assertIn(b"theirs", now[f"{ASIDE}/{number}/.env"])
            self.assertEqual({name: now[name] for name in now if ASIDE not in name}, before)
        self.upgrade("true")
        self.revert()

    def test_it_rolls_back_its_own_migration_also_after_a_kill(self):
        self.upgrade("true")
        before = (self.classes(), self.items())
        self.write_policy(*SECOND)
        self.upgrade("sh", "-c", "kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat)", expect=-9)
        self.upgrade("false", expect=1)
        shutil.rmtree(self.root / ASIDE)
        self.assertEqual((self.classes(), self.items()), before)

    def test_an_empty_directory_costs_no_secret(self):
        self.upgrade("true")
        self.root.rename(self.scratch / "old")
        for name, code in (("c", 1), ("second", 0)):
            (self.scratch / name).mkdir()
            self.upgrade("true", root=name, expect=code)
        self.assertEqual(list(self.items()), [".env:DB_PASSWORD"])

    def test_two_instances_with_one_policy_and_one_home(self):
        self.populate(self.scratch / "second")
        self.write("second/.env", "DB_PASSWORD=its-own-Zq8Kd93L\n")
        before = contents(self.scratch / "second")
        self.upgrade("true")
        self.upgrade("false", root="second", expect=1)
        shutil.rmtree(self.scratch / "second" / ASIDE)
        self.assertEqual(contents(self.scratch / "second"), before)
        for root in ("second", "c"):
            self.upgrade("true", root=root)
        for root, password in (("c", PASSWORD), ("second", "its-own-Zq8Kd93L")):
            self.assertEqual(self.cat("f", root), f"f of {root}".encode())
            self.assertIn(password.encode(), self.scrubjay("cat", root, ".env", "--with-secrets").stdout)


class LostHome(Service):
    def setUp(self):
        super().setUp()
        self.migrate()
        self.key = ["--recipient", self.recipient()]

    def backup(self, *flags, expect=0):
        return self.report("backup", "backup.age", *self.key, "--replace", *flags, expect=expect)

    def lose_home(self):
        shutil.rmtree(self.home)
        self.scrubjay("init", "--no-passcode")

    def test_the_backup_survives_and_brings_everything_back_whatever_was_done_meanwhile(self):
        self.backup()
        saved = (self.scratch / "backup.age").read_bytes()
        self.lose_home()
        self.backup(expect=2)
        self.assertRegex(self.migrate(expect=2)["error"]["hint"], "restore.*only without")
        self.scrubjay("first-run", "c", "--assume", "same-install", "--yes")
        self.write_policy(*SECOND)
        self.assertEqual(self.codes(self.migrate(expect=1)), {"unknown-key"})
        self.backup(expect=2)
        self.assertEqual((self.scratch / "backup.age").read_bytes(), saved)
        self.scrubjay("restore", "backup.age", "--identity", "identity")
        self.assertNotIn("keptBackup", self.backup())
        self.lose_home()
        self.scrubjay("restore", "backup.age", "--identity", "identity")
        self.scrubjay("check", "c")
        identities = self.write("keys", self.scrubjay("key", "export", "--app", "acme").stdout)
        for name in "fg":
            self.assertEqual(
                subprocess.check_output(["age", "-d", "-i", identities, self.root / f"{name}.age"]), self.cat(name)
            )
        shutil.copytree(self.root, self.scratch / "saved")
        self.revert()
        self.assertEqual(contents(self.root), {".env": ENV.encode(), "f": b"f of c", "g": b"g of c"})
        self.scrubjay("reset", "c", "--yes")
        self.assertEqual(list(self.home.rglob("files*")), [])

    def test_a_passphrase_backup_is_as_safe(self):
        self.key = ["--passphrase-file", self.write("phrase", "long phrase")]
        self.backup()
        self.lose_home()
        self.scrubjay("keychain", "set", "--app", "acme", "--service", "s", "--account", "a", stdin=b"v")
        self.backup(expect=2)

    def test_a_backup_of_fewer_apps_replaces_none(self):
        self.scrubjay("keychain", "set", "--app", "other", "--service", "s", "--account", "a", stdin=b"v")
        self.backup()
        self.assertIn("acme", self.backup("--app", "other", expect=2)["error"]["message"])

    def test_one_that_may_hold_other_keys_is_kept_beside_the_new_one(self):
        self.backup()
        for number, forget in enumerate(
            [(self.home / "backups").unlink, self.revert, lambda: self.scrubjay("reset", "c", "--yes", expect=3)]
        ):
            saved = (self.scratch / "backup.age").read_bytes()
            forget()
            self.assertEqual(self.backup()["keptBackup"], f"backup.age.{number + 1}")
            self.assertEqual((self.scratch / f"backup.age.{number + 1}").read_bytes(), saved)
            self.assertNotIn("keptBackup", self.backup())


class Ownership(Service):
    def encrypt_with_age(self, name, *flags):
        require("age")
        identity = self.scrubjay("key", "export", "--app", "acme").stdout.splitlines()[2]
        command = ["age", "-e", "-i", self.write("keys", identity), "-o", self.root / name, *flags]
        subprocess.run(command, input=b"by stock age", check=True)

    def test_a_file_that_stock_age_encrypted_to_the_apps_key_is_the_apps(self):
        self.migrate()
        self.encrypt_with_age("stock.age")
        self.encrypt_with_age("armored.age", "-a")
        self.assertEqual((self.cat("stock"), self.report("check", "c")["summary"]["files"]), (b"by stock age", 3))
        self.write_policy({"match": "stock", "reset": "keep"})
        plan = self.report("reset", "c", "--policy", "policy.json", "--dry-run", expect=1)
        self.assertIn(("wipe", "armored.age"), [(step["action"], step["path"]) for step in plan["steps"]])
        self.revert()
        self.assertEqual([contents(self.root)[name] for name in ("stock", "armored")], [b"by stock age"] * 2)

    def test_while_locked_it_is_not_taken_for_somebody_elses(self):
        self.migrate()
        self.encrypt_with_age("stock.age")
        self.scrubjay("passcode", "--new-passcode-file", self.write("pass", "p"))
        self.assertIn("stock.age", [step["path"] for step in self.revert(expect=4)["steps"] if "error" in step])
        self.write_policy({"match": "stock.age", "reset": "keep"})
        self.scrubjay("reset", "c", "--policy", "policy.json", "--yes", expect=4)
        self.assertEqual(self.scrubjay("cat", "c", "stock", "--passcode-file", "pass").stdout, b"by stock age")

    def test_the_outer_of_two_containers_leaves_the_inner_alone(self):
        self.populate(self.root / "inner")
        self.write_policy(*FIRST, app="inner")
        self.migrate(root="c/inner")
        before = contents(self.root / "inner")
        self.write_policy({"match": "**", "migrate": "protect", "purge": "wipe"})
        for command in ("migrate", "purge", "reset"):
            result = self.scrubjay(command, "c", "--policy", "policy.json", "--yes", expect=1)
            self.assertIn(b"c/inner is the container of inner", result.stderr)
        self.assertEqual(contents(self.root / "inner"), before)
        self.write_policy({"match": "inner", "migrate": "keep"}, {"match": "**", "migrate": "protect"})
        self.migrate()

    def test_an_outer_container_that_has_protected_the_inner_is_named(self):
        self.populate(self.root / "inner")
        self.write_policy(*FIRST, app="inner")
        self.migrate(root="c/inner")
        self.write_policy({"match": "**", "migrate": "protect"})
        # Earlier releases went into it.
        marker = (self.root / "inner/.scrubjay-install").rename(self.scratch / "marker")
        self.migrate(expect=1)
        marker.rename(self.root / "inner/.scrubjay-install")
        errors = [step["error"] for step in self.revert(root="c/inner", expect=1)["steps"] if "error" in step]
        self.assertEqual([f"revert {self.root} first" in error["hint"] for error in errors], [True] * 3)
        self.revert()
        self.revert(root="c/inner")
        self.assertEqual(files_holding([PASSWORD], self.root), [self.root / ".env", self.root / "inner/.env"])

    def test_the_plan_names_the_glob_that_matched(self):
        self.write_policy({"match": ["absent", "g", "f"], "migrate": "protect"})
        reasons = {step["path"]: step["reason"] for step in self.migrate()["steps"]}
        self.assertEqual([reasons[name] for name in "fg"], [f"the policy's rule for {name}" for name in "fg"])

    def test_sql_that_would_change_no_row_is_no_step(self):
        script = """CREATE TABLE users (token); INSERT INTO users VALUES ('t'); CREATE INDEX i ON users (token);
            CREATE VIRTUAL TABLE words USING fts5 (w); INSERT INTO words VALUES ('a'), ('b'); CREATE TABLE s (x)"""
        with closing(sqlite3.connect(self.root / "app.db")) as database:
            database.executescript(script)
        sql = ["UPDATE users SET token = ''", "DELETE FROM words WHERE w = 'a'", "DELETE FROM s"]
        self.write_policy(
            {"match": "app.db", "migrate": "protect", "logout": "redact", "sql": sql}, accept=[{"match": ".env"}]
        )
        logout = ["logout", "c", "--policy", "policy.json"]
        self.scrubjay(*logout, "--check", expect=3)
        self.scrubjay(*logout, "--yes")
        self.scrubjay(*logout, "--check")
        self.migrate()
        self.scrubjay(*logout, "--check")
        for statement in (b"INSERT INTO s VALUES (1)", b"UPDATE users SET token = 'again'"):
            self.scrubjay("sql", "c", "app.db", stdin=statement)
            self.scrubjay(*logout, "--check", expect=3)
            self.scrubjay(*logout, "--yes")
            self.scrubjay(*logout, "--check")
