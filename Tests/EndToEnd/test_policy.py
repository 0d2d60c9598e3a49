"""Policies, and a Linux service that migrates with one."""

import json
import os

from harness.product import ProductCase, files_holding, snapshot

PASSWORD, TOKEN = "kD93mXq1Lp0ZrT84vB", "Hn27sQw9Ex4TzLb60VcyRm3"
POLICY = """{"version": 1, "app": "acme", "extends": "plain",
 "rules": [
   {"match": "config.json", "migrate": "lift", "keys": ["db/password"]},
   {"match": ".env",        "migrate": "lift"},
   {"match": "uploads/**",  "migrate": "protect", "class": "until-first-unlock"},
   {"match": "cache/**",    "purge": "wipe"}]}
"""
CONFIG = f'{{\n  // the database\n  "db": {{"host": "h", "password": "{PASSWORD}", "port": 5432}}\n}}\n'
DOTENV = f"# secrets\nexport API_TOKEN='{TOKEN}' # rotate yearly\nDEBUG=1\n"
SAVED_FORMS = {
    "clean": lambda text: text.encode(),
    "BOM and CRLF": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "UTF-16 without a final newline": lambda text: text.rstrip().encode("utf-16"),
}


class Service(ProductCase):
    def test_migrates_and_reverts_however_its_files_were_saved(self):
        self.scrubjay("init", "--no-passcode")
        for form, save in SAVED_FORMS.items():
            with self.subTest(form):
                for name, text in (("policy.json", POLICY), ("srv/config.json", CONFIG), ("srv/.env", DOTENV)):
                    self.write(name, save(text))
                self.write("srv/uploads/a/b.pdf", TOKEN)
                self.write("srv/README", "kept")
                before = snapshot(self.scratch / "srv")
                before.pop(".scrubjay-install", None)
                result = self.scrubjay("migrate", "srv", "--policy", "policy.json", "--yes")
                self.assertNotIn(b"matches nothing", result.stderr)
                self.assertEqual(files_holding([PASSWORD, TOKEN], self.scratch), [])
                self.assertEqual(
                    (self.scratch / "srv/.env").read_bytes(), save("# secrets\n# rotate yearly\nDEBUG=1\n")
                )
                item = ["--app", "acme", "--service", ".env", "--account", "API_TOKEN"]
                self.assertEqual(self.scrubjay("keychain", "get", *item).stdout.decode(), TOKEN)
                self.assertEqual(self.report("ls", "srv")["files"][-1]["class"], "until-first-unlock")
                self.assertEqual(self.report("migrate", "srv", "--policy", "policy.json", "--check")["warnings"], [])
                self.scrubjay("revert", "srv", "--yes")
                after = snapshot(self.scratch / "srv")
                self.assertEqual({name: after[name] for name in before}, before)


class Policies(ProductCase):
    def wiped(self, *rules, **rest):
        report = self.report("purge", "d", "--dry-run", "--policy", self.write_policy(*rules, **rest))
        return [step["path"] for step in report["steps"]]

    def test_a_mistake_is_exit_2_with_its_line(self):
        self.write("d/file")
        for rule, cause in (
            ('{"match": "a", "purg": "wipe"}', "did you mean 'purge'"),
            ('{"match": "a[", "purge": "wipe"}', "without its"),
            ('{"match": "../a", "purge": "wipe"}', "start at the root"),
            ('{"match": "!a", "purge": "wipe"}', "negated"),
            ('{"match": "a", "purge": "protect"}', "purge cannot protect"),
            ('{"match": "a", "purge": "wipe", "class": "none"}', "needs the action protect"),
            ('{"match": "a", "purge": "keep", "purge": "wipe"}', "repeated"),
            ('{"match": "a"}', "names no command"),
            ('{"match" "a"}', ""),
        ):
            self.write("policy.json", f'{{"version": 1,\n"rules": [\n{rule}]}}')
            error = self.report("purge", "d", "--yes", "--policy", "policy.json", expect=2)["error"]
            self.assertRegex(
                f"{error['code']} {error['message']} {error['hint']}", f"^policy policy.json: .*line 3.*{cause}"
            )
        self.write("policy.json", '{"version": 2, "novel": true}')
        self.assertIn(b"upgrade scrubjay", self.scrubjay("policy", "--policy", "policy.json", expect=2).stderr)

    def test_globs_are_gitignores_anchored_at_the_root(self):
        for name in ("a.log", "b.txt", "x/a.log", "x/y/a.log", "y"):
            self.write(f"d/{name}")
        for glob, paths in {
            "*.log": ["a.log"],
            "/?.[s-u]xt": ["b.txt"],
            "**/a.log": ["a.log", "x/a.log", "x/y/a.log"],
            "x/**/a.log": ["x/a.log", "x/y/a.log"],
            "x/**": ["x/a.log", "x/y/a.log", "x/y"],
            "**/y/": ["x/y/a.log", "x/y"],
            "[![:upper:]a-x]": ["y"],
            r"\*.log": [],
        }.items():
            self.assertEqual(self.wiped({"match": glob, "purge": "wipe"}), paths, glob)

    def test_the_first_rule_that_names_the_command_wins(self):
        for name in ("cache/keep/a", "cache/b"):
            self.write(f"d/{name}")
        rules = [
            {"match": "cache", "logout": "keep"},
            {"match": "cache/keep/a", "purge": "keep"},
            {"match": "cache", "purge": "wipe"},
        ]
        self.assertEqual(self.wiped(*rules), ["cache/b"])

    def test_a_rule_that_matches_nothing_is_a_warning(self):
        self.write("d/file")
        result = self.scrubjay("purge", "d", "--policy", self.write_policy({"match": "cahce/**", "purge": "wipe"}))
        self.assertRegex(result.stderr, rb"warning: .*cahce/\*\*, line 1, matches nothing")

    def test_plain_purges_only_what_is_tagged_and_takes_no_policy_from_inside(self):
        self.write("d/build/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
        self.write("d/false/CACHEDIR.TAG", "Signature: none")
        for name in ("build/sub/object", "false/file", "tmp/file"):
            self.write(f"d/{name}")
        self.write("d/policy.json", '{"version": 1, "rules": [{"match": "**", "purge": "wipe"}]}')
        self.assertEqual(
            [step["path"] for step in self.report("purge", "d", "--yes")["steps"]], ["build/sub/object", "build/sub"]
        )
        self.assertEqual(os.listdir(self.scratch / "d/build"), ["CACHEDIR.TAG"])

    def test_each_profile_prints_as_a_valid_policy(self):
        for profile in ("ios-app", "simulator", "rootfs", "plain"):
            text = self.scrubjay("policy", "--profile", profile).stdout
            self.assertTrue(json.loads(text)["rules"])
            self.scrubjay("policy", "--policy", self.write("policy.json", text))
