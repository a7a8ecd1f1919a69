"""`local/NAME`: a checkpoint on this machine, decoded by witbench's engine or by vLLM."""

import gc
import os
from functools import cached_property
from typing import Any
from weakref import WeakSet

from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput, modelapi
from inspect_ai.util import display_counter
from pydantic import ConfigDict, Field, ValidationError

from witbench.harness.errors import UserError, invalid_fields, reporting_full_memory
from witbench.harness.hashing import digest, digest_number
from witbench.harness.inspect_glue import models_under_way, plain_errors, sample_state
from witbench.harness.items import ENDINGS, Item, find_cue
from witbench.harness.models.batching import Batcher
from witbench.harness.models.checkpoints import Checkpoint, find_checkpoint
from witbench.harness.models.hub import weight_files
from witbench.harness.models.process import is_inspect_command, tune_process
from witbench.harness.options import as_typed
from witbench.harness.runs.prompts import CHAT, Variant
from witbench.systems.engine.settings import MAX_ROWS, Decoding
from witbench.systems.engine.vllm_client import Server
from witbench.systems.local.backends import Backend, BackendOptions, StartedVllm, choose_backend
from witbench.systems.local.choosing import Choice
from witbench.systems.local.runner import Call, Runner
from witbench.systems.local.wording import Wording
from witbench.systems.provider import DECODING, Provider

MAX_CHOICES = 1000
MAX_STAYING_BYTES = 2 * 2**30

_TEXTS = ("prompt", "prompt_of", "vllm_args")
_under_test: WeakSet["Local"] = WeakSet()


class Options(BackendOptions):
    """The `-M` arguments."""

    model_config = ConfigDict(extra="forbid")

    base: str | None = None
    prompt: str | None = None
    prompt_of: str | None = None
    batch_size: int = Field(default=MAX_ROWS, ge=1)
    repetition_penalty: float | None = None
    no_repeat_ngram_size: int | None = None
    min_new_tokens: int | None = None
    num_beams: int | None = None
    enable_thinking: bool | None = None
    chat_template_kwargs: dict[str, Any] | None = None

    @property
    def template_options(self) -> dict[str, Any]:
        thinking = self.model_dump(include={"enable_thinking"}, exclude_none=True)
        return (self.chat_template_kwargs or {}) | thinking


