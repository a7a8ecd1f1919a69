"""Every hash that identifies a run: of its data, of its items, of its system and of its folder.

Stored logs and baselines are matched by these values, so a change here orphans them.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai.log import EvalLog
from inspect_ai.model import Model

from witbench.harness import workspace
from witbench.harness.benchmarks import Benchmark
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import address_of, is_own_host
from witbench.harness.items import Item
from witbench.harness.models.hub import PINNED, model_identity
from witbench.harness.options import PROMPT_OPTIONS, as_typed
from witbench.harness.runs.hosted.dropped import DROPPED
from witbench.harness.runs.prompts import CHAT, FORMS, SENT, Variant, describe, short_hash
from witbench.harness.runs.samples import Sample
from witbench.harness.runs.solver_code import code_hash
from witbench.harness.runs.suites import SystemSpec, TaskSpec
from witbench.harness.runs.systems import (
    NAME,
    TRANSPORT_SETTINGS,
    System,
    provider_of,
    split_fingerprint,
)

_OWN_STEPS = {"cue", "ask", "generate"}
_RANKING_STEPS = {"rerank", "rankgen_beam"}
_UNNAMED_ARGUMENTS = {"file", "device", "batch_size"}
_WORDINGS = {"prompt", "system_message", "template"}
"""Settings that hold a whole text, which is too long for a name."""
_PRIVATE = re.compile(r"^extra_|headers$|query$|api_?key$|(?:^|_)token$|secret|password")
"""Settings that can hold keys and users' ids. A system's name is published."""


def task_version(benchmark: Benchmark, items: Iterable[Item]) -> str:
    """Cover all the data and prompts, so that `eval-set` runs again after a file was edited."""
    # The kind follows from the task, and so is no part of the data.
    content = [item.model_dump(exclude={"kind"}) for item in items]
    return f"{benchmark.version}+{digest(content, benchmark.training_split)}"


def items_hash(benchmark: Benchmark, items: Iterable[Item]) -> str:
    """Cover the items that were run, but not their wording. Equal runs share a board."""
    content = [[i.id, i.parts, i.references, i.pun_words, i.language] for i in items]
    return digest(content, benchmark.training_split)


def inputs_hash(items: Iterable[Item]) -> str:
    """Cover what a baseline file checks of a task before a candidate is run on it."""
    return digest([[item.id, item.plain, item.references] for item in items])


def system_of(log: EvalLog, samples: Sequence[Sample], benchmark: Benchmark) -> System:
    """Name the system of a log, and fingerprint all that decided its outputs."""
    config = log.eval.model_generate_config.merge(log.plan.config)
    settings = config.model_dump(exclude_none=True, exclude=set(TRANSPORT_SETTINGS))
    arguments = {k: v for k, v in log.eval.model_args.items() if k not in _UNNAMED_ARGUMENTS}
    steps: list[list[Any]] = [
        [step.solver.rpartition("/")[2], step.params] for step in log.plan.steps
    ]
    solvers = [step for step in steps if step[0] not in _OWN_STEPS]
    about = {k: v for s in samples for k, v in (s.output.metadata or {}).items()}
    provider = provider_of(log.eval.model)
    prompting = "" if provider in ("control", "replay") else benchmark.prompting
    first = min(samples, key=lambda sample: sample.item.position)
    variant = Variant.model_validate({} if provider == "control" else first.metadata.variant)
    missing = " ".join(about.get("missing_letters") or "")
    dropped = {name: settings[name] for name in about.get(DROPPED, []) if name in settings}
    # A temperature of 1 is what a provider uses when it is sent none.
    ignored = _listed({k: v for k, v in dropped.items() if (k, v) != ("temperature", 1)})
    notes = [
        about.get("note"),
        missing and f"Its tokenizer cannot write {missing}.",
        ignored and f"Its provider ignored {ignored}.",
        *(
            f"Without a `ranker`, {name} chose by an untrained encoder, which favours answers "
            "that resemble the prompt."
            for name, params in solvers
            if name in _RANKING_STEPS and not params.get("ranker")
        ),
    ]
    unnamed = benchmark.default_settings | dropped
    chosen = {k: v for k, v in settings.items() if unnamed.get(k) != v}
    # Earlier logs name a provider's own host too.
    server = None if is_own_host(log.eval.model, benchmark.server or "") else benchmark.server
    asked: list[object] = [prompting, settings, arguments, solvers]
    asked += [] if variant.is_empty else [variant.template, variant.examples_hash]
    # The last call of a solver need not be the one that put the item.
    sent = None if solvers else (first.output.metadata or {}).get(SENT)
    if provider in ("control", "deepl") or (provider == "replay" and variant.is_empty):
        prompt = ""
    elif any(name == "three_step" for name, _ in solvers):
        prompt = "those of the three steps"
    else:
        form = about.get("prompt_form", CHAT)
        prompt = describe(form, variant, first.item, config.system_message)
    return System(
        model=split_fingerprint(log.eval.model)[0],
        server=server,
        base=about.get("base"),
        solvers=[f"{name}({_listed(params)})".removesuffix("()") for name, params in solvers],
        settings=", ".join(filter(None, [prompting, variant.label, _listed(chosen | arguments)])),
        fingerprint=digest(log.eval.model, server, *asked, about.get("solver_weights")),
        optimised_against=about.get("optimised_against") or [],
        note=" ".join(filter(None, notes)),
        dropped=list(dropped),
        given_name=(log.eval.metadata or {}).get(NAME),
        prompt=prompt,
        sent=sent and digest(sent),
    )


def _listed(settings: Any) -> str:
    return ", ".join(_shown(name, value) for name, value in settings.items() if value is not None)


def _shown(name: str, value: object) -> str:
    if name in _WORDINGS and isinstance(value, str | list) and as_typed(value) not in FORMS:
        return f"{name.replace('_', ' ')} {short_hash(as_typed(value))}"
    return f"{name}={_concealed(value) if _PRIVATE.search(name) else value}"


def _concealed(value: object) -> str:
    return f"{{{', '.join(value)}}}" if isinstance(value, dict) else "…"


@dataclass(frozen=True)
class Plan:
    """A run that is yet to be made or found: a system, and the task built from `spec`."""

    spec: TaskSpec
    task: Task
    system: SystemSpec
    model: Model
    metadata: dict[str, Any] | None = None
    """What the log records beside the task's own metadata."""

    @property
    def label(self) -> str:
        name = f"{self.spec.name.rpartition('@')[2]}-{self.system.model}"
        return re.sub(r"[^\w.-]+", "-", name)[:100]

    def folder(self, options: dict[str, Any]) -> Path:
        """Name the folder of logs by all that decides them, with these as the task's options."""
        if unheeded := [n for n, value in self.system.prompting.items() if options.get(n) != value]:
            raise UserError(f"Here `{unheeded[0]}` is an option of the task. Give it with -T.")
        spec = self.spec.model_dump(include=set(TaskSpec.model_fields)) | options
        # The options of the prompt are among the task's, but for the name, which decides nothing.
        system = self.system.model_dump(exclude={*TRANSPORT_SETTINGS, *PROMPT_OPTIONS})
        model = [str(self.model), address_of(self.model)]
        key = digest([self.task.version, spec, *model, system], self._solver)
        return workspace.logs() / f"{self.label}-{key}"

    @cached_property
    def _solver(self) -> list[object] | None:
        ranker, solver = self.system.solver_args.get("ranker"), self.system.solver
        weights = model_identity(str(ranker)) if ranker else PINNED
        return [code_hash(solver), weights] if solver else None
