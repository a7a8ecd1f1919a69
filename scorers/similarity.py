"""How close an output is in meaning to its source, across languages."""

from collections.abc import Sequence
from typing import Any

from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.measures import share
from witbench.harness.models.hub import model_identity
from witbench.scorers.encoders import MULTILINGUAL_ENCODER
from witbench.scorers.wrapper import in_batches, measured_by

VERSION = 1


def cosines(sources: Sequence[str], texts: Sequence[str]) -> list[float]:
    from witbench.scorers.encoders.encoder import shared_encoder

    readings = shared_encoder(MULTILINGUAL_ENCODER).read([*sources, *texts])
    pairs = zip(readings[: len(sources)], readings[len(sources) :], strict=True)
    return [float(source.embedding @ text.embedding) for source, text in pairs]


def _judge(answers: Sequence[Answer]) -> list[dict[str, Any]]:
    found = cosines([a.item.plain for a in answers], [a.text for a in answers])
    values = [0 if a.failure else max(0, round(c, 4)) for a, c in zip(answers, found, strict=True)]
    return [{"value": value, "similarity": value} for value in values]


@measured_by(share("similarity", "how close in meaning output and prompt are"))
def similarity() -> Scorer:
    """The mean cosine of source and output. An echo wins it, so read it with `untranslated`."""
    identity = model_identity(MULTILINGUAL_ENCODER)
    return in_batches(_judge, f"similarity:{VERSION} encoder:{identity}")
