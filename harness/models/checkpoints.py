"""A checkpoint on disk, checked as far as is possible without loading it."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from witbench.harness.errors import UserError, first_line
from witbench.harness.hashing import digest
from witbench.harness.models.hub import folder_hash, local_folder, model_folder, weight_files
from witbench.harness.models.manifest import Manifest, load_manifest

STEPS = ("first_meaning", "both_meanings", "translation")
"""A three-step checkpoint has a whole model for each, in a folder of that name."""

# Adapters often name their base by one of the hub's old ids, which had no owner.
_OWNERS = {
    "distilgpt2": "distilbert",
    **dict.fromkeys(("gpt2", "gpt2-medium", "gpt2-large", "gpt2-xl"), "openai-community"),
    **dict.fromkeys(("t5-small", "t5-base", "t5-large", "t5-3b", "t5-11b"), "google-t5"),
}


@dataclass(frozen=True)
class Checkpoint:
    name: str
    folder: Path
    manifest: Manifest | None
    base: "Checkpoint | None"
    """Set for an adapter."""
    steps: dict[str, "Checkpoint"] = field(default_factory=dict)

    @cached_property
    def own_hash(self) -> str:
        return folder_hash(self.folder)

    @cached_property
    def weights_hash(self) -> str:
        if self.steps:
            return digest(self.own_hash, [s.weights_hash for s in self.steps.values()])
        return digest(self.own_hash, self.base and self.base.weights_hash)

    @property
    def root(self) -> "Checkpoint":
        """The full model under any adapters."""
        return self.base.root if self.base else self

    @cached_property
    def config(self) -> dict[str, Any]:
        """The adapter's, or else the model's."""
        return _read_config(self.folder / ("adapter_config.json" if self.base else "config.json"))

    @cached_property
    def is_plain_lora(self) -> bool:
        """Whether it only adds LoRA matrices, and leaves every weight of its base as it is."""
        if self.config.get("peft_type") != "LORA":
            return False
        weights = weight_files(self.folder)[0]
        # PiSSA and its like subtract their starting point from the base.
        starts_apart = self.config.get("init_lora_weights", True) in (True, False, "gaussian")
        if not starts_apart or weights.suffix != ".safetensors":
            return False
        names = safe_open(weights, "numpy").keys()
        return all(name.endswith((".lora_A.weight", ".lora_B.weight")) for name in names)

    @property
    def tokenizer_folder(self) -> Path:
        has_own = any(self.folder.glob("tokenizer*"))
        return self.base.tokenizer_folder if self.base and not has_own else self.folder


def find_checkpoint(
    name: str, base: str | None = None, revision: str | None = None, *, as_step: bool = False
) -> Checkpoint:
    """`base` stands in for the one that an adapter names."""
    folder = model_folder(name, revision)
    if (folder / STEPS[0]).is_dir() and (manifest := load_manifest(folder)):
        if base:
            raise UserError(f"{name} holds full models, not an adapter. Leave out `base`.")
        steps = {step: find_checkpoint(str(folder / step), as_step=True) for step in STEPS}
        return Checkpoint(name, folder, manifest, None, steps)
    if folder.name in STEPS and (folder.parent / STEPS[0]).is_dir() and not as_step:
        raise UserError(f"{name} is one step of three. Name the folder above it.")
    is_adapter = (folder / "adapter_config.json").exists()
    config = _read_config(folder / ("adapter_config.json" if is_adapter else "config.json"))
    _check_weights(folder)
    manifest = load_manifest(folder)
    if not is_adapter:
        if base:
            raise UserError(f"{name} is a full model, not an adapter. Leave out `base`.")
        return Checkpoint(name, folder, manifest, None)
    found = _find_base(name, folder, config, base)
    if manifest and not base and manifest.base_weights not in (None, found.weights_hash):
        raise UserError(
            f"{found.name} has changed since {name} was trained on it. Restore it, or accept "
            f"the change with `-M base={found.name}`."
        )
    return Checkpoint(name, folder, manifest, found)


def _find_base(adapter: str, folder: Path, config: dict[str, Any], base: str | None) -> Checkpoint:
    name = base or config.get("base_model_name_or_path")
    if name in _OWNERS and not local_folder(name):
        name = f"{_OWNERS[name]}/{name}"
    remedy = "If the base is elsewhere, name it with `-M base=NAME_OR_PATH`."
    here = name and local_folder(name)
    if not name or name == adapter or (here and here.samefile(folder)):
        raise UserError(f"The adapter {adapter} does not name its base model. {remedy}")
    try:
        return find_checkpoint(name, revision=None if base else config.get("revision"))
    except UserError as error:
        raise UserError(f"The base of the adapter {adapter} is missing. {error} {remedy}") from None


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        inside = sorted({found.parent.name for found in path.parent.glob("*/*config.json")})
        raise UserError(
            f"{path.parent} has no config.json or adapter_config.json. Give the folder that "
            "`save_pretrained` wrote"
            + (f", such as one inside it: {', '.join(inside[:10])}." if inside else ".")
        ) from None
    except (TypeError, ValueError) as error:
        raise UserError(f"{path} is broken ({first_line(error)}). Copy it again.") from None


def _check_weights(folder: Path) -> None:
    weights = weight_files(folder)
    if not weights:
        raise UserError(f"{folder} has no weights. Copy its .safetensors files there.")
    for path in weights:
        try:
            if path.suffix == ".safetensors":
                safe_open(path, "numpy")
        except SafetensorError as error:
            raise UserError(f"{path} is broken ({first_line(error)}). Copy it again.") from None
