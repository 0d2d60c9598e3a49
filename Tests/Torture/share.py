"""How much of the torture to run, and the counts of what was run.

SCRUBJAY_TORTURE=all takes every point; otherwise a seed chooses a share. The seed is the commit's id, or
SCRUBJAY_TORTURE_SEED.
"""

import atexit
import multiprocessing
import os
import random
import subprocess
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar

from injection import library


def _commit() -> str:
    """A source tarball has no commit."""
    found = subprocess.run("git rev-parse HEAD", shell=True, cwd=Path(__file__).parent, capture_output=True, text=True)
    return found.stdout[:12] if found.returncode == 0 else "1"


EVERYTHING = os.environ.get("SCRUBJAY_TORTURE") == "all"
SEED = os.environ.get("SCRUBJAY_TORTURE_SEED") or _commit()
WORKERS = min(len(os.sched_getaffinity(0)), 8)

Item = TypeVar("Item")
Bench = TypeVar("Bench")

_counts: Counter[str] = Counter()
print(f"To repeat this share of the torture tests, set SCRUBJAY_TORTURE_SEED={SEED}", file=sys.stderr)


def generator(purpose: object) -> random.Random:
    return random.Random(f"{SEED} {purpose}")


def share(items: Sequence[Item], purpose: object, quick: int, most: int | None = None) -> list[Item]:
    """`quick` of the items; in a full run `most` of them, or all."""
    size = min(len(items), (most or len(items)) if EVERYTHING else quick)
    return [items[index] for index in sorted(generator(purpose).sample(range(len(items)), size))]


def tally(what: str, amount: int = 1) -> None:
    _counts[what] += amount


def sweep(
    what: str | Callable[[Item], str],
    make: Callable[[], AbstractContextManager[Bench]],
    choose: Callable[[Bench], Sequence[Item]],
    attempt: Callable[[Bench, Item], None],
) -> None:
    """Attempts each chosen item, with a bench for each processor, and fails at the end with all that failed.

    The workers are processes. Among threads, one's child would briefly hold the other's files open, and the command
    would take that for a rival.
    """
    context = multiprocessing.get_context("fork")
    taken, failures = context.Value("i", 0), []

    def work(bench: Bench) -> None:
        while True:
            with taken.get_lock():
                index, taken.value = taken.value, taken.value + 1
            if index >= len(chosen):
                return
            tally(what if isinstance(what, str) else what(chosen[index]))
            try:
                attempt(bench, chosen[index])
            except AssertionError as failure:
                failures.append(f"{chosen[index]}: {failure}")

    def assist(results: Connection) -> None:
        _counts.clear()
        try:
            with make() as bench:
                work(bench)
        except Exception:
            failures.append(traceback.format_exc())
        results.send((failures, _counts))

    # Before the workers part, so that they share it.
    library()
    with make() as first:
        chosen, assistants = choose(first), []
        for _ in range(min(WORKERS - 1, len(chosen) // 4)):
            ours, theirs = context.Pipe()
            assistants.append((context.Process(target=assist, args=[theirs]), ours))
            assistants[-1][0].start()
            theirs.close()
        try:
            work(first)
        finally:
            taken.value = len(chosen)
            for process, results in assistants:
                failed, counts = results.recv()
                failures += failed
                _counts.update(counts)
                process.join()
    if failures or not chosen:
        raise AssertionError(f"{len(failures)} of {len(chosen)} failed\n" + "\n".join(failures[:40]))


@atexit.register
def _print_counts() -> None:
    for what, count in sorted(_counts.items()) if EVERYTHING else []:
        print(f"{count:8}  {what}", file=sys.stderr)
