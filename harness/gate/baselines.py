"""A profile as a small JSON file to commit. It holds numbers and hashes, and no item or output."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError, model_validator

from witbench.harness import workspace
from witbench.harness.benchmarks import Benchmark
from witbench.harness.errors import UserError, first_line, invalid_fields
from witbench.harness.gate.profiles import Figure, Profile
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.measures import Array, known_measures
from witbench.harness.runs.decoding import Settings
from witbench.harness.runs.prompts import placeholders
from witbench.harness.tables.reading import MAX_BYTES
from witbench.harness.tables.text_files import read_text

_KIND = re.compile(rb'"kind"\s*:\s*"witbench baseline"')
_MAX_ITEMS = 100_000
_REMEDY = "Restore it, or save it again with `witbench baseline`."


class _StoredFigure(BaseModel):
    value: float
    """The figure itself, stored only for people who read the file or its diff."""
    signature: str
    noise: FiniteFloat | None
    columns: list[list[FiniteFloat] | FiniteFloat]
    """Each statistic by item, or one number where all items have the same."""


class _Stored(BaseModel):
    kind: Literal["witbench baseline"] = "witbench baseline"
    format_version: Literal[1] = 1
    system: str
    fingerprint: str
    optimised_against: list[str]
    benchmark: Benchmark
    paths: dict[str, list[str] | str]
    """The task options that are files, relative to this one, so that any checkout finds them."""
    signature: str
    inputs_hash: str
    epoch_hashes: list[str] = Field(min_length=1)
    items: int = Field(ge=1, le=_MAX_ITEMS)
    positions: list[int] | None
    """The items' places in the data, or None if they are its first ones."""
    is_limited: bool = True
    """A file that does not say may have had a limit, and keeps its items when it is saved again."""
    sampled: bool
    decoding: Settings | None = None
    figures: dict[str, _StoredFigure]
    checksum: str = ""
    """A hash of the figures, which a merge of two versions could otherwise mix unnoticed."""

    def figures_hash(self) -> str:
        return digest(self.model_dump(include={"figures", "items", "positions", "epoch_hashes"}))

    @model_validator(mode="after")
    def _one_number_an_item(self) -> Self:
        columns = [column for figure in self.figures.values() for column in figure.columns]
        if any(len(c) != self.items for c in (*columns, self.positions) if isinstance(c, list)):
            raise ValueError("a list has not one number for each item")
        return self


_SAME_IN_BOTH = [name for name in Profile.__dataclass_fields__ if name in _Stored.model_fields]


def is_baseline(path: Path) -> bool:
    """Search the file without parsing it, so that a broken baseline is still reported as one."""
    if path.suffix == ".eval" or path.stat().st_size > MAX_BYTES:
        return False
    return bool(_KIND.search(path.read_bytes().replace(b"\0", b"")))


def save_baseline(profile: Profile, path: Path) -> None:
    def relative(file: str) -> str:
        return Path(os.path.relpath(file, path.parent)).as_posix()

    options = profile.benchmark.options
    paths = {name: value for name, value in options.items() if _are_paths(value)}
    # The note can quote ids from the data.
    changes = {"note": "", "options": {k: v for k, v in options.items() if k not in paths}}
    items = len(profile.positions)
    fields: dict[str, Any] = {name: getattr(profile, name) for name in _SAME_IN_BOTH} | {
        "benchmark": profile.benchmark.model_copy(update=changes),
        "paths": {name: _each(relative, value) for name, value in paths.items()},
        "items": items,
        "positions": None if profile.positions == list(range(items)) else profile.positions,
        "figures": {name: _stored(figure) for name, figure in profile.figures.items()},
    }
    stored = _Stored(**fields)
    stored.checksum = stored.figures_hash()
    workspace.write_atomically(path, _as_text(stored))


def load_baseline(path: Path) -> Profile:
    stored = _read(path)
    for name, value in stored.paths.items():
        stored.benchmark.options[name] = _each(lambda f: os.path.normpath(path.parent / f), value)
    load_plugins()
    measures = known_measures()
    fields: dict[str, Any] = {name: getattr(stored, name) for name in _SAME_IN_BOTH} | {
        "positions": stored.positions or list(range(stored.items)),
        "figures": {
            name: Figure(measures[name], each.signature, _by_item(each, stored.items), each.noise)
            for name, each in stored.figures.items()
            if name in measures
        },
    }
    return Profile(**fields)


def _read(path: Path) -> _Stored:
    try:
        content = dict(json.loads(read_text(path)))
        if content.get("format_version") != 1:
            raise UserError(f"{path} is from another version of witbench. Upgrade witbench.")
        stored = _Stored.model_validate(content)
    except ValidationError as error:
        raise UserError(f"{path} is broken ({invalid_fields(error)[:200]}). {_REMEDY}") from None
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is not valid JSON ({first_line(error)}). {_REMEDY}") from None
    if stored.checksum != stored.figures_hash():
        raise UserError(f"The figures in {path} have changed since it was saved. {_REMEDY}")
    return stored


def _stored(figure: Figure) -> _StoredFigure:
    return _StoredFigure(
        value=round(figure.value, 2),
        signature=figure.signature,
        noise=figure.noise,
        columns=[c[0] if len(set(c)) == 1 else c for c in figure.by_item.T.tolist()],
    )


def _by_item(stored: _StoredFigure, items: int) -> Array:
    return np.column_stack([np.broadcast_to(column, items) for column in stored.columns])


def _as_text(stored: _Stored) -> str:
    """Write JSON with a line for each field and each figure, so that a diff reads well."""
    content = stored.model_dump()
    figures = []
    for name, figure in content.pop("figures").items():
        numbers = json.dumps(figure.pop("columns"), separators=(",", ":"))
        short = re.sub(r"(?<!-0)\.0\b", "", numbers)
        figures.append(f'  {json.dumps(name)}: {json.dumps(figure)[:-1]}, "columns": {short}}}')
    lines = [f' "{name}": {json.dumps(value)}' for name, value in content.items()]
    return "{\n" + ",\n".join([*lines, ' "figures": {\n' + ",\n".join(figures)]) + "\n }\n}\n"


def _are_paths(value: Any) -> bool:
    listed = value if isinstance(value, list) else [value]
    # A template such as "/no_think {instruction}" is no path.
    paths = [isinstance(v, str) and Path(v).is_absolute() and not placeholders(v) for v in listed]
    return bool(paths) and all(paths)


def _each(change: Callable[[str], str], paths: list[str] | str) -> list[str] | str:
    return change(paths) if isinstance(paths, str) else list(map(change, paths))
