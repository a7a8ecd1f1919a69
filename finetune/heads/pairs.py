"""The prompts and answers that the heads of `success` learn from, by kind of answer."""

import random
from collections.abc import Sequence

from witbench.finetune.training import negatives
from witbench.finetune.training.data import JokeTaskSettings
from witbench.harness.data.jokes import Joke, two_parts
from witbench.harness.data.russian import nouns
from witbench.harness.data.splits import shuffled
from witbench.harness.hashing import digest_number
from witbench.harness.items import Kind
from witbench.harness.text import first_half
from witbench.scorers.joke_model import bare

Pairs = dict[str, list[tuple[str, str]]]


class PairSettings(JokeTaskSettings):
    plain_model: str | None = None
    """The model that writes plain answers. Without one, no head learns to reject them."""


def whole_pairs(
    jokes: Sequence[Joke], others: Sequence[Joke], plain: int, settings: PairSettings
) -> Pairs:
    """Each text is broken whole, and then divided as `success` will divide it."""
    seed = digest_number(settings.seed, repr(jokes))
    draws, texts = random.Random(seed), [joke.text for joke in jokes]
    setups, punchlines = zip(*map(two_parts, texts), strict=True)
    kinds = {
        "reference": texts,
        "shuffled": [f"{a} {b}" for a, b in zip(setups, shuffled(punchlines, seed), strict=True)],
        "truncated": [negatives.truncated(text, draws) for text in texts[: len(texts) // 4]],
        # A set-up alone is half a joke too, and reads as a finished sentence.
        "halved": [*map(first_half, texts[::2]), *setups[1::2]],
        "scrambled": [negatives.scrambled(text, draws) for text in texts[::2]],
    }
    if settings.plain_model and plain:
        written = negatives.prose(settings.plain_model, texts[:plain], seed)
        kinds["plain"] = [*written, *(each.text for each in others)]
    return {kind: [two_parts(bare(text)) for text in own] for kind, own in kinds.items()}


def answer_pairs(jokes: Sequence[Joke], plain: int, settings: PairSettings) -> Pairs:
    seed = digest_number(settings.seed, repr(jokes))
    draws = random.Random(seed)
    setups, punchlines = [j.setup for j in jokes], [j.punchline for j in jokes]
    groups = setups
    if settings.definition.kind is Kind.TOPICAL_JOKE:
        setups = [_reworded_topic(joke, draws) for joke in jokes]
    answers = {
        "reference": punchlines,
        "shuffled": shuffled(punchlines, seed, groups),
        "truncated": [negatives.truncated(text, draws) for text in punchlines][: len(jokes) // 4],
        "halved": [first_half(text) for text in punchlines],
        "scrambled": [negatives.scrambled(text, draws) for text in punchlines[::2]],
    }
    if settings.plain_model and plain:
        answers["plain"] = negatives.plain_answers(settings.plain_model, setups[:plain], seed)
    return {
        kind: [
            (bare(setup), bare(text))
            for setup, text in zip(setups[:: 1 + (kind == "scrambled")], texts, strict=False)
        ]
        for kind, texts in answers.items()
    }


def _reworded_topic(joke: Joke, draws: random.Random) -> str:
    """One file's topics all have one form, and the heads would come to depend on it."""
    named, own = nouns(joke.setup) or [joke.setup], nouns(joke.text) or [joke.setup]
    longer = f"{joke.setup} {draws.choice(['в жизни', 'в наше время', 'и всё такое'])}"
    singles = [draws.choice(named), draws.choice(own)]
    return draws.choice([joke.setup, " ".join(named), ", ".join(named), longer, *singles])
