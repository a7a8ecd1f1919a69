"""How often `witbench check` is right, and how many samples it draws, on simulated systems.

    python benchmarks/gate.py --trials 1000

Each item has its own chance of a working joke, and each output is a draw from that. The looks, the
tests and the verdicts are the product's own. "Fixed" is one look at 1,200 samples a side.
"""

import argparse
from collections import Counter
from dataclasses import dataclass

import numpy as np

from witbench.harness.benchmarks import Benchmark
from witbench.harness.gate.looks import MAX_SAMPLES, SAMPLES, Look, epochs_for, plan_looks
from witbench.harness.gate.profiles import Figure, Profile
from witbench.harness.gate.verdicts import ALPHA, judge, overall, settles
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.measures import known_measures

CORRELATION = 0.05
"""Between two outputs for one item, as measured for smollm-lora."""
REPEATED = 0.1
MARGINS = {"wit": 5}
BENCHMARK = Benchmark(task="punchline", version=1, data="", options={}, ranking="wit", controls=[])


@dataclass(frozen=True)
class System:
    """All that it would ever say: for each measure, a yes or no by epoch and item."""

    name: str
    outcomes: dict

    def profile(self, items, epochs):
        measures, counts = known_measures(), np.full(items, float(epochs))
        sums = {name: each[:epochs, :items].sum(axis=0) for name, each in self.outcomes.items()}
        return Profile(
            system=self.name,
            fingerprint=self.name,
            optimised_against=[],
            benchmark=BENCHMARK,
            signature=f"items:{items}",
            inputs_hash="",
            epoch_hashes=[self.name] * epochs,
            positions=list(range(items)),
            sampled=True,
            figures={
                name: Figure(measures[name], "", np.column_stack([own, counts]), None)
                for name, own in sums.items()
            },
        )


def systems(random, items, wit, loss):
    """Give a baseline with that `wit`, and a candidate that spoils some of its jokes."""
    weight, shape = 1 / CORRELATION - 1, (epochs_for(MAX_SAMPLES, items), items)
    mean = wit / 100 / (1 - REPEATED)
    chances = random.beta(mean * weight, (1 - mean) * weight, items)
    for name, kept in (("baseline", 1), ("candidate", 1 - loss / wit)):
        repeated = random.random(shape) < REPEATED
        works = (random.random(shape) < kept * chances) & ~repeated
        yield System(name, {"wit": works, "repeated": repeated})


def check(baseline, candidate, looks, is_file, margins=MARGINS):
    """Give the verdict and the candidate's samples."""
    for look in looks:
        old = baseline.profile(
            look.items, len(baseline.outcomes["wit"]) if is_file else look.epochs
        )
        new = candidate.profile(look.items, look.epochs)
        if look.is_last or settles(look, old, new, margins, ALPHA):
            break
    return overall(judge(old, new, margins, look=look)), new.samples


def simulate(trials, wit, loss, *, is_file, items=300, is_fixed=False, margins=MARGINS):
    """Count the verdicts, and list the candidate's samples."""
    load_plugins()
    random = np.random.default_rng(0)
    looks = [Look(items, epochs_for(SAMPLES, items))] if is_fixed else plan_looks(items)
    pairs = (systems(random, items, wit, loss) for _ in range(trials))
    verdicts, samples = zip(*(check(*pair, looks, is_file, margins) for pair in pairs), strict=True)
    return Counter(verdicts), samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--items", type=int, default=300)
    parser.add_argument("--wit", type=float, default=60, help="the baseline's")
    parser.add_argument("--losses", type=float, nargs="+", default=[0, 5, 10, 15])
    options = parser.parse_args()
    for loss in options.losses:
        for is_file, is_fixed in ((False, True), (False, False), (True, True), (True, False)):
            kind = {"is_file": is_file, "is_fixed": is_fixed, "items": options.items}
            verdicts, samples = simulate(options.trials, options.wit, loss, **kind)
            shares = (f"{name} {n / options.trials:.1%}" for name, n in verdicts.most_common())
            print(
                f"loss {loss:g}, baseline {'file' if is_file else 'model'}{', fixed' * is_fixed}:",
                f"{', '.join(shares)}; samples: mean {np.mean(samples):,.0f},",
                f"median {np.median(samples):,.0f}, at most 300 in",
                f"{np.mean(np.array(samples) <= 300):.0%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
