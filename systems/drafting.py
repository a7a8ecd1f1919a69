"""Asking a model for several answers to one item, for the solvers that choose among them."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessage,
    GenerateConfig,
    ModelOutput,
    get_model,
)
from inspect_ai.solver import Generate, TaskState
from inspect_ai.util import collect

from witbench.harness.answers import Answer, read_answer
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest_number
from witbench.harness.inspect_glue import active_generate_config
from witbench.harness.items import KEY, Item
from witbench.harness.runs.asking import generate_or_fail
from witbench.harness.runs.prompts import CHAT
from witbench.systems.provider import Provider

CHOICES_AT_ONCE = 128
"""The most that OpenAI gives in one call."""


@dataclass(frozen=True)
class Draft:
    item: Item
    output: ModelOutput
    """The model's output, reduced to one choice."""

    @cached_property
    def answer(self) -> Answer:
        """The answer, as the scorers will read it."""
        return read_answer(self.item, self.output)

    @property
    def is_from_chat(self) -> bool:
        """False for a local model that only continues text, and so cannot follow a request."""
        return not is_own_provider() or (self.output.metadata or {}).get("prompt_form") == CHAT

    def rewritten(self, text: str, **changes: Any) -> "Draft":
        choice = self.output.choices[0]
        message = choice.message.model_copy(update={"content": text, "tool_calls": None})
        return self.with_choice(choice.model_copy(update={"message": message, **changes}))

    def with_choice(self, choice: ChatCompletionChoice) -> "Draft":
        changes = {"choices": [choice], "completion": choice.message.text}
        return Draft(self.item, self.output.model_copy(update=changes))


class Drafter:
    """Asks for drafts of one item. A call's `draw`, the seed, item and epoch key its randomness."""

    def __init__(self, state: TaskState, generate: Generate) -> None:
        if KEY not in state.metadata:
            raise UserError("witbench's solvers need the samples of a witbench task. Use one.")
        self.item = Item.model_validate(state.metadata[KEY]).without_answers()
        self.config: GenerateConfig = get_model().config.merge(active_generate_config())
        if self.config.num_choices is not None:
            raise UserError("This solver sets the number of choices. Leave out num_choices.")
        self.prompt = list(state.messages)
        self._state, self._generate = state, generate

    def require_sampling(self) -> None:
        if self.config.temperature == 0 or self.config.top_k == 1:
            raise UserError(
                "Greedy decoding gives the same candidate every time. Set a temperature above 0, "
                "which the wordplay task does not by itself, and no top-k of 1."
            )

    def prompt_with(self, request: str) -> list[ChatMessage]:
        """Give the item's prompt, with a request added to its last message."""
        *earlier, last = self.prompt
        return [*earlier, last.model_copy(update={"content": f"{last.text}\n\n{request}"})]

    def cued(self, message: ChatMessage) -> ChatMessage:
        """Attach the item's cue to a message, since providers look for it on the last one."""
        return message.model_copy(update={"metadata": self._state.user_prompt.metadata})

    async def call(
        self, messages: Sequence[ChatMessage], draw: list[int], **config: Any
    ) -> TaskState:
        """Call the model on a copy of the state, so that calls can run side by side."""
        # `local/` keys its own draws. Left to it, the first choice is the plain system's answer.
        if any(draw) or not is_own_provider():
            key = [self.config.seed or 0, self.item.id, self._state.epoch, draw]
            config["seed"] = digest_number(key) % 2**31
        state = copy.copy(self._state)
        state.messages = list(messages)
        return await generate_or_fail(state, partial(self._generate, **config))

    async def drafts(
        self, messages: Sequence[ChatMessage], n: int, draw: list[int], **config: Any
    ) -> list[Draft]:
        """Ask for `n` drafts. If the first call fails, its failure is the only draft."""

        async def ask(count: int, start: int) -> list[Draft]:
            choices = {"num_choices": count} if count > 1 else {}
            state = await self.call(messages, [*draw, start], **config, **choices)
            whole = Draft(self.item, state.output)
            return [whole.with_choice(choice) for choice in state.output.choices] or [whole]

        first = await ask(min(n, CHOICES_AT_ONCE), 0)
        # A server that turns the prompt down reports no usage, and would turn it down again.
        objected = first[0].answer.failure == "refusal" and not first[0].output.usage
        if len(first) == 1 and (objected or first[0].answer.failure == "error"):
            return first
        # Some servers give one choice however many are asked for, so the rest go by that measure.
        step = len(first)
        rest = await collect(*(ask(min(step, n - start), start) for start in range(step, n, step)))
        return [*first, *(draft for drafts in rest for draft in drafts)][:n]

    def conclude(
        self, draft: Draft, messages: Sequence[ChatMessage], against: list[str], weights: str
    ) -> TaskState:
        """Make `draft` the system's answer, and tell the boards what chose it."""
        own = draft.output.metadata or {}
        against = [*own.get("optimised_against", []), *against]
        metadata = {**own, "optimised_against": against, "solver_weights": weights}
        self._state.output = draft.output.model_copy(update={"metadata": metadata})
        self._state.messages = [*messages, *(choice.message for choice in draft.output.choices)]
        return self._state


def is_own_provider() -> bool:
    return isinstance(get_model().api, Provider)


def require_counts(limit: int, **counts: object) -> None:
    for name, count in counts.items():
        if type(count) is not int or not 1 <= count <= limit:
            raise UserError(f"`{name}` is {count!r}. Give a whole number from 1 to {limit:,}.")
