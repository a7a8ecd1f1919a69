"""`witbench train`."""

import importlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter
from pydantic import ValidationError

from witbench.finetune.training import processes, snapshots
from witbench.finetune.training.job import RecipeSettings, Trained
from witbench.finetune.training.launching import check_launch
from witbench.finetune.training.staging import folders_of, staged
from witbench.harness import workspace
from witbench.harness.errors import (
    UserError,
    invalid_fields,
    reporting_full_disk,
    reporting_full_memory,
)
from witbench.harness.models.hub import model_folder
from witbench.harness.models.manifest import (
    Manifest,
    learnt_from,
    load_manifest,
    save_training_data,
)
from witbench.harness.models.recipes import Recipe, recipes
from witbench.harness.runs.settings import parse_settings
from witbench.harness.terminal import JsonFlag, tell


def train(
    recipe: str | None = None,
    *,
    size: Literal["paper", "small"] = "paper",
    data: str | None = None,
    base: str | None = None,
    name: str | None = None,
    changes: Annotated[list[str] | None, Parameter(name="--set", negative="")] = None,
    list_recipes: Annotated[bool, Parameter(name="--list", negative="")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Train a checkpoint into checkpoints/NAME. After a kill, the same command resumes.

    Args:
        size: The paper's model and settings, or a stand-in that trains on a laptop.
        data: A corpus name or a file, in place of the recipe's.
        base: A checkpoint, folder or hub id, in place of the recipe's.
        name: The checkpoint's name.
        changes: Any other setting, as key=value.
        list_recipes: List the recipes, or the settings of the one named.
    """
    known = recipes()
    if recipe not in known and not (list_recipes and recipe is None):
        problem = f"There is no recipe {recipe!r}" if recipe else "No recipe was named"
        raise UserError(f"{problem}. Choose from: {', '.join(known)}.")
    if recipe is None:
        _list(list(known.values()), as_json)
        return
    named = {"data": data, "base": base, "name": name}
    given = parse_settings(changes) | {k: v for k, v in named.items() if v is not None}
    trainer = importlib.import_module(f"witbench.finetune.{known[recipe].trainer}")
    settings = _settings(trainer.Settings, known[recipe], size, given)
    if list_recipes:
        print(settings.model_dump_json(indent=1))
        return
    snapshots.check(known[recipe].trainer, settings.model_dump())
    with processes.joined(on_cpu=check_launch(known[recipe], settings)):
        if not processes.is_first():
            processes.assist(partial(trainer.train, settings), folders_of(settings.name).progress)
            return
        with _naming_what_ran_out(), staged(settings.name) as folders:
            manifest = _manifest(trainer.train(settings, folders), settings, recipe, size)
            snapshots.complete(folders.checkpoint, manifest)
            manifest.save(folders.checkpoint)
    tell(f"Saved {workspace.checkpoints() / settings.name}.")
    if as_json:
        print(manifest.model_dump_json(indent=1))
        return
    for key, value in manifest.outcome.items():
        print(f"{key}: {value}")


def _list(listed: list[Recipe], as_json: bool) -> None:
    if as_json:
        print(json.dumps({r.name: {"about": r.about, **r.sizes} for r in listed}, indent=1))
        return
    for recipe in listed:
        print(f"{recipe.name}: {recipe.about}")
        for size, settings in recipe.sizes.items():
            print(f"  {size}: {settings['name']}, from {settings['base']} on {settings['data']}")


def _settings(
    schema: type[RecipeSettings], recipe: Recipe, size: str, given: dict[str, Any]
) -> RecipeSettings:
    defaults = recipe.sizes[size]
    # The recipe's own name would claim a base that this checkpoint does not have.
    if (base := _short_name(given.get("base", defaults["base"]))) != _short_name(defaults["base"]):
        defaults = {**defaults, "name": f"{base}-{recipe.method}"}
    changed = [key for key in recipe.named_by if given.get(key, defaults[key]) != defaults[key]]
    suffixes = "".join(f"-{_suffix(key, given[key])}" for key in changed)
    defaults = {**defaults, "name": defaults["name"] + suffixes}
    try:
        return schema(**(defaults | given))
    except ValidationError as error:
        raise UserError(
            f"Bad settings. {invalid_fields(error)}. "
            f"See them all with `witbench train {recipe.name} --list`."
        ) from None


def _suffix(key: str, value: object) -> str:
    if isinstance(value, bool):
        return f"{'' if value else 'no-'}{key}".replace("_", "-")
    return f"{key}{value}" if isinstance(value, int) else _short_name(value)


def _short_name(base: object) -> str:
    return re.sub(r"[^\w.-]+", "-", Path(str(base)).name.lower()).strip(".-") or "custom"


@contextmanager
def _naming_what_ran_out() -> Iterator[None]:
    remedy = "Lower `micro_batch` with --set, which changes no update, or use a smaller --base."
    with (
        reporting_full_memory("Training", remedy),
        reporting_full_disk("the checkpoint", workspace.checkpoints()),
    ):
        yield


def _manifest(trained: Trained, settings: RecipeSettings, recipe: str, size: str) -> Manifest:
    """A model can still retell what its base learnt from, and game what its base was paid by."""
    base = load_manifest(model_folder(settings.base))
    return Manifest(
        recipe=recipe,
        size=size,
        settings=settings.model_dump(),
        task=trained.task,
        prompt=trained.prompt,
        base_weights=trained.base_weights,
        training_data=save_training_data([*learnt_from(base), *trained.examples]),
        rows=trained.rows,
        outcome=trained.outcome,
        note=trained.note,
        system_prompt=trained.system_prompt,
        decoding=trained.decoding,
        optimised_against=[*(base.optimised_against if base else ()), *trained.optimised_against],
    )
