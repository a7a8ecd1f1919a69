"""Putting an item to a model."""

from typing import Any

from inspect_ai.model import Model, ModelOutput, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import PrerequisiteError, hide_key_in_errors, plain_errors
from witbench.harness.items import KEY, Cue, Item
from witbench.harness.models.manifest import manifest_of
from witbench.harness.runs.systems import provider_of

BATCH = 512
HOSTED_RETRIES = 6

_BATCHED = {"local", "control", "replay", "deepl"}
_SELF_HOSTED = {"hf", "vllm", "vllm-completions", "sglang", "ollama", "llama-cpp-python"}
_ITEM_AT_FAULT = {400, 413, 422}
_STOPS_THE_RUN = {
    401: "did not accept the key. Check the key",
    403: "denied access. Check the key and its rights",
    404: "is not known to the server. Check the name",
    429: "is out of quota, or still rate-limited after every retry. Check the account",
}


@solver
def cue() -> Solver:
    """Tell the provider which item this is. Only a control is shown the item's answers."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        item = Item.model_validate(state.metadata[KEY])
        shown = item if provider_of(str(state.model)) == "control" else item.without_answers()
        Cue(item=shown, epoch=state.epoch).attach_to(state.user_prompt)
        return state

    return solve


@solver
def ask() -> Solver:
    """Generate once."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        return await generate_or_fail(state, generate)

    return solve


async def generate_or_fail(state: TaskState, generate: Generate) -> TaskState:
    """Generate. A server's error fails the item, or the run if it would fail every item."""
    hide_key_in_errors(get_model())
    try:
        return await generate(state)
    except PrerequisiteError:
        raise
    except Exception as error:
        status = _http_status(error)
        if status in _STOPS_THE_RUN:
            with plain_errors():
                raise UserError(f"{state.model} {_STOPS_THE_RUN[status]}.") from None
        if status is None or (status < 500 and status not in _ITEM_AT_FAULT):
            raise
        state.output = ModelOutput.from_content(get_model().name, "", error=f"HTTP {status}")
        return state


def _http_status(error: BaseException | None) -> int | None:
    """Find the HTTP status of an SDK's error, which Inspect wraps in one or two of its own."""
    while error and not hasattr(error, "status_code"):
        error = error.__cause__
    return getattr(error, "status_code", None)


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
