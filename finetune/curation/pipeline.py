"""The steps in their order, and what became of every joke."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from witbench.finetune.curation import filters
from witbench.finetune.curation.inputs import Entry
from witbench.finetune.curation.models import CachedModel, checked, checked_encoder
from witbench.finetune.curation.options import SIMILARITIES, ZERO_SHOT_MODELS, Options, listed
from witbench.harness.errors import UserError
from witbench.scorers.encoders.classifiers import Toxicity, ZeroShot, default_toxicity_model


@dataclass(frozen=True)
class Step:
    name: str
    drops: str
    """What it drops, in words."""
    reasons: Callable[[Sequence[Entry]], filters.Reasons]
    model: CachedModel | None = None


@dataclass(frozen=True)
class Outcome:
    step: Step
    dropped: list[tuple[Entry, str]]
    left: int


def run_steps(entries: list[Entry], steps: Sequence[Step]) -> tuple[list[Entry], list[Outcome]]:
    outcomes = []
    for step in steps:
        reasons = step.reasons(entries) if entries else {}
        dropped = [(entry, reasons[entry.id]) for entry in entries if entry.id in reasons]
        entries = [entry for entry in entries if entry.id not in reasons]
        outcomes.append(Outcome(step, dropped, len(entries)))
    return entries, outcomes


def splits_jokes(options: Options) -> bool:
    return options.language == "en" and "split" not in options.skipped


def plan(options: Options) -> list[Step]:
    """Every model is fetched and tried here, and all that fail are named at once."""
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


def _cheap_steps(options: Options) -> Iterator[Step]:
    """Duplicates go last, so that a copy which is dropped anyway does not oust a sound one."""
    language, shortest, longest = options.language, options.min_length, options.max_length
    yield Step("language", "another alphabet", partial(filters.other_language, language=language))
    yield Step(
        "length",
        f"under {shortest} or over {longest} characters",
        partial(filters.wrong_length, shortest=shortest, longest=longest),
    )
    if splits_jokes(options):
        yield Step("split", "no set-up and punchline", filters.undivided)
    yield Step("exact", "the same words as an earlier joke", filters.exact_duplicates)
    if options.limit:
        yield Step(
            "sample",
            f"all but {options.limit:,}, with seed {options.seed}",
            partial(filters.outside_sample, size=options.limit, seed=options.seed),
        )


def _semantic(options: Options) -> Step:
    threshold = options.similarity or SIMILARITIES[options.language]
    model = checked_encoder(options.encoder, options.language, _remedy("encoder", "semantic"))
    reasons = partial(filters.semantic_duplicates, model=model, threshold=threshold)
    return Step("semantic", f"cosine {threshold} or more to an earlier joke", reasons, model)


def _toxicity(options: Options) -> Step:
    name = options.toxicity_model or default_toxicity_model(options.language)
    load = partial(Toxicity, name, options.language)
    remedy = _remedy("toxicity-model", "toxicity")
    model = checked(name, load, job="toxicity", chunk=256, remedy=remedy)
    reasons = partial(filters.toxic, model=model, threshold=options.toxicity_threshold)
    return Step("toxicity", f"toxicity {options.toxicity_threshold} or more", reasons, model)


def _sensitive(options: Options) -> Step:
    topics = listed(options.sensitive_labels)
    if not topics or filters.NEUTRAL in topics:
        raise UserError(
            "--sensitive-labels lists the topics to drop. Give some, and not `neutral`."
        )
    labels = [filters.NEUTRAL, *topics]
    name = options.sensitive_model or ZERO_SHOT_MODELS[options.language]
    load = partial(ZeroShot, name, options.language, labels)
    model = checked(
        name, load, job=labels, chunk=16, remedy=_remedy("sensitive-model", "sensitive")
    )
    reasons = partial(filters.sensitive, model=model, labels=labels)
    return Step("sensitive", ", ".join(topics), reasons, model)


def _remedy(option: str, step: str) -> str:
    return f"Name another model with --{option}, or turn the step off with `--skip {step}`."
