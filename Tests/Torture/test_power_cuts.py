"""The power fails, so that what was not synced is gone. A kill alone cannot find a missing sync."""

import ctypes
import unittest
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from injection import Fault
from judge import Judge, stage
from scenarios import SCENARIOS
from share import generator, share, sweep
from volumes import Volume, volume
from world import World, regular_files

SYNC_FILE_RANGE_WRITE_AND_WAIT = 7
# What the kernel happened to write by itself before the cut.
WEATHER = ("nothing", "the journal", "the data")
PLACES = ("same", "another")


@dataclass(frozen=True)
class Cut:
    """With `killed_at`, an earlier run was killed there, and left what it had not synced to the page cache."""

    at: int
    weather: str = "nothing"
    killed_at: int = 0
    muted: range = range(0)


@dataclass
class Bench:
    judge: Judge
    volumes: list[Volume]


@contextmanager
def bench(scenario: str, place: str) -> Iterator[Bench]:
    with World() as world, ExitStack() as stack:
        volumes = [stack.enter_context(volume(world.data))]
        if place == "same":
            world.home = world.data / "home"
        else:
            volumes.append(stack.enter_context(volume(world.keys)))
        yield Bench(Judge(world, scenario), volumes)


def write_back(world: World):
    """Sends files' data to the device, and leaves the journal as it is."""
    libc = ctypes.CDLL(None)
    for path in regular_files(world.data, world.keys):
        with open(path, "rb") as stream:
            libc.sync_file_range(stream.fileno(), ctypes.c_int64(0), ctypes.c_int64(0), SYNC_FILE_RANGE_WRITE_AND_WAIT)


def cut_power(bench: Bench, cut: Cut):
    judge, world = bench.judge, bench.judge.world
    world.go_back()
    for each in bench.volumes:
        each.sync()
    if cut.killed_at:
        judge.run(Fault("kill", cut.killed_at))
    run = judge.run(Fault("kill", cut.at, muted=cut.muted))
    if cut.weather == "the data":
        write_back(world)
    if cut.weather == "the journal":
        generator(cut).choice(bench.volumes).commit_journal()
    for each in bench.volumes:
        each.cut_power()
    for each in bench.volumes:
        each.remount()
    return run


def attempt(bench: Bench, cut: Cut):
    run = cut_power(bench, cut)
    with stage(f"after {run.calls[-1] if run.calls else 'no call'}"):
        bench.judge.require_whole()
        if run.code == 0 and not cut.killed_at:
            with stage("exit 0 was not durable"):
                bench.judge.require_finished()
        bench.judge.recover()


def choose(bench: Bench):
    """Always the cut that follows the last call."""
    scenario, count = bench.judge.scenario, len(bench.judge.calls)
    dice, points = generator(f"{scenario} {len(bench.volumes)}"), range(1, count + 1)
    cuts = [Cut(at, dice.choice(WEATHER)) for at in share(points, dice.random(), 1, 25)]
    for at in share(points, dice.random(), 1, 10):
        cuts.append(Cut(dice.randint(1, dice.choice([20, count - at + 20])), dice.choice(WEATHER), killed_at=at))
    return [*cuts, Cut(count + 1)]


class PowerCuts(unittest.TestCase):
    """Has a test for each scenario."""

    def test_the_harness_catches_missing_syncs_before_the_wipe(self):
        for place in PLACES:
            with self.subTest(place), bench("migrate", place) as made:
                calls = made.judge.calls
                wipe = next(call for call in calls if call.is_write and "Documents/.scrubjay-dead-" in call.path)
                done = next(call for call in calls[wipe.number :] if call.is_sync and call.inode == wipe.inode)
                copied = next(call for call in calls if call.is_write and "Documents/.scrubjay-temp-" in call.path)
                attempt(made, Cut(done.number + 1))
                with self.assertRaisesRegex(AssertionError, "neither|lost"):
                    attempt(made, Cut(done.number + 1, muted=range(copied.number, wipe.number)))


def add_test(name):
    def test(_):
        for place in share(PLACES, name, 1):
            sweep(f"power cuts, home on {place} file system", lambda place=place: bench(name, place), choose, attempt)

    setattr(PowerCuts, f"test_{name}_survives_a_power_cut", test)


for scenario in SCENARIOS:
    add_test(scenario)
