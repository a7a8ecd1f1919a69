"""A task's scorers, applied to texts with no run and no log."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import Any

from inspect_ai import Task
from inspect_ai.model import ModelName, ModelOutput
from inspect_ai.scorer import Scorer, Target
from inspect_ai.solver import TaskState
from inspect_ai.util import collect, registry_info

from witbench.harness.answers import VERBATIM, Answer, read_answer
from witbench.harness.api.calling import off_the_loop
from witbench.harness.benchmarks import TaskDefinition
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import init_dotenv, signature_of
from witbench.harness.items import KEY, Item
from witbench.harness.measures import SCORERS, Facts, Measure, choose_scorers
from witbench.harness.runs.logs import Scored

Reply = tuple[Item, ModelOutput]
Judged = tuple[list[Answer], list[tuple[Measure, Scored]]]


def as_output(text: str, *, chat: bool, cut_off: bool = False) -> ModelOutput:
    """Wrap a text as a model's output. Only in a chat reply is the answer looked for."""
    output = ModelOutput.from_content("text", text, "max_tokens" if cut_off else "stop")
    output.metadata = {VERBATIM: not chat}
    return output


def scorers_for(
    definition: TaskDefinition, names: Sequence[str], options: Mapping[str, Any]
) -> dict[str, Scorer]:
    """Build scorers, which loads no weights. `language` is the task's option, and theirs."""
    init_dotenv()
    chosen = choose_scorers(names, options.keys() - {"language"})
    if without_figures := [name for name, each in chosen.items() if not each.measures]:
        raise UserError(f"`{without_figures[0]}` scores only logs. Leave it out.")
    return {name: each.build({**options, "task": definition.name}) for name, each in chosen.items()}


def scorers_of(task: Task) -> dict[str, Scorer]:
    """Give those of a task's scorers that have figures, by name."""
    named = {registry_info(each).name.rpartition("/")[2]: each for each in task.scorer or []}
    return {name: each for name, each in named.items() if name in SCORERS}


def judge(replies: Sequence[Reply], scorers: Mapping[str, Scorer]) -> Judged:
    """Read each reply, and give every measure of the scorers with the facts behind it."""
    answers = [read_answer(item, output) for item, output in replies]
    measures = []
    for name, built in scorers.items():
        signature = signature_of(built) or ""
        # One that asks a grader holds no weights, and its client may have been closed since.
        asks = getattr(built, "require_model", None)
        scorer = built if asks else _kept(name, signature).setdefault("scorer", built)
        if judge_batch := getattr(scorer, "judge", None):
            found = judge_batch(answers) if answers else []
        else:
            found = off_the_loop(partial(_one_by_one, scorer, replies))
        outputs: list[Facts] = [
            {**facts, "epoch": 1, "position": answer.item.position}
            for answer, facts in zip(answers, found, strict=True)
        ]
        measures += [(measure, Scored(signature, outputs)) for measure in SCORERS[name].measures]
    return answers, measures


@lru_cache(maxsize=32)
def _kept(name: str, signature: str) -> dict[str, Scorer]:
    """Hold the first scorer of a signature, and so the models that it has loaded."""
    return {}


def _one_by_one(scorer: Scorer, replies: Sequence[Reply]) -> list[Facts]:
    """Call a scorer as Inspect does, a sample at a time."""

    async def facts(item: Item, output: ModelOutput) -> Facts:
        state = TaskState(
            ModelName("none/none"),
            item.id,
            epoch=1,
            input=item.instruction,
            messages=[],
            output=output,
            metadata={KEY: item.model_dump()},
        )
        found = await scorer(state, Target(item.references))
        return (found.metadata if found else None) or {}

    async def all_facts() -> list[Facts]:
        return await collect(*(facts(*reply) for reply in replies))

    return _loop().run(all_facts())


@cache
def _loop() -> asyncio.Runner:
    """All calls share one, because a grader's client belongs to the loop that first used it."""
    return asyncio.Runner(loop_factory=asyncio.new_event_loop)
