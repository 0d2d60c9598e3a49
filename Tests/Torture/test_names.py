"""Names that cannot simply be given a suffix. The plan settles each, and nothing is lost."""

import os

from contents import Reader
from world import WorldCase

from harness.legacy import empty_container
from harness.product import files_holding, snapshot


class Names(WorldCase):
    def setUp(self):
        super().setUp()
        self.world.run("init", "--no-passcode")
        self.documents = empty_container(self.container) / "Documents"

    def plant(self, name):
        content = self.world.secret().encode()
        self.world.write(f"Documents/{name}", content)
        return content

    def migrate(self, failures, *words):
        """The dry run names the same failures as the real one."""
        wanted = {f"Documents/{name}": code for name, code in failures.items()}
        for flags in (["--dry-run"], []):
            run = self.world.change("migrate", *flags, *words, expect=1 if failures else 0)
            self.assertEqual(run.failures, wanted)
        return {step["path"]: step for step in run.report["steps"]}

    def contents(self):
        found = Reader(self.world).read()
        return {name[10:]: entry.content for name, entry in found.items() if name.startswith("Documents/")}

    def test_a_name_with_no_room_for_the_suffix_stays(self):
        fits, over, longest = (self.plant("n" * size) for size in (251, 252, 255))
        self.migrate({"n" * 252: "name-too-long", "n" * 255: "name-too-long"})
        self.assertEqual(self.contents(), {"n" * 251 + ".age": fits, "n" * 252: over, "n" * 255: longest})
        self.world.change("revert")
        self.assertEqual(self.contents(), {"n" * 251: fits, "n" * 252: over, "n" * 255: longest})

    def test_whatever_has_the_new_name_survives(self):
        for name in ("file", "file.age", "folder", "folder.age/inner", "link", "dangling", "pipe"):
            self.plant(name)
        (self.documents / "link.age").symlink_to("link")
        (self.documents / "dangling.age").symlink_to(self.world.data / "nowhere")
        os.mkfifo(self.documents / "pipe.age")
        before = snapshot(self.documents)
        self.migrate(dict.fromkeys(["file", "file.age", "folder", "link", "dangling", "pipe"], "conflict"))
        self.world.change("revert")
        self.assertEqual(snapshot(self.documents), before)
        self.assertFalse((self.world.data / "nowhere").exists())

    def test_a_plain_twin_goes_only_if_it_matches(self):
        same, old = self.plant("same"), self.plant("other")
        self.migrate({})
        self.world.write("Documents/same", same)
        new = self.plant("other")
        for command, kept in (("migrate", "same.age"), ("revert", "same")):
            self.assertEqual(list(self.world.change(command, expect=1).failures.values()), ["conflict"])
            self.assertEqual(self.contents(), {kept: same, "other": new, "other.age": old})

    def test_a_plain_file_that_ends_in_age_keeps_its_name_through_revert(self):
        content = self.plant("plain.age")
        self.migrate({})
        self.assertEqual(self.contents(), {"plain.age.age": content})
        self.world.change("revert")
        self.assertEqual(self.contents(), {"plain.age": content})

    def test_each_name_of_a_linked_file_gets_a_copy(self):
        content = self.plant("one")
        os.link(self.documents / "one", self.documents / "two")
        os.link(self.documents / "one", self.container / "tmp/three")
        witness = os.open(self.documents / "one", os.O_PATH)
        self.addCleanup(os.close, witness)
        self.migrate({})
        self.assertEqual(self.contents(), {"one.age": content, "two.age": content})
        self.assertEqual(files_holding(self.world.secrets, self.container), [])
        self.assertEqual(os.fstat(witness).st_size, 0)

    def test_a_link_outside_keeps_its_content_and_is_reported(self):
        content = self.plant("one")
        os.link(self.documents / "one", self.world.data / "outside")
        self.migrate({"one": "hard-link"})
        step = self.migrate({}, "--hard-links", "unlink")["Documents/one"]
        self.assertEqual((step["assurance"], step["cause"]), ("not-assured", "hard-link"))
        self.assertEqual(self.contents(), {"one.age": content})
        self.assertEqual((self.world.data / "outside").read_bytes(), content)

    def test_a_linked_name_that_must_stay_is_never_overwritten(self):
        content = self.plant("n" * 255)
        os.link(self.documents / ("n" * 255), self.documents / "short")
        os.link(self.documents / "short", self.container / "tmp/cached")
        self.migrate({"n" * 255: "name-too-long"}, "--hard-links", "unlink")
        self.assertEqual(self.contents(), {"n" * 255: content, "short.age": content})

    def test_a_link_that_a_rename_breaks_is_named_and_works_again_after_revert(self):
        content = self.plant("target")
        links = {"relative": "target", "absolute": self.documents / "target", "roundabout": "../Documents/./target"}
        for name, target in links.items():
            (self.documents / name).symlink_to(target)
        steps = self.migrate({})
        self.world.change("revert")
        for name in links:
            self.assertIn("Documents/target.age", steps[f"Documents/{name}"]["reason"])
            self.assertEqual((self.documents / name).read_bytes(), content)
