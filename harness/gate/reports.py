"""A report, for a terminal and as Markdown."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from witbench.harness import workspace
from witbench.harness.boards.rendering import escaped, markdown_table
from witbench.harness.errors import UserError
from witbench.harness.gate.profiles import Profile
from witbench.harness.measures import direction
from witbench.harness.tables.plain_text import Grid, as_text
from witbench.harness.text import printable


@dataclass(frozen=True)
class Report:
    title: str
    blocks: Sequence[str | Grid]
    """Paragraphs and tables."""
    content: dict[str, Any]
    """What `--json` gives."""

    def as_markdown(self) -> str:
        blocks = [escaped(b) if isinstance(b, str) else markdown_table(b) for b in self.blocks]
        return printable("\n\n".join([f"## {escaped(self.title)}", *blocks])) + "\n"

    def as_json(self) -> str:
        content = {"format_version": 1, **self.content}
        return json.dumps(content, indent=1, ensure_ascii=False) + "\n"

    def show(self, as_json: bool) -> None:
        """A reader that leaves early, as `head` does, must not change the exit status."""
        text = self.as_json() if as_json else as_text([self.title, *self.blocks])
        try:
            print(text, end="", flush=True)
        except BrokenPipeError:
            sys.stdout = None


def summary_path(path: Path, inputs: Sequence[str]) -> Path:
    found = workspace.user_path(path)
    is_data = found in map(workspace.user_path, inputs) or found.suffix in (".eval", ".json")
    if is_data or (found.exists() and not found.is_file()):
        raise UserError(f"A summary cannot be written to {found}. Give --summary a Markdown file.")
    return found


def describe(profile: Profile) -> str:
    drawn = f"{profile.samples:,} samples" + f" in {profile.epochs} epochs" * (profile.epochs > 1)
    return f"{profile.system}; {drawn}" + ", deterministic" * (not profile.sampled)


def about(profile: Profile) -> dict[str, Any]:
    names = ("system", "fingerprint", "samples", "epochs", "sampled")
    return {name: getattr(profile, name) for name in names}


def optimised_notes(profiles: Sequence[Profile]) -> list[str]:
    return [
        f"{profile.system} was optimised against {name}, so those figures flatter it."
        for profile in profiles
        for name in profile.optimised_against
    ]


def labelled(metric: str) -> str:
    return metric + " ↓" * (direction(metric) < 0)


def signed(points: float) -> str:
    return f"{points:+z.1f}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
