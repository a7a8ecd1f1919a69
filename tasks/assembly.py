"""What every task does around its items: settings by provider, scorers by name, the record."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import urlsplit

from inspect_ai import Task
from inspect_ai.model import GenerateConfig, Model
from inspect_ai.scorer import Scorer

from witbench.harness.benchmarks import Benchmark, TaskDefinition
from witbench.harness.data.controls import controls_for
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import active_model, load_plugins, server_of
from witbench.harness.items import KEY, Item
from witbench.harness.measures import choose_scorers
from witbench.harness.options import PROMPT_OPTIONS
from witbench.harness.runs.asking import ask, cue, default_settings
from witbench.harness.runs.identity import task_version
from witbench.harness.runs.systems import NAME, check_model_arguments, check_name
from witbench.scorers.checks.form import has_joke_model
from witbench.tasks.prompting import prompted, variant_for

MAX_ITEMS = 100_000

Row = TypeVar("Row")

logger = logging.getLogger(__name__)


def build(
    definition: TaskDefinition,
    items: Sequence[Item],
    options: Mapping[str, Any],
    scoring: Mapping[str, Any],
    **record: Any,
) -> Task:
    """Make the Inspect task, with the controls that its items have answers for.

    Args:
        options: The task's own options, in a form that gives these items again from any folder.
        scoring: The task's `**scoring`, which also brings the options of the prompt.
        record: `data`, which names the data on boards, and any other field of a `Benchmark`.
    """
    within_limit(items)
    given = dict(scoring)
    asked = {option: given.pop(option, None) for option in PROMPT_OPTIONS}
    names = given.pop("scorers", definition.scorers)
    usual: dict[str, Any] = {"ranking": definition.ranking, "beside": list(definition.beside)}
    benchmark = Benchmark(
        task=definition.name,
        version=definition.version,
        options=dict(options),
        controls=controls_for(items),
        **usual | record,
    )
    model, name = active_model(), asked.pop("name")
    if model:
        check_model_arguments(str(model), model.model_args)
    if name is not None:
        check_name(name, str(model))
    scorers = scorers_named(names, definition.name, **given)
    variant, prompting = variant_for(benchmark, items, **asked)
    worded = list(prompted(items, variant))
    benchmark.options |= {"scorers": names, **given, **prompting}
    benchmark.default_settings = default_settings(model, definition.decoding)
    benchmark.server = _server(model)
    return Task(
        dataset=[sample for _, sample in worded],
        setup=cue(),
        solver=ask(),
        scorer=scorers or None,
        config=GenerateConfig(**benchmark.default_settings),
        version=task_version(benchmark, (item for item, _ in worded)),
        metadata={KEY: benchmark.model_dump()} | ({NAME: name} if name else {}),
    )


def within_limit(rows: Sequence[Row]) -> Sequence[Row]:
    """Refuse too many rows before they are made into items, which take far more memory."""
    if len(rows) > MAX_ITEMS:
        raise UserError(f"{len(rows):,} items are over the limit of {MAX_ITEMS:,}. Use fewer.")
    return rows


def _server(model: Model | None) -> str | None:
    return urlsplit(server_of(model) or "").hostname


def scorers_named(
    names: str | Sequence[str] | None, task: str, language: str | None = None, **options: Any
) -> list[Scorer]:
    """`none` gives no scorers. Each option goes to the scorers that have such a parameter."""
    listed = names.split(",") if isinstance(names, str) else names or []
    wanted = [
        name for name in dict.fromkeys(str(name).strip() for name in listed) if name != "none"
    ]
    given = {name: value for name, value in options.items() if value is not None}
    # To name an identifier or a ranker is to ask for its column.
    implied = [f"{name}_rate" for name in given if name.endswith("identifier") and wanted]
    implied += ["rankgen"] * bool(wanted and "encoder" in given)
    # The two share one pass of their model, and only `wit` can rank.
    implied += ["wit"] * ("success" in wanted and has_joke_model(task, language))
    wanted = list(dict.fromkeys([*wanted, *implied]))
    load_plugins()
    about = {"task": task, "language": language}
    return [each.build(given | about) for each in choose_scorers(wanted, given).values()]


def skipped_note(skipped: Sequence[str], why: str) -> str:
    """Rows that cannot be items are named at once, and again on the board."""
    if not skipped:
        return ""
    note = f"Rows that {why} are left out: {len(skipped):,} (ids {', '.join(skipped[:5])}"
    note += ", …)." if len(skipped) > 5 else ")."
    logger.warning(note)
    return note
