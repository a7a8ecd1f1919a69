"""Finding a model's folder: in the workspace, at a path, or on the Hugging Face hub."""

import re
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.errors import UserError, first_line
from witbench.harness.hashing import digest_files
from witbench.harness.models.recipes import command_that_trains

PINNED = {
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "FacebookAI/roberta-large": "722cf37b1afa9454edce342e7895e588b6ff1d59",
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
    "sentence-transformers/paraphrase-multilingual-mpnet-base-v2": (
        "4328cf26390c98c5e3c738b4460a05b95f4911f5"
    ),
    "unitary/toxic-bert": "4d6c22e74ba2fdd26bc4f7238f50766b045a0d94",
}
"""The revisions of the built-in scorers' models, so that a change on the hub changes no score."""

_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.spm", "*.jinja"]
# The pooling and projection layers of a sentence-transformers model have folders of their own.
_SMALL_FILES += ["[0-9]_*/*.json", "[0-9]_*/*.safetensors"]
_WEIGHTS = [
    ["model*.safetensors", "adapter_model.safetensors"],
    ["pytorch_model*.bin", "adapter_model.bin"],
]
_TRAINER_FILES = {"trainer_state.json", "train_results.json", "all_results.json"}


def local_folder(name: str) -> Path | None:
    folders = (workspace.checkpoints() / name, workspace.user_path(name))
    return next((folder for folder in folders if folder.is_dir()), None)


def model_folder(name: str, revision: str | None = None) -> Path:
    if folder := local_folder(name):
        return folder
    if _HUB_ID.fullmatch(name) and not workspace.user_path(name).parent.is_dir():
        return _download(name, revision or PINNED.get(name))
    trained = sorted(path.name for path in workspace.checkpoints().glob("[!.]*/"))
    command = command_that_trains(name)
    raise UserError(
        f"There is no checkpoint {name!r}. In {workspace.checkpoints()}: "
        f"{', '.join(trained) or 'none'}. "
        + (f"Train it with `{command}`." if command else "Give one, a folder, or a hub id.")
    )


def model_identity(name: str) -> str:
    """Identify a model's weights for a signature. A pinned model needs no download."""
    return (PINNED.get(name) or folder_hash(model_folder(name)))[:12]


def weight_files(folder: Path) -> list[Path]:
    """List the weights that transformers would load: safetensors if there are any."""
    return next((found for patterns in _WEIGHTS if (found := _matching(folder, patterns))), [])


def folder_hash(folder: Path) -> str:
    """Hash all that can change an output: weights, configuration, tokenizer and manifest."""
    small = [path for path in _matching(folder, _SMALL_FILES) if path.name not in _TRAINER_FILES]
    return digest_files([*weight_files(folder), *small])


def _matching(folder: Path, patterns: list[str]) -> list[Path]:
    return sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())


def _download(name: str, revision: str | None) -> Path:
    """Download a model with only one format of its weights, and none of its code."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    def snapshot(patterns: list[str]) -> Path:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=patterns, ignore_patterns="[!0-9]*/*"
            )
        )

    try:
        with disable_progress_bars():
            folder = snapshot(_SMALL_FILES)
        for patterns in _WEIGHTS:
            if _is_whole(folder):
                break
            snapshot(patterns)
    # A download that breaks off raises whatever the hub's HTTP or Xet library does.
    except Exception as error:
        raise UserError(
            f"{name!r} is not a checkpoint or folder here, and the hub did not supply it "
            f"({first_line(error)}). Check the name and the network; gated models need HF_TOKEN."
        ) from None
    return folder


def _is_whole(folder: Path) -> bool:
    """Tell whether all shards are there. An interrupted download can leave only some."""
    weights = weight_files(folder)
    shards = re.search(r"-of-(\d+)\.", weights[0].name) if weights else None
    return len(weights) >= (int(shards[1]) if shards else 1)
