"""Lift takes what scan reports, and says what it leaves."""

from harness.product import ProductCase

TOKEN = "ghp_" + "R8kq2LmZx41VbN7cT0yWs5HdJ3fPa96EuGiO"


class OneRoute(ProductCase):
    def setUp(self):
        super().setUp()
        self.scrubjay("init", "--no-passcode")

    def lift(self, **rest):
        return self.report(
            "migrate", "c", "--yes", "--policy", self.write_policy({"match": ".env", "migrate": "lift"}, **rest)
        )

    def test_an_accepted_finding_is_not_lifted(self):
        env = self.write("c/.env", f"DB_PASSWORD=x7Gq93kfLw2zPq\nGITHUB={TOKEN}\n")
        rules = {finding["line"]: finding["rule"] for finding in self.report("scan", "c", expect=3)["findings"]}
        self.lift(accept=[{"match": ".env", "rule": rules[2]}])
        self.assertEqual(env.read_text(), f"GITHUB={TOKEN}\n")

    def test_a_secret_in_a_comment_is_named_and_not_shown(self):
        self.write("c/.env", f"DB_PASSWORD=x7Gq93kfLw2zPq\n# old: {TOKEN}\n")
        (warning,) = self.lift()["warnings"]
        self.assertRegex(warning, "keeps what may be a secret.*line 2")
        self.assertNotIn(TOKEN, warning)

    def test_a_packaged_file_is_known_by_the_path_as_named(self):
        for folder in ("site-packages", "app"):
            self.write(f"{folder}/tool/settings.ini", "password = x7Gq93kfLw2zPq\n")
        findings = self.report("scan", "app/tool", "site-packages/tool", expect=3)["findings"]
        self.assertEqual([finding["severity"] for finding in findings], ["high", "medium"])
