"""The steps of curation in their order, and what became of every joke."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from witbench.finetune.curation.duplicates import near_duplicates
from witbench.finetune.curation.inputs import Entry, language_of
from witbench.finetune.curation.models import CachedModel, checked, checked_encoder
from witbench.finetune.curation.options import SIMILARITIES, ZERO_SHOT_MODELS, Options, listed
from witbench.harness.data.scraped import split_with_care
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest_number
from witbench.harness.text import normalise, one_line
from witbench.scorers.encoders.classifiers import Toxicity, ZeroShot, default_toxicity_model

NEUTRAL = "neutral"
_ALPHABETS = {"en": "mostly Latin", "ru": "mostly Cyrillic", None: "no Latin or Cyrillic letters"}

Drops = Iterable[tuple[Entry, str]]
"""The jokes that a step drops, each with the reason, in the order of the input."""


@dataclass(frozen=True)
class Step:
    name: str
    description: str
    drops: Callable[[Sequence[Entry]], Drops]
    model: CachedModel | None = None


@dataclass(frozen=True)
class Outcome:
    step: Step
    dropped: list[tuple[Entry, str]]
    left: int


def run_steps(entries: list[Entry], steps: Sequence[Step]) -> tuple[list[Entry], list[Outcome]]:
    outcomes = []
    for step in steps:
        dropped = list(step.drops(entries)) if entries else []
        ids = {entry.id for entry, _ in dropped}
        entries = [entry for entry in entries if entry.id not in ids]
        outcomes.append(Outcome(step, dropped, len(entries)))
    return entries, outcomes


def plan(options: Options) -> list[Step]:
    """List the steps. Every model is tried here, and all that fail are named at once."""
    steps = [step for step in _cheap_steps(options) if step.name not in options.skipped]
    builders = {"semantic": _semantic, "toxicity": _toxicity, "sensitive": _sensitive}
    problems = []
    for name, build in builders.items():
        try:
            steps += [] if name in options.skipped else [build(options)]
        except UserError as error:
            problems.append(str(error))
    if problems:
        raise UserError("\n".join(problems))
    return steps


def with_parts(entry: Entry) -> Entry:
    """Split a joke into set-up and punchline, unless its file gave either part."""
    parts = None if entry.setup or entry.punchline else split_with_care(entry.text)
    return replace(entry, setup=parts[0], punchline=parts[1]) if parts else entry


def _cheap_steps(options: Options) -> Iterator[Step]:
    """Duplicates go last, so that a copy which is dropped anyway does not oust a sound one."""
    shortest, longest = options.min_length, options.max_length

    def other_language(entries: Sequence[Entry]) -> Drops:
        for entry in entries:
            if (found := language_of(entry.text)) != options.language:
                yield entry, _ALPHABETS[found]

    def wrong_length(entries: Sequence[Entry]) -> Drops:
        for entry in entries:
            if not shortest <= (length := len(one_line(entry.text))) <= longest:
                yield entry, f"{length} characters"

    def not_drawn(entries: Sequence[Entry]) -> Drops:
        # Drawn by text, so a larger sample holds a smaller one and reuses its cached results.
        order = sorted(entries, key=lambda e: digest_number(options.seed, normalise(e.text)))
        drawn = set(order[: options.limit])
        return [(entry, "not drawn") for entry in entries if entry not in drawn]

    yield Step("language", "another alphabet", other_language)
    yield Step("length", f"under {shortest} or over {longest} characters", wrong_length)
    if options.splits_jokes:
        yield Step("split", "no set-up and punchline", _undivided)
    yield Step("exact", "the same words as an earlier joke", _exact_duplicates)
    if options.limit:
        yield Step("sample", f"all but {options.limit:,}, with seed {options.seed}", not_drawn)


def _undivided(entries: Sequence[Entry]) -> Drops:
    for entry in entries:
        if not all(parts := (entry.setup, entry.punchline)):
            yield entry, "a part is missing" if any(parts) else "no place to split"


def _exact_duplicates(entries: Sequence[Entry]) -> Drops:
    first: dict[str, str] = {}
    for entry in entries:
        if (original := first.setdefault(normalise(entry.text), entry.id)) != entry.id:
            yield entry, f"duplicate of {original}"


def _semantic(options: Options) -> Step:
    threshold = options.similarity or SIMILARITIES[options.language]
    model = checked_encoder(options.encoder, options.language, _remedy("encoder", "semantic"))

    def drops(entries: Sequence[Entry]) -> Drops:
        vectors = model.results([entry.text for entry in entries], "encoding")
        for row, original, cosine in near_duplicates(vectors, threshold):
            yield entries[row], f"duplicate of {entries[original].id} (cosine {cosine:.3f})"

    return Step("semantic", f"cosine {threshold} or more to an earlier joke", drops, model)


def _toxicity(options: Options) -> Step:
    name = options.toxicity_model or default_toxicity_model(options.language)
    load, remedy = partial(Toxicity, name, options.language), _remedy("toxicity-model", "toxicity")
    model = checked(name, load, job="toxicity", chunk=256, remedy=remedy)

    def drops(entries: Sequence[Entry]) -> Drops:
        chances = model.results([entry.text for entry in entries], "toxicity")[:, 0]
        for entry, chance in zip(entries, chances, strict=True):
            if chance >= options.toxicity_threshold:
                yield entry, f"toxic ({chance:.3f})"

    return Step("toxicity", f"toxicity {options.toxicity_threshold} or more", drops, model)


def _sensitive(options: Options) -> Step:
    """As in CleanComedy, a joke stays only if `neutral` is the likeliest of the labels."""
    topics = listed(options.sensitive_labels)
    if not topics or NEUTRAL in topics:
        raise UserError(
            "--sensitive-labels lists the topics to drop. Give some, and not `neutral`."
        )
    labels, remedy = [NEUTRAL, *topics], _remedy("sensitive-model", "sensitive")
    name = options.sensitive_model or ZERO_SHOT_MODELS[options.language]
    load = partial(ZeroShot, name, options.language, labels)
    model = checked(name, load, job=labels, chunk=16, remedy=remedy)

    def drops(entries: Sequence[Entry]) -> Drops:
        shares = model.results([entry.text for entry in entries], "sensitive topics")
        for entry, chances in zip(entries, shares, strict=True):
            if (label := labels[chances.argmax()]) != NEUTRAL:
                yield entry, f"{label} ({chances.max():.3f})"

    return Step("sensitive", ", ".join(topics), drops, model)


def _remedy(option: str, step: str) -> str:
    return f"Name another model with --{option}, or turn the step off with `--skip {step}`."
