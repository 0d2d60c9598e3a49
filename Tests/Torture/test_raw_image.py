"""No plaintext is left on the device, even if the run that destroyed it was killed on the way and repeated."""

import contextlib
import unittest

from injection import Fault
from scenarios import SCENARIOS, interrupted_database
from share import generator, share, sweep
from volumes import volume
from world import World, require

from harness.legacy import abandoned_database

NAMES = ("migrate", "migrate_batch", "migrate_as_files", "migrate_hard_links", "sanitize")


def plant_shrinking_databases(world: World):
    """Settling either makes its file shorter, which would free blocks without an overwrite."""
    interrupted_database(world, "Documents/grown.db", f"INSERT INTO notes VALUES (9, '{world.secret() * 900}')")
    script = f"""CREATE TABLE notes (id, body); INSERT INTO notes VALUES (1, '{world.secret() * 900}');
        PRAGMA wal_checkpoint(TRUNCATE); DELETE FROM notes; VACUUM"""
    abandoned_database(world.container / "Documents/shrunk.db", script)


def attempt(_, trial):
    name, at = trial
    with World() as world, volume(world.data) as disk:
        world.home = world.data / "home"
        job = SCENARIOS[name](world)
        if name == "migrate":
            plant_shrinking_databases(world)
        disk.remount()
        image = disk.image.read_bytes()
        require(all(secret.encode() in image for secret in world.secrets), "the search misses what was planted")
        if world.run(*job.words, fault=Fault("kill", at), expect=None).code != 0:
            world.run(*job.words)
        disk.cut_power()
        disk.remount()
        world.require_no_secret(disk.image.read_bytes(), "the image")


class RawImage(unittest.TestCase):
    def test_no_plaintext_survives_a_finished_run(self):
        dice = generator("raw image")
        killed = [(dice.choice(NAMES[:1] + NAMES), dice.randint(1, 300)) for _ in range(40)]
        trials = [*((name, 0) for name in NAMES), *share(killed, "raw image", 1)]
        sweep("raw images searched", contextlib.nullcontext, lambda _: trials, attempt)
