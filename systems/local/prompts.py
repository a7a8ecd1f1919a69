"""From a conversation to tokens, in the format that a checkpoint was trained on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jinja2 import TemplateError

from witbench.harness.errors import UserError, first_line
from witbench.harness.items import Item

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

CHAT, PLAIN, LEAD_IN, START = "chat", "plain", "lead-in", "start"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")

Turn = dict[str, str]


@dataclass(frozen=True)
class Prompter:
    tokenizer: "PreTrainedTokenizerBase"
    form: str
    """`chat`, `plain`, `lead-in`, `start` (plain, after the token that starts a document), or a
    template such as `Q: {setup} A:`."""

    def encode(self, turns: Sequence[Turn], item: Item | None) -> tuple[int, ...]:
        if len(turns) > 1 and turns[-1]["role"] == "assistant":
            # The model is to go on with an answer that has been begun.
            begun = self.tokenizer(turns[-1]["content"], add_special_tokens=False).input_ids
            return (*self.encode(turns[:-1], item), *begun)
        if self.form == CHAT:
            return self._encode_chat(turns)
        texts = [turn["content"] for turn in turns]
        # A solver that rewrote the prompt gets its own wording.
        if item and texts[-1] == item.instruction:
            bare = {PLAIN: item.plain, START: item.plain, LEAD_IN: item.lead_in or item.plain}
            texts[-1] = bare[self.form] if self.form in bare else fill(self.form, item.parts)
        if self.form == START:
            texts[0] = f"{self.tokenizer.bos_token or self.tokenizer.eos_token}{texts[0]}"
        return self.encode_text("\n\n".join(texts))

    def encode_item(self, item: Item) -> tuple[int, ...]:
        """Encode an item's prompt as the task gives it, with no solver in between."""
        parts = {"system": item.system, "user": item.instruction}
        turns = [{"role": role, "content": text} for role, text in parts.items() if text]
        return self.encode(turns, item)

    def encode_text(self, text: str) -> tuple[int, ...]:
        tokens = self.tokenizer(text, verbose=False).input_ids
        start = self.tokenizer.bos_token_id
        if tokens[:2] == [start, start]:
            return tuple(tokens[1:])
        return tuple(tokens or [self.tokenizer.eos_token_id if start is None else start])

    def _encode_chat(self, turns: Sequence[Turn]) -> tuple[int, ...]:
        try:
            text = self.tokenizer.apply_chat_template(
                list(turns), add_generation_prompt=True, tokenize=False
            )
        except (TemplateError, ValueError) as error:
            raise UserError(
                f"The chat template refused the prompt ({first_line(error)}). Change the "
                "messages, or set `-M prompt=plain`."
            ) from None
        # The template has already written the special tokens.
        return tuple(self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids)


def fill(template: str, parts: Mapping[str, str]) -> str:
    names = set(_PLACEHOLDER.findall(template))
    if not names or not names <= parts.keys():
        raise UserError(
            f"The prompt template {template!r} does not fit this task, whose parts are "
            f"{', '.join(f'{{{name}}}' for name in parts)}. Set `prompt` to a template with "
            "these, or to `chat` or `plain`."
        )
    return _PLACEHOLDER.sub(lambda found: parts[found[1]], template)


def missing_letters(tokenizer: "PreTrainedTokenizerBase", text: str) -> str:
    """Find the letters that have no token. T5 lacks `œ`, `À` and others that French needs."""
    unknown = tokenizer.unk_token_id
    letters = [letter for letter in dict.fromkeys(text) if not letter.isspace()]
    encoded = tokenizer(letters, add_special_tokens=False).input_ids
    return "".join(letter for letter, ids in zip(letters, encoded, strict=True) if unknown in ids)
