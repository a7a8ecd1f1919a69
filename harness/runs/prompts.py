"""The wording of a prompt: templates, the variants that a user asks for, and their names."""

import json
import re
from collections.abc import Mapping
from typing import Any, Protocol, Self, runtime_checkable

from inspect_ai.model import ChatMessage, Model
from pydantic import BaseModel

from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import Item
from witbench.harness.models.manifest import Manifest

VARIANT = "witbench_prompt"
"""The key of a sample's metadata that holds its `Variant`, if it has one."""
SENT = "prompt"
"""The key of a local model's output metadata that holds its prompt's tokens, as text."""
CHAT, PLAIN, LEAD_IN, START = "chat", "plain", "lead-in", "start"
FORMS = {
    CHAT: "the task's instruction",
    PLAIN: "the input alone",
    LEAD_IN: "the task's lead-in for base models",
    START: "the input after the start token",
}
"""The prompts that a checkpoint can take other than a template, and what a board calls them."""

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_LONGEST_QUOTE = 100


class Variant(BaseModel):
    """What `-T prompt=` and `-T shots=` made of a task's prompt."""

    template: str | None = None
    file: str | None = None
    """The name of the file that held the template."""
    examples: list[Item] = []
    source: str = ""
    """How boards name the data that the examples came from."""

    @classmethod
    def of(cls, metadata: Mapping[str, Any]) -> Self:
        """Read a sample's variant. One that is empty leaves the task's prompt as it is."""
        return cls.model_validate(metadata.get(VARIANT) or {})

    @property
    def is_empty(self) -> bool:
        return not (self.template or self.examples)

    @property
    def examples_hash(self) -> str:
        return digest([[example.parts, example.references[0]] for example in self.examples])

    @property
    def label(self) -> str:
        """A few words for a system's name."""
        prompt = self.template and f"prompt {self.file or short_hash(self.template)}"
        shots = self.examples and f"{len(self.examples)}-shot"
        return ", ".join(part for part in (prompt, shots) if part)


@runtime_checkable
class Rewords(Protocol):
    """A provider whose models are not all sent a conversation as it stands."""

    def reword(
        self, messages: list[ChatMessage], item: Item, variant: Variant
    ) -> list[ChatMessage]:
        """Give the messages that the model is really to get for an item."""


def placeholders(template: str) -> set[str]:
    return set(_PLACEHOLDER.findall(template))


def fill(template: str, parts: Mapping[str, str]) -> str:
    """Put the parts in their places. Any other braces stay, as do those inside the parts."""
    if unknown := placeholders(template) - parts.keys():
        raise UserError(
            f"The prompt template does not fit this task, which has no {{{min(unknown)}}}. "
            f"Use its parts: {in_braces(parts)}."
        )
    return _PLACEHOLDER.sub(lambda found: parts[found[1]], template)


def in_braces(parts: Mapping[str, str]) -> str:
    return ", ".join(f"{{{name}}}" for name in parts)


def short_hash(text: str) -> str:
    return digest(text)[:6]


def describe(form: str, variant: Variant, item: Item, system_message: str | None) -> str:
    """Put a run's prompt into words that are the same for two runs only if their prompts are.

    `form` is the model's own: one of `FORMS`, or a template.
    """
    wording = variant.template or form
    same_as = {"{instruction}": CHAT, LEAD_IN: LEAD_IN if item.lead_in else PLAIN}
    wording = same_as.get(wording, wording)
    parts = [FORMS.get(wording) or _quoted(wording)]
    if count := len(variant.examples):
        examples = "an example" if count == 1 else f"{count} examples"
        parts.append(f"{examples} from {variant.source} (set {variant.examples_hash[:6]})")
    if system := "\n\n".join(filter(None, [system_message, item.system])):
        parts.append(f"system prompt {short_hash(system)}")
    return " with ".join(filter(None, [parts[0], " and ".join(parts[1:])]))


def _quoted(template: str) -> str:
    shown = template[:_LONGEST_QUOTE] + "…" * (len(template) > _LONGEST_QUOTE)
    return f"{json.dumps(shown, ensure_ascii=False)} (prompt {short_hash(template)})"


def prompt_manifest(model: Model | None) -> Manifest | None:
    """Give the manifest that decides a model's prompt: its own, or that of `-M prompt_of=`."""
    checkpoint = getattr(model.api, "prompted_as", None) if model else None
    return checkpoint.manifest if checkpoint else None
