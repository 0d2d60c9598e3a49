"""Random sequences of commands, of writes by the app and of an operator's copies, against the model."""

import os
import tempfile
import unittest
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from model import Life
from share import EVERYTHING, SEED, sweep, tally
from volume_model import VolumeLife
from volumes import volume
from world import SCRATCH

from harness.mounts import make_image, mounted
from harness.product import remove_tree, require
from harness.transparent import ENCRYPT, require_encryption

COMMANDS = 40
LIVES = int(os.environ.get("SCRUBJAY_TORTURE_LIVES", 260 if EVERYTHING else 6))


@contextmanager
def bench(transparent: bool) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="scrubjay-test-") as name:
        scratch = Path(name).resolve()
        if not transparent:
            yield scratch
            return
        with mounted(scratch / "v", "-o", "loop", make_image(scratch / "image", size="128M", options=ENCRYPT)) as point:
            yield point


def live(place: Path, seed: str, transparent: bool) -> None:
    (place / "life").mkdir()
    try:
        life = Life(place / "life", seed, transparent=transparent)
        life.live(COMMANDS)
        tally("commands in random sequences", life.commands)
    finally:
        remove_tree(place / "life")


def live_in_volume(_: None, seed: str) -> None:
    with tempfile.TemporaryDirectory(prefix="scrubjay-test-", dir=SCRATCH) as scratch:
        with volume(Path(scratch, "v"), "80M") as disk:
            life = VolumeLife(disk, seed)
            life.live(COMMANDS)
            tally("commands in random sequences", len(life.history))


class Model(unittest.TestCase):
    def run_lives(self, transparent):
        require("age")
        seeds = [f"{SEED} {transparent} {number}" for number in range(LIVES)]
        sweep(
            "random sequences",
            lambda: bench(transparent),
            lambda place: seeds,
            lambda place, seed: live(place, seed, transparent=transparent),
        )

    def test_with_files_databases_and_items(self):
        self.run_lives(transparent=False)

    def test_with_a_transparent_directory_too(self):
        require_encryption()
        self.run_lives(transparent=True)

    def test_with_a_volume(self):
        require_encryption()
        seeds = [f"{SEED} volume {number}" for number in range(LIVES)]
        sweep("random sequences", nullcontext, lambda _: seeds, live_in_volume)
