"""How often `witbench check` is right, on reruns put together from a real run's outputs.

    inspect eval witbench/punchline --model local/smollm-lora --epochs 8 --log-dir logs/pool
    python benchmarks/gate.py logs/pool/*.eval

Each item's outputs are dealt at random to a baseline and a candidate, which makes them two runs of
one system. Eight epochs are too few for a baseline file's twelve, so for that case each output is
drawn from those of all items, which leaves pairing nothing to gain. Swapped outputs are
scored for real, at their new item.
"""

import argparse
import csv
import random
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from witbench.harness.answers import Answer
from witbench.harness.data.splits import shuffled
from witbench.harness.gate.profiles import Profile, profile_of
from witbench.harness.gate.verdicts import judge, overall
from witbench.harness.measures import Facts
from witbench.harness.runs.logs import Run, Scored, read_run
from witbench.harness.runs.running import build_task, ensure_run
from witbench.harness.runs.suites import SystemSpec, TaskSpec

SWAPPED_SHARE = 0.2

Output = tuple[Answer, dict[str, Facts]]
Pool = dict[int, list[Output]]
"""By the item's position."""


def pool_of(*runs: Run) -> Pool:
    pool = defaultdict(list)
    for run in runs:
        for n, answer in enumerate(run.answers):
            facts = {name: scored.outputs[n] for name, scored in run.scores.items()}
            pool[answer.item.position].append((answer, facts))
    return pool


def swapped_pool(run: Run, epochs: int) -> Pool:
    """The outputs of some epochs, each moved to another item. None is left behind to repeat."""
    spec = TaskSpec(name=run.benchmark.task, **run.benchmark.options)
    task, runs = build_task(spec), []
    with tempfile.TemporaryDirectory() as folder:
        for epoch in range(1, epochs + 1):
            answers = [a for a, e in zip(run.answers, run.epochs, strict=True) if e == epoch]
            rows = zip(
                (a.item.id for a in answers), shuffled([a.text for a in answers]), strict=True
            )
            with (path := Path(folder, f"{epoch}.csv")).open("w", newline="") as file:
                csv.writer(file).writerows([("id", "output"), *rows])
            system = SystemSpec(model="replay/swapped", model_args={"file": str(path)})
            runs.append(ensure_run(spec, task, system, "none"))
    return {at: [_distinct(o, o[0]) for o in outputs] for at, outputs in pool_of(*runs).items()}


def drawn(pool: Pool, epochs: int, chance: random.Random) -> Pool:
    everything = [output for outputs in pool.values() for output in outputs]
    return {
        at: [_distinct(each, outputs[0][0]) for each in chance.choices(everything, k=epochs)]
        for at, outputs in pool.items()
    }


def _distinct(output: Output, place: Answer) -> Output:
    """At the item of `place`, and not taken for a repeat of the output that it is a copy of."""
    (answer, facts), position = output, place.item.position
    text = f"{answer.text} {position}"
    placed = {name: {**each, "position": position} for name, each in facts.items()}
    return replace(answer, item=place.item, text=text), _with(placed, key=text, frame="")


def thinned(pool: Pool, kept: float, chance: random.Random) -> Pool:
    """A weaker system: some of its jokes fail."""
    return {
        position: [(a, f if chance.random() < kept else _with(f, passed=False)) for a, f in outputs]
        for position, outputs in pool.items()
    }


def _with(facts: dict[str, Facts], **changes: object) -> dict[str, Facts]:
    return {**facts, **{name: {**facts[name], **changes} for name in ("wit", "success")}}


def profile(like: Run, pool: Pool) -> Profile:
    rows = [(e, *output) for outputs in pool.values() for e, output in enumerate(outputs, start=1)]
    scores = {
        name: Scored(like.scores[name].signature, [{**f[name], "epoch": e} for e, _, f in rows])
        for name in ("wit", "success", "copying")
    }
    answers, epochs = [answer for _, answer, _ in rows], [epoch for epoch, _, _ in rows]
    return profile_of(replace(like, answers=answers, epochs=epochs, scores=scores))


def spoiled(pool: Pool, swapped: Pool, chance: random.Random) -> Pool:
    changed = {position: list(outputs) for position, outputs in pool.items()}
    for epoch in range(len(pool[0])):
        for position in chance.sample(list(pool), round(SWAPPED_SHARE * len(pool))):
            changed[position][epoch] = chance.choice(swapped[position])
    return changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--trials", type=int, default=200)
    arguments = parser.parse_args()
    run, chance = read_run(arguments.log), random.Random(0)
    whole, half = pool_of(run), len(set(run.epochs)) // 2
    moved, wit = swapped_pool(run, half), profile(run, whole).figures["wit"].value
    for level in (wit, 30):
        verdicts: dict[str, Counter[str]] = defaultdict(Counter)
        for _ in range(arguments.trials):
            pool, swapped = (thinned(each, level / wit, chance) for each in (whole, moved))
            dealt = {at: chance.sample(outputs, len(outputs)) for at, outputs in pool.items()}
            old, new, one = (
                {at: outputs[part] for at, outputs in dealt.items()}
                for part in (slice(half), slice(half, 2 * half), slice(1))
            )
            baseline, saved = profile(run, old), profile(run, drawn(pool, 3 * half, chance))
            fresh = drawn(pool, half, chance)
            cases = {
                "unchanged": (baseline, new),
                "unchanged, baseline file": (saved, fresh),
                "swapped, baseline file": (saved, spoiled(fresh, swapped, chance)),
                "swapped": (baseline, spoiled(new, swapped, chance)),
                "swapped, deterministic": (profile(run, one), spoiled(one, swapped, chance)),
            }
            for name, (before, after) in cases.items():
                verdicts[name][overall(judge(before, profile(run, after), {"wit": 5}))] += 1
        for name, counts in verdicts.items():
            print(f"wit {level:.1f}, {name}: {dict(counts.most_common())}", flush=True)


if __name__ == "__main__":
    main()
