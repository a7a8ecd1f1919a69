"""Runs that were stored before `wit`, when `success` ranked jokes."""

from collections.abc import Collection

from witbench.harness.benchmarks import Benchmark

FORMER_RANKING, RANKING = "success", "wit"
CHANGED_SCORERS = ("success", "diversity")
"""Their versions rose when `wit` came, so stored figures of theirs no longer pair with new ones."""


def upgraded(benchmark: Benchmark, scorers: Collection[str]) -> Benchmark:
    """Give a record the ranking and controls of today, once its run has been scored with `wit`."""
    if benchmark.ranking != FORMER_RANKING or RANKING not in scorers:
        return benchmark
    controls = list(dict.fromkeys([*benchmark.controls, "template"]))
    return benchmark.model_copy(update={"ranking": RANKING, "controls": controls})
