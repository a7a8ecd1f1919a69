"""How varied a system's outputs are within an epoch."""

from collections.abc import Sequence

from inspect_ai.scorer import Scorer

from witbench.harness.hashing import digest
from witbench.harness.measures import Facts, Measure
from witbench.harness.text import ngrams, normalise
from witbench.scorers.wrapper import in_batches, measured_by

VERSION = 1


def sameness_key(text: str) -> str | None:
    """Equal for texts that differ only in case, punctuation and spacing."""
    return digest(normalise(text) or text) if text else None


def repeats(outputs: Sequence[Facts]) -> list[bool]:
    """Which outputs have the `key` of an earlier one."""
    first: dict[str | None, int] = {}
    return [
        facts.get("key") is not None and first.setdefault(facts["key"], place) != place
        for place, facts in enumerate(outputs)
    ]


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

    return Measure(f"distinct_{n}", statistics)


REPEATED = Measure("repeated", lambda outputs: [(again, 1) for again in repeats(outputs)])


@measured_by(distinct(1), distinct(2), REPEATED)
def diversity() -> Scorer:
    """Distinct words and word pairs, and the share of outputs that repeat an earlier one."""
    return in_batches(
        lambda answers: [
            {
                "value": len(set(normalise(answer.text).split())),
                "words": normalise(answer.text),
                "key": sameness_key(answer.text),
            }
            for answer in answers
        ],
        f"diversity:{VERSION}",
    )
