"""Lift takes what scan reports, and says what it leaves."""

import json

from harness.product import ProductCase, files_holding

TOKEN = "ghp_" + "R8kq2LmZx41VbN7cT0yWs5HdJ3fPa96EuGiO"


class OneRoute(ProductCase):
    def setUp(self):
        super().setUp()
        self.scrubjay("init", "--no-passcode")

    def lift(self, expect=0, **rest):
        policy = self.write_policy({"match": ".env", "migrate": "lift"}, **rest)
        return self.report("migrate", "c", "--yes", "--policy", policy, expect=expect)

    def test_an_accepted_finding_is_not_lifted(self):
        env = self.write("c/.env", f"DB_PASSWORD=x7Gq93kfLw2zPq\nGITHUB={TOKEN}\n")
        rules = {finding["line"]: finding["rule"] for finding in self.report("scan", "c", expect=3)["findings"]}
        self.lift(accept=[{"match": ".env", "rule": rules[2]}])
        self.assertEqual(env.read_text(), f"GITHUB={TOKEN}\n")

    def test_a_secret_in_a_comment_is_named_and_not_shown(self):
        self.write("c/.env", f"DB_PASSWORD=x7Gq93kfLw2zPq\n# old: {TOKEN}\n")
        report = self.lift(expect=1)
        (error,) = [step["error"] for step in report["steps"] if "error" in step]
        self.assertRegex(error["message"], "keeps a secret.*line 1")
        self.assertNotIn(TOKEN, str(report))
        self.assertEqual((self.scratch / "c/.env").read_text(), f"# old: {TOKEN}\n")
        self.lift(accept=[{"match": ".env", "rule": "github-token"}])

    def test_a_packaged_file_is_known_by_the_path_as_named(self):
        for folder in ("site-packages", "app"):
            self.write(f"{folder}/tool/settings.ini", "password = x7Gq93kfLw2zPq\n")
        findings = self.report("scan", "app/tool", "site-packages/tool", expect=3)["findings"]
        self.assertEqual([finding["severity"] for finding in findings], ["high", "medium"])

    def test_where_the_container_lies_does_not_weaken_lift(self):
        env = self.write("usr/share/c/conf.ini", "password = x7Gq93kfLw2zPq\n")
        self.scrubjay(
            "migrate", env.parent, "--yes", "--policy", self.write_policy({"match": "*.ini", "migrate": "lift"})
        )
        self.assertNotIn("x7Gq", env.read_text())

    def test_keys_that_differ_only_in_normal_form_are_each_lifted(self):
        for name, key in (("a", "caf\u00e9"), ("b", "cafe\u0301")):
            self.write(f"c/{name}.json", json.dumps({key: {"password": "Xk39fjLq02mZpw81"}}))
        self.scrubjay("migrate", "c", "--yes", "--policy", self.write_policy({"match": "*.json", "migrate": "lift"}))
        self.assertEqual(files_holding(["Xk39fjLq02mZpw81"], self.scratch / "c"), [])
