"""The stored ratings of the runs on a board."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from witbench.harness.answers import Answer
from witbench.harness.hashing import digest
from witbench.harness.ratings.analysis.attribution import (
    Entry,
    Judged,
    by_key,
    by_question,
    entries_of,
)
from witbench.harness.ratings.analysis.standings import Pair, Standing, standings
from witbench.harness.ratings.records import Rating, shown
from witbench.harness.ratings.scales import FUNNINESS, SUCCESSFUL, Scale, scale_named
from witbench.harness.ratings.store import counted_ratings, stored_studies
from witbench.harness.text import normalise, words

MIN_OUTPUTS = 5
MATCH = 0.9
"""A run is rated if this share of its outputs is, or it wrote this share of a rated sample."""


@dataclass(frozen=True)
class RatedColumn:
    name: str
    """Such as `human 1-5`, `human votes` or `human: wordplay form`."""
    scale: Scale
    """Figures run from `scale.low` to `scale.high`, and need two decimals."""
    question: str
    signature: str
    systems: dict[str, Standing]
    """By fingerprint, the best first; only those that count as rated."""
    pairs: list[Pair]
    """Every two of `systems`, by fingerprint. `separated` says if they can be told apart."""
    ranks: bool = False
    """True of at most one column, in which higher is better: it decides the board's ranks."""


@dataclass(frozen=True)
class Pool:
    """All the stored ratings on one scale and question."""

    ratings: dict[str, list[Rating]]
    """The ratings of each text, by `Rating.key`."""
    samples: list[Counter[str]]
    """For each system of each study, the keys of its rated outputs."""


def rated(
    outputs: Mapping[str, Sequence[Answer]], contenders: Collection[str] | None = None
) -> list[RatedColumn]:
    """A column for each scale and question on which any of the systems is rated.

    Args:
        outputs: By each system's fingerprint, all the answers of its run, failed ones included.
        contenders: The systems that must be rated for ratings to rank: by default all, and on a
            board those that can take a rank.
    """
    columns = []
    for (scale_name, question), pool in pools().items():
        scale = scale_named(scale_name)
        entries = {system: _entry(answers, pool) for system, answers in outputs.items()}
        if not any(entry.outputs for entry in entries.values()):
            continue
        systems, pairs = standings(entries, scale, question)
        if systems:
            name, signature = _name(scale, question), _signature(scale, question, entries)
            columns.append(RatedColumn(name, scale, question, signature, systems, pairs))
    needed = set(contenders or outputs)
    able = [
        c for c in columns if c.question in (FUNNINESS, SUCCESSFUL) and needed <= set(c.systems)
    ]
    best = max(able, key=lambda c: sum(c.systems[each].ratings for each in needed), default=None)
    return [replace(column, ranks=column is best) for column in columns]


def pools() -> dict[tuple[str, str], Pool]:
    """Pool the ratings of all the stored studies, by scale and question."""
    ratings: dict[tuple[str, str], dict[object, Rating]] = defaultdict(dict)
    samples: dict[tuple[str, str], list[Counter[str]]] = defaultdict(list)
    for study in stored_studies().values():
        if study.checks_grader:
            continue
        stored = counted_ratings(study)
        for question, answers in by_question(r for r in stored if r.text).items():
            # A file that was imported into two studies counts once.
            ratings[study.scale_name, question] |= {(r.unit, r.rater, r.value): r for r in answers}
            samples[study.scale_name, question] += [
                Counter(output.key for output in entry.outputs)
                for entry in entries_of(study, answers).values()
            ]
    return {kind: Pool(by_key(ratings[kind].values()), samples[kind]) for kind in ratings}


def keys_of(answer: Answer) -> list[str]:
    """An answer that 0.3.0 read with some chat around it may have been rated in that form."""
    former = answer.former_text or ""
    was_shown = bool(words(answer.text)) and normalise(answer.text) in normalise(former)
    keys = _keys(answer, answer.text) + (_keys(answer, former) if was_shown else [])
    return list(dict.fromkeys(keys))


def _misread_keys(answer: Answer, pool: Pool) -> list[str]:
    """Find the rated texts that 0.3.0 took for this answer, but that lack some or all of it.

    They show that the run was rated, and say nothing of how good the answer is.
    """
    if not answer.former_text or any(key in pool.ratings for key in keys_of(answer)):
        return []
    return [key for key in _keys(answer, answer.former_text) if key in pool.ratings]


def _keys(answer: Answer, text: str) -> list[str]:
    """A whole joke may have been rated with its topic or without."""
    with_prompt, alone = shown(answer.item.plain, text), shown("", text)
    return [with_prompt] if answer.item.opening else list(dict.fromkeys([with_prompt, alone]))


def _entry(answers: Sequence[Answer], pool: Pool) -> Entry:
    """Stray matches are left out: they are the outputs that equal another system's, and so no
    fair sample of this one's."""
    given = [answer for answer in answers if not answer.failure]
    found = [
        [
            Judged(answer.item.plain or key, key, pool.ratings[key])
            for key in keys_of(answer)
            if key in pool.ratings
        ]
        for answer in given
    ]
    misread = [(answer, keys) for answer in answers if (keys := _misread_keys(answer, pool))]
    if sum(map(bool, found)) + sum(not a.failure for a, _ in misread) >= MATCH * len(given):
        judged = [_merged(each) for each in found if each]
    else:
        also_written = Counter(key for _, keys in misread for key in keys)
        judged = _in_samples([o for each in found for o in each], also_written, pool.samples)
    enough = len(judged) >= min(MIN_OUTPUTS, math.ceil(len(given) / 2))
    return Entry(judged if enough else [], len(answers) - len(given), len(answers))


def _merged(readings: Sequence[Judged]) -> Judged:
    """Join a text's ratings with and without its prompt. Votes count under the first only."""
    others = [rating for other in readings[1:] for rating in other.ratings if not rating.rival]
    return readings[0]._replace(ratings=[*readings[0].ratings, *others])


def _in_samples(
    found: Sequence[Judged], also_written: Counter[str], samples: Iterable[Counter[str]]
) -> list[Judged]:
    written = Counter(output.key for output in found)
    drawn: Counter[str] = Counter()
    for sample in samples:
        if (sample & (written + also_written)).total() >= MATCH * sample.total():
            drawn |= sample & written
    outputs = {output.key: output for output in found}
    return [outputs[key] for key in drawn.elements()]


def _name(scale: Scale, question: str) -> str:
    kind = "" if scale.name == "joker" else " votes" if scale.is_pairwise else f" {scale.name}"
    return f"human{kind}" + f": {question}" * (question != FUNNINESS)


def _signature(scale: Scale, question: str, entries: Mapping[str, Entry]) -> str:
    outputs = {output.key: output for entry in entries.values() for output in entry.outputs}
    used = sorted((key, r.rater, r.value) for key, o in outputs.items() for r in o.ratings)
    return f"human:1 scale:{scale.name} question:{question} ratings:{digest(used)}"
