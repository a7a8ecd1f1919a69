"""Corpus BLEU and chrF, computed by sacreBLEU from the statistics that it gives each sentence."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.measures import Array, Facts, Measure
from witbench.scorers.wrapper import in_batches, measured_by, references_of


@cache
def _metric(name: str) -> Any:
    import sacrebleu

    return getattr(sacrebleu, name.upper())()


def _measure(name: str, width: int, units: str) -> Measure:
    def statistics(outputs: Sequence[Facts]) -> list[list[float]]:
        # Without its references' length, an item that was never scored could only be dropped.
        return [facts.get("statistics", [np.nan] * width) for facts in outputs]

    def score(sums: Array) -> float:
        if np.isnan(sums).any():
            return np.nan
        # Rounded, or a perfect BLEU would be a hair over 100.
        return round(float(_metric(name)._compute_score_from_stats(sums.tolist()).score), 10)

    return Measure(
        name,
        statistics,
        lambda sums: np.apply_along_axis(score, -1, sums),
        meaning=f"how much of the references' wording the translations have, in runs of {units}",
        margin=1,
        uses_reference=True,
    )


def _scorer(name: str) -> Scorer:
    metric = _metric(name)

    def facts(answer: Answer) -> dict[str, Any]:
        """A failed item is an empty translation."""
        references = [[text] for text in references_of(answer, name)]
        (statistics,) = metric._extract_corpus_statistics([answer.text], references)
        value = metric._compute_score_from_stats(statistics).score
        return {"value": round(value, 2), "statistics": statistics}

    # sacreBLEU signs only after scoring. Ragged references make it say `nrefs:var`.
    signer = type(metric)()
    signer.corpus_score(["a", "a"], [["a", "a"], ["a", None]])
    return in_batches(
        lambda answers: [facts(answer) for answer in answers], f"{name}|{signer.get_signature()}"
    )


@measured_by(_measure("bleu", 10, "words"))
def bleu() -> Scorer:
    """Corpus BLEU. With several epochs, every output is a sentence of the corpus."""
    return _scorer("bleu")


@measured_by(_measure("chrf", 18, "letters"))
def chrf() -> Scorer:
    """Corpus chrF."""
    return _scorer("chrf")
