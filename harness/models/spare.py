"""The one costly thing, a base model or its server, that is kept for the next system to use."""

import gc
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Thing = TypeVar("Thing")

_kept: dict[Hashable, Any] = {}


def reuse(key: Hashable, make: Callable[[], Thing], *, keep: bool = True) -> Thing:
    """Whatever else was kept is let go first, so that two never compete for the memory."""
    if key not in _kept:
        let_go()
        _kept[key] = make()
    thing: Thing = _kept[key] if keep else _kept.pop(key)
    return thing


def let_go() -> None:
    if _kept:
        _kept.clear()
        gc.collect()
