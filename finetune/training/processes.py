"""Training on the several processes that `torchrun` or `accelerate launch` starts.

The first process does all that a single one would, and alone writes the checkpoint. At each fit
it calls the others. They run the same trainer as far as that fit, share its steps, and leave.
So downloads, caches and errors happen once, and a trainer needs no code of its own for this.
"""

import io
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any

from witbench.finetune.training.job import Folders
from witbench.harness.errors import UserError

_DISMISSED, _CALLED = 0, 1
_PATIENCE = timedelta(days=7)
"""For the first process to download, prepare or evaluate. Its death is noticed at once."""


class FitEnded(Exception):
    """Takes a process other than the first out of its trainer."""


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 1


def is_first() -> bool:
    return count() == 1 or os.environ["RANK"] == "0"


def launched_with(feature: str) -> bool:
    """Whether `accelerate launch` turned on FSDP, DEEPSPEED or the like."""
    return os.environ.get(f"ACCELERATE_USE_{feature}", "").lower() == "true"


@contextmanager
def joined(on_cpu: bool) -> Iterator[None]:
    if count() == 1:
        yield
        return
    import torch
    from accelerate import PartialState  # type: ignore[import-untyped]

    if not on_cpu and int(os.environ.get("LOCAL_RANK", 0)) >= torch.accelerator.device_count():
        raise UserError("There are more processes than GPUs on this machine. Start fewer.")
    # This also makes the process's own GPU the current one.
    PartialState(cpu=on_cpu, timeout=timedelta(hours=1))
    _cpu_group()
    yield
    if is_first():
        _exchange(_DISMISSED)
    torch.distributed.destroy_process_group()


def assist(train: Callable[[Folders], object], progress: Path) -> None:
    """What a process other than the first does. A trainer skips the fits that it has finished."""
    while _is_called():
        if not progress.parent.is_dir():
            raise UserError(f"This machine does not see {progress.parent}. Share the workspace.")
        with (
            tempfile.TemporaryDirectory() as unused,
            redirect_stderr(io.StringIO()),
            suppress(FitEnded),
        ):
            train(Folders(Path(unused), progress))


@contextmanager
def sharing(job: str) -> Iterator[None]:
    """Around the steps of a fit, whose digest is `job`. Only the first process comes out."""
    if count() == 1:
        yield
        return
    if is_first():
        _exchange(_CALLED)
    if len(set(_exchange(int(job, 16)))) > 1:
        raise UserError("The processes differ in their data, base or settings. Make them alike.")
    yield
    # The others may still be reading a state that the first is about to remove.
    _exchange(0)
    if not is_first():
        raise FitEnded


def _is_called() -> bool:
    try:
        return _exchange(0)[0] == _CALLED
    except RuntimeError:
        # The first process has ended, and has said why.
        return False


def _exchange(number: int) -> list[int]:
    """Waits for every process, and gives their numbers."""
    import torch

    numbers = [torch.tensor([0]) for _ in range(count())]
    torch.distributed.all_gather(numbers, torch.tensor([number]), _cpu_group())
    return [int(each) for each in numbers]


@cache
def _cpu_group() -> Any:
    """Waiting on the GPUs' own group would keep them busy, and time out."""
    import torch

    return torch.distributed.new_group(backend="gloo", timeout=_PATIENCE)
