"""Plans, confirmation, help and mistakes, as a person or a script meets them."""

import json
import re

from harness.legacy import empty_container, legacy_container
from harness.product import ProductCase, snapshot
from harness.terminal import Terminal


class Plans(ProductCase):
    def setUp(self):
        super().setUp()
        self.root = legacy_container(self.scratch / "c").root
        self.scrubjay("init", "--no-passcode")

    def test_a_script_without_yes_gets_the_plan_and_exit_2(self):
        before = snapshot(self.scratch, times=True)
        self.assertIn(b"Documents/notes.txt", self.scrubjay("migrate", "c", stdin=b"y\n", expect=2).stdout)
        report = self.report("migrate", "c", expect=2)
        self.assertEqual(
            (report["error"]["code"], {step["status"] for step in report["steps"]}), ("not-confirmed", {"planned"})
        )
        self.assertEqual(snapshot(self.scratch, times=True), before)

    def test_a_terminal_is_shown_the_plan_and_asked(self):
        for answer, code, exists in (("", 2, True), ("no", 2, True), ("y", 0, False)):
            with Terminal(self, "migrate", "c") as terminal:
                self.assertIn("Documents/notes.txt", terminal.answer("Go ahead?", answer))
                self.assertEqual(terminal.finish(), code)
            self.assertEqual((self.root / "Documents/notes.txt").exists(), exists)

    def test_json_has_the_fields_of_the_contract(self):
        plan = self.report("migrate", "c", "--dry-run")
        report = self.report("migrate", "c", "--yes", "--expect-plan", plan["planId"])
        head = [(r["schema"], r["command"], r["dryRun"], r["summary"]["changed"]) for r in (plan, report)]
        self.assertEqual(head, [(1, "migrate", True, False), (1, "migrate", False, True)])
        self.assertEqual([{**step, "status": "done"} for step in plan["steps"]], report["steps"])
        notes = next(step for step in report["steps"] if step["path"] == "Documents/notes.txt")
        self.assertEqual((notes["action"], notes["bytes"], notes["class"]), ("protect", 59, "complete"))
        self.assertIn(notes["assurance"], ("in-place", "memory", "not-assured"))

    def test_a_long_plan_stays_short_and_keeps_its_counts(self):
        big = empty_container(self.scratch / "big", "big")
        for index in range(3000):
            (big / f"Documents/{index}").write_bytes(b"x" * 1000)
        text = self.scrubjay("migrate", "big", "--dry-run").stdout.decode()
        self.assertLess(len(text.splitlines()), 25)
        self.assertIn("protect: 3,000, 3.0 MB", text)
        self.assertGreater(len(self.scrubjay("migrate", "big", "--dry-run", "-v").stdout.splitlines()), 3000)


class Mistakes(ProductCase):
    def test_a_slip_gets_a_suggestion(self):
        for words, suggestion in (
            (["migarte", "c"], "'migrate'"),
            (["keychain", "lst"], "'keychain list'"),
            (["migrate", "c", "--dryrun"], "'--dry-run'"),
            (["wipe", "-yes", "x"], "'--yes'"),
            (["put", "c", "x", "--class", "compleet"], "'complete'"),
        ):
            self.assertIn(f"did you mean {suggestion}?", self.scrubjay(*words, expect=2).stderr.decode())

    def test_usage_errors_are_json_too_and_repeat_no_value(self):
        for words in (
            ["keychain", "set", "s3cret"],
            ["unlock", "--passcode=s3cret"],
            ["wipe"],
            ["--recursive", "status"],
        ):
            result = self.scrubjay("--json", *words, expect=2)
            self.assertEqual(json.loads(result.stdout)["error"]["code"], "usage")
            self.assertNotIn(b"s3cret", result.stdout + result.stderr)

    def test_a_flag_is_never_taken_for_a_missing_value(self):
        self.write("c/tmp/file")
        self.scrubjay("purge", "c", "--profile", "ios-app", "--yes", "--app", "--dry-run", expect=2)
        self.assertTrue((self.scratch / "c/tmp/file").exists())

    def test_every_command_has_help_with_an_example(self):
        listing = self.scrubjay("--help").stdout.decode().split("Look:")[1].split("Exit codes:")[0]
        commands = re.findall(r"^  ([a-z-]+(?: [a-z]+)?) ", listing, re.MULTILINE)
        self.assertGreater(len(commands), 28)
        for command in commands:
            self.assertIn(f"Examples:\n  scrubjay {command}", self.scrubjay(*command.split(), "--help").stdout.decode())
        self.assertRegex(self.scrubjay("--version").stdout, rb"^scrubjay \d+\.\d+\.\d+\n$")
