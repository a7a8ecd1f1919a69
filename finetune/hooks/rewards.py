"""A figure of the board as a reward function for TRL."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from witbench.finetune.hooks.isolation import random_state_kept
from witbench.harness import workspace
from witbench.harness.api.calling import as_a_command
from witbench.harness.api.judging import as_output, judge, scorers_for
from witbench.harness.api.scoring import PARTS, items_for
from witbench.harness.benchmarks import DEFAULT_TASK
from witbench.harness.errors import UserError
from witbench.harness.items import Item, Kind
from witbench.harness.measures import SCORERS, known_measures
from witbench.harness.models.manifest import Manifest, manifest_behind, mark_optimised
from witbench.harness.runs.frames import answers_frame
from witbench.harness.runs.running import load_definition
from witbench.scorers import identifier
from witbench.scorers.diversity import REPEATED

Said = str | Sequence[Mapping[str, Any]]
"""A prompt or a completion, in TRL's plain or its conversational form."""

_ALIKE = (("wit", "success"), identifier.NAMES)
"""Scorers that run the same model, or can, so that training against one flatters the other."""


class Reward(TrainerCallback):
    """A reward function that, as a callback too, marks the checkpoints that it has shaped."""

    def __init__(self, measure: str, task: str, options: Mapping[str, Any]) -> None:
        self.__name__ = measure  # TRL logs the reward under this name.
        with as_a_command():
            self._task = load_definition(task)
            owners = {m.name: name for name, each in SCORERS.items() for m in each.measures}
            if measure not in owners:
                raise UserError(
                    f"There is no figure {measure!r}. Choose from: {', '.join(owners)}."
                )
            self._scorers = scorers_for(self._task, [owners[measure], "diversity"], options)
        self._language = options.get("language")
        self._against = next((n for n in _ALIKE if owners[measure] in n), (owners[measure],))
        self._base: Manifest | None = None

    def __call__(
        self, prompts: Sequence[Said], completions: Sequence[Said], **columns: Any
    ) -> list[float]:
        """Give each completion its figure, from 0 to 1. TRL passes the dataset's other columns."""
        items = self._items(prompts, columns)
        if len(items) != len(completions):
            raise UserError("The numbers of prompts and completions differ. Give one each.")
        # A run ends a base model's answer with its line, and looks for a chat model's in its reply.
        outputs = [
            as_output(said.strip().partition("\n")[0], chat=False)
            if isinstance(said, str)
            else as_output(_last(said, "assistant"), chat=True)
            for said in completions
        ]
        with as_a_command(), random_state_kept():
            answers, measures = judge(list(zip(items, outputs, strict=True)), self._scorers)
        frame = answers_frame(answers, [1] * len(answers), measures)
        counts = (frame.failure == "") & (frame[REPEATED.name] == 0)
        if self.__name__ not in frame and counts.any():
            raise UserError(f"`{self.__name__}` is not defined for these texts. Choose another.")
        shares = np.asarray(frame.get(self.__name__, np.nan), float) / 100
        shares = 1 - shares if known_measures()[self.__name__].lower_is_better else shares
        return list(map(float, np.where(counts, np.nan_to_num(shares), 0)))

    def _items(self, prompts: Sequence[Said], columns: Mapping[str, Any]) -> list[Item]:
        task, count = self._task, len(prompts)
        names = [name.format(language=self._language or task.language) for name in task.columns]
        references = columns.get(names[-1]) if names else None
        inputs: list[Any] | None
        if task.kind is Kind.WHOLE_JOKE:
            inputs = None
        elif task.kind is Kind.TOPICAL_JOKE and (parts := [p for p in PARTS if p in columns]):
            inputs = [{part: columns[part][row] for part in parts} for row in range(count)]
        elif names and names[0] in columns:
            inputs = columns[names[0]]
        else:
            (blank,) = items_for(task, 1, _SLOT, language=self._language)
            inputs = [_input_in(prompt, blank) for prompt in prompts]
        return items_for(task, count, inputs, references, self._language)

    def mark(self, folder: str | Path) -> None:
        """Record in a saved model that this was its reward, so that boards do not rank it by it."""
        with as_a_command():
            if not (found := workspace.user_path(folder)).is_dir():
                raise UserError(f"There is no folder {folder}. Save the model there first.")
            mark_optimised(found, self._against, self._task.name, self._base)

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        self._base = manifest_behind(given["model"])
        if args.should_save:
            # Now, so that a model saved after an interruption has the mark too.
            (output := Path(str(args.output_dir))).mkdir(parents=True, exist_ok=True)
            self.mark(output)

    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        if args.should_save:
            # A search of hyperparameters has a folder for each trial.
            for folder in Path(str(args.output_dir)).rglob(f"checkpoint-{state.global_step}"):
                self.mark(folder)


def reward(measure: str = "wit", *, task: str = DEFAULT_TASK, **options: Any) -> Reward:
    """Make a reward function for TRL. A failed output gets 0, as does a repeat within its batch.

    Args:
        measure: Any figure of a scorer. One on which lower is better is turned round.
        task: The task that the prompts are of.
        options: The task's `language`, and any option of the figure's scorer.
    """
    if "completions" in options:
        raise UserError("`reward` makes the reward function. Give TRL reward_funcs=reward().")
    return Reward(measure, task, options)


_SLOT = "\0"


def _input_in(prompt: Said, blank: Item) -> str:
    """Take the task's own wording off a prompt. `blank` is its item for the input `_SLOT`."""
    text = prompt if isinstance(prompt, str) else _last(prompt, "user")
    for wording in (blank.instruction, blank.lead_in):
        before, slot, after = wording.partition(_SLOT)
        if slot and text.startswith(before) and text.endswith(after):
            return text.removeprefix(before).removesuffix(after)
    return text


def _last(messages: Sequence[Mapping[str, Any]], role: str) -> str:
    content = next((m.get("content") for m in reversed(messages) if m["role"] == role), None) or ""
    return content if isinstance(content, str) else "".join(p.get("text") or "" for p in content)
