"""`local/NAME`: a checkpoint on this machine, decoded by witbench's engine."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessage,
    ChatMessageAssistant,
    GenerateConfig,
    ModelOutput,
    ModelUsage,
    modelapi,
)
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from witbench.harness.answers import VERBATIM
from witbench.harness.batching import Batcher
from witbench.harness.errors import UserError, invalid_fields
from witbench.harness.hashing import digest, digest_number
from witbench.harness.inspect_glue import plain_errors, sample_state
from witbench.harness.items import Item, find_cue
from witbench.systems.checkpoints import Checkpoint, find_checkpoint
from witbench.systems.engine.settings import ENGINE_VERSION, MAX_ROWS, Completion, Decoding, Request
from witbench.systems.prompts import CHAT, PLAIN, Prompter, Turn
from witbench.systems.provider import DECODING, Provider

if TYPE_CHECKING:
    from witbench.systems.engine.engine import Engine

MAX_CHOICES = 1000


class Options(BaseModel):
    """The `-M` arguments."""

    model_config = ConfigDict(extra="forbid")

    base: str | None = None
    prompt: str | None = None
    device: str | None = None
    dtype: str | None = None
    batch_size: int = Field(default=MAX_ROWS, ge=1)
    repetition_penalty: float | None = None
    no_repeat_ngram_size: int | None = None
    min_new_tokens: int | None = None


@dataclass(frozen=True)
class Call:
    turns: list[Turn]
    item: Item | None
    decoding: Decoding
    seeds: list[int]


@modelapi("local")
class Local(Provider):
    honoured = (*DECODING, "system_message", "stop_seqs", "num_choices")

    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig = GenerateConfig(),  # noqa: B008
        **arguments: Any,
    ) -> None:
        with plain_errors():
            self.options = _parse_options(arguments)
        super().__init__(model_name, base_url, config)
        self._batcher = Batcher(self._complete, quiet=0.2)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return find_checkpoint(self.name, self.options.base)

    def fingerprint(self) -> str:
        weights = self.checkpoint.weights_hash
        device, dtype = self._placement()
        options = self.options.model_dump(exclude={"base", "device", "dtype", "batch_size"})
        engine = [ENGINE_VERSION, version("transformers"), device.type, str(dtype)]
        return digest(weights, options, engine)

    def check_settings(self, config: GenerateConfig) -> None:
        super().check_settings(config)
        self._decoding(config)
        if config.num_choices is not None and not 1 <= config.num_choices <= MAX_CHOICES:
            raise UserError(f"num_choices must be from 1 to {MAX_CHOICES}. Change it.")

    def max_connections(self) -> int:
        return MAX_ROWS

    def connection_key(self) -> str:
        return self.model_name

    def close(self) -> None:
        """Free the weights."""
        self.__dict__.pop("_engine", None)

    async def answer(self, messages: list[ChatMessage], config: GenerateConfig) -> ModelOutput:
        turns = [{"role": message.role, "content": message.text} for message in messages]
        cue, state = find_cue(messages), sample_state()
        if cue:
            draw: object = [cue.item.id, cue.epoch]
        else:
            draw = [state.sample_id, state.epoch, turns] if state else turns
        seeds = [digest_number(config.seed or 0, draw, n) for n in range(config.num_choices or 1)]
        call = Call(turns, cue.item if cue else None, self._decoding(config), seeds)
        return await self._batcher.submit(call)

    def _decoding(self, config: GenerateConfig) -> Decoding:
        asked = {
            **self.options.model_dump(include=set(Decoding.model_fields)),
            **config.model_dump(include={"temperature", "top_k", "top_p"}),
            "max_new_tokens": config.max_tokens,
            "stop": config.stop_seqs,
        }
        try:
            return Decoding(**{name: value for name, value in asked.items() if value is not None})
        except ValidationError as error:
            raise UserError(f"Bad decoding settings. {invalid_fields(error)}.") from None

    def _placement(self) -> tuple[Any, Any]:
        from witbench.harness.devices import pick_device, pick_dtype

        device = pick_device(self.options.device)
        return device, pick_dtype(device, self.options.dtype)

    @cached_property
    def _engine(self) -> "Engine":
        from witbench.systems.engine.engine import Engine
        from witbench.systems.engine.loading import load_model, load_tokenizer

        tokenizer = load_tokenizer(self.checkpoint)
        model = load_model(self.checkpoint, *self._placement())
        return Engine(model, tokenizer, max_rows=self.options.batch_size)

    @cached_property
    def _prompter(self) -> Prompter:
        manifest, tokenizer = self.checkpoint.manifest, self._engine.tokenizer
        trained_on = manifest.prompt if manifest else None
        form = self.options.prompt or trained_on or (CHAT if tokenizer.chat_template else PLAIN)
        return Prompter(tokenizer, form)

    def _complete(self, calls: list[Call]) -> list[ModelOutput]:
        prompts = [self._prompter.encode(call.turns, call.item) for call in calls]
        groups: dict[Decoding, list[int]] = defaultdict(list)
        for number, call in enumerate(calls):
            single_line = call.item is not None and self._prompter.form != CHAT
            groups[call.decoding.model_copy(update={"single_line": single_line})].append(number)
        outputs = {}
        for decoding, numbers in groups.items():
            requests = [Request(prompts[n], seed) for n in numbers for seed in calls[n].seeds]
            completions = iter(self._engine.generate(requests, decoding))
            for n in numbers:
                outputs[n] = self._output(prompts[n], [next(completions) for _ in calls[n].seeds])
        return [outputs[number] for number in range(len(calls))]

    def _output(self, prompt: tuple[int, ...], completions: list[Completion]) -> ModelOutput:
        generated = sum(len(completion.tokens) for completion in completions)
        manifest = self.checkpoint.manifest
        return ModelOutput(
            model=self.model_name,
            choices=[
                ChatCompletionChoice(
                    message=ChatMessageAssistant(content=completion.text, source="generate"),
                    stop_reason=completion.ending,
                )
                for completion in completions
            ],
            usage=ModelUsage(
                input_tokens=len(prompt),
                output_tokens=generated,
                total_tokens=len(prompt) + generated,
            ),
            error=None if generated else "the prompt is longer than the model's context",
            metadata={
                VERBATIM: self._prompter.form != CHAT,
                "base": self.checkpoint.root.name if self.checkpoint.base else None,
                "training_data": manifest.training_data if manifest else None,
                "prompt_form": self._prompter.form,
                "dtype": str(self._engine.model.dtype).removeprefix("torch."),
            },
        )


def _parse_options(arguments: dict[str, Any]) -> Options:
    # Inspect's command line splits a value at its commas.
    if isinstance(arguments.get("prompt"), list):
        arguments = {**arguments, "prompt": ",".join(map(str, arguments["prompt"]))}
    try:
        return Options(**arguments)
    except ValidationError as error:
        raise UserError(
            f"Bad -M argument. {invalid_fields(error)}. local/ takes "
            f"""{", ".join(Options.model_fields)}; quote a template: -M 'prompt="Q: {{setup}}"'."""
        ) from None
