"""How systems are named and told apart."""

import re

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

CONTROLS = ("reference", "shuffled", "echo", "truncated", "constant", "literal")


def split_fingerprint(model: str) -> tuple[str, str | None]:
    """`local/NAME@FINGERPRINT` as its two parts."""
    match = re.fullmatch(r"(.+)@([0-9a-f]{12})", model)
    return (match[1], match[2]) if match else (model, None)


def provider_of(model: str) -> str:
    return model.partition("/")[0]
