"""What every task does around its items: settings by provider, scorers by name, the record."""

import inspect
import logging
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from inspect_ai import Task
from inspect_ai.model import GenerateConfig, Model
from inspect_ai.scorer import Scorer

from witbench.harness.benchmarks import Benchmark
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import active_model, registry_lookup, server_of
from witbench.harness.items import KEY, Item
from witbench.harness.measures import MEASURES
from witbench.harness.models.manifest import manifest_of
from witbench.harness.runs.asking import ask, cue
from witbench.harness.runs.systems import provider_of

MAX_ITEMS = 100_000
BATCH = 512
HOSTED_RETRIES = 6

_BATCHED = {"local", "control", "replay", "deepl"}
_SELF_HOSTED = {"hf", "vllm", "vllm-completions", "sglang", "ollama", "llama-cpp-python"}

logger = logging.getLogger(__name__)


def assemble(
    benchmark: Benchmark, items: Sequence[Item], scorers: Sequence[Scorer], **decoding: float
) -> Task:
    """`decoding` is the task's `max_tokens`, and its `temperature` if that is not 1."""
    if len(items) > MAX_ITEMS:
        raise UserError(f"{len(items):,} items are over the limit of {MAX_ITEMS:,}. Use fewer.")
    model = active_model()
    settings = _settings(model, decoding)
    record = benchmark.model_copy(update={"default_settings": settings, "server": _server(model)})
    content = digest([item.model_dump() for item in items], benchmark.training_split)
    return Task(
        dataset=[item.to_sample() for item in items],
        setup=cue(),
        solver=ask(),
        scorer=list(scorers) or None,
        config=GenerateConfig(**settings),
        # `eval-set` goes by the version, so it runs again when a data file was edited.
        version=f"{benchmark.version}+{content}",
        metadata={KEY: record.model_dump()},
    )


def trial(item: Item, model: Model, **decoding: float) -> Task:
    """One unscored item, for `witbench generate`."""
    settings = _settings(model, decoding)
    return Task([item.to_sample()], setup=cue(), solver=ask(), config=GenerateConfig(**settings))


def _settings(model: Model | None, decoding: dict[str, float]) -> dict[str, Any]:
    provider = provider_of(str(model))
    if (manifest := manifest_of(model)) and manifest.decoding:
        # The checkpoint's own settings, which the provider applies, come before the task's.
        decoding = {}
    if provider in _BATCHED:
        # Inspect would otherwise start with 20 samples at a time, and starve the batches.
        return {"max_connections": BATCH, **({} if provider == "deepl" else decoding)}
    settings = {"temperature": 1.0, "max_retries": HOSTED_RETRIES, **decoding}
    if provider not in _SELF_HOSTED:
        # A hosted reasoning model would spend so low a limit before it answers.
        del settings["max_tokens"]
    return settings


def _server(model: Model | None) -> str | None:
    return urlsplit(server_of(model) or "").hostname


def scorers_named(names: str | Sequence[str] | None, task: str, **options: Any) -> list[Scorer]:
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
    implied += ["wit"] * ("success" in wanted)
    wanted = list(dict.fromkeys([*wanted, *implied]))
    factories = [_factory(name) for name in wanted]
    arguments = [_accepted(factory, {**given, "task": task}) for factory in factories]
    if unused := given.keys() - {name for accepted in arguments for name in accepted}:
        raise UserError(f"No chosen scorer takes `{min(unused)}`. Leave it out, or add the scorer.")
    return [factory(**accepted) for factory, accepted in zip(factories, arguments, strict=True)]


def _factory(name: str) -> Any:
    if name not in MEASURES:
        raise UserError(f"There is no scorer {name!r}. Choose from: {', '.join(MEASURES)}, none.")
    return registry_lookup("scorer", f"witbench/{name}") or registry_lookup("scorer", name)


def _accepted(factory: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(factory).parameters
    return {name: value for name, value in options.items() if name in parameters}


def skipped_note(skipped: Sequence[str], why: str) -> str:
    """Rows that cannot be items are named at once, and again on the board."""
    if not skipped:
        return ""
    note = f"Rows that {why} are left out: {len(skipped):,} (ids {', '.join(skipped[:5])}"
    note += ", …)." if len(skipped) > 5 else ")."
    logger.warning(note)
    return note
