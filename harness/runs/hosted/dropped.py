"""Decoding settings that were asked for, but that the provider left out of its request."""

from collections.abc import Iterator

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import Model

from witbench.harness.runs.systems import provider_of

DROPPED = "dropped_settings"
"""The key of an output's metadata that lists them."""

# What the providers' requests call each setting, in lower case and without underscores.
_SENT_AS = {
    "temperature": {"temperature"},
    "top_p": {"topp"},
    "top_k": {"topk"},
    "seed": {"seed", "randomseed"},
    "frequency_penalty": {"frequencypenalty"},
    "presence_penalty": {"presencepenalty"},
    "logit_bias": {"logitbias"},
    "best_of": {"bestof"},
    "num_choices": {"n", "candidatecount"},
    "stop_seqs": {"stop", "stopsequences"},
    "max_tokens": {"maxtokens", "maxcompletiontokens", "maxoutputtokens", "maxnewtokens"},
}


def dropped_settings(model: Model) -> list[str]:
    """Compare the sample's settings with its request. Inspect keeps the first few of a run."""
    if provider_of(str(model)) == "mockllm":
        return []
    for event in transcript().events:
        if isinstance(event, ModelEvent) and event.call and event.model == str(model):
            sent, asked = set(_keys(event.call.request)), event.config.model_dump(exclude_none=True)
            return [name for name, keys in _SENT_AS.items() if name in asked and not keys & sent]
    return []


def _keys(request: object) -> Iterator[str]:
    for key, value in request.items() if isinstance(request, dict) else ():
        if value is not None:
            yield key.lower().replace("_", "")
            yield from _keys(value)
