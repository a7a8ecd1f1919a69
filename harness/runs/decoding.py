"""The decoding settings that a logged run really had."""

from collections.abc import Collection, Mapping
from typing import Any

from inspect_ai.log import EvalLog
from inspect_ai.model import ModelOutput

from witbench.harness.answers.reasoning import without_reasoning
from witbench.harness.runs.systems import TRANSPORT_SETTINGS, provider_of

Settings = dict[str, int | float | str]

WITHOUT_DECODING = ("control", "replay", "deepl")
"""The providers whose outputs no decoding setting changes."""
_NEUTRAL = {"temperature": 1, "top_p": 1, "top_k": 0}
_LOCAL_LIMIT = 64
"""`local/` logs only the settings that are not its defaults, and this is its default limit."""


def decoding_of(log: EvalLog, output: ModelOutput, dropped: Collection[str]) -> Settings | None:
    """Give the settings that shaped an output, less the seed and any text, which may be private."""
    if provider_of(log.eval.model) in WITHOUT_DECODING:
        return None
    config = log.eval.model_generate_config.merge(log.plan.config)
    used = config.model_dump(exclude_none=True, exclude={*TRANSPORT_SETTINGS, *dropped, "seed"})
    # Only an output tells what a checkpoint's own settings came to.
    if (own := (output.metadata or {}).get("decoding")) is not None:
        used |= own
        used["max_tokens"] = used.pop("max_new_tokens", _LOCAL_LIMIT)
    return {
        name: value
        for name, value in sorted((_NEUTRAL | used).items())
        if isinstance(value, int | float) or name == "reasoning_effort"
    }


def differences(before: Mapping[str, Any] | None, after: Mapping[str, Any] | None) -> str:
    """List the settings that changed, or nothing if those of either run are unknown."""
    if before is None or after is None:
        return ""
    return ", ".join(
        f"{name} from {before.get(name, 'unset')} to {after.get(name, 'unset')}"
        for name in sorted({*before, *after})
        if before.get(name) != after.get(name)
    )


def ran_out_reasoning(output: ModelOutput) -> bool:
    """Tell whether the token limit ended an output's reasoning, before any answer."""
    if not output.choices or output.stop_reason != "max_tokens":
        return False
    is_apart = any(part.type == "reasoning" for part in output.message.content_list)
    return bool(is_apart or output.completion.strip()) and not without_reasoning(output.completion)


def has_default_limit(log: EvalLog, defaults: Mapping[str, Any]) -> bool:
    config = log.eval.model_generate_config.merge(log.plan.config)
    return config.max_tokens == defaults.get("max_tokens")
