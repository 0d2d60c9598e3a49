"""The main job, on our own container, on generated ones and on other projects' real files."""

import hashlib
import json
import os
import plistlib
import shutil
import subprocess

from harness.legacy import APP, DATABASE, METADATA, PREFERENCES, empty_container, legacy_container
from harness.product import (
    SHARED,
    ProductCase,
    files_holding,
    leftovers,
    long,
    needs_root,
    needs_shared,
    require,
    snapshot,
)


class Migrate(ProductCase):
    def setUp(self):
        super().setUp()
        self.root = self.scratch / "c"
        self.scrubjay("init", "--no-passcode")

    def test_leaves_no_plaintext_and_loses_nothing(self):
        legacy = legacy_container(self.root)
        self.assertEqual(len(files_holding(legacy.secrets, self.root)), 5)
        report = self.report("migrate", "c", "--yes")
        self.assertEqual({step["status"] for step in report["steps"]}, {"done"})
        self.assertEqual(files_holding(legacy.secrets, self.scratch) + leftovers(self.scratch), [])
        for name, content in legacy.documents.items():
            self.assertEqual(self.scrubjay("cat", "c", name).stdout, content)
        for (service, account), value in legacy.lifted.items():
            item = ["--app", APP, "--service", service, "--account", account]
            self.assertEqual(self.scrubjay("keychain", "get", *item).stdout, value)
        self.assertEqual(plistlib.loads((self.root / PREFERENCES).read_bytes()), {"auth": {}, "theme": "dark"})
        rows = self.scrubjay("sql", "c", DATABASE, stdin=b"SELECT * FROM notes").stdout.decode()
        self.assertEqual(rows, "".join(f"{number}|{text}\n" for number, text in legacy.rows))
        self.assertEqual(list((self.root / "Library/Caches").iterdir()), [])

    def test_second_run_has_nothing_to_do(self):
        legacy_container(self.root)
        self.scrubjay("migrate", "c", "--check", expect=3)
        self.scrubjay("migrate", "c", "--yes")
        before = snapshot(self.scratch, times=True)
        self.scrubjay("migrate", "c", "--check")
        report = self.report("migrate", "c")
        self.assertEqual((report["steps"], report["summary"]["changed"]), ([], False))
        self.assertEqual(snapshot(self.scratch, times=True), before)

    def test_metadata_carries_over_and_comes_back(self):
        legacy_container(self.root)
        notes = self.root / "Documents/notes.txt"
        os.setxattr(notes, "user.origin", b"mail")
        notes.chmod(0o440)
        os.utime(notes, ns=(10**18, 10**18 + 7))
        before = snapshot(self.root / "Documents")
        self.scrubjay("migrate", "c", "--yes")
        protected = notes.with_name("notes.txt.age")
        self.assertEqual((protected.stat().st_mode & 0o777, protected.stat().st_mtime_ns), (0o440, 10**18 + 7))
        self.scrubjay("revert", "c", "--yes")
        self.assertEqual(snapshot(self.root / "Documents"), before)
        self.assertEqual(os.getxattr(notes, "user.origin"), b"mail")

    def test_keep_caches_and_purge_alone(self):
        legacy_container(self.root)
        cached = self.root / "Library/Caches/response.json"
        self.scrubjay("migrate", "c", "--yes", "--keep-caches")
        self.assertEqual(list(cached.parent.iterdir()), [cached])
        shutil.rmtree(self.home)
        steps = self.report("purge", "c", "--yes")["steps"]
        self.assertEqual([(step["action"], step["path"]) for step in steps], [("wipe", "Library/Caches/response.json")])

    def test_upgrade_reencrypts_unless_a_rule_asks_for_the_class(self):
        empty_container(self.root, "acme")
        for name in ("Documents/mail", "Documents/inbox/new"):
            self.scrubjay("put", "c", name, "--class", "complete-unless-open", stdin=name.encode())
        old = (self.root / "Documents/mail.age").read_bytes()
        self.write_policy({"match": "Documents/inbox/**", "migrate": "protect", "class": "complete-unless-open"})
        self.scrubjay("upgrade", "c", "--yes", "--policy", "policy.json")
        classes = {file["path"]: file["class"] for file in self.report("ls", "c")["files"]}
        self.assertEqual(
            (classes["Documents/mail"], classes["Documents/inbox/new"]), ("complete", "complete-unless-open")
        )
        self.assertNotEqual((self.root / "Documents/mail.age").read_bytes()[-30:], old[-30:])
        self.assertEqual(self.scrubjay("cat", "c", "Documents/mail").stdout, b"Documents/mail")

    def test_case_6_a_taken_name_survives(self):
        empty_container(self.root)
        self.scrubjay("put", "c", "Documents/ours", stdin=b"protected")
        for name in ("ours", "plain", "plain.age"):
            self.write(f"c/Documents/{name}", name)
        before = snapshot(self.root)
        steps = self.report("migrate", "c", "--yes", expect=1)["steps"]
        self.assertEqual([step["error"]["code"] for step in steps], ["conflict"] * 3)
        self.assertEqual(snapshot(self.root), before)

    def test_original_goes_when_its_copy_matches(self):
        empty_container(self.root)
        self.scrubjay("put", "c", "Documents/a", stdin=b"same")
        self.write("c/Documents/a", "same")
        self.scrubjay("migrate", "c", "--yes")
        self.assertEqual(os.listdir(self.root / "Documents"), ["a.age"])

    def test_somebody_elses_age_file_is_left_alone(self):
        require("age")
        empty_container(self.root)
        subprocess.run(["age-keygen", "-o", self.scratch / "key"], check=True, capture_output=True)
        for name, flags in (("binary.age", []), ("armored.txt", ["-a"])):
            command = ["age", "-e", "-i", self.scratch / "key", "-o", self.root / "Documents" / name, *flags]
            subprocess.run(command, input=b"theirs", check=True)
        before = snapshot(self.root / "Documents")
        for command in ("migrate", "revert"):
            self.scrubjay(command, "c", "--yes")
        self.scrubjay("check", "c")
        self.assertEqual(snapshot(self.root / "Documents"), before)

    def test_case_11_damaged_preferences_stay(self):
        legacy_container(self.root)
        damaged = self.write("c/Library/Preferences/cut.plist", (self.root / PREFERENCES).read_bytes()[:-9])
        content = damaged.read_bytes()
        for command in ("migrate", "logout", "sanitize"):
            failed = [s for s in self.report(command, "c", "--yes", expect=1)["steps"] if s["status"] == "failed"]
            self.assertEqual(
                [(s["path"], s["error"]["code"]) for s in failed], [("Library/Preferences/cut.plist", "damaged")]
            )
            self.assertEqual(damaged.read_bytes(), content)

    def test_a_secret_that_differs_from_the_keychains_stays_in_both(self):
        legacy_container(self.root)
        item = ["--app", APP, "--service", PREFERENCES, "--account", "auth/token"]
        self.scrubjay("keychain", "set", *item, stdin=b"another")
        content = (self.root / PREFERENCES).read_bytes()
        self.scrubjay("migrate", "c", "--yes", expect=1)
        self.assertEqual((self.root / PREFERENCES).read_bytes(), content)
        self.assertEqual(self.scrubjay("keychain", "get", *item).stdout, b"another")

    def test_case_20_keys_inside_the_container_stay(self):
        legacy_container(self.root)
        self.write("c/tmp/secrets/..data/pass", "hunter2")
        (self.root / "tmp/secrets/pass").symlink_to("..data/pass")
        keys = ["--home", "c/Library/Caches/home", "--device-key-file", "c/Documents/key"]
        keys += ["--passcode-file", "c/tmp/secrets/pass"]
        self.scrubjay("init", *keys)
        self.write("c/Documents/policy.json", '{"version": 1}')
        kept = {
            path: (self.root / path).read_bytes()
            for path in ("Documents/key", "Documents/policy.json", "tmp/secrets/pass")
        }
        for command in ("migrate", "purge", "logout", "reset"):
            self.scrubjay(command, "c", "--yes", "--policy", "c/Documents/policy.json", *keys)
            self.assertEqual({path: (self.root / path).read_bytes() for path in kept}, kept)
        self.scrubjay("put", "c", "Documents/new", *keys)

    def test_refuses_what_it_has_no_rules_for(self):
        self.write("plain/notes.txt")
        for flags in ([], ["--profile", "plain"]):
            self.assertEqual(
                self.report("migrate", "plain", "--app", "a", "--yes", *flags, expect=2)["error"]["code"], "usage"
            )
        self.scrubjay("migrate", "plain", "--app", "a", "--yes", "--profile", "ios-app")
        self.assertTrue((self.scratch / "plain/notes.txt.age").exists())

    def test_refuses_disagreeing_app_ids_and_a_missing_home(self):
        legacy_container(self.root)
        before = snapshot(self.scratch, times=True)
        self.scrubjay("migrate", "c", "--yes", "--app", "com.other", expect=2)
        self.assertEqual(self.report("migrate", "c", "--yes", "--home", "hoem", expect=2)["error"]["code"], "no-home")
        self.assertEqual(snapshot(self.scratch, times=True), before)

    def test_case_20_commands_without_a_home_spare_its_device_key_too(self):
        empty_container(self.root)
        self.scrubjay("init", "--no-passcode", "--home", "keys", "--device-key-file", "c/tmp/key")
        self.scrubjay("sanitize", "c", "--yes", "--home", "keys")
        self.environment["SCRUBJAY_HOME"] = "keys"
        self.scrubjay("purge", "c", "--yes")
        self.scrubjay("wipe", "-r", "c", "--yes", expect=1)
        self.scrubjay("status", "--device-key-file", "c/tmp/key")

    def test_a_container_stays_an_ios_one_whatever_the_app_adds(self):
        legacy_container(self.root)
        (self.root / METADATA).unlink()
        self.write("other/Documents/x")
        self.assertIn(b"only keychain items", self.scrubjay("logout", "other", "--app", "other").stderr)
        self.scrubjay("migrate", "c", "--yes", "--app", APP)
        self.write("c/Exports/x")
        self.scrubjay("logout", "c", "--yes")
        self.assertEqual(os.listdir(self.root / "Library/Logs"), [])

    def test_overwriting_hard_links_spares_what_the_plan_keeps(self):
        empty_container(self.root)
        kept = [self.write("c/StoreKit/receipt", "content"), self.write("c/Documents/" + "n" * 253, "content")]
        for command, code in (("purge", 0), ("migrate", 1)):
            for index, file in enumerate(kept):
                os.link(file, self.root / f"tmp/{index}")
            self.scrubjay(command, "c", "--yes", "--hard-links", "overwrite", expect=code)
            self.assertEqual(
                ([file.read_text() for file in kept], os.listdir(self.root / "tmp")), (["content"] * 2, [])
            )

    def test_what_a_link_or_a_lost_suffix_hides_is_named(self):
        legacy_container(self.root)
        self.scrubjay("migrate", "c", "--yes")
        (self.root / "Library/Cookies").symlink_to(self.scratch / "temporary")
        self.assertIn(b"Library/Cookies is a link", self.scrubjay("logout", "c", "--dry-run", expect=1).stderr)
        (self.root / "Documents/notes.txt.age").rename(self.root / "Documents/notes.bak")
        self.assertIn(b"notes.bak", self.scrubjay("revert", "c", "--yes", expect=1).stderr)

    def test_a_plain_users_read_only_files_and_directories(self):
        legacy = legacy_container(self.root)
        os.setxattr(self.root / DATABASE, "user.origin", b"mail")
        self.as_plain_user()
        subprocess.run(["chmod", "-R", "a-w", self.root], check=True)
        before = snapshot(self.root / "Documents")
        self.scrubjay("migrate", "c", "--yes")
        self.assertEqual(files_holding(legacy.secrets, self.root) + leftovers(self.root), [])
        self.scrubjay("revert", "c", "--yes")
        self.assertEqual((snapshot(self.root / "Documents"), self.root.stat().st_mode & 0o200), (before, 0))

    @needs_root
    def test_a_group_or_owner_that_cannot_carry_over_is_settled_in_the_plan(self):
        empty_container(self.root)
        own, theirs = self.write("c/Documents/own"), self.write("c/Documents/theirs")
        self.as_plain_user()
        for file, owner, mode in ((own, -1, 0o660), (theirs, 0, 0o666)):
            os.chown(file, owner, 0)
            file.chmod(mode)
        for flag in ("--dry-run", "--yes"):
            report = self.report("migrate", "c", flag, expect=1)
            self.assertEqual([step["path"] for step in report["steps"] if "error" in step], ["Documents/theirs"])
            self.assertIn("not in group 0", report["warnings"][0])
        self.assertEqual(own.with_name("own.age").stat().st_mode & 0o777, 0o600)


