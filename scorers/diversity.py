"""How varied a system's outputs are within an epoch."""

from collections.abc import Sequence

from inspect_ai.scorer import Scorer

from witbench.harness.measures import Facts, Measure
from witbench.harness.text import ngrams, normalise
from witbench.scorers.checks.freshness import repeats, sameness
from witbench.scorers.wrapper import in_batches, measured_by

VERSION = 2


def distinct(n: int) -> Measure:
    """Different word n-grams as a share of all of them. Each output counts those it is first in."""

    def statistics(outputs: Sequence[Facts]) -> list[tuple[int, int]]:
        seen: set[tuple[str, ...]] = set()
        rows = []
        for facts in outputs:
            own = ngrams(facts.get("words", "").split(), n)
            rows.append((len(set(own) - seen), len(own)))
            seen.update(own)
        return rows

    return Measure(f"distinct_{n}", statistics, meaning=f"the share of word {n}-grams that differ")


REPEATED = Measure(
    "repeated",
    lambda outputs: [(again, 1) for again in repeats(outputs)],
    meaning="the share of outputs that repeat an earlier one, or its frame",
    lower_is_better=True,
    collapse="repeated",
    reason="repeats an earlier output",
)


@measured_by(distinct(1), distinct(2), REPEATED)
def diversity() -> Scorer:
    """Distinct words and word pairs, and the share of outputs that repeat an earlier one."""
    return in_batches(
        lambda answers: [
            {
                "value": len(set(normalise(answer.text).split())),
                "words": normalise(answer.text),
                **sameness(answer),
            }
            for answer in answers
        ],
        f"diversity:{VERSION}",
    )
