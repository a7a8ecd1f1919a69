"""From a conversation to tokens, in the format that a checkpoint was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from witbench.harness.errors import UserError
from witbench.harness.items import Item
from witbench.harness.runs.prompts import CHAT, LEAD_IN, PLAIN, START, fill, in_braces, placeholders
from witbench.systems.engine.reasoning import closing_mark
from witbench.systems.local.chat_template import ChatTemplate, Turn

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

__all__ = ["CHAT", "LEAD_IN", "PLAIN", "START", "Prompter", "missing_letters", "prompt_in"]


@dataclass(frozen=True)
class Prompter:
    tokenizer: "PreTrainedTokenizerBase"
    form: str
    """`chat`, `plain`, `lead-in`, `start` (plain, after the token that starts a document), or a
    template such as `Q: {setup} A:`."""
    is_seq2seq: bool = False
    template_options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.template_options and self.form != CHAT:
            raise UserError(
                f"`{next(iter(self.template_options))}` is an option of a chat template, and the "
                "prompt uses none. Leave it out, or set `-M prompt=chat`."
            )

    @cached_property
    def chat(self) -> ChatTemplate:
        return ChatTemplate(self.tokenizer, self.template_options)

    def encode(self, turns: Sequence[Turn]) -> tuple[int, ...]:
        if len(turns) > 1 and turns[-1]["role"] == "assistant":
            # The model is to go on with an answer that has been begun, so any reasoning is over.
            prompt = self.encode(turns[:-1])
            closing = closing_mark(str(self.tokenizer.decode(list(prompt[-16:])))) or ""
            return (*prompt, *self._encode_bare(closing + turns[-1]["content"]))
        if self.form == CHAT:
            # The template writes the special tokens itself.
            return self._encode_bare(self.chat.prompt(turns))
        texts = [turn["content"] for turn in turns]
        if self.form == START:
            texts[0] = f"{self.tokenizer.bos_token or self.tokenizer.eos_token}{texts[0]}"
        return self.encode_text("\n\n".join(texts))

    def encode_item(self, item: Item) -> tuple[int, ...]:
        """Encode an item's prompt as the task gives it, with no solver in between."""
        parts = {"system": item.system, "user": prompt_in(self.form, item)}
        turns = [{"role": role, "content": text} for role, text in parts.items()]
        return self.encode(turns if item.system else turns[1:])

    def encode_text(self, text: str) -> tuple[int, ...]:
        encoded = self.tokenizer(text, verbose=False, return_special_tokens_mask=True)
        tokens = encoded.input_ids
        # A tokenizer that was saved from training may end every text, which starts a new one.
        while tokens and not self.is_seq2seq and encoded.special_tokens_mask[len(tokens) - 1]:
            tokens = tokens[:-1]
        start = self.tokenizer.bos_token_id
        if tokens[:2] == [start, start]:
            return tuple(tokens[1:])
        return tuple(tokens or [self.tokenizer.eos_token_id if start is None else start])

    def _encode_bare(self, text: str) -> tuple[int, ...]:
        return tuple(self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids)


def prompt_in(form: str, item: Item) -> str:
    """Word an item in one of the forms that a `Prompter` has."""
    bare = {PLAIN: item.plain, START: item.plain, LEAD_IN: item.lead_in or item.plain}
    if form == CHAT or form in bare:
        return bare.get(form, item.instruction)
    if not (names := placeholders(form)) or not names <= item.parts.keys():
        raise UserError(
            f"The prompt template {form!r} does not fit this task, whose parts are "
            f"{in_braces(item.parts)}. Set `prompt` to a template with these, or to `chat` or "
            "`plain`."
        )
    return fill(form, item.parts)


def missing_letters(tokenizer: "PreTrainedTokenizerBase", text: str) -> str:
    """Find the letters that have no token. T5 lacks `œ`, `À` and others that French needs."""
    unknown = tokenizer.unk_token_id
    letters = [letter for letter in dict.fromkeys(text) if not letter.isspace()]
    encoded = tokenizer(letters, add_special_tokens=False).input_ids
    return "".join(letter for letter, ids in zip(letters, encoded, strict=True) if unknown in ids)
