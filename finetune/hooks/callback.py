"""Figures and sample jokes, logged while a `Trainer` runs."""

import copy
import inspect
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.trainer_callback import CallbackHandler

from witbench.finetune.hooks.isolation import random_state_kept
from witbench.finetune.hooks.sampling import Sampler
from witbench.harness.answers import Answer
from witbench.harness.api.calling import as_a_command
from witbench.harness.api.judging import judge, scorers_of
from witbench.harness.benchmarks import DEFAULT_TASK
from witbench.harness.data.catalogue import CORPORA
from witbench.harness.data.corpora import STARTER
from witbench.harness.errors import UserError
from witbench.harness.items import KEY, Item
from witbench.harness.runs.running import build_task, load_definition
from witbench.harness.runs.suites import TaskSpec
from witbench.harness.terminal import tell
from witbench.harness.text import one_line, printable

JOKES_FILE = "jokes.jsonl"
_SHOWN = 3


class JokeCallback(TrainerCallback):
    """Has the model answer a task's items, and logs the figures as `jokes/wit` and so on.

    It does so at the start, every so many steps, and at the end. The run's random state and the
    model's mode are left as they were, so the run ends with the weights that it would have had.

    Args:
        task: A task's name, or FILE.py@NAME.
        every: The steps between two measurements. The default is a tenth of the run.
        limit: How many of the task's items are answered.
        prompt: As `-M prompt=` of `local/`: `chat`, `plain`, or a template such as `Q: {setup} A:`.
        tokenizer: It is needed only if the trainer has no `processing_class`.
        options: The task's, such as `data`, `split` and `scorers`. A corpus gives its validation
            split by default.
    """

    def __init__(
        self,
        task: str = DEFAULT_TASK,
        *,
        every: int | None = None,
        limit: int = 64,
        prompt: str | None = None,
        tokenizer: Any = None,
        **options: Any,
    ) -> None:
        for name, count in {"every": 1 if every is None else every, "limit": limit}.items():
            if type(count) is not int or count < 1:
                raise UserError(f"`{name}` is {count!r}. Give a whole number, 1 or more.")
        if unused := options.keys() & {"examples", "name", "shots"}:
            raise UserError(f"JokeCallback does not take `{min(unused)}`. Leave it out.")
        options = _apart_from_the_test(options)
        with as_a_command(), random_state_kept():
            built = build_task(TaskSpec(name=task, **options))
            self._decoding = load_definition(task).decoding
        self._items = [Item.model_validate((s.metadata or {})[KEY]) for s in built.dataset[:limit]]
        self._scorers = scorers_of(built)
        self._every, self._prompt, self._tokenizer = every, prompt, tokenizer

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        if args.fsdp or getattr(args.deepspeed_plugin, "zero_stage", 0) == 3:
            raise UserError("JokeCallback needs the whole model. Use `witbench sweep` afterwards.")
        if (tokenizer := self._tokenizer or given["processing_class"]) is None:
            raise UserError("The trainer has no tokenizer. Give JokeCallback(tokenizer=...).")
        # A processor for images and text holds a tokenizer.
        tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
        self._sampler = Sampler(given["model"], tokenizer, self._prompt, self._decoding)
        if not state.global_step:
            self._measure(args, state, control, given["model"])

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        every = self._every or math.ceil(state.max_steps / 10)
        if state.global_step % every == 0 or control.should_training_stop:
            self._measure(args, state, control, given["model"])

    def _measure(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, model: Any
    ) -> None:
        if not state.is_world_process_zero:
            return
        with as_a_command(), random_state_kept():
            outputs = self._sampler.outputs(model, self._items, args.per_device_eval_batch_size)
            answers, measures = judge(list(zip(self._items, outputs, strict=True)), self._scorers)
        values = {measure.name: measure.value(scored.outputs) for measure, scored in measures}
        logs = {f"jokes/{name}": round(v, 2) for name, v in values.items() if not math.isnan(v)}
        samples = [one_line(f"{a.item.plain} → {a.text}").strip("→ ") for a in answers[:_SHOWN]]
        step = state.global_step
        entry: dict[str, Any] = {**logs, "jokes/samples": samples, "step": step}
        state.log_history.append(entry)
        _store(Path(str(args.output_dir), JOKES_FILE), step, answers)
        if handler := next(_calling_handlers(), None):
            # With a copy, since logging would cancel the trainer's own log of this step.
            handler.on_log(args, state, copy.copy(control), logs)
        tell(printable("\n  ".join([f"Jokes at step {step}:", *samples])))


def _apart_from_the_test(options: dict[str, Any]) -> dict[str, Any]:
    """Prefer a corpus's validation split, since a checkpoint may be chosen by these figures."""
    data = str(options.get("data", STARTER))
    if data == STARTER or (data in CORPORA and CORPORA[data].all_test):
        tell(f"`{data}` is test data. To choose a checkpoint, give JokeCallback other `data`.")
    elif data in CORPORA and not options.get("split"):
        return options | {"split": "validation"}
    return options


def _calling_handlers() -> Iterator[CallbackHandler]:
    """Find the way to TensorBoard and its like, which transformers does not give a callback."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if isinstance(caller := frame.f_locals.get("self"), CallbackHandler):
            yield caller


def _store(path: Path, step: int, answers: Sequence[Answer]) -> None:
    rows = (
        {"step": step, "id": a.item.id, "prompt": a.item.plain, "output": a.text} for a in answers
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
