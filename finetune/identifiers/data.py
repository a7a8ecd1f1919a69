"""What the identifiers learn from: jokes, and plain texts or broken jokes to tell them from."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from witbench.finetune.training import negatives
from witbench.finetune.training.data import TrainingJokes, held_apart
from witbench.finetune.training.job import RecipeSettings, Trained
from witbench.harness.data.corpora import load_labelled
from witbench.harness.data.jokes import Joke, long_and_distinct
from witbench.harness.data.splits import shuffled
from witbench.harness.errors import UserError
from witbench.scorers.identifiers import Description, Parts
from witbench.tasks.open_joke import OPEN_JOKE

_HARD_SHARES = {
    "shuffled": 0.5,
    "plain": 0.2,
    "truncated": 0.15,
    "setup": 0.075,
    "scrambled": 0.075,
}


class IdentifierSettings(RecipeSettings):
    hard_negatives: bool = False
    """Also learn to reject jokes that are shuffled, cut short or scrambled."""


@dataclass(frozen=True)
class Examples:
    texts: list[Parts]
    labels: list[int]


@dataclass(frozen=True)
class IdentifierData:
    train: Examples
    validation: Examples
    source: TrainingJokes

    def trained(self, outcome: dict[str, Any]) -> Trained:
        outcome = outcome | {"kept_from": self.source.kept_from}
        return Trained(OPEN_JOKE.name, self.source.train, self.source.rows, outcome)


def identifier_data(settings: IdentifierSettings, description: Description) -> IdentifierData:
    found = load_labelled(settings.data)
    usable = long_and_distinct([*found.jokes, *found.others])
    unusable = len(found.skipped) + len(found.jokes) + len(found.others) - len(usable)
    source, is_joke = held_apart(usable, unusable, settings, OPEN_JOKE.kind), set(found.jokes)

    def examples(texts: Sequence[Joke]) -> Examples:
        jokes = [each for each in texts if each in is_joke]
        others = [each.text for each in texts if each not in is_joke]
        if settings.hard_negatives:
            others = hard_negatives(jokes, others, settings.seed)
        prepared = [description.prepare(text) for text in [*(j.text for j in jokes), *others]]
        return Examples(prepared, [1] * len(jokes) + [0] * len(others))

    data = IdentifierData(examples(source.train), examples(source.validation), source)
    if len(set(data.train.labels)) < 2:
        raise UserError(
            f"{settings.data} must give both jokes and other texts to learn from. Add a column "
            "`label` with 1 and 0, or use --set hard_negatives=true."
        )
    return data


def hard_negatives(jokes: Sequence[Joke], plain: Sequence[str], seed: int) -> list[str]:
    """About as many as there are jokes. Each is made of these jokes, so splits stay apart."""
    draws = random.Random(seed)
    divided = [joke for joke in jokes if joke.punchline]
    others = shuffled([joke.punchline for joke in divided], seed)
    kinds = {
        "shuffled": [
            f"{j.setup} {other}" for j, other in zip(divided, others, strict=True) if other
        ],
        "plain": list(plain),
        "truncated": [negatives.truncated(joke.text, draws) for joke in jokes],
        "setup": [joke.setup for joke in divided],
        "scrambled": list(filter(None, (negatives.scrambled(joke.text, draws) for joke in jokes))),
    }
    return [
        text
        for kind, texts in kinds.items()
        for text in draws.sample(texts, min(len(texts), round(_HARD_SHARES[kind] * len(jokes))))
    ]