@needs_shared
@long
class GeneratedContainers(ProductCase):
    def generate(self, seed):
        command = [SHARED / "tools/make-container", self.scratch / "c", "--seed", str(seed)]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    def migrate(self, seed):
        require("age")
        answers, root = self.generate(seed), self.scratch / "c"
        self.write("pass", "correct horse\n")
        self.environment["SCRUBJAY_PASSCODE_FILE"] = "pass"
        self.scrubjay("init")
        before = snapshot(self.scratch, times=True)
        self.scrubjay("migrate", "c", "--dry-run")
        self.assertEqual(snapshot(self.scratch, times=True), before)
        self.scrubjay("migrate", "c", "--yes")
        self.assertEqual(files_holding([secret["value"] for secret in answers["secrets"]], root, self.home), [])
        identity = self.write("identity", self.scrubjay("key", "export", "--app", answers["app"]).stdout)
        self.scrubjay("passcode", "--remove")
        for name, digest in answers["documents"].items():
            stock = subprocess.run(["age", "-d", "-i", identity, root / f"{name}.age"], check=True, capture_output=True)
            for content in (stock.stdout, self.scrubjay("cat", "c", name).stdout):
                self.assertEqual(hashlib.sha256(content).hexdigest(), digest)
        for item in answers["lifted"]:
            words = ["--app", answers["app"], "--service", item["service"], "--account", item["account"]]
            self.assertEqual(self.scrubjay("keychain", "get", *words).stdout.decode(), item["value"])
        after = snapshot(self.scratch, times=True)
        for name in answers["untouched"]:
            self.assertEqual(after[f"c/{name}"], before[f"c/{name}"])
        self.assertEqual([name for name in answers["doomed"] if list(root.glob(f"{name}*"))], [])
        database = answers["database"]
        script = f"SELECT count(*) FROM {database['table']}; PRAGMA user_version".encode()
        rows = self.scrubjay("sql", "c", database["path"], stdin=script).stdout.split()
        self.assertEqual(list(map(int, rows)), [database["rows"], database["userVersion"]])

    def test_seed_7(self):
        self.migrate(7)

    def test_seed_8(self):
        self.migrate(8)

    def test_seed_2024(self):
        self.migrate(2024)

    def test_real_files_are_handled_or_named_and_none_is_damaged(self):
        self.generate(3)
        root = self.scratch / "c"
        shutil.copytree(SHARED / "samples", root / "Documents/samples")
        for index, sample in enumerate(sorted((SHARED / "samples").rglob("*.plist"))):
            shutil.copy(sample, root / f"Library/Preferences/{index}-{sample.name}")
        subprocess.run(["chmod", "-R", "u+w", root], check=True)
        before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
        self.scrubjay("init", "--no-passcode")
        steps = self.report("migrate", "c", "--yes", expect=None)["steps"]
        failed = {step["path"] for step in steps if step["status"] == "failed"}
        self.assertEqual([path for path in failed if not path.startswith("Library/Preferences/")], [])
        plain = {file["path"] for file in self.report("ls", "c")["files"] if file["class"] == "unprotected"}
        named = {step["path"] for step in steps if step["status"] == "skipped"}
        self.assertEqual({path for path in plain if path.startswith("Documents/")} - named, set())
        self.scrubjay("revert", "c", "--yes")
        rewritten = {
            step["path"]: step["action"]
            for step in steps
            if step["action"] in ("wipe", "lift") or "live" in step["reason"]
        }
        for path, content in before.items():
            action = rewritten.get(str(path.relative_to(root)))
            if action is None:
                self.assertEqual(path.read_bytes(), content, path)
            elif action == "lift" and path.read_bytes() != content:
                self.assertEqual(plistlib.loads(path.read_bytes()), plistlib.loads(content), path)
