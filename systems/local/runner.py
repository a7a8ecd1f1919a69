"""One loaded checkpoint, answering calls in the prompt format that it was trained on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessageAssistant,
    ContentReasoning,
    ContentText,
    ModelOutput,
    ModelUsage,
)

from witbench.harness.answers import VERBATIM
from witbench.harness.data.languages import LANGUAGES
from witbench.harness.errors import UserError
from witbench.harness.items import Cue, Item
from witbench.harness.models.checkpoints import Checkpoint
from witbench.harness.runs.prompts import CHAT, SENT
from witbench.harness.terminal import tell
from witbench.systems.engine.settings import Completion, Decoding, Request
from witbench.systems.local.backends import Backend
from witbench.systems.local.chat_template import Turn
from witbench.systems.local.choosing import Choice, choose
from witbench.systems.local.prompts import Prompter, missing_letters
from witbench.systems.local.wording import Wording


@dataclass(frozen=True)
class Call:
    turns: list[Turn]
    cue: Cue | None
    decoding: Decoding
    seeds: list[int]

    @property
    def item(self) -> Item | None:
        return self.cue.item if self.cue else None

    @property
    def continues(self) -> bool:
        return len(self.turns) > 1 and self.turns[-1]["role"] == "assistant"


class Runner:
    def __init__(
        self,
        checkpoint: Checkpoint,
        backend: Backend,
        max_rows: int,
        wording: Wording,
        template_options: Mapping[str, Any],
    ) -> None:
        self._engine, self._about = backend.engine(checkpoint, max_rows), backend.about
        self._form_for = wording.form_for
        if wording.checkpoint is not checkpoint:
            self._engine.tokenizer.chat_template = wording.chat_template
        self._template_options, self._has_warned = template_options, False
        self._missing = {
            code: missing_letters(self._engine.tokenizer, language.letters)
            for code, language in LANGUAGES.items()
        }

    def complete(self, calls: Sequence[Call]) -> list[ModelOutput]:
        tokenizer, forms = self._engine.tokenizer, [self._form_for(call.item) for call in calls]
        prompters = {
            form: Prompter(tokenizer, form, self._engine.is_seq2seq, self._template_options)
            for form in set(forms)
        }
        prompts, groups = [], defaultdict(list)
        for number, (call, form) in enumerate(zip(calls, forms, strict=True)):
            prompts.append(prompters[form].encode(call.turns))
            is_base_model = call.item is not None and form != CHAT and not self._engine.is_seq2seq
            changes: dict[str, Any] = {"single_line": is_base_model}
            if call.continues and self._engine.is_seq2seq:
                raise UserError("A seq2seq model cannot continue an answer. Use witbench/rerank.")
            if call.continues and is_base_model:
                changes["stop"] = (*call.decoding.stop, "\n")
            if form == CHAT and (end := prompters[form].chat.end_of_turn):
                changes["stop"] = (*call.decoding.stop, end)
            groups[call.decoding.model_copy(update=changes)].append(number)
        outputs = {}
        for decoding, numbers in groups.items():
            requests = [Request(prompts[n], seed) for n in numbers for seed in calls[n].seeds]
            written = self._engine.generate(requests, decoding)
            self._warn_of_cut_reasoning(written)
            completions = iter(written)
            for n in numbers:
                own = [next(completions) for _ in calls[n].seeds]
                if calls[n].continues:
                    own = [_with_its_space(tokenizer, prompts[n], done) for done in own]
                elif (begun := self._begun(calls[n], forms[n])) is not None:
                    own = [_prefixed(begun, tokenizer, prompts[n], done) for done in own]
                outputs[n] = self._output(prompts[n], own, forms[n], calls[n].item)
        return [outputs[number] for number in range(len(calls))]

    def _warn_of_cut_reasoning(self, completions: list[Completion]) -> None:
        is_cut = any(c.reasoning and not c.text and c.ending == "max_tokens" for c in completions)
        if is_cut and not self._has_warned:
            self._has_warned = True
            tell(
                "The model used up its tokens on reasoning, which leaves an empty answer. Raise "
                "--max-tokens, or set `-M enable_thinking=false` if its template has that option."
            )

    def _begun(self, call: Call, form: str) -> str | None:
        """Give the answer's first words, if the prompt ends with them and the model goes on."""
        first_words = call.item.first_words if call.item else ""
        goes_on = form != CHAT and not self._engine.is_seq2seq
        is_begun = first_words and goes_on and call.turns[-1]["content"].endswith(first_words)
        return first_words if is_begun else None

    def choose(self, choices: Sequence[Choice]) -> list[str | None]:
        if self._engine.is_seq2seq:
            raise UserError("A seq2seq model cannot be a grader. Use a causal one.")
        form = self._form_for(None)
        prompter = Prompter(self._engine.tokenizer, form, template_options=self._template_options)
        return choose(self._engine.generate, prompter, choices)

    def _output(
        self, prompt: tuple[int, ...], completions: list[Completion], form: str, item: Item | None
    ) -> ModelOutput:
        generated = sum(len(completion.tokens) for completion in completions)
        missing = self._missing.get(item.language) if item else None
        return ModelOutput(
            choices=[
                ChatCompletionChoice(message=_message(completion), stop_reason=completion.ending)
                for completion in completions
            ],
            usage=ModelUsage(
                input_tokens=len(prompt),
                output_tokens=generated,
                total_tokens=len(prompt) + generated,
            ),
            error=None if generated else "the prompt is longer than the model's context",
            metadata={
                VERBATIM: form != CHAT,
                "prompt_form": form,
                SENT: self._engine.tokenizer.decode(list(prompt)),
                **self._about,
                "missing_letters": missing,
            },
        )


def _message(done: Completion) -> ChatMessageAssistant:
    if not done.reasoning:
        return ChatMessageAssistant(content=done.text, source="generate")
    return ChatMessageAssistant(
        content=[ContentReasoning(reasoning=done.reasoning), ContentText(text=done.text)],
        source="generate",
    )


def _with_its_space(tokenizer: Any, prompt: tuple[int, ...], done: Completion) -> Completion:
    """Restore the space that a continuation starts with, which SentencePiece drops."""
    before, after = (tokenizer.decode([*prompt[-4:], *more]) for more in ((), done.tokens[:1]))
    lost = after.startswith(f"{before} ") and not done.text.startswith(" ")
    return replace(done, text=f" {done.text}") if lost else done


def _prefixed(begun: str, tokenizer: Any, prompt: tuple[int, ...], done: Completion) -> Completion:
    return replace(done, text=begun + _with_its_space(tokenizer, prompt, done).text)
