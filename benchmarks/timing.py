"""Contenders timed in turn, in one run."""

import argparse
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass(frozen=True)
class SelfTimed:
    """From a contender in another process, which leaves its own start-up out."""

    work: float
    seconds: float


def options_for(description, rows):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("rows", nargs="*", help=f"by default all of: {', '.join(rows)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of items")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(rows):
        parser.error(f"there is no row {min(unknown)}")
    options.rows = options.rows or list(rows)
    return options


def main(description, rows):
    """Each row takes a scale, and gives its unit and its contenders, with witbench first."""
    options = options_for(description, rows)
    for name in options.rows:
        unit, contenders = rows[name](lambda count: max(2, round(count * options.scale)))
        rates = {contender: [] for contender in contenders}
        for _ in range(options.rounds):
            for contender, run in contenders.items():
                rates[contender].append(_rate(run))
        medians = {contender: statistics.median(seen) for contender, seen in rates.items()}
        first, its_rate = next(iter(medians.items()))
        for contender, rate in medians.items():
            figure = f"{rate:,.1f} {unit}/s" if unit else f"{1 / rate:.2f} s"
            print(f"{name}: {contender}: {figure}, {first} is {its_rate / rate:.2f}×", flush=True)


def _rate(run):
    """A contender gives the amount of work that it did, or nothing where all do the same."""
    started = time.perf_counter()
    done = run()
    if isinstance(done, SelfTimed):
        return done.work / done.seconds
    return (done or 1) / (time.perf_counter() - started)


def program(name, *arguments, statuses=(0,), **options):
    """Run one that is installed beside this Python."""
    line = [Path(sys.executable).parent / name, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, **options)
    if done.returncode not in statuses:
        raise SystemExit(f"{name} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
