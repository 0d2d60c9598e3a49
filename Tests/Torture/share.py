"""How much of the torture to run, and the counts of what was run.

SCRUBJAY_TORTURE=all takes every point; otherwise SCRUBJAY_TORTURE_SEED chooses a share.
"""

import atexit
import os
import random
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

EVERYTHING = os.environ.get("SCRUBJAY_TORTURE") == "all"
SEED = os.environ.get("SCRUBJAY_TORTURE_SEED", "1")
WORKERS = min(len(os.sched_getaffinity(0)), 8)

Item = TypeVar("Item")
Bench = TypeVar("Bench")

_counts: Counter[str] = Counter()
_counting = threading.Lock()


def generator(purpose: object) -> random.Random:
    return random.Random(f"{SEED} {purpose}")


def share(items: Sequence[Item], purpose: object, quick: int, most: int | None = None) -> list[Item]:
    """`quick` of the items; in a full run `most` of them, or all."""
    size = min(len(items), (most or len(items)) if EVERYTHING else quick)
    return [items[index] for index in sorted(generator(purpose).sample(range(len(items)), size))]


def tally(what: str, amount: int = 1) -> None:
    with _counting:
        _counts[what] += amount


def sweep(
    what: str,
    make: Callable[[], AbstractContextManager[Bench]],
    choose: Callable[[Bench], Sequence[Item]],
    attempt: Callable[[Bench, Item], None],
) -> None:
    """Attempts each chosen item, with a bench for each processor, and fails at the end with all that failed."""
    failures: list[str] = []

    def work(bench: Bench, items: Iterator[Item]) -> None:
        for item in items:
            tally(what)
            try:
                attempt(bench, item)
            except AssertionError as failure:
                failures.append(f"{item}: {failure}")

    def assist(items: Iterator[Item]) -> None:
        with make() as bench:
            work(bench, items)

    with make() as first, ThreadPoolExecutor() as pool:
        chosen = list(choose(first))
        queue = iter(chosen)
        others = [pool.submit(assist, queue) for _ in range(min(WORKERS - 1, len(chosen) // 4))]
        work(first, queue)
        for other in others:
            other.result()
    if failures or not chosen:
        raise AssertionError(f"{what}: {len(failures)} of {len(chosen)} failed\n" + "\n".join(failures[:40]))


@atexit.register
def _print_counts() -> None:
    for what, count in sorted(_counts.items()) if EVERYTHING else []:
        print(f"{count:8}  {what}", file=sys.stderr)
