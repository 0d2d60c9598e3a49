"""What must hold for any tree."""

import contextlib
import unittest

from contents import Reader, differences
from injection import Fault
from share import EVERYTHING, generator, sweep
from trees import plant_tree
from world import World, require

from harness.product import IS_ROOT, files_holding, leftovers, snapshot


def documents(reader):
    """The sidecars count as part of their database."""
    return {name: entry for name, entry in reader.read().items() if name.startswith("Doc") and entry.form != "sidecar"}


def as_planned(world, command):
    """Runs the command, after a dry run that must change nothing and predict each step."""
    before = [snapshot(root, times=True) for root in (world.data, world.keys)]
    # The trees have files of random bytes.
    flags = ["--allow-unexamined", "**"] * (command == "sanitize")
    # A temporary file may have a second name among the documents.
    flags += ["--hard-links", "unlink"] * (command == "logout")
    plan = world.change(command, "--dry-run", *flags, fault=Fault())
    require(not plan.calls, f"the dry run of {command} made the calls {list(map(str, plan.calls))}")
    require(
        [snapshot(root, times=True) for root in (world.data, world.keys)] == before, "the dry run changed something"
    )
    run = world.change(command, "--expect-plan", plan.report["planId"], *flags, expect=None)
    require(run.code == 0 or (command, run.code) == ("sanitize", 3), str(run))
    predicted = [{**step, "status": step["status"].replace("planned", "done")} for step in plan.report["steps"]]
    wrong = [pair for pair in zip(predicted, run.report["steps"], strict=True) if pair[0] != pair[1]]
    require(not wrong, f"{command} went otherwise than planned: {wrong[:2]}")
    require(not leftovers(world.data, world.keys), f"{command} left something over")


def round_trip(_, seed, is_plain_user=False):
    with World() as world:
        world.run("init", "--no-passcode")
        plant_tree(world, generator(f"tree {seed}"))
        if is_plain_user:
            world.hand_to_nobody()
        reader = Reader(world)
        before = documents(reader)
        as_planned(world, "migrate")
        require(not (exposed := files_holding(world.secrets, world.data, world.keys)), f"plaintext in {exposed}")
        require(not list((world.container / "tmp").iterdir()), "tmp is not empty")
        world.change("migrate", "--check")
        as_planned(world, "revert")
        require(not (wrong := differences(documents(reader), before)), "; ".join(wrong))


def as_plain_user(_, seed):
    round_trip(_, f"plain {seed}", is_plain_user=True)


def other_commands(_, seed):
    with World() as world:
        world.run("init", "--no-passcode")
        dice = generator(f"commands {seed}")
        plant_tree(world, dice)
        for command in dice.choices(["first-run", "migrate", "purge", "logout", "sanitize", "upgrade", "revert"], k=3):
            as_planned(world, command)
        as_planned(world, "reset")
        require(not list((world.container / "Documents").iterdir()), "reset left something in Documents")


class Properties(unittest.TestCase):
    def test_a_random_tree_survives_migrate_and_revert(self):
        sweep("random trees", contextlib.nullcontext, lambda _: range(200 if EVERYTHING else 6), round_trip)

    def test_a_dry_run_changes_nothing_and_predicts_the_real_run(self):
        sweep("random trees", contextlib.nullcontext, lambda _: range(100 if EVERYTHING else 4), other_commands)

    @unittest.skipUnless(IS_ROOT, "the other tests already run as a plain user")
    def test_a_plain_user_fares_the_same(self):
        """Root ignores modes, so only another user meets the read-only files and directories."""
        sweep("random trees", contextlib.nullcontext, lambda _: range(50 if EVERYTHING else 3), as_plain_user)
