"""The manual and the package's layout say what is so."""

import re

from harness.product import CHECKOUT, ProductCase

DOCS = CHECKOUT / "docs"
REFERENCE = DOCS / "reference"
LAYERS = [
    "ScrubJayFiles",
    "ScrubJayWipe",
    "ScrubJayFormats",
    "ScrubJayVault",
    "ScrubJayTrees",
    "ScrubJayScan",
    "ScrubJayPolicy",
    "ScrubJayFindings",
    "ScrubJayProtect",
    "ScrubJayHandoff",
    "ScrubJay",
    "ScrubJayCLI",
]


class Manual(ProductCase):
    def test_the_command_reference_is_the_generated_one(self):
        self.assertIn(self.scrubjay("generate", "markdown").stdout.decode(), (REFERENCE / "commands.md").read_text())

    def test_every_error_code_and_action_is_documented(self):
        sources = ("Sources/ScrubJayFiles/Core/ScrubJayError.swift", "Sources/ScrubJayProtect/Plan/Step.swift")
        names = [name for path in sources for name in re.findall(r'rawValue: "(.*)"', (CHECKOUT / path).read_text())]
        self.assertGreater(len(names), 40)
        self.assertEqual([name for name in names if f"`{name}`" not in (REFERENCE / "commands.md").read_text()], [])

    def test_the_example_policy_is_valid(self):
        example = re.search("```json\n(.*?)```", (REFERENCE / "policies.md").read_text(), re.DOTALL)[1]
        self.scrubjay("policy", "--policy", self.write("policy.json", example))

    def test_links_lead_somewhere(self):
        for page in [*CHECKOUT.glob("*.md"), *(page for page in DOCS.rglob("*.md") if ".build" not in page.parts)]:
            prose = re.sub("(?s)```.*?```", "", page.read_text())
            for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), (page, name))
                if anchor:
                    self.assertIn(f"# {anchor.replace('-', ' ')}\n", target.read_text().lower().replace("'", ""), page)

    def test_each_target_imports_only_those_above_it(self):
        for index, layer in enumerate(LAYERS):
            text = "".join(path.read_text() for path in (CHECKOUT / "Sources" / layer).rglob("*.swift"))
            imports = set(re.findall(r"^(?:\S+ )?import (\w+)$", text, re.MULTILINE))
            self.assertEqual(imports & {*LAYERS[index:], "Foundation"}, set(), layer)

    def test_only_the_files_target_calls_the_system(self):
        for layer in LAYERS[LAYERS.index("ScrubJayFiles") + 1 :]:
            for path in (CHECKOUT / "Sources" / layer).rglob("*.swift"):
                self.assertNotRegex(path.read_text(), r"import (Glibc|CScrubJayShim)|\berrno\b", path)

    def test_no_switch_over_a_kind_of_work_has_a_default(self):
        for folder in ("Commands", "Plan", "Planning", "Execution", "Operations", "Stores", "../ScrubJayHandoff"):
            sources = list((CHECKOUT / "Sources/ScrubJayProtect" / folder).rglob("*.swift"))
            self.assertTrue(sources, folder)
            for path in sources:
                self.assertNotRegex(path.read_text(), r"(?m)^ *default:", path)
