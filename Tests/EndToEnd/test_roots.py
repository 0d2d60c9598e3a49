"""An app with several directories, and with several accounts."""

import shutil
import subprocess

from harness.mounts import unmount_below
from harness.product import CHECKOUT, files_holding, needs_root, snapshot
from harness.rollback import ServiceCase, contents

TOKEN = "Jd83kQp1Zx7Lm4Vb9Nw2Rt6Hy5Cs0Fa"
ROOTS = {"cache": "~/.cache/acme", "state": "$XDG_STATE_HOME/acme", "absent": "$XDG_DATA_HOME/acme"}


class Roots(ServiceCase):
    def setUp(self):
        super().setUp()
        self.cache, self.state = self.scratch / "user/.cache/acme", self.scratch / "user/.local/state/acme"
        self.write("c/notes", "in the container")
        self.write(self.state / "notes", "in the root")
        self.write(self.state / ".env", f"API_TOKEN={TOKEN}\nMODE=dark\n")
        self.write(self.cache / "images/1", "a picture")
        self.other = self.write("user/.cache/other/file")
        self.write_policy(
            {"root": "cache", "match": "**", "purge": "wipe", "logout": "wipe", "reset": "wipe"},
            {"root": "state", "match": ".env", "migrate": "lift", "logout": "wipe", "reset": "wipe"},
            {"root": "state", "match": "**", "migrate": "protect", "reset": "wipe"},
            {"root": "absent", "match": "**", "reset": "wipe"},
            {"match": "**", "migrate": "protect", "reset": "wipe"},
            roots=ROOTS,
        )

    def test_one_plan_protects_all_and_revert_gives_all_back(self):
        before = contents(self.scratch / "user")
        planned = [step["path"] for step in self.migrate("--dry-run")["steps"]]
        self.assertEqual(contents(self.scratch / "user"), before)
        self.assertEqual([step["path"] for step in self.migrate()["steps"]], planned)
        self.assertIn(str(self.state / "notes"), planned)
        self.assertEqual(set(contents(self.state)), {".env", "notes.age"})
        self.assertEqual(files_holding([TOKEN, "in the root"], self.scratch), [])
        self.assertEqual((self.cat("notes"), self.cat(self.state / "notes")), (b"in the container", b"in the root"))
        self.assertEqual(self.report("check", "c")["problems"], [])
        whole = (self.state / "notes.age").read_bytes()
        self.write(self.state / "notes.age", whole[:-1])
        self.report("check", "c", expect=1)
        self.write(self.state / "notes.age", whole)
        self.assertFalse(self.migrate()["summary"]["changed"])
        self.revert()
        self.assertEqual((contents(self.scratch / "user"), self.items()), (before, {}))

    def test_a_saved_plan_is_undone_in_the_roots_too(self):
        before = contents(self.scratch / "user")
        self.revert("--only", self.save_plan("plan.json"))
        self.assertEqual(contents(self.scratch / "user"), before)

    def test_purge_logout_and_reset_each_take_their_share(self):
        self.migrate()
        self.report("purge", "c", "--yes")
        self.assertEqual((contents(self.cache), len(self.items())), ({}, 1))
        self.report("logout", "c", "--yes")
        self.assertEqual((set(contents(self.state)), self.items()), ({"notes.age"}, {}))
        self.report("reset", "c", "--yes")
        self.assertEqual(set(contents(self.scratch / "user")), {".cache/other/file"})

    def test_a_rotation_reaches_a_root_that_the_environment_no_longer_names(self):
        self.migrate()
        self.environment["XDG_STATE_HOME"] = str(self.scratch / "elsewhere")
        old = (self.state / "notes.age").read_bytes()
        self.report("key", "rotate", "c", "--yes")
        self.assertNotEqual((self.state / "notes.age").read_bytes(), old)
        self.assertEqual(self.cat(self.state / "notes"), b"in the root")

    def test_a_token_that_stays_in_a_root_is_named(self):
        self.write(self.state / "log", f"sent {TOKEN}\n")
        self.write_policy({"root": "state", "match": ".env", "logout": "wipe"}, roots=ROOTS)
        report = self.report("logout", "c", "--policy", "policy.json", "--yes", expect=3)
        self.assertEqual([(each["root"], each["path"]) for each in report["findings"]], [(str(self.state), "log")])
        text = self.scrubjay("logout", "c", "--policy", "policy.json", "--yes", expect=3).stdout
        self.assertIn(bytes(self.state / "log"), text)

    def test_scan_and_sanitize_take_in_the_roots(self):
        self.assertIn(".env", str(self.report("scan", "c", "--policy", "policy.json", expect=3)["findings"]))
        self.report("sanitize", "c", "--policy", "policy.json", "--yes", expect=3)
        self.report("sanitize", "c", "--policy", "policy.json", "--yes", "--mask", expect=None)
        self.assertEqual(files_holding([TOKEN], self.scratch), [])

    def test_a_copy_leaves_the_roots_to_the_original(self):
        self.migrate()
        shutil.copytree(self.root, self.scratch / "copy")
        before = snapshot(self.scratch / "user")
        self.revert(root="copy")
        self.assertEqual(snapshot(self.scratch / "user"), before)

    def test_a_root_that_is_away_is_no_success_until_a_link_leads_to_it(self):
        before = contents(self.state)
        self.migrate()
        moved = self.state.rename(self.scratch / "moved")
        for words in (["check", "c"], ["revert", "c", "--yes"], ["key", "rotate", "c", "--yes"]):
            self.assertIn(b"for which a link will do", self.scrubjay(*words, expect=1).stderr)
        self.assertTrue(self.migrate()["warnings"])
        self.state.symlink_to(moved)
        self.assertIn(TOKEN.encode(), self.scrubjay("run", "c", "--env-from", self.state / ".env", "--", "env").stdout)
        self.report("key", "rotate", "c", "--yes")
        self.revert()
        self.assertEqual(contents(moved), before)

    @needs_root
    def test_keys_stay_while_the_disk_of_a_root_is_not_mounted(self):
        disk = self.state.rename(self.scratch / "disk")
        self.addCleanup(unmount_below, self.scratch)
        self.sh(f"mkdir {self.state}; mount --bind {disk} {self.state}")
        self.migrate()
        self.sh(f"umount {self.state}; echo started > {self.state}/log")
        for command in (["key", "rotate"], ["logout"], ["migrate"], ["revert"], ["revert"], ["key", "rotate"]):
            self.assertIn(b"not mounted", self.scrubjay(*command, "c", "--yes", expect=1).stderr)
        self.assertEqual(set(contents(self.state)), {"log"})
        self.sh(f"mount --bind {disk} {self.state}")
        self.assertEqual(self.cat(self.state / "notes"), b"in the root")

    def test_reset_keeps_the_keys_of_what_a_rule_may_keep_in_a_root_that_is_away(self):
        self.write_policy({"root": "state", "match": "**", "migrate": "protect", "reset": "keep"}, roots=ROOTS)
        self.migrate()
        moved = self.state.rename(self.scratch / "moved")
        self.report("reset", "c", "--yes", expect=1)
        moved.rename(self.state)
        self.assertEqual(self.cat(self.state / "notes"), b"in the root")

    def test_a_directory_in_a_roots_place_is_not_that_root_until_the_user_says_so(self):
        self.migrate()
        moved = self.state.rename(self.scratch / "moved")
        self.write(self.state / "log")
        self.migrate(expect=None)
        self.report("key", "rotate", "c", "--yes", expect=1)
        shutil.copy(moved / "notes.age", self.state)
        self.report("key", "rotate", "c", "--yes", "--shared-keys")
        self.report("key", "rotate", "c", "--yes")
        self.assertEqual(self.cat(self.state / "notes"), b"in the root")

    def test_a_backup_knows_the_roots(self):
        self.migrate()
        self.scrubjay("backup", "keys.age", "--recipient", self.recipient())
        self.environment.update(SCRUBJAY_HOME=str(self.scratch / "new"), XDG_STATE_HOME=str(self.scratch / "other"))
        self.scrubjay("init", "--no-passcode")
        self.scrubjay("restore", "keys.age", "--identity", "identity")
        self.report("key", "rotate", "c", "--yes")
        self.assertEqual(self.cat(self.state / "notes"), b"in the root")

    def test_an_empty_container_is_no_fresh_install_while_a_root_has_data(self):
        self.migrate()
        shutil.rmtree(self.root)
        self.root.mkdir()
        self.report("first-run", "c", "--policy", "policy.json", "--yes", expect=2)
        self.assertEqual(len(self.items()), 1)

    def test_a_later_migration_forgets_a_place_without_protected_data(self):
        self.write_policy({"root": "r", "match": "**", "purge": "wipe"}, roots={"r": "$PLACE"})
        for place in ("old", "new"):
            self.write(f"{place}/file")
            self.environment["PLACE"] = str(self.scratch / place)
            self.migrate()
        self.report("purge", "c", "--yes")
        self.assertEqual([(self.scratch / place / "file").exists() for place in ("old", "new")], [True, False])

    def test_no_variable_widens_a_root(self):
        self.write("acme/file")
        for value in ("", ".", "relative"):
            self.environment["XDG_STATE_HOME"] = value
            paths = [step["path"] for step in self.migrate("--dry-run")["steps"]]
            self.assertIn(str(self.state / "notes"), paths)
        self.environment.update(EMPTY="", RELATIVE="user", WIDE=self.environment["HOME"])
        (self.scratch / "user/link").symlink_to(".cache")
        self.write("other/in/file")
        self.write("other/.scrubjay-install")
        self.write("above/config/app/file")
        self.environment["XDG_CONFIG_HOME"] = str(self.scratch / "above/config")
        for place, code in (("other/in", "conflict"), ("above", "dangerous-target")):
            self.write_policy({"root": "r", "match": "**", "purge": "wipe"}, roots={"r": str(self.scratch / place)})
            self.assertEqual(
                self.report("purge", "c", "--policy", "policy.json", "--dry-run", expect=2)["error"]["code"], code
            )
        places = [
            "$UNSET/acme",
            "$EMPTY/acme",
            "$RELATIVE/.cache",
            "$WIDE",
            "~",
            "~/",
            "/",
            "acme",
            "~/.cache",
            "~/link",
        ]
        for place in [*places, "$XDG_CACHE_HOME", "~/.cache/acme/..", "/etc", str(self.home), str(self.root / "in")]:
            with self.subTest(place):
                self.write_policy({"root": "r", "match": "**", "purge": "wipe"}, roots={"r": place})
                report = self.report("purge", "c", "--policy", "policy.json", "--dry-run", expect=2)
                self.assertIn(report["error"]["code"], ("policy", "dangerous-target"))


