"""What a launcher may not ask of a recipe, and when a recipe needs one."""

import math
import os
from importlib.resources import files
from typing import Any

from witbench.finetune.training import processes
from witbench.finetune.training.job import RecipeSettings
from witbench.harness.errors import UserError
from witbench.harness.models.hub import local_folder
from witbench.harness.models.recipes import Recipe

_BYTES_A_PARAMETER = 16
"""A trained weight, its gradient and Adam's two moments, each in float32."""


def check_launch(recipe: Recipe, settings: RecipeSettings) -> bool:
    """Refuses what cannot be honoured, and tells whether the processes are to use the CPU."""
    count, sharded = processes.count(), processes.launched_with("FSDP")
    if processes.launched_with("DEEPSPEED") or processes.launched_with("MEGATRON_LM"):
        raise UserError("Training takes plain data parallelism or FSDP. Launch it with those.")
    precision = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
    if count == 1 and not sharded and precision == "no":
        _check_memory(recipe, settings, shards=1)
        return False
    from witbench.finetune.training.fitting import FitSettings

    # Each example of a ranker's batch is a negative for all the others.
    if not isinstance(settings, FitSettings) or (
        recipe.trainer == "rankers.training" and count > 1
    ):
        raise UserError(f"{recipe.name} trains in one process. Run it without a launcher.")
    device, dtype = settings.placement
    if precision not in ("no", "bf16" if dtype.itemsize == 2 else "no"):
        raise UserError(
            f"The launcher asks for {precision}, but the recipe's `dtype` decides. Launch with "
            "`--mixed_precision no`, and use `--set dtype=`."
        )
    if settings.batch_size % count:
        raise UserError(
            f"A batch of {settings.batch_size} does not divide among {count} processes. Change "
            "their number, or `batch_size`."
        )
    if sharded:
        _check_sharding(recipe, settings, gpus=0 if device.type == "cpu" else count)
    _check_memory(recipe, settings, shards=count if sharded else 1)
    return device.type == "cpu"


def _check_memory(recipe: Recipe, settings: Any, shards: int) -> None:
    """Refuse to train every weight of a causal model that cannot fit, before it is downloaded."""
    if recipe.trainer != "causal.training" or settings.rank:
        return
    from witbench.harness.models.devices import total_memory

    device = settings.placement[0]
    needed, memory = _BYTES_A_PARAMETER * _parameters(recipe, settings.base), total_memory(device)
    if needed <= shards * memory:
        return
    # A fifth is left for activations, and a power of two divides the usual batches.
    gpus = 2 ** math.ceil(math.log2(needed / (0.8 * memory))) if device.type == "cuda" else 8
    raise UserError(
        f"Training every weight of {settings.base} takes {needed / 1e9:.0f} GB, and this launch "
        f"has {shards * memory / 1e9:.0f} GB for it. Shard it over several GPUs: `accelerate "
        f"launch --config_file {files('witbench.finetune') / 'assets' / 'fsdp.yaml'} "
        f"--num_processes {gpus} --no_python witbench train {recipe.name}`, with your options. "
        "Or train an adapter with `--set rank=16`, or use `--size small`."
    )


def _parameters(recipe: Recipe, base: str) -> int:
    """Count a base's parameters without its weights. Loading names the fault of one that has 0."""
    if recipe.parameters and base == recipe.sizes["paper"]["base"] and not local_folder(base):
        return recipe.parameters
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    try:
        config = AutoConfig.from_pretrained(local_folder(base) or base, trust_remote_code=False)
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    except (OSError, ValueError):
        return 0
    return int(model.num_parameters())


def _check_sharding(recipe: Recipe, settings: RecipeSettings, gpus: int) -> None:
    if recipe.trainer != "causal.training" or settings.model_dump()["rank"]:
        raise UserError("FSDP is for causal models with `rank=0`. Launch this one without it.")
    if gpus < 2:
        raise UserError("FSDP needs two GPUs or more. Launch without it.")
    needed = {
        "FSDP_VERSION": "2",
        "FSDP_STATE_DICT_TYPE": "FULL_STATE_DICT",
        "FSDP_CPU_RAM_EFFICIENT_LOADING": "false",
        "FSDP_ACTIVATION_CHECKPOINTING": "false",
    }
    for name, value in needed.items():
        if os.environ.get(name) != value:
            raise UserError(f"Set `{name.lower()}: {value}`, as finetune/assets/fsdp.yaml does.")
