"""`witbench generate`."""

import json
import sys
import tempfile
from typing import Annotated, Any

import inspect_ai
from cyclopts import Parameter, validators

from witbench.harness.answers import read_answer
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.items import KEY, Item
from witbench.harness.models.manifest import manifest_of
from witbench.harness.runs.reuse import solver_files
from witbench.harness.runs.running import as_user_error, opened, raise_if_failed, solver_of
from witbench.harness.runs.settings import parse_settings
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
        task = task or (manifest.task if manifest else "punchline")
        if not (try_out := getattr(sys.modules.get(f"witbench.tasks.{task}"), "try_out", None)):
            raise UserError(f"There is no task {task!r} to try. Use one such as punchline.")
        if not text.strip() and task != "open_joke":
            raise UserError("The text is empty. Give the task's input, such as a set-up.")
        logs = inspect_ai.eval(
            try_out(one_line(text), loaded),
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
    for answer, sample in zip(answers, samples, strict=True):
        reason = sample.output.error or answer.failure
        print(f"[failed: {reason}]" if answer.failure else printable(answer.text))
