"""What the benchmark's parts share: timing, and judging a ratio."""

import io
import statistics
import subprocess
import sys
import tarfile
import time
from pathlib import Path

RELEASED = "6e62305"
missed = []


def judge(what, ratio, low=0.0, high=float("inf")):
    target = " and ".join([f"≥ {low:g}"] * (low > 0) + [f"≤ {high:g}"] * (high < float("inf")))
    met = low <= ratio <= high
    missed.extend([what] * (not met))
    print(f"{what:<58}{ratio:>9.2f}   {target:<16}{'met' if met else 'MISSED'}", flush=True)


def timed(work):
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def take_turns(contenders, rounds):
    """Each contender's ticks a second in each round. A contender returns its count of ticks."""
    rates = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            ticks, seconds = timed(work)
            rates[name].append(ticks / seconds)
    return rates


def ratio(first, second):
    return statistics.median(a / b for a, b in zip(first, second, strict=True))


def command(*arguments):
    """A Python command's seconds, its peak memory, and its CPU seconds."""
    # A child's peak starts from its parent's size, so a small process goes in between.
    launcher = (
        "import os, subprocess as s, sys; p = s.Popen(sys.argv[1:], stdout=s.DEVNULL); "
        "_, status, usage = os.wait4(p.pid, 0); "
        "print(usage.ru_maxrss, usage.ru_utime + usage.ru_stime); sys.exit(bool(status))"
    )
    line = [sys.executable, "-S", "-c", launcher, sys.executable, *map(str, arguments)]
    done, seconds = timed(lambda: subprocess.run(line, capture_output=True, text=True))
    if done.returncode:
        sys.exit(done.stderr)
    return seconds, *map(float, done.stdout.split())


def source_of(commit, folder):
    archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as source:
        source.extractall(folder, filter="data")
