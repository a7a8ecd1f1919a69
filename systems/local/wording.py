"""The words in which a checkpoint is asked, which are known before its weights are loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageUser

from witbench.harness.errors import UserError
from witbench.harness.items import Item, Kind
from witbench.harness.models.checkpoints import Checkpoint
from witbench.harness.runs.prompts import CHAT, FORMS, LEAD_IN, PLAIN, Variant
from witbench.systems.local.prompts import prompt_in


@dataclass(frozen=True)
class Wording:
    checkpoint: Checkpoint
    """The model itself, or the one whose prompt it borrows."""
    given: str | None = None
    """The form that `-M prompt=` asks for."""

    @cached_property
    def chat_template(self) -> Any:
        from witbench.systems.engine.loading import load_tokenizer

        return load_tokenizer(self.checkpoint).chat_template

    @cached_property
    def _config(self) -> Any:
        from witbench.systems.engine.loading import load_config

        return load_config(self.checkpoint)

    @property
    def _stated(self) -> str | None:
        manifest = self.checkpoint.manifest
        return self.given or (manifest.prompt if manifest else None)

    @property
    def identity(self) -> list[Any]:
        """All that decides the prompts, for the fingerprint of a model that borrows them."""
        return [self.form_for(None), self.chat_template, self._translation_prefixes]

    def form_for(self, item: Item | None) -> str:
        if self._stated:
            return self._stated
        if not self._config.is_encoder_decoder:
            return CHAT if self.chat_template else LEAD_IN
        translates = item and item.kind is Kind.TRANSLATION
        prefix = self._translation_prefixes.get(item.language) if item and translates else None
        return f"{prefix}{{source}}" if prefix else PLAIN

    @property
    def _translation_prefixes(self) -> dict[str, str]:
        """By target language. T5 learnt translation under these, and its configuration has them."""
        tasks = getattr(self._config, "task_specific_params", None) or {}
        return {
            name.removeprefix("translation_en_to_"): task.get("prefix", "")
            for name, task in tasks.items()
            if "translation" in name
        }

    def reword(
        self, messages: Sequence[ChatMessage], item: Item, variant: Variant
    ) -> list[ChatMessage]:
        """A model that does not chat gets one text, in its own form unless a template is given."""
        if (form := self.form_for(item)) == CHAT:
            return list(messages)
        if not variant.template:
            self._require_prefix(item)
            asked = [prompt_in(form, each) for each in (*variant.examples, item)]
        elif self.given and self.given not in FORMS:
            raise UserError("Both the task and the model are given a `prompt`. Leave one out.")
        else:
            asked = [message.text for message in messages if message.role == "user"]
        text = "\n\n".join([*map(_answered, asked, variant.examples), asked[-1]])
        return [*(m for m in messages if m.role == "system"), ChatMessageUser(content=text)]

    def _require_prefix(self, item: Item) -> None:
        if self._stated or item.kind is not Kind.TRANSLATION:
            return
        if self._translation_prefixes and item.language not in self._translation_prefixes:
            raise UserError(
                f"This model names no prefix for translating into `{item.language}`. Give its "
                "prompt with `-M prompt=plain`, or as a template with {source}."
            )


def _answered(prompt: str, example: Item) -> str:
    """Let the answer follow on from its prompt, as it does in training."""
    answer = example.references[0]
    if example.first_words and prompt.endswith(example.first_words):
        return prompt + answer.removeprefix(example.first_words)
    return prompt + " " * bool(prompt[-1:].strip()) + answer
