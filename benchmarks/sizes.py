"""Seconds and peak memory of the other commands, at the usual size and at ten times it."""

import csv
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.data.corpora import select_jokes

ITEMS = (500, 5000)
MINILM = "--encoder sentence-transformers/all-MiniLM-L6-v2"
RANKGEN = (
    "import numpy, witbench.scorers as s; "
    "s.rankgen_scores(*numpy.random.default_rng(0).random((2, {n}, {n})))"
)


def commands(items):
    """In order, since the later read what the earlier wrote."""
    run = "inspect eval witbench/punchline -T data=jokes.csv --display none --model"
    yield f"{run} control/reference --log-dir a"
    yield f"{run} control/truncated --log-dir b -T scorers=success"
    a, b = (next(Path(folder).glob("*.eval")) for folder in "ab")
    yield f"witbench leaderboard {a} {b} --no-controls"
    yield f"witbench compare {a} {b}"
    yield f"witbench baseline {b} baseline.json"
    yield f"witbench check {a} --baseline baseline.json"
    yield f"witbench ratings export {a} {b} --items {items * 4 // 5} --raters {items // 50}"
    yield "witbench ratings import ratings.csv --scale 1-5 --study made-up"
    yield "witbench ratings report --study made-up"
    yield "witbench calibrate --ratings ratings.csv --task punchline --scorers copying,diversity"
    yield f"witbench data curate jokes.csv {MINILM} --skip toxicity,sensitive --output few.csv"
    yield "witbench data curate many.csv --skip semantic,toxicity,sensitive --output all.csv"
    yield f"witbench data topics few.csv {MINILM} --table topics.csv"
    yield f'python -c "{RANKGEN.format(n=2 * items)}"'


def write_inputs(jokes, items):
    """Real jokes, 20 made-up ratings for each, and 80 times as many jokes by mixing their parts."""
    draws, pairs = random.Random(0), [(joke.setup, joke.punchline) for joke in jokes[:items]]
    _write("jokes.csv", ["setup", "punchline"], pairs)
    mixed = [
        f"{setup} {other.punchline}" for setup, _ in pairs for other in draws.sample(jokes, 80)
    ]
    _write("many.csv", ["text"], zip(mixed))
    ratings = [
        [f"system-{system}", setup, other.punchline, f"rater-{rater}", draws.randint(1, 5)]
        for setup, _ in pairs
        for system, other in enumerate(draws.sample(jokes, 4))
        for rater in draws.sample(range(200), 5)
    ]
    _write("ratings.csv", ["system", "setup", "punchline", "rater", "rating"], ratings)


def _write(name, header, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def measure(command):
    name, *arguments = shlex.split(command)
    started = time.perf_counter()
    with Path("output.txt").open("w") as output:
        line = [Path(sys.executable).parent / name, *arguments]
        _, status, usage = os.wait4(subprocess.Popen(line, stdout=output, stderr=output).pid, 0)
    if status:
        raise SystemExit(f"{command} failed:\n{Path('output.txt').read_text()[-2000:]}")
    return f"{time.perf_counter() - started:6.1f} s {usage.ru_maxrss / 1024:6,.0f} MB"


if __name__ == "__main__":
    os.environ["WITBENCH_DATA"] = str(workspace.corpora())
    jokes = list({joke.setup: joke for joke in select_jokes("colbert", "train").jokes}.values())
    for items in ITEMS:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            os.environ["WITBENCH_HOME"] = scratch
            write_inputs(jokes, items)
            for command in commands(items):
                print(f"{items:5} items: {measure(command)}  {command}", flush=True)