class FirstRecord(ServiceCase):
    def test_the_record_of_roots_as_it_was_first_written(self):
        if subprocess.run(["unshare", "-Urm", "true"], capture_output=True).returncode:
            self.skipTest("needs user namespaces")
        script = f"""rm -r c home; mount --bind . /srv; cd /srv; export SCRUBJAY_HOME=/srv/home
            tar --xattrs -xzf {CHECKOUT}/Tests/Fixtures/roots-1.tar.gz
            {self.binary} cat c /srv/state/file"""
        self.write("script", script)
        self.assertEqual(self.sh("unshare -Urm bash -e script"), b"value")


class Accounts(ServiceCase):
    NAMES = ("ann", "anna", "a*", "[a]nn")

    def setUp(self):
        super().setUp()
        self.write_policy({"match": "accounts/{account}/**", "logout": "wipe"}, {"match": "common", "logout": "wipe"})
        self.write("c/common")
        for number, name in enumerate(self.NAMES):
            self.write(f"c/accounts/{name}/session.json", f'{{"accessToken": "{number}{TOKEN[number:]}{number}"}}')
            item = ["--app", "acme", "--service", "api", "--account", name]
            self.scrubjay("keychain", "set", *item, stdin=f"{number}{TOKEN[number:]}{number}".encode())
        self.migrate()

    def test_each_name_takes_its_own_files_and_items(self):
        left = set(self.NAMES)
        for name in ("a*", "[a]nn", "ann"):
            self.report("logout", "c", "--account", name, "--yes")
            left.remove(name)
            self.assertEqual(set(contents(self.root)), {"common", *(f"accounts/{each}/session.json" for each in left)})
            self.assertEqual(set(self.items()), {f"api:{each}" for each in left})

    def test_without_a_name_all_go(self):
        self.report("logout", "c", "--yes")
        self.assertEqual((contents(self.root), self.items()), ({}, {}))

    def test_a_copy_of_the_accounts_token_is_named(self):
        self.write("c/log", f"sent 0{TOKEN}0\n")
        report = self.report("logout", "c", "--account", "ann", "--yes", expect=3)
        self.assertEqual([finding["path"] for finding in report["findings"]], ["log"])

    def test_what_is_no_name_is_refused(self):
        before = snapshot(self.root)
        for name in ("", ".", "..", "ann/..", "/"):
            self.report("logout", "c", "--account", name, "--yes", expect=2)
        self.assertEqual(snapshot(self.root), before)


class ReactNative(ServiceCase):
    def test_logout_takes_async_storage_and_mmkv(self):
        stores = [
            "Library/Application Support/acme/RCTAsyncLocalStorage_V1/manifest.json",
            "Documents/mmkv/mmkv.default",
        ]
        for name in (*stores, "Documents/RCTAsyncLocalStorage_V1/manifest.json"):
            self.write(self.root / name, f'{{"auth": "{TOKEN}"}}')
        self.write("c/Documents/note")
        self.report("logout", "c", "--app", "acme", "--profile", "ios-app", "--yes")
        self.assertEqual(set(contents(self.root)), {"Documents/note"})
