"""Runs that 0.3.0 stored, when `success` ranked jokes and replies were read otherwise."""

import re
from collections.abc import Collection, Iterable

from witbench.harness.answers import Answer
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


def are_read_as_before(answers: Iterable[Answer]) -> bool:
    """Tell whether 0.3.0 read the same answers, so that a figure holds under either signature."""
    return all(answer.former_text is None for answer in answers)


def with_new_reading(signature: str) -> str:
    return re.sub(r"\banswers:1\b", "answers:2", signature)
