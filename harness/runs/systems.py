"""How systems are named and told apart."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import PurePath

from witbench.harness.errors import UserError

NAME = "witbench_name"
"""The key of a log's metadata that holds the name that the user gave its system."""
LONGEST_NAME = 60
TRANSPORT_SETTINGS = frozenset(
    {
        "adaptive_connections",
        "attempt_timeout",
        "cache",
        "max_connections",
        "max_retries",
        "max_transient_retries",
        "stream_idle_timeout",
        "timeout",
    }
)
"""The fields of Inspect's `GenerateConfig` that cannot change an output."""


@dataclass(frozen=True)
class System:
    """A model, its solvers and its decoding settings."""

    model: str
    server: str | None
    base: str | None
    solvers: list[str]
    settings: str
    fingerprint: str
    note: str = ""
    optimised_against: list[str] = field(default_factory=list)
    """Scorers that chose or shaped its outputs: each a name, or NAME:WEIGHTS."""
    dropped: list[str] = field(default_factory=list)
    """Decoding settings that were asked for, and that its provider did not pass on."""
    given_name: str | None = None
    prompt: str = ""
    """Its prompt in words, or nothing for a system that reads none of witbench's."""
    sent: str | None = None
    """A hash of all that a local model read for the first item, its chat template included."""

    @property
    def is_control(self) -> bool:
        return provider_of(self.model) == "control"

    @property
    def name(self) -> str:
        """The name on boards."""
        return self.given_name or self.description

    @property
    def description(self) -> str:
        """The model, with its solvers, an adapter's base, a server and any settings."""
        details = [self.server and f"at {self.server}", self.base and f"on {self.base}"]
        listed = ", ".join(filter(None, [*details, self.settings]))
        return " + ".join([self.model, *self.solvers]) + (f" ({listed})" if listed else "")


def check_name(name: str, model: str) -> None:
    """Refuse a name that a row of this model's cannot have."""
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise UserError(f"`name` is {name!r}. Give a line of 1 to {LONGEST_NAME} characters.")
    # Boards know the controls by their names.
    if "control" in (provider_of(model), "/" in name and provider_of(name)):
        raise UserError("The controls keep their names to themselves. Change or leave out `name`.")


def check_model_arguments(model: str, arguments: Mapping[str, object]) -> None:
    """Refuse a prompt that the model's provider would ignore, or pass on to its client."""
    if provider_of(model) != "local" and (worded := arguments.keys() & {"prompt", "prompt_of"}):
        raise UserError(
            f"Only `local/` has the model argument `{min(worded)}`. For {model}, give "
            "`-T prompt=`, or in a suite `prompt` beside `model`."
        )


def prompt_notes(rows: Mapping[str, System]) -> Iterator[str]:
    """Say what the given names stand for, and which rows got which prompt. `rows` is by name."""
    if named := [f"{row} is {each.description}" for row, each in rows.items() if each.given_name]:
        yield f"{'; '.join(named)}."
    by_prompt = defaultdict(list)
    for row, system in rows.items():
        if system.prompt:
            by_prompt[system.prompt].append(row)
    if len(by_prompt) > 1:
        yield "The prompts differ, so a gap between systems may be due to them."
        yield from (f"Prompt of {' and '.join(own)}: {text}." for text, own in by_prompt.items())
    yield from _unmatched_adapters([system for system in rows.values() if system.prompt])


def _unmatched_adapters(systems: list[System]) -> Iterator[str]:
    """Name each adapter whose base is among the systems, but never with the same prompt."""
    matched: dict[tuple[str, str], bool] = defaultdict(bool)
    for adapter, base in product(systems, systems):
        # An adapter may name its base by a path, and the base's own row by its folder alone.
        if adapter.base and not base.base and _last_part(adapter.base) == _last_part(base.model):
            same_tokens = len({adapter.sent, base.sent} - {None}) <= 1
            matched[adapter.model, base.model] |= adapter.prompt == base.prompt and same_tokens
    for (tuned, untuned), is_matched in matched.items():
        if not is_matched:
            yield (
                f"{tuned} and its base {untuned} got different prompts, so their gap does not show "
                "what training did. Give both the same `prompt`, or give the base the model "
                f"argument `prompt_of={tuned.removeprefix('local/')}`."
            )


def _last_part(model: str) -> str:
    return PurePath(model).name


def split_fingerprint(model: str) -> tuple[str, str | None]:
    """Split `local/NAME@FINGERPRINT` into the model and its fingerprint, if it has one."""
    match = re.fullmatch(r"(.+)@([0-9a-f]{12})", model)
    return (match[1], match[2]) if match else (model, None)


def is_served(model: str) -> bool:
    """Tell whether the weights behind PROVIDER/NAME can change without witbench's seeing it."""
    own = provider_of(model) in ("local", "control", "replay") or split_fingerprint(model)[1]
    return provider_of(model) == "deepl" or not own


def provider_of(model: str) -> str:
    return model.partition("/")[0]
