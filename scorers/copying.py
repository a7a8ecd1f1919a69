"""Whether an output is taken from the prompt or from training data."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache, partial
from heapq import nlargest
from typing import Any

from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.data.corpora import training_split
from witbench.harness.data.jokes import Joke
from witbench.harness.items import Item, Kind
from witbench.harness.measures import fault, share_where_known
from witbench.harness.models.manifest import load_training_data
from witbench.harness.text import ngrams, normalise, words
from witbench.scorers.wrapper import in_batches, measured_by

VERSION = 1
COPIED_SHARE = 0.8
RETOLD_LIKENESS = 0.87
"""One word changed in eight."""
MIN_COPIED_WORDS = 5
"""Shorter phrases, such as "I do not know", recur by chance."""


def copies_prompt(prompt: str, text: str) -> bool:
    """The text adds next to nothing: it is a run of the prompt's words, or mostly such runs."""
    own, given = words(text), words(prompt)
    # A word or two picked out of the set-up can be a punchline.
    if len(own) < 3:
        return bool(own) and own == given
    pairs = set(ngrams(given, 2))
    covered = {i + k for i, pair in enumerate(ngrams(own, 2)) if pair in pairs for k in (0, 1)}
    return len(covered) >= COPIED_SHARE * len(own)


def copies_its_prompt(item: Item, text: str) -> bool:
    """A weak model also gives back its instruction or its system prompt."""
    return any(
        copies_prompt(given, text) for given in (item.plain, f"{item.system} {item.instruction}")
    )


class CopyIndex:
    def __init__(self, jokes: Sequence[Joke]) -> None:
        self._jokes = jokes
        self.setups = {normalise(joke.key) for joke in jokes}
        self._whole: dict[tuple[str, ...], str] = {}
        self._containing: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for number, joke in enumerate(jokes):
            tokens = words(joke.text)
            self._whole.setdefault(tuple(tokens), joke.id)
            for trigram in set(ngrams(tokens, 3)):
                self._containing[trigram].append(number)

    def source_of(self, prompt: str, text: str) -> str | None:
        """The id of a joke that holds most of the text's word trigrams, or is prompt and text."""
        own = words(text)
        if len(own) >= MIN_COPIED_WORDS:
            trigrams = set(ngrams(own, 3))
            shared = self._sharing(trigrams)
            most = max(shared.values(), default=0)
            if most >= COPIED_SHARE * len(trigrams):
                return self._jokes[min(n for n, count in shared.items() if count == most)].id
        return self._whole.get((*words(prompt), *own)) if normalise(text) else None

    def nearest(self, text: str) -> tuple[Joke | None, float]:
        """Of the jokes with a trigram of the text, the likest word for word, and how like it is."""
        own = words(text)
        shared = self._sharing(set(ngrams(own, 3)))
        candidates = [self._jokes[n] for n in nlargest(10, sorted(shared), key=shared.__getitem__)]
        found = [(j, SequenceMatcher(None, own, words(j.text), False).ratio()) for j in candidates]
        return max(found, key=lambda pair: pair[1], default=(None, 0.0))

    def source_of_answer(self, answer: Answer) -> str | None:
        """A whole joke is also a copy when a word or two of it were changed."""
        source = self.source_of(answer.item.opening, answer.text)
        if source or answer.item.kind is not Kind.WHOLE_JOKE:
            return source
        joke, likeness = self.nearest(answer.text)
        return joke.id if joke and likeness >= RETOLD_LIKENESS else None

    def _sharing(self, trigrams: set[tuple[str, ...]]) -> Counter[int]:
        return Counter(n for trigram in trigrams for n in self._containing.get(trigram, ()))


def copied_from_corpus(answer: Answer) -> str | None:
    item = answer.item
    return _corpus_index(item.corpus, item.kind).source_of_answer(answer) if item.corpus else None


@lru_cache(maxsize=2)
def _corpus_index(corpus: str, kind: Kind) -> CopyIndex:
    return CopyIndex(training_split(corpus, kind))


@lru_cache(maxsize=2)
def _training_index(key: str) -> CopyIndex | None:
    jokes = load_training_data(key)
    return CopyIndex(jokes) if jokes else None


def _facts(answer: Answer) -> dict[str, Any]:
    prompt = answer.item.opening
    sources = {"copies_corpus": copied_from_corpus(answer)} if answer.item.corpus else {}
    facts = {"copies_prompt": copies_its_prompt(answer.item, answer.text)}
    if index := _training_index(answer.training_data) if answer.training_data else None:
        sources["copies_own_data"] = index.source_of_answer(answer)
        jokes = [f"{prompt} {reference}" for reference in answer.item.references]
        retold = any(index.source_of("", joke) for joke in jokes)
        facts["trained_on_item"] = retold or normalise(prompt) in index.setups
    found = [f"{name}: joke {source}" for name, source in sources.items() if source]
    return {
        **facts,
        **{name: source is not None for name, source in sources.items()},
        "value": facts["copies_prompt"] or bool(found),
        "explanation": "; ".join([*found, *_nearest_training_joke(answer, index)]) or None,
    }


def _nearest_training_joke(answer: Answer, own_data: CopyIndex | None) -> list[str]:
    item = answer.item
    if item.kind is not Kind.WHOLE_JOKE:
        return []
    index = own_data or (_corpus_index(item.corpus, item.kind) if item.corpus else None)
    joke, likeness = index.nearest(answer.text) if index else (None, 0)
    return [f"nearest training joke ({likeness:.0%} alike): {joke.text}"] if joke else []


_known_fault = partial(share_where_known, lower_is_better=True, collapse="copied")


@measured_by(
    fault(
        "copies_prompt",
        "the share of outputs that give back the prompt",
        collapse="copied",
        reason="gives back the prompt",
    ),
    _known_fault(
        "copies_corpus",
        "the share of outputs copied from the data's training split",
        reason="copied from a corpus",
    ),
    _known_fault(
        "copies_own_data",
        "the share of outputs copied from the model's training data",
        reason="copied from its training data",
    ),
    _known_fault("trained_on_item", "the share of items that the model trained on", collapse=""),
)
def copying() -> Scorer:
    """Shares of outputs copied from the prompt, the corpus and the checkpoint's training data."""
    return in_batches(lambda answers: [_facts(answer) for answer in answers], f"copying:{VERSION}")
