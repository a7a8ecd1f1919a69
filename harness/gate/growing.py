"""A model's run that gains items and epochs when they are asked for, all in one log."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from inspect_ai import Task
from inspect_ai.log import read_eval_log
from inspect_ai.util import DisplayType

from witbench.harness.benchmarks import Benchmark
from witbench.harness.errors import UserError
from witbench.harness.gate.looks import MAX_EPOCHS, drawn
from witbench.harness.gate.randomness import will_sample
from witbench.harness.items import KEY, Item
from witbench.harness.runs.identity import items_hash
from witbench.harness.runs.logs import Run, Scored, read_finished_log, reading
from witbench.harness.runs.running import Job, complete_run, job_for
from witbench.harness.runs.suites import SystemSpec, TaskSpec
from witbench.harness.terminal import tell

_ALL_ITEMS = "witbench_all_items"
"""In a log's metadata, the hash of the items that it has once it has grown to a whole epoch."""


class GrowingRun:
    """The model is opened when it is first needed, and stays open until the `with` block ends.

    Inspect takes the samples of the folder's last log into the next, so none is generated twice.
    """

    def __init__(self, spec: TaskSpec, task: Task, system: SystemSpec) -> None:
        self.system, self.samples = system, will_sample(system, task)
        # A system that samples has one folder, however far `check`, `compare` or `baseline` go.
        self._spec = spec.model_copy(update={"epochs": MAX_EPOCHS if self.samples else 1})
        self._task, self._exits = task, ExitStack()
        self._run: Run | None = None
        everything = [Item.model_validate((s.metadata or {})[KEY]) for s in task.dataset]
        chosen = set(spec.sample_ids or (item.id for item in everything[: spec.limit]))
        self._items = [item for item in everything if item.id in chosen]
        self.items = len(self._items)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()
        # Inspect's own providers free their weights only when nothing refers to them.
        vars(self).pop("_job", None)

    def up_to(self, items: int, epochs: int) -> Run:
        """Give so many items and the first epochs, generating those that the log lacks."""
        run, positions = self._run, drawn((item.position for item in self._items), items)
        ids = {item.id for item in self._items if item.position in positions}
        if not run or not ids <= set(run.item_ids) or max(run.epochs) < epochs:
            tell(f"{self._spec.name}: {self.system.model}, {items:,} items × {epochs}")
            # Inspect would drop the other samples of a stored log.
            every, counts = zip(
                (ids, epochs), *map(_extent, self._job.folder.glob("*.eval")), strict=True
            )
            run = self._run = self._generated(set().union(*every), max(counts))
            refuse_unfit(run)
        return part_of(run, positions, epochs)

    def stay_loaded(self) -> bool:
        """Keep the weights in memory while another model runs, and tell if that can be done."""
        api = self._job.plan.model.api
        return hasattr(api, "stay_loaded") and bool(api.stay_loaded())

    @cached_property
    def _job(self) -> Job:
        """A served model is always asked anew: a change in it is what a check is for."""
        benchmark = Benchmark.model_validate((self._task.metadata or {})[KEY])
        metadata = {_ALL_ITEMS: items_hash(benchmark, self._items)}
        job = job_for(self._spec, self._task, self.system, anew=True, metadata=metadata)
        return self._exits.enter_context(job)

    def _generated(self, ids: set[str], epochs: int) -> Run:
        spec = self._job.plan.spec.model_copy(update={"epochs": epochs})
        if len(some := [item.id for item in self._items if item.id in ids]) < self.items:
            spec.limit, spec.sample_ids = None, some
        with progress() as display:
            plan = replace(self._job.plan, spec=spec)
            return complete_run(replace(self._job, plan=plan), display)


def _extent(log: Path) -> tuple[set[str], int]:
    """Give the items and epochs that a log has, or will have when it is finished."""
    with reading(log):
        about = read_eval_log(log, header_only=True).eval
    return set(map(str, about.dataset.sample_ids or ())), about.config.epochs or 1


def part_of(run: Run, positions: set[int], epochs: int) -> Run:
    """Cut a run down to the items at these positions, and its first epochs."""
    items = {answer.item.position: answer.item for answer in run.answers}
    kept = [items[position] for position in sorted(positions & items.keys())]
    rows = [
        row
        for row, (answer, epoch) in enumerate(zip(run.answers, run.epochs, strict=True))
        if epoch <= epochs and answer.item.position in positions
    ]
    return replace(
        run,
        items_hash=items_hash(run.benchmark, kept),
        item_ids=[item.id for item in kept],
        samples=len(rows),
        answers=[run.answers[row] for row in rows],
        epochs=[run.epochs[row] for row in rows],
        scores={
            name: Scored(scored.signature, [scored.outputs[row] for row in rows])
            for name, scored in run.scores.items()
        },
    )


def meant_signature(run: Run) -> str:
    """Give the signature that a run would have, had no check stopped it on some of its items."""
    metadata = read_finished_log(run.log, header_only=True).eval.metadata or {}
    return replace(run, items_hash=metadata.get(_ALL_ITEMS, run.items_hash)).signature


def refuse_unfit(run: Run) -> None:
    """Refuse a run that its server or token limit spoilt, which could fake or hide a loss."""
    if run.outage:
        raise UserError(
            f"The server of {run.system.model} {run.outage}. Check the server and the account, "
            "and run it again."
        )
    if run.unfit:
        raise UserError(f"{run.system.model} gets no figures: {run.unfit}.")


@contextmanager
def progress() -> Iterator[DisplayType]:
    """Inspect shows its progress on standard output, which must hold only the result when piped."""
    live = sys.stdout.isatty()
    with redirect_stdout(sys.stdout if live else sys.stderr):
        yield "rich" if live else "plain"
