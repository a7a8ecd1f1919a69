"""Putting an item to a model."""

from typing import Any

from inspect_ai.model import Model, ModelOutput, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import (
    hide_key_in_errors,
    log_as_input,
    plain_errors,
    scorers_under_way,
)
from witbench.harness.items import KEY, Cue, Item
from witbench.harness.models.manifest import manifest_of
from witbench.harness.runs.hosted.dropped import DROPPED, dropped_settings
from witbench.harness.runs.hosted.faults import Fault, fault_of, is_failed_request
from witbench.harness.runs.hosted.payments import cache_for_resuming, seen_through
from witbench.harness.runs.prompts import Rewords, Variant
from witbench.harness.runs.systems import is_served, provider_of

BATCH = 512
HOSTED_RETRIES = 6

_BATCHED = {"local", "control", "replay", "deepl"}
_SELF_HOSTED = {"hf", "vllm", "vllm-completions", "sglang", "ollama", "llama-cpp-python"}


@solver
def cue() -> Solver:
    """Word the prompt for the model, and tell its provider which item this is.

    Only a control is shown the item's answers.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        _require_graders()
        item = Item.model_validate(state.metadata[KEY])
        shown = item if provider_of(str(state.model)) == "control" else item.without_answers()
        # Only now is the model known for sure: one task can be run on several.
        if isinstance(provider := get_model().api, Rewords):
            with plain_errors():
                state.messages = provider.reword(state.messages, shown, Variant.of(state.metadata))
            log_as_input(state.messages)
        Cue(item=shown, epoch=state.epoch).attach_to(state.user_prompt)
        return state

    return solve


def _require_graders() -> None:
    """Refuse a scorer that lacks its model now, before anything is generated for it."""
    with plain_errors():
        for scorer in scorers_under_way():
            if scorer.require_model:
                scorer.require_model()


@solver
def ask() -> Solver:
    """Generate once."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        return await generate_or_fail(state, generate)

    return solve


async def generate_or_fail(state: TaskState, generate: Generate) -> TaskState:
    """Generate. A fault of the account or of the request stops the run, with its cause."""
    model = get_model()
    if not (cache := cache_for_resuming(model)) and not is_served(str(model)):
        return await generate(state)
    hide_key_in_errors(model)
    try:
        state = await seen_through(generate(state, cache=cache) if cache else generate(state))
    except Exception as error:
        if not is_failed_request(error):
            raise
        state.output = _unanswered(model, fault_of(error, model), state.sample_id)
    if dropped := dropped_settings(model):
        state.output.metadata = {**(state.output.metadata or {}), DROPPED: dropped}
    return state


def _unanswered(model: Model, fault: Fault, item: object) -> ModelOutput:
    if fault.is_refusal:
        return ModelOutput.from_content(model.name, fault.said, stop_reason="content_filter")
    # A server can fail on one item and answer the next. The next run asks for that one again.
    if fault.status and fault.status >= 500:
        return ModelOutput.from_content(model.name, "", error=f"HTTP {fault.status}")
    with plain_errors():
        raise UserError(
            f"{model} {fault}" + f" The item was {item}." * fault.may_be_the_items
        ) from None


def default_settings(model: Model | None, decoding: dict[str, float]) -> dict[str, Any]:
    """Fit a task's decoding settings to the provider of the model that is to answer."""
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
