"""Each command is killed, or has its call failed, at each call that changes the disk."""

import signal
import unittest

from injection import KILLS, ONLY_FOR_WRITES, Fault
from judge import Judge, judging, stage
from scenarios import SCENARIOS
from share import generator, share, sweep, tally
from world import require

KINDS = ("kill", "eio", "enospc", "dead", "short", "torn")


def fail_a_change(judge: Judge, fault: Fault):
    run = judge.run(fault)
    with stage(run.calls[fault.at - 1] if len(run.calls) >= fault.at else judge.calls[fault.at - 1]):
        took_effect = run.code == -signal.SIGKILL if fault.kind in KILLS else len(run.calls) >= fault.at
        # Threads may change the order of the calls, so that another than a write has the number.
        require(took_effect or fault.kind == "torn", f"the fault was never reached: {run}")
        require(fault.kind != "short" or run.code == 0, f"a short write is no error, but {run}")
        judge.require_honest(run)
        if run.code != 0:
            judge.require_whole()
            recovery = judge.recover()
            if fault.kind == "kill":
                judge.audit(run.calls).follow(recovery.calls)


def fail_a_read(judge: Judge, at: int):
    """What cannot be read must not be taken for absent, empty or done."""
    run = judge.run(Fault("eio", at, counts_reads=True))
    with stage(run.calls[min(at, len(run.calls)) - 1]):
        judge.require_honest(run)
        if run.code != 0:
            judge.require_whole()
            judge.recover()


def disturb_the_recovery(judge: Judge, at: int):
    """Kills the run, then disturbs its recovery at a seeded point, and that one's too."""
    dice, faults = generator(f"{judge.scenario} {at}"), []
    judge.run(Fault("kill", at))
    for _ in range(2):
        # A recovery has about as many calls as were still to come. Its first ones, which clear up, matter most.
        reach = dice.choice([12, 40, len(judge.calls) - at + 20])
        faults.append(Fault(dice.choice(["kill", "kill", "eio", "enospc"]), dice.randint(1, reach)))
        with stage(faults):
            run = judge.run(faults[-1])
            if run.code == 0:
                return judge.require_honest(run)
            judge.require_whole()
    with stage(faults):
        judge.recover()


TRIALS = {"faults": fail_a_change, "failed reads": fail_a_read, "disturbed recoveries": disturb_the_recovery}


def choose(judge: Judge):
    name, calls = judge.scenario, judge.calls
    tally(f"{name}: points", len(calls))
    faults = [
        Fault(kind, call.number) for kind in KINDS for call in calls if call.is_write or kind not in ONLY_FOR_WRITES
    ]
    judge.world.go_back()
    reads = [call.number for call in judge.run(Fault(counts_reads=True), expect=0).calls if call.is_read]
    return [
        *(("faults", fault) for fault in share(faults, name, 5 + len(calls) // 25)),
        *(("failed reads", at) for at in share(reads, name, 2, 40)),
        *(("disturbed recoveries", call.number) for call in share(calls, name, 2, 50)),
    ]


def attempt(judge: Judge, trial):
    judge.world.go_back()
    TRIALS[trial[0]](judge, trial[1])


class EveryPoint(unittest.TestCase):
    """Has a test for each scenario."""

    def test_sanitize_finishes_after_it_could_not_look_into_a_directory(self):
        with judging("sanitize") as judge:
            judge.world.go_back()
            calls = judge.run(Fault(counts_reads=True), expect=0).calls
            points = [call.number for call in calls if call.is_read and "/Library/device" in str(call)]
            self.assertTrue(points)
            for at in points:
                attempt(judge, ("failed reads", at))

    def test_logout_clears_up_a_journal_that_is_all_the_work_left(self):
        with judging("logout") as judge:
            journal = judge.world.home / "keychain.db-journal"
            points = [call.number for call in judge.calls if journal.name in str(call)]
            self.assertTrue(points)
            for at in points[1:]:
                judge.world.go_back()
                judge.run(Fault("kill", at))
                left = journal.read_bytes()
                judge.recover()
                # Its header is written last, so this is a journal that was never completed.
                journal.write_bytes(bytes(len(left[:12])) + left[12:])
                judge.recover()


def add_test(name):
    def test(_):
        sweep(lambda trial: f"{name}: {trial[0]}", lambda: judging(name), choose, attempt)

    setattr(EveryPoint, f"test_{name}_survives_a_fault", test)


for scenario in SCENARIOS:
    add_test(scenario)
