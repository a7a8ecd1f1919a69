"""A cache of one entry, a base model or its server, that the next system may share."""

import gc
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Entry = TypeVar("Entry")

_kept: dict[Hashable, Any] = {}


def reuse(key: Hashable, make: Callable[[], Entry], *, keep: bool = True) -> Entry:
    """Give the entry for `key`. Any other is released first, so that two never share the memory."""
    if key not in _kept:
        release()
        _kept[key] = make()
    entry: Entry = _kept[key] if keep else _kept.pop(key)
    return entry


def release() -> None:
    if _kept:
        _kept.clear()
        gc.collect()
