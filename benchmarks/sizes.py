"""Seconds and peak memory of the other commands, at the usual size and at ten times it."""

import argparse
import csv
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import SMOLLM

from witbench.harness import workspace
from witbench.harness.data.corpora import load_labelled, select_jokes

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RANKGEN = (
    "import numpy, witbench.scorers as s; "
    "s.rankgen_scores(*numpy.random.default_rng(0).random((2, {n}, {n})))"
)
SAVE_STEPS = (
    "from peft import *; from transformers import AutoModelForCausalLM as Model; "
    f"base = Model.from_pretrained('{SMOLLM}'); "
    "model = get_peft_model(base, LoraConfig(r=2, init_lora_weights=False)); "
    "[model.save_pretrained(f'steps/checkpoint-{step}') for step in (1, 2)]"
)


def boards(items):
    """Commands come in order, since the later read what the earlier wrote."""
    run = "inspect eval witbench/punchline -T data=jokes.csv --display none --model"
    yield f"{run} control/reference --log-dir a"
    yield f"{run} control/truncated --log-dir b -T scorers=success"
    a, b = (next(Path(folder).glob("*.eval")) for folder in "ab")
    yield f"witbench leaderboard {a} {b} --no-controls"
    yield f"witbench compare {a} {b}"
    yield f"witbench baseline {b} baseline.json"
    yield f"witbench check {a} --baseline baseline.json"
    yield f"python -c \"from witbench.harness import load; load('{a}', '{b}')\""
    yield f"witbench ratings export {a} {b} --items {items * 4 // 5} --raters {items // 50}"
    yield "witbench ratings status"


def ratings(items):
    yield "witbench ratings import ratings.csv --scale 1-5 --study made-up"
    yield "witbench ratings report --study made-up"
    yield "witbench ratings pairs --study made-up --output pairs.jsonl"
    yield "witbench calibrate --ratings ratings.csv --task punchline --scorers copying,diversity"


def curation(items):
    curate = "witbench data curate --skip toxicity,sensitive"
    yield f"{curate} jokes.csv --encoder {MINILM} --output few.csv"
    yield f"{curate},semantic many.csv --output all.csv"
    yield f"witbench data topics few.csv --encoder {MINILM} --table topics.csv"


def submission(items):
    run = "inspect eval witbench/topical -T data=headlines.csv -T scorers=none --display none"
    yield f"{run} --model control/reference --log-dir c"
    yield "witbench export mwahaha c"


def checkpoints(items):
    yield f'witbench generate local/{SMOLLM} "Why was the ladder late?" -n {items // 50}'
    yield f'python -c "{SAVE_STEPS}"'
    yield f"witbench sweep steps -T data=jokes.csv --limit {items // 25} --epochs 1"


def papers(items):
    yield f"witbench rankers {MINILM} --data jokes.csv --limit {items // 5} --negatives {SMOLLM}"
    yield "witbench identifiers built-in --data labelled.csv"
    yield f'python -c "{RANKGEN.format(n=2 * items)}"'


def write_inputs(jokes, items):
    """Real jokes, 20 made-up ratings for each, and 80 times as many jokes by mixing their parts."""
    draws, pairs = random.Random(0), [(joke.setup, joke.punchline) for joke in jokes[:items]]
    _write("jokes.csv", ["setup", "punchline"], pairs)
    whole = load_labelled("colbert")
    others = whole.others[: 2 * items]
    labelled = [(joke.text, 1) for joke in whole.jokes[: 2 * items]]
    _write("labelled.csv", ["text", "label"], labelled + [(other.text, 0) for other in others])
    headlines = [(n, others[n].text, joke.text) for n, joke in enumerate(jokes[:items])]
    _write("headlines.csv", ["id", "headline", "text"], headlines)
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
    groups = {g.__name__: g for g in (boards, ratings, curation, submission, checkpoints, papers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"by default all of: {', '.join(groups)}")
    parser.add_argument("--items", type=int, nargs="+", default=[500, 5000])
    options = parser.parse_args()
    os.environ["WITBENCH_DATA"] = str(workspace.corpora())
    jokes = list({joke.setup: joke for joke in select_jokes("colbert", "train").jokes}.values())
    for items in options.items:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            os.environ["WITBENCH_HOME"] = scratch
            write_inputs(jokes, items)
            for name in options.groups or groups:
                for command in groups[name](items):
                    print(f"{items:5} items: {measure(command)}  {command}", flush=True)
