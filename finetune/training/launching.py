"""What a launcher may not ask of a recipe."""

import os

from witbench.finetune.training import processes
from witbench.finetune.training.job import RecipeSettings
from witbench.harness.errors import UserError
from witbench.harness.models.recipes import Recipe


def check_launch(recipe: Recipe, settings: RecipeSettings) -> bool:
    """Refuses what cannot be honoured, and tells whether the processes are to use the CPU."""
    count, sharded = processes.count(), processes.launched_with("FSDP")
    if processes.launched_with("DEEPSPEED") or processes.launched_with("MEGATRON_LM"):
        raise UserError("Training takes plain data parallelism or FSDP. Launch it with those.")
    precision = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
    if count == 1 and not sharded and precision == "no":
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
    return device.type == "cpu"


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
