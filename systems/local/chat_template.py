"""A tokenizer's chat template: the prompt that it writes, and how it ends a turn."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from witbench.harness.errors import UserError, first_line

Turn = dict[str, str]

_REFUSALS = (TemplateError, ValueError, TypeError)
_PROBE = "witbenchprobe"


@dataclass(frozen=True)
class ChatTemplate:
    tokenizer: Any
    options: Mapping[str, Any]
    """Variables of the template, such as `enable_thinking`."""

    def __post_init__(self) -> None:
        for name in self.options:
            if not re.search(rf"\b{re.escape(name)}\b", str(self.tokenizer.chat_template)):
                raise UserError(f"The chat template has no option `{name}`. Leave it out.")

    def prompt(self, turns: Sequence[Turn]) -> str:
        try:
            return self._render(self._with_system_text_kept(list(turns)), as_prompt=True)
        except _REFUSALS as error:
            raise UserError(
                f"The chat template refused the prompt ({first_line(error)}). Change the "
                "messages, or set `-M prompt=plain`."
            ) from None

    @cached_property
    def end_of_turn(self) -> str | None:
        """The token or text that follows an answer, which the model may not declare as its end."""
        turns = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": _PROBE}]
        # Some templates end a turn only by starting the next.
        for more in ([], [{"role": "user", "content": _PROBE}]):
            with suppress(*_REFUSALS, IndexError):
                after = self._render([*turns, *more], as_prompt=False).split(_PROBE)[1]
                if found := re.search(r"\n?\S(?:.*\S)?", after):
                    added = filter(after.lstrip().startswith, self.tokenizer.get_added_vocab())
                    return max(added, key=len, default=found[0])
        return None

    def _with_system_text_kept(self, turns: list[Turn]) -> list[Turn]:
        """Move system text to where the template takes it: one turn, or else the user's first."""
        if self._keeps_system_text(turns):
            return turns
        system = "\n\n".join(turn["content"] for turn in turns if turn["role"] == "system")
        others = [turn for turn in turns if turn["role"] != "system"]
        if self._keeps_system_text(joined := [{"role": "system", "content": system}, *others]):
            return joined
        if others and others[0]["role"] == "user":
            system += f"\n\n{others.pop(0)['content']}"
        return [{"role": "user", "content": system}, *others]

    def _keeps_system_text(self, turns: list[Turn]) -> bool:
        """Tell whether every system turn shows. A template may refuse them, or just drop them."""
        probes = {n: f"{_PROBE}{n}" for n, turn in enumerate(turns) if turn["role"] == "system"}
        marked = [t | {"content": probes.get(n, t["content"])} for n, t in enumerate(turns)]
        try:
            text = self._render(marked, as_prompt=True) if probes else ""
        except _REFUSALS:
            return False
        return all(probe in text for probe in probes.values())

    def _render(self, turns: list[Turn], *, as_prompt: bool) -> str:
        return str(
            self.tokenizer.apply_chat_template(
                turns, add_generation_prompt=as_prompt, tokenize=False, **self.options
            )
        )
