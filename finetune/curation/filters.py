"""The steps of curation. Each gives the ids that it drops, with its reasons."""

from collections.abc import Sequence
from dataclasses import replace

from witbench.finetune.curation.duplicates import near_duplicates
from witbench.finetune.curation.inputs import Entry, language_of
from witbench.finetune.curation.models import CachedModel
from witbench.harness.data.jokes import split_joke
from witbench.harness.hashing import digest_number
from witbench.harness.text import normalise, one_line

Reasons = dict[str, str]
NEUTRAL = "neutral"

_ALPHABETS = {"en": "mostly Latin", "ru": "mostly Cyrillic", None: "no Latin or Cyrillic letters"}


def other_language(entries: Sequence[Entry], language: str) -> Reasons:
    return {
        entry.id: _ALPHABETS[found]
        for entry in entries
        if (found := language_of(entry.text)) != language
    }


def wrong_length(entries: Sequence[Entry], shortest: int, longest: int) -> Reasons:
    return {
        entry.id: f"{length} characters"
        for entry in entries
        if not shortest <= (length := len(one_line(entry.text))) <= longest
    }


def with_parts(entry: Entry) -> Entry:
    """A file's own division stands."""
    parts = None if entry.setup or entry.punchline else split_joke(entry.text)
    return replace(entry, setup=parts[0], punchline=parts[1]) if parts else entry


def undivided(entries: Sequence[Entry]) -> Reasons:
    return {
        entry.id: "a part is missing" if entry.setup or entry.punchline else "no place to split"
        for entry in entries
        if not (entry.setup and entry.punchline)
    }


def exact_duplicates(entries: Sequence[Entry]) -> Reasons:
    first: dict[str, str] = {}
    return {
        entry.id: f"duplicate of {original}"
        for entry in entries
        if (original := first.setdefault(normalise(entry.text), entry.id)) != entry.id
    }


def outside_sample(entries: Sequence[Entry], size: int, seed: int) -> Reasons:
    """Drawn by text, so a larger sample holds a smaller one and reuses its cached results."""
    drawn = sorted(entries, key=lambda entry: digest_number(seed, normalise(entry.text)))
    return dict.fromkeys((entry.id for entry in drawn[size:]), "not drawn")


def semantic_duplicates(entries: Sequence[Entry], model: CachedModel, threshold: float) -> Reasons:
    vectors = model.results([entry.text for entry in entries], "encoding")
    return {
        entries[row].id: f"duplicate of {entries[original].id} (cosine {cosine:.3f})"
        for row, original, cosine in near_duplicates(vectors, threshold)
    }


def toxic(entries: Sequence[Entry], model: CachedModel, threshold: float) -> Reasons:
    chances = model.results([entry.text for entry in entries], "toxicity")[:, 0]
    return {
        entry.id: f"toxic ({chance:.3f})"
        for entry, chance in zip(entries, chances, strict=True)
        if chance >= threshold
    }


def sensitive(entries: Sequence[Entry], model: CachedModel, labels: Sequence[str]) -> Reasons:
    """As in CleanComedy, a joke stays only if `neutral` is the likeliest of the labels."""
    shares = model.results([entry.text for entry in entries], "sensitive topics")
    return {
        entry.id: f"{label} ({chances.max():.3f})"
        for entry, chances in zip(entries, shares, strict=True)
        if (label := labels[chances.argmax()]) != NEUTRAL
    }
