"""Settings given on the command line as key=value."""

import tomllib
from collections.abc import Iterable
from typing import Any

from witbench.harness.errors import UserError


def parse_settings(pairs: Iterable[str] | None) -> dict[str, Any]:
    """A value is read as TOML where it is TOML, and as text otherwise."""
    settings = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise UserError(f"{pair!r} is not a setting. Write it as key=value.")
        try:
            settings[name.strip()] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[name.strip()] = value
    return settings
