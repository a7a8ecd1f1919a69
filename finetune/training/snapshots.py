"""`keep_checkpoints`: the weights at each validation, left as checkpoints of their own."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from witbench.harness.errors import UserError
from witbench.harness.models.hub import weight_files
from witbench.harness.models.manifest import MANIFEST_FILE, Manifest

_OUTCOME, _INDEX = "outcome.json", "model.safetensors.index.json"


def check(trainer: str, settings: dict[str, Any]) -> None:
    """Refuse `keep_checkpoints` unless each saved step is one model that `local/` can run."""
    one_generator = trainer == "causal.training" or (
        trainer == "translation.training" and not settings["order"]
    )
    if settings.get("keep_checkpoints") and not one_generator:
        raise UserError(
            "Only causal models and direct translators keep their steps. Leave out "
            "`keep_checkpoints`."
        )


def take(state: Path, snapshots: Path, outcome: dict[str, Any]) -> None:
    """Keep the weights of one of Trainer's states, which it will soon delete."""
    if (snapshots / state.name).exists():
        return
    draft = snapshots / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    _link([*weight_files(state), *state.glob(_INDEX)], draft)
    (draft / _OUTCOME).write_text(json.dumps(outcome))
    draft.rename(snapshots / state.name)


def place(snapshots: Path, checkpoint: Path) -> None:
    for folder in snapshots.glob("checkpoint-*"):
        _link(folder.iterdir(), checkpoint / folder.name)


def place_state(state: Path, checkpoint: Path) -> None:
    """The model of one of Trainer's states, as `save_pretrained` wrote it."""
    _link([*weight_files(state), *state.glob(_INDEX), *state.glob("*config.json")], checkpoint)


def complete(checkpoint: Path, manifest: Manifest) -> None:
    """Give each step the configuration, tokenizer and manifest of the finished checkpoint."""
    own = {*(path.name for path in weight_files(checkpoint)), _INDEX, MANIFEST_FILE, "loss.png"}
    shared = [path for path in checkpoint.iterdir() if path.is_file() and path.name not in own]
    for folder in checkpoint.glob("checkpoint-*"):
        for path in shared:
            shutil.copy(path, folder)
        outcome = json.loads((folder / _OUTCOME).read_bytes())
        (folder / _OUTCOME).unlink()
        # The note and the outcome hold figures of the finished weights.
        manifest.model_copy(update={"outcome": outcome, "note": ""}).save(folder)


def _link(files: Iterable[Path], folder: Path) -> None:
    """A link takes no room, where the file system has them."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in files:
        (folder / path.name).unlink(missing_ok=True)
        try:
            os.link(path, folder / path.name)
        except OSError:
            shutil.copy(path, folder)
