"""Recipes are TOML files of settings, so they can be listed without loading a trainer."""

import tomllib
from importlib.resources import files
from typing import Any

from pydantic import BaseModel


class Recipe(BaseModel, frozen=True):
    name: str
    about: str
    trainer: str
    """The module in `witbench.finetune` that has its `Settings` and `train`."""
    sizes: dict[str, dict[str, Any]]
    """Whole settings by size, each with the `name` of the checkpoint that it makes."""
    method: str
    """What follows the base in the name of a checkpoint on another base."""
    named_by: list[str] = []
    """Settings that show in that name when they are changed, as in `mistral-lora-rank8`."""
    parameters: int | None = None
    """The size of the paper's base, so that too little memory shows before any download."""


def recipes() -> dict[str, Recipe]:
    found = {}
    for file in sorted((files("witbench.finetune") / "recipes").iterdir(), key=str):
        name, content = file.name.removesuffix(".toml"), tomllib.loads(file.read_text("utf-8"))
        paper = {"name": name, **content["paper"]}
        sizes = {"paper": paper, "small": {**paper, **content["small"]}}
        content.setdefault("method", name.split("-", 1)[-1])
        found[name] = Recipe(name=name, sizes=sizes, **content)
    return found


def command_that_trains(checkpoint: str) -> str | None:
    for recipe in recipes().values():
        for size, settings in recipe.sizes.items():
            if settings["name"] == checkpoint:
                return f"witbench train {recipe.name}" + (" --size small" * (size == "small"))
    return None
