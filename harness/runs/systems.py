"""How systems are named and told apart."""

import re
from dataclasses import dataclass, field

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

    @property
    def is_control(self) -> bool:
        return provider_of(self.model) == "control"

    @property
    def name(self) -> str:
        """The name on boards, which also shows an adapter's base, a server and any settings."""
        details = [self.server and f"at {self.server}", self.base and f"on {self.base}"]
        listed = ", ".join(filter(None, [*details, self.settings]))
        return " + ".join([self.model, *self.solvers]) + (f" ({listed})" if listed else "")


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