@modelapi("local")
class Local(Provider):
    honoured = (*DECODING, "system_message", "stop_seqs", "num_choices")
    takes_url = True
    _stays_loaded = False

    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig = GenerateConfig(),  # noqa: B008
        **arguments: Any,
    ) -> None:
        if is_inspect_command():
            tune_process()
        with plain_errors():
            self.options = _parse_options(arguments)
            key = api_key or os.environ.get("VLLM_API_KEY")
            self._server = Server(base_url, key) if base_url else None
        self._config = config
        super().__init__(model_name, base_url, config)
        self._batcher = Batcher(self._complete, quiet=0.2, on_progress=_show_tokens)
        self._chooser = Batcher(self._choose, quiet=0.2)
        self._runners: dict[str | None, Runner] = {}

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return find_checkpoint(self.name, self.options.base)

    @cached_property
    def prompted_as(self) -> Checkpoint:
        """The checkpoint whose prompt, chat template and system prompt this model gets."""
        if not self.options.prompt_of:
            return self.checkpoint
        if self.options.prompt:
            raise UserError("`prompt` and `prompt_of` both set the prompt. Leave one out.")
        other = find_checkpoint(self.options.prompt_of.removeprefix("local/"))
        if other.steps or self.checkpoint.steps:
            raise UserError("A three-step checkpoint shares no prompt. Leave out `prompt_of`.")
        return other

    @cached_property
    def _wording(self) -> Wording:
        return Wording(self.prompted_as, self.options.prompt)

    def reword(
        self, messages: list[ChatMessage], item: Item, variant: Variant
    ) -> list[ChatMessage]:
        if self.checkpoint.steps:
            return messages
        return self._wording.reword(messages, item, variant)

    def fingerprint(self) -> str:
        return self._fingerprint_on(self._backend)

    def _fingerprint_on(self, backend: Backend) -> str:
        options = self.options.model_dump(
            exclude={"base", "batch_size", *BackendOptions.model_fields}, exclude_none=True
        )
        if self.options.prompt_of:
            options["prompt_of"] = self._wording.identity
        return digest(self.checkpoint.weights_hash, options, backend.identity)

    def check_settings(self, config: GenerateConfig) -> None:
        super().check_settings(config)
        # Rescoring names the fingerprint, and must work when the checkpoint is gone.
        if self._verified:
            self._decoding(config)
        if config.num_choices is not None and not 1 <= config.num_choices <= MAX_CHOICES:
            raise UserError(f"num_choices must be from 1 to {MAX_CHOICES}. Change it.")
        if (config.num_choices or 1) > 1 and (self.options.num_beams or 1) > 1:
            raise UserError("Beam search gives one choice. Leave out num_choices or num_beams.")

    def check_step(self, step: str | None) -> None:
        manifest = self.checkpoint.manifest
        if not self.checkpoint.steps:
            # A checkpoint that learnt one template would take the steps' wording for a pun.
            super().check_step(step if manifest and manifest.prompt != CHAT else None)
        elif step is None or self.options.prompt:
            raise UserError(
                f"{self.name} works in three steps, with its own prompts. Run it with "
                "`--solver witbench/three_step`, and without `prompt`."
            )

    def max_connections(self) -> int:
        return MAX_ROWS

    def connection_key(self) -> str:
        return self.model_name

    def close(self) -> None:
        """Free the weights, all but a base that the next system may share."""
        _under_test.discard(self)
        self._runners.clear()
        gc.collect()

    def stay_loaded(self) -> bool:
        """Keep the weights while another model runs, if that can be done, and tell if it can."""
        parts = self.checkpoint.steps.values() or [self.checkpoint.root]
        size = sum(file.stat().st_size for part in parts for file in weight_files(part.folder))
        is_started = isinstance(self._backend, StartedVllm)
        self._stays_loaded = size <= MAX_STAYING_BYTES and not is_started
        return self._stays_loaded

    def _close_finished_models(self) -> None:
        """Close earlier models of `--model A,B`, which Inspect never does. Graders stay loaded."""
        under_way = {name.partition("/")[2] for name in models_under_way()}
        for finished in [other for other in _under_test if other.model_name not in under_way]:
            finished.close()
        if self.model_name in under_way and not self._stays_loaded:
            _under_test.add(self)

    async def answer(self, messages: list[ChatMessage], config: GenerateConfig) -> ModelOutput:
        if not self._runners and self not in _under_test:
            self._close_finished_models()
        turns = [{"role": message.role, "content": message.text} for message in messages]
        if endings := (messages[-1].metadata or {}).get(ENDINGS):
            ending = await self._chooser.submit(Choice(turns, endings))
            return self.verbatim(ending or "", None if ending else "the prompt is too long")
        cue, state = find_cue(messages), sample_state()
        if cue:
            draw: object = [cue.item.id, cue.epoch, *filter(None, [cue.step])]
        else:
            draw = [state.sample_id, state.epoch, turns] if state else turns
        seeds = [digest_number(config.seed or 0, draw, n) for n in range(config.num_choices or 1)]
        call = Call(turns, cue, self._decoding(config), seeds)
        output = await self._batcher.submit(call)
        manifest = self.checkpoint.manifest
        about = {
            "base": self.checkpoint.root.name if self.checkpoint.base else None,
            "training_data": manifest.training_data if manifest else None,
            "decoding": call.decoding.model_dump(exclude_defaults=True),
            "note": manifest.note if manifest else "",
            "optimised_against": manifest.optimised_against if manifest else [],
        }
        output.model, output.metadata = self.model_name, {**(output.metadata or {}), **about}
        return output

    def _decoding(self, config: GenerateConfig) -> Decoding:
        asked = {
            **self.options.model_dump(include=set(Decoding.model_fields)),
            **config.model_dump(include={"temperature", "top_k", "top_p"}),
            "max_new_tokens": config.max_tokens,
            "stop": config.stop_seqs,
        }
        manifest = self.checkpoint.manifest
        own: dict[str, Any] = dict(manifest.decoding) if manifest else {}
        if config.max_tokens:
            own.pop("max_length", None)
            if own.get("min_new_tokens", 0) > config.max_tokens:
                own["min_new_tokens"] = config.max_tokens
        if (self.options.num_beams or 1) > 1:
            own["temperature"] = 0
        try:
            return Decoding(**own | {k: value for k, value in asked.items() if value is not None})
        except ValidationError as error:
            raise UserError(f"Bad decoding settings. {invalid_fields(error)}.") from None

    @cached_property
    def _backend(self) -> Backend:
        backend = choose_backend(
            self.checkpoint, self.options, self._decoding(self._config), self._server
        )
        # A run that began before vLLM was installed is finished as it began.
        if (
            isinstance(backend, StartedVllm)
            and self._fingerprint_on(backend.builtin) == self._stated
        ):
            return backend.builtin
        return backend

    def _choose(self, choices: list[Choice]) -> list[str | None]:
        return self._runner(None).choose(choices)

    def _complete(self, calls: list[Call]) -> list[ModelOutput]:
        steps = [call.cue.step if call.cue and self.checkpoint.steps else None for call in calls]
        outputs = {}
        for step in dict.fromkeys(steps):
            own = [call for call, its_step in zip(calls, steps, strict=True) if its_step == step]
            with reporting_full_memory(
                self.name, "Lower `-M batch_size=`, or use a smaller model."
            ):
                outputs[step] = iter(self._runner(step).complete(own))
        return [next(outputs[step]) for step in steps]

    def _runner(self, step: str | None) -> Runner:
        if step not in self._runners:
            checkpoint = self.checkpoint.steps[step] if step else self.checkpoint
            options = self.options
            self._runners[step] = Runner(
                checkpoint,
                self._backend,
                options.batch_size,
                Wording(checkpoint) if step else self._wording,
                options.template_options,
            )
        return self._runners[step]


def _show_tokens(count: int) -> None:
    """Show a count of tokens, since Inspect's bar moves only when a whole batch is done."""
    display_counter("Tokens read and written", f"{count:,}")


def _parse_options(arguments: dict[str, Any]) -> Options:
    texts = {n: as_typed(v) for n in _TEXTS if type(v := arguments.get(n)) is list}
    try:
        return Options.model_validate(arguments | texts)
    except ValidationError as error:
        raise UserError(
            f"Bad -M argument. {invalid_fields(error)}. local/ takes "
            f"""{", ".join(Options.model_fields)}; quote a template: -M 'prompt="Q: {{setup}}"'."""
        ) from None
