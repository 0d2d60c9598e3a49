"""Volumes that are really full."""

import os
import random
import shutil

from contents import Reader
from volumes import volume
from world import WorldCase

from harness.legacy import empty_container
from harness.product import files_holding, leftovers


class FullDisk(WorldCase):
    def setUp(self):
        super().setUp()
        mount = volume(self.world.data, "24M")
        self.volume = mount.__enter__()
        self.addCleanup(mount.__exit__, None, None, None)
        self.world.home = self.world.data / "home"
        self.world.run("init", "--no-passcode")
        empty_container(self.container)
        self.files, self.dice = {}, random.Random(1)

    def add(self, name, size):
        self.files[name] = self.world.secret().encode() + self.dice.randbytes(size)
        self.world.write(name, self.files[name])

    def free(self):
        self.volume.sync()
        return shutil.disk_usage(self.world.data).free

    def fill(self, path):
        with open(path, "wb", buffering=0) as stream, self.assertRaisesRegex(OSError, "No space"):
            while True:
                stream.write(bytes(4096))
                if shutil.disk_usage(self.world.data).free < 1 << 16:
                    os.fsync(stream.fileno())

    def assert_stored(self, suffix, *plain):
        found = {name: entry.content for name, entry in Reader(self.world).read().items() if "Documents/" in name}
        wanted = {name + ("" if name in plain else suffix): content for name, content in self.files.items()}
        self.assertEqual(found.keys(), wanted.keys())
        self.assertEqual([name for name in wanted if found[name] != wanted[name]], [])
        self.assertEqual(leftovers(self.world.data), [])

    def test_a_container_that_fills_nine_tenths_migrates_and_reverts(self):
        total = shutil.disk_usage(self.world.data).total
        while self.free() > total // 10:
            self.add(f"Documents/{len(self.files)}", self.dice.choice([9000, 200_000, 600_000]))
        summary = self.world.change("migrate", "--dry-run").report["summary"]
        self.assertGreater(summary["bytes"], 5 * summary["spaceAvailable"])
        self.assertTrue(600_000 < summary["spaceNeeded"] < 700_000, summary)
        self.world.change("migrate")
        self.assert_stored(".age")
        self.assertEqual(files_holding(self.world.secrets, self.world.data), [])
        self.world.change("revert")
        self.assert_stored("")

    def test_a_file_that_cannot_fit_is_named_and_intact(self):
        self.add("Documents/a", 9000)
        self.add("Documents/film", self.free() * 6 // 10)
        self.add("Documents/z", 9000)
        plan = self.world.change("migrate", "--dry-run", expect=None).report["summary"]
        self.assertGreater(plan["spaceNeeded"], max(plan["spaceAvailable"], len(self.files["Documents/film"])))
        run = self.world.change("migrate", expect=1)
        self.assertEqual(run.failures, {"Documents/film": "no-space"})
        self.assertIn(b"Documents/film", run.errors)
        self.assert_stored(".age", "Documents/film")

    def test_the_stated_space_is_enough(self):
        for number in range(20):
            self.add(f"Documents/{number}", 300_000)
        self.world.change("first-run")
        needed = self.world.change("migrate", "--dry-run").report["summary"]["spaceNeeded"]
        # Each copy may be a block longer than its source, and the keys take a block.
        (self.world.data / "ballast").write_bytes(bytes(self.free() - needed - 22 * 4096))
        self.world.change("migrate")
        self.assert_stored(".age")

    def test_with_no_block_free_nothing_is_lost(self):
        self.add("Documents/a", 900_000)
        self.fill(self.world.data / "ballast")
        self.assertEqual(set(self.world.change("migrate", expect=1).failures.values()), {"no-space"})
        self.assert_stored("")
        (self.world.data / "ballast").unlink()
        self.world.change("migrate")
        self.assert_stored(".age")

    def test_a_cache_that_fills_the_volume_makes_room(self):
        self.add("Documents/a", 900_000)
        self.fill(self.container / "Library/Caches/ballast")
        self.world.change("migrate")
        self.assert_stored(".age")
