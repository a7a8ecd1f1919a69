"""Replies in which the answer is marked, and the files that hold them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from witbench.harness.answers.talk import Request
from witbench.harness.items import Kind

WRITTEN = Path(__file__).parent / "model_written"


@dataclass(frozen=True)
class Marked:
    request: Request
    marked: str
    """The reply, with its answer between ⟦ and ⟧. A refusal has neither."""
    cut_off: bool = False

    @property
    def reply(self) -> str:
        return re.sub("[⟦⟧]", "", self.marked)

    @property
    def answer(self) -> str | None:
        parts = re.findall("⟦(.*?)⟧", self.marked, re.DOTALL)
        return re.sub(" +\n", "\n", "".join(parts)) if parts else None


def lines_in(path: Path) -> Iterator[str]:
    """Yield the lines that are no comments, with their line breaks unescaped."""
    for line in path.read_text("utf-8").splitlines():
        if line and not line.startswith("//"):
            yield line.replace("\\n", "\n")


def read_marked(path: Path) -> Iterator[Marked]:
    """Read a file of replies, in which "@ KIND | LANGUAGE | PROMPT" starts each group."""
    request = Request()
    for line in lines_in(path):
        if line.startswith("@"):
            kind, language, prompt = (part.strip() for part in line[1:].split("|"))
            request = Request(Kind(kind), prompt, language)
        else:
            yield Marked(request, line)
