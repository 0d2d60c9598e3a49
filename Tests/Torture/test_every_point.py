"""Each command is killed, or has its call failed, at each call that changes the disk."""

import signal
import unittest

from injection import KILLS, ONLY_FOR_WRITES, Fault
from judge import Judge, judging, stage
from scenarios import SCENARIOS, SLOW
from share import generator, share, sweep, tally
from world import require

KINDS = ("kill", "eio", "enospc", "dead", "short", "torn")


def choose(judge: Judge):
    tally(f"{judge.scenario}: points", len(judge.calls))
    faults = [
        Fault(kind, call.number)
        for kind in KINDS
        for call in judge.calls
        if call.is_write or kind not in ONLY_FOR_WRITES
    ]
    return share(faults, judge.scenario, 1 if judge.scenario in SLOW else 6 + len(judge.calls) // 20)


def attempt(judge: Judge, fault: Fault):
    judge.world.go_back()
    run = judge.run(fault)
    with stage(str(run.calls[fault.at - 1] if len(run.calls) >= fault.at else judge.calls[fault.at - 1])):
        took_effect = run.code == -signal.SIGKILL if fault.kind in KILLS else len(run.calls) >= fault.at
        require(took_effect, f"the fault was never reached: {run}")
        require(fault.kind != "short" or run.code == 0, f"a short write is no error, but {run}")
        judge.require_honest(run)
        if run.code == 0:
            return
        judge.require_whole()
        judge.recover()


def choose_pairs(judge: Judge):
    points = [call.number for call in judge.calls]
    is_slow = judge.scenario in SLOW
    return share(points, f"{judge.scenario} twice", 0 if is_slow else 2, 6 if is_slow else None) or points[-1:]


def attempt_twice(judge: Judge, at: int):
    """Kills the run, then disturbs its recovery at a seeded point, and that one's too."""
    dice = generator(f"{judge.scenario} {at}")
    judge.world.go_back()
    faults = [Fault("kill", at)]
    judge.run(faults[0])
    for _ in range(2):
        # A recovery has about as many calls as were still to come. Its first ones, which clear up, matter most.
        reach = dice.choice([12, 40, len(judge.calls) - at + 20])
        faults.append(Fault(dice.choice(["kill", "kill", "eio", "enospc"]), dice.randint(1, reach)))
        with stage(faults[1:]):
            run = judge.run(faults[-1])
            if run.code == 0:
                return judge.require_honest(run)
            judge.require_whole()
    with stage(faults[1:]):
        judge.recover()


class EveryPoint(unittest.TestCase):
    """Has two tests for each scenario."""


def add_tests(name):
    def survives_a_fault(_):
        sweep(f"{name}: faults", lambda: judging(name), choose, attempt)

    def survives_faults_in_its_recovery(_):
        sweep(f"{name}: disturbed recoveries", lambda: judging(name), choose_pairs, attempt_twice)

    for test in (survives_a_fault, survives_faults_in_its_recovery):
        setattr(EveryPoint, f"test_{name}_{test.__name__}", test)


for scenario in SCENARIOS:
    add_tests(scenario)
