"""Times rivals in turn, and prints the rows of the benchmark."""

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Rival:
    name: str
    command: str
    """A shell line. It starts with nothing dirty in the page cache."""
    prepare: Callable[[], object] = lambda: None
    times_itself: bool = False
    """Whether it prints its own seconds, which leaves an interpreter's start out."""
    counts_processor: bool = False
    """Whether its seconds are those of the processor, in the program and in the kernel."""


@dataclass
class Result:
    seconds: list[float]
    megabytes: float = 0


def shell(command: str) -> str:
    return subprocess.run(["bash", "-ec", command], check=True, stdout=subprocess.PIPE, text=True).stdout


def processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_once(rival: Rival, result: Result) -> None:
    rival.prepare()
    os.sync()
    clock = processor_time if rival.counts_processor else time.perf_counter
    start = clock()
    command = ["/usr/bin/time", "-qf", "%M", "-o", "peak", "bash", "-ec", rival.command]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    result.seconds.append(float(output) if rival.times_itself else clock() - start)
    with open("peak") as peak:
        result.megabytes = max(result.megabytes, int(peak.read()) * 1024 / 1e6)


def compare(work: str, ours: Rival, *peers: Rival, rounds: int = 5) -> None:
    """Each round runs all once, starting with another each time. A ratio is the median of the rounds' ratios."""
    rivals = [ours, *peers]
    results = [Result([]) for _ in rivals]
    for number in range(rounds):
        for offset in range(len(rivals)):
            index = (number + offset) % len(rivals)
            run_once(rivals[index], results[index])
    for rival, result in zip(rivals, results, strict=True):
        ratio = statistics.median(
            theirs / mine for theirs, mine in zip(result.seconds, results[0].seconds, strict=True)
        )
        cells = [work if rival is ours else "", rival.name, f"{statistics.median(result.seconds):.3f}"]
        cells += ["" if rival is ours else f"{ratio:.2f}", f"{result.megabytes:.0f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
