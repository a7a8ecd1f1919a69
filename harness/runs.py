"""A finished run, as read from its Inspect log."""

import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inspect_ai.log import EvalLog, EvalSample, read_eval_log

from witbench.harness.answers import Answer, read_answer
from witbench.harness.benchmarks import Benchmark
from witbench.harness.errors import UserError, first_line
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.items import KEY, Item
from witbench.harness.measures import MEASURES, Facts
from witbench.harness.systems import TRANSPORT_SETTINGS, System, provider_of, split_fingerprint

_OWN_STEPS = {"cue", "ask", "generate"}
_UNNAMED_ARGUMENTS = {"file", "device", "batch_size"}


@dataclass(frozen=True)
class Scored:
    signature: str
    outputs: list[Facts]


@dataclass(frozen=True)
class Run:
    log: Path
    created: str
    benchmark: Benchmark
    items_hash: str
    """Covers the items that were run, so a run with `--limit` differs from a whole one."""
    item_ids: list[str]
    system: System
    samples: int
    failures: Counter[str]
    tokens: int
    characters: int
    """Of the sources, for a service that charges by them."""
    scores: dict[str, Scored]
    answers: list[Answer]
    """One a sample, in the order of `epochs` and of each scorer's `outputs`."""
    epochs: list[int]

    @property
    def signature(self) -> str:
        return f"{self.benchmark.task}:{self.benchmark.version} items:{self.items_hash}"


def find_logs(paths: Iterable[Path]) -> list[Path]:
    """The given files, and the logs anywhere under the given folders."""
    found = []
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no log or folder {path}. Run an evaluation first.")
        inside = sorted([*path.rglob("*.eval"), *path.rglob("????-??-??T*.json")])
        found += inside if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def read_run(path: Path) -> Run:
    log = read_finished_log(path)
    samples = log.samples or []
    items = [Item.model_validate(sample.metadata[KEY]) for sample in samples]
    distinct = sorted({item.id: item for item in items}.values(), key=lambda item: item.position)
    answers = [
        Answer(item, "", "error") if sample.error else read_answer(item, sample.output)
        for item, sample in zip(items, samples, strict=True)
    ]
    benchmark = Benchmark.model_validate((log.eval.metadata or {})[KEY])
    return Run(
        log=path,
        created=log.eval.created,
        benchmark=benchmark,
        items_hash=digest(
            [[i.id, i.parts, i.references, i.pun_words, i.language] for i in distinct],
            benchmark.training_split,
        ),
        item_ids=[item.id for item in distinct],
        system=_system(log, benchmark),
        samples=len(samples),
        failures=Counter(answer.failure for answer in answers if answer.failure),
        tokens=sum(usage.total_tokens for usage in log.stats.model_usage.values()),
        characters=sum((s.output.metadata or {}).get("characters", 0) for s in samples),
        scores=_scores(path, samples, items),
        answers=answers,
        epochs=[sample.epoch for sample in samples],
    )


def read_finished_log(path: Path) -> EvalLog:
    try:
        log = read_eval_log(path)
    except (ValueError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is not a whole log ({first_line(error)}). Run it again.") from None
    if KEY not in (log.eval.metadata or {}):
        raise UserError(f"{path} is not the log of a witbench task. Leave it out.")
    if log.status != "success":
        raise UserError(f"{path} is unfinished. Finish it with `inspect eval-retry`.")
    if not log.samples:
        raise UserError(f"{path} holds no samples. Run it again without --no-log-samples.")
    return log


def _scores(path: Path, samples: Sequence[EvalSample], items: Sequence[Item]) -> dict[str, Scored]:
    """A sample that a scorer never reached stays in, with no facts, and so counts as failed."""
    load_plugins()
    scored = {}
    # Rescoring appends `success1` after `success`; the later one stands.
    for key in dict.fromkeys(key for sample in samples for key in sample.scores or {}):
        name = key if key in MEASURES else key.rstrip("0123456789")
        if name not in MEASURES:
            continue
        outputs: list[Facts] = [
            {"epoch": sample.epoch, "position": item.position, **_facts(sample, key)}
            for sample, item in zip(samples, items, strict=True)
        ]
        signatures = {str(facts["signature"]) for facts in outputs if "signature" in facts}
        if len(signatures) > 1:
            raise UserError(f"{path} mixes two versions of {name}. Run `inspect score` on it.")
        if signatures:
            scored[name] = Scored(signatures.pop(), outputs)
    return scored


def _facts(sample: EvalSample, key: str) -> Facts:
    score = (sample.scores or {}).get(key)
    return score.metadata or {} if score else {}


def _system(log: EvalLog, benchmark: Benchmark) -> System:
    config = log.eval.model_generate_config.merge(log.plan.config)
    settings = config.model_dump(exclude_none=True, exclude=set(TRANSPORT_SETTINGS))
    arguments = {k: v for k, v in log.eval.model_args.items() if k not in _UNNAMED_ARGUMENTS}
    steps = [[step.solver.rpartition("/")[2], step.params] for step in log.plan.steps]
    solvers = [step for step in steps if step[0] not in _OWN_STEPS]
    about = {k: v for s in log.samples or [] for k, v in (s.output.metadata or {}).items()}
    prompted = provider_of(log.eval.model) not in ("control", "replay")
    prompting = benchmark.prompting if prompted else ""
    missing = " ".join(about.get("missing_letters") or "")
    notes = [about.get("note"), missing and f"Its tokenizer cannot write {missing}."]
    chosen = {k: v for k, v in settings.items() if benchmark.default_settings.get(k) != v}
    return System(
        model=split_fingerprint(log.eval.model)[0],
        server=benchmark.server,
        base=about.get("base"),
        solvers=[f"{name}({_listed(params)})".removesuffix("()") for name, params in solvers],
        settings=", ".join(filter(None, [prompting, _listed(chosen | arguments)])),
        fingerprint=digest(
            log.eval.model,
            benchmark.server,
            prompting,
            settings,
            arguments,
            solvers,
            about.get("solver_weights"),
        ),
        optimised_against=about.get("optimised_against") or [],
        note=" ".join(filter(None, notes)),
    )


def _listed(settings: Any) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items() if value is not None)
