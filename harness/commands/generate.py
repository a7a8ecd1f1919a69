"""`witbench generate`."""

import json
import tempfile
from typing import Annotated, Any

import inspect_ai
from cyclopts import Parameter, validators
from inspect_ai.model import GenerateConfig, Model

from witbench.harness.answers import read_answer
from witbench.harness.benchmarks import DEFAULT_TASK, TaskDefinition
from witbench.harness.data.languages.names import language_code
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.items import KEY, Item, Kind
from witbench.harness.models.manifest import manifest_of
from witbench.harness.runs.asking import ask, cue, default_settings
from witbench.harness.runs.running import (
    as_user_error,
    load_definition,
    opened,
    raise_if_failed,
    solver_of,
)
from witbench.harness.runs.settings import parse_settings
from witbench.harness.runs.solver_code import solver_files
from witbench.harness.runs.suites import SystemSpec
from witbench.harness.terminal import JsonFlag
from witbench.harness.text import one_line, printable

Pairs = list[str] | None


def generate(
    model: str,
    text: Annotated[str, Parameter(allow_leading_hyphen=True)] = "",
    *,
    n: Annotated[
        int, Parameter(name=["-n", "--count"], validator=validators.Number(gte=1, lte=1000))
    ] = 1,
    task: str | None = None,
    language: str | None = None,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    max_tokens: int | None = None,
    seed: int | None = None,
    solver: str | None = None,
    model_args: Annotated[Pairs, Parameter(name="-M", negative="")] = None,
    solver_args: Annotated[Pairs, Parameter(name="-S", negative="")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Try a system by hand, prompted as the task prompts it.

    Args:
        model: As for `inspect eval --model`, such as local/smollm-lora.
        text: The task's input, such as a set-up. open_joke can do without.
        n: How many answers.
        task: The default is the one that the checkpoint was trained for, or else punchline.
        language: That of the answers, as the task's option of this name.
        model_args: A model argument, as key=value.
        solver_args: A solver argument, as key=value.
    """
    load_plugins()
    if solver:
        solver_files(solver)  # Inspect's own error for an unknown solver has a traceback.
    elif solver_args:
        raise UserError("-S gives a solver its arguments. Add --solver, or use -M for the model.")
    asked = {
        "temperature": temperature,
        "top_k": top_k,
        "top_p": top_p,
        "max_tokens": max_tokens,
        "seed": seed,
    }
    settings: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    system = SystemSpec(
        model=model,
        model_args=parse_settings(model_args),
        solver=solver,
        solver_args=parse_settings(solver_args),
        **settings,
    )
    with opened(system) as loaded, tempfile.TemporaryDirectory() as folder, as_user_error():
        manifest = manifest_of(loaded)
        definition = load_definition(task or (manifest.task if manifest else DEFAULT_TASK))
        sample = _item(definition, one_line(text), loaded, language).to_sample()
        config = GenerateConfig(**default_settings(loaded, definition.decoding))
        logs = inspect_ai.eval(
            inspect_ai.Task([sample], setup=cue(), solver=ask(), config=config),
            model=loaded,
            solver=solver_of(system),
            epochs=n,
            log_dir=folder,
            log_realtime=False,
            display="none",
            **settings,
        )
        if not logs:
            raise KeyboardInterrupt
        raise_if_failed(log := logs[0])
        samples = list(log.samples or [])
    answers = [read_answer(Item.model_validate(s.metadata[KEY]), s.output) for s in samples]
    if as_json:
        rows = [{"text": a.text, "failure": a.failure, "cut_off": a.cut_off} for a in answers]
        print(json.dumps({"model": log.eval.model, "answers": rows}, indent=1, ensure_ascii=False))
        return
    for answer, logged in zip(answers, samples, strict=True):
        reason = logged.output.error or answer.failure
        print(f"[failed: {reason}]" if answer.failure else printable(answer.text))


def _item(definition: TaskDefinition, text: str, model: Model, language: str | None) -> Item:
    if definition.item_for is None:
        raise UserError(f"{definition.name} cannot be tried by hand. Give it an `item_for`.")
    if not text and definition.kind is not Kind.WHOLE_JOKE:
        raise UserError("The text is empty. Give the task's input, such as a set-up.")
    if language is None or (code := language_code(language)) == definition.language:
        return definition.item_for(text, model)
    if definition.item_in is None:
        raise UserError(f"{definition.name} has one language. Leave out --language.")
    return definition.item_in(text, code)
