"""From runs to a study: which outputs are drawn, and which controls are mixed in."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from witbench.harness import workspace
from witbench.harness.answers import Answer
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import Item, Kind
from witbench.harness.ratings.arenas import Pairing, stored_arenas
from witbench.harness.ratings.scales import FUNNINESS, Scale, scale_named
from witbench.harness.ratings.studies import MAX_SYSTEMS, Entrant, Output, Study, Unit, checked_name
from witbench.harness.runs.logs import Run, group_runs, read_runs
from witbench.harness.runs.running import load_definition
from witbench.harness.tables.headers import column_key
from witbench.harness.terminal import tell
from witbench.harness.text import first_half, one_line

MAX_UNITS = 20_000
MIN_CONTROL_ITEMS = 5


@Parameter(name="*", group="The study")
@dataclass(frozen=True, kw_only=True)
class Design:
    """What is put to raters.

    Args:
        scale: 1-5, 0-2, ppo, yes-no, joker, pairwise, or a range such as 0-10.
        items: How many items to draw. Every system's output for each is rated.
        controls: For how many of them a reference and a spoiled one are mixed in. The default
            is a fifth, and at least 5.
        task: The task to rate, where the logs hold several.
        wording: The question as raters read it, in place of "How funny is it?".
        questions: With the joker scale, the judgements to ask for, with commas. The default is all.
        grader: Take --items of the pairs that decided this grader's latest arena, for people to
            vote on. Its board then shows how often they agree.
        seed: Decides the draw and the order.
        study: Its name. The default is made from the task and the design.
    """

    scale: str = "1-5"
    items: int = 100
    controls: int | None = None
    task: str | None = None
    wording: str | None = None
    questions: str | None = None
    grader: str | None = None
    seed: int = 0
    study: Annotated[str | None, Parameter(name=["--study", "--name"])] = None


def plan_study(logs: Sequence[Path], design: Design, *layout: int) -> Study:
    """The same runs and design give the same study. `layout` is what else sets it apart."""
    scale = _scale(design)
    if design.items < 1 or (design.controls or 0) < 0:
        raise UserError("--items must be at least 1, and --controls at least 0. Raise it.")
    runs = _runs(logs, design.task)
    task = load_definition(runs[0].benchmark.source)
    everything = {answer.item.id: answer.item for answer in runs[0].answers}
    items = sorted(everything.values(), key=lambda item: digest(design.seed, item.id))
    pairings = _deciding(runs, design)
    if pairings:
        questions = _questions(scale, design, task.grader_question)
        entrants = _paired_entrants(runs, everything, pairings)
    else:
        questions = _questions(scale, design, task.rater_question)
        entrants = _entrants(runs, items[: design.items], design)
    plan = digest([e.model_dump() for e in entrants], scale.name, questions, design.seed, layout)
    if pairings:
        units = {_unit(everything[each.item], each) for each in pairings}
    else:
        units = set(_pairs(entrants, plan) if scale.is_pairwise else _singles(entrants))
    if not units:
        raise UserError("These runs give nothing to rate or compare. Give others.")
    if len(units) > MAX_UNITS:
        raise UserError(f"{len(units):,} texts are over the limit of {MAX_UNITS:,}. Lower --items.")
    return Study(
        name=checked_name(design.study or f"{items[0].task}-{plan[:6]}"),
        scale_name=scale.name,
        questions=questions,
        task=runs[0].benchmark.source,
        prompt_name=task.prompt_name,
        kind=task.kind,
        language=items[0].language,
        entrants=entrants,
        checks_grader=design.grader or "",
        # The letter stops a spreadsheet from taking a code for a number.
        units=dict(sorted((f"w{digest(plan, unit)}", unit) for unit in units)),
    )


def _scale(design: Design) -> Scale:
    if not design.grader:
        return scale_named(design.scale)
    if design.scale not in (Design.scale, "pairwise") or design.controls:
        raise UserError("--grader takes votes on its own pairs. Leave out --scale and --controls.")
    return scale_named("pairwise")


def _deciding(runs: Sequence[Run], design: Design) -> list[Pairing]:
    """Draw the pairs on which people check a grader. There are none without a grader."""
    if not design.grader:
        return []
    present = {run.system.fingerprint for run in runs}
    held = (arena for arena in stored_arenas(runs[0].signature) if arena.grader == design.grader)
    kept = [pairing for arena in islice(held, 1) for pairing in arena.deciding]
    # The references were in the arena, whether or not their run is among these.
    usable = [pairing for pairing in kept if present.intersection(pairing.systems)]
    distinct = list({(each.item, *sorted(each.texts)): each for each in usable}.values())
    if not distinct:
        raise UserError(
            f"{design.grader} has ranked none of these runs. Run `witbench leaderboard --grader "
            f"{design.grader}` first."
        )
    return sorted(distinct, key=lambda pairing: digest(design.seed, pairing))[: design.items]


def _unit(item: Item, pairing: Pairing) -> Unit:
    return Unit(_output(item, "").context, *sorted(pairing.texts))


def _paired_entrants(
    runs: Sequence[Run], items: Mapping[str, Item], pairings: Sequence[Pairing]
) -> list[Entrant]:
    outputs: dict[str, set[Output]] = defaultdict(set)
    for pairing in pairings:
        for system, text in zip(pairing.systems, pairing.texts, strict=True):
            outputs[system].add(_output(items[pairing.item], text))
    names = _names(runs)
    return [
        Entrant(name=names.get(system, f"@{system[:6]}"), fingerprint=system, outputs=sorted(own))
        for system, own in sorted(outputs.items())
    ]


def _entrants(runs: Sequence[Run], items: Sequence[Item], design: Design) -> list[Entrant]:
    count = max(MIN_CONTROL_ITEMS, len(items) // 5) if design.controls is None else design.controls
    names = _names(runs)
    entrants = [_entrant(run, items, design.seed, names[run.system.fingerprint]) for run in runs]
    taken = {run.system.name for run in runs}
    return entrants + [c for c in _controls(items[:count]) if c.name not in taken]


def _names(runs: Sequence[Run]) -> dict[str, str]:
    """Name each system, by its fingerprint, so that namesakes differ."""
    counts = Counter(run.system.name for run in runs)
    return {
        system.fingerprint: system.name + f" @{system.fingerprint[:6]}" * (counts[system.name] > 1)
        for system in (run.system for run in runs)
    }


def _questions(scale: Scale, design: Design, usual: str | None) -> dict[str, str]:
    if scale.name != "joker":
        if design.questions:
            raise UserError("--questions chooses among JOKER's judgements. Give --scale joker.")
        return {FUNNINESS: design.wording or usual or scale.questions[FUNNINESS]}
    if design.wording:
        raise UserError("JOKER's judgements have their own wording. Leave out --wording.")
    known = {column_key(name): name for name in scale.questions}
    asked = [column_key(name) for name in (design.questions or ",".join(known)).split(",")]
    if not set(asked) <= set(known):
        raise UserError(f"--questions takes only these: {', '.join(scale.questions)}.")
    return {known[key]: scale.questions[known[key]] for key in asked}


def _runs(logs: Sequence[Path], task: str | None) -> list[Run]:
    """Those of one board. Control runs that were only found in a folder are not rated whole."""
    given = [workspace.user_path(log) for log in logs]
    runs = [run for run in read_runs(logs) if task in (None, run.benchmark.task)]
    runs = [run for run in runs if run.log in given or not run.system.is_control] or runs
    if not runs:
        raise UserError(f"The logs hold no finished run of {task}. Run one, or change --task.")
    if len(tasks := sorted({run.benchmark.task for run in runs})) > 1:
        raise UserError(f"The logs hold runs of {', '.join(tasks)}. Choose one with --task.")
    chosen = max(group_runs(runs), key=lambda group: max(run.created for run in group))
    others = [run for run in runs if run.signature != chosen[0].signature]
    if named := [run.log for run in others if run.log in given]:
        raise UserError(f"{named[0]} was run on other items than {chosen[0].log}. Leave one out.")
    if others:
        tell(f"Left out: {len(others)} earlier runs on other items than the latest one.")
    if len(chosen) > MAX_SYSTEMS - 2:
        raise UserError(f"{len(chosen)} systems are too many for one study. Name fewer logs.")
    return sorted(chosen, key=lambda run: (run.system.name, run.system.fingerprint))


def _output(item: Item, text: str) -> Output:
    """A joke that starts with the given words needs no prompt beside it. A model's own line breaks
    would give it away, so `in_lines` lays out every text afresh when it is shown."""
    return Output(item.id, "" if item.first_words else item.plain, one_line(text))


def _entrant(run: Run, items: Sequence[Item], seed: int, name: str) -> Entrant:
    # Of several epochs, one is drawn for each item.
    answers: dict[str, Answer] = {}
    pairs = zip(run.answers, run.epochs, strict=True)
    for answer, _ in sorted(pairs, key=lambda pair: digest(seed, pair[0].item.id, pair[1])):
        answers.setdefault(answer.item.id, answer)
    drawn = [answers[item.id] for item in items]
    return Entrant(
        name=name,
        fingerprint=run.system.fingerprint,
        outputs=[_output(answer.item, answer.text) for answer in drawn if not answer.failure],
        failed=run.failures.total(),
        total=run.samples,
    )


def _controls(items: Sequence[Item]) -> Iterator[Entrant]:
    """A real joke and a spoiled one, which an attentive rater tells apart."""
    references = [(item, item.references[0]) for item in items if item.references]
    if not references:
        texts = {"echo": [(item, item.plain) for item in items]}
    elif items[0].kind in (Kind.CONTINUATION, Kind.WHOLE_JOKE) and all(
        "shuffled" in item.decoys for item, _ in references
    ):
        shuffled = [(item, item.decoys["shuffled"]) for item, _ in references]
        texts = {"reference": references, "shuffled": shuffled}
    else:
        # Another item's answer is here a whole joke, and may be a good one.
        truncated = [(item, first_half(text)) for item, text in references]
        texts = {"reference": references, "truncated": truncated}
    for name, answers in texts.items():
        if outputs := [_output(item, text) for item, text in answers if text]:
            yield Entrant(name=f"control/{name}", outputs=outputs)


def _singles(entrants: Sequence[Entrant]) -> Iterator[Unit]:
    distinct = {output.key: output for entrant in entrants for output in entrant.outputs}
    return (Unit(output.context, output.text) for output in distinct.values())


def _pairs(entrants: Sequence[Entrant], seed: str) -> Iterator[Unit]:
    """Each item's texts meet their neighbours in a shuffled ring: as many pairs as texts."""
    texts: dict[tuple[str, str], dict[str, str]] = {}
    for entrant in entrants:
        for output in entrant.outputs:
            texts.setdefault((output.item, output.context), {})[output.key] = output.text
    draw = random.Random(seed)
    for (_, context), distinct in texts.items():
        ring = draw.sample(sorted(distinct.values()), len(distinct))
        yield from (Unit(context, *sorted(two)) for two in pairwise([*ring, ring[0]]) if ring[1:])
