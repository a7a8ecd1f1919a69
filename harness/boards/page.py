"""Boards as one HTML file that needs no other."""

import base64
import hashlib
import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup, escape

from witbench.harness.arena.rendering import arena_blocks
from witbench.harness.boards import page_outputs, rendering
from witbench.harness.boards.board import PEOPLE, Board, Column
from witbench.harness.boards.controls import ANSWER_OF_CONTROL
from witbench.harness.boards.paper import method_of
from witbench.harness.runs.logs import Run


def as_html(
    name: str, boards: Sequence[tuple[Board, Sequence[Run]]], show_outputs: bool | None
) -> str:
    """`show_outputs` is None to show the texts only where anyone may pass them on."""
    shown = [
        page_outputs.is_free_to_publish(runs[0]) if show_outputs is None else show_outputs
        for _, runs in boards
    ]
    room = page_outputs.MAX_BYTES // max(1, sum(shown))
    sections = [
        (
            board,
            page_outputs.outputs_of(board, runs, room, copies=bool(show_outputs)) if show else None,
        )
        for (board, runs), show in zip(boards, shown, strict=True)
    ]
    reported, script = tomllib.loads(_asset("reported.toml")), _asset("page.js")
    tasks = dict.fromkeys(board.task for board, _ in boards)
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"PEOPLE": PEOPLE, "ANSWER_OF_CONTROL": ANSWER_OF_CONTROL}
    environment.globals |= {"text": rendering, "arena_blocks": arena_blocks}
    environment.globals |= {"along": _along, "method_of": method_of}
    environment.filters |= {"duration": _duration, "code": _code}
    return environment.get_template("page.html").render(
        name=name,
        sections=sections,
        reported=[table for task in tasks for table in reported.get(task, [])],
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return (files("witbench.harness.boards") / "assets" / name).read_text(encoding="utf-8")


def _code(text: str) -> Markup:
    """Escape a sentence, and set what it has between backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _along(column: Column, value: float) -> str:
    """A figure's place on the axis of its plot."""
    low, high = column.scale
    return f"{min(100, max(0, 100 * (value - low) / (high - low))):.1f}%"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds >= 1 else "under 1 s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
