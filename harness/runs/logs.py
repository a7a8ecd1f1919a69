"""A finished run, as read from its Inspect log."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from inspect_ai.log import EvalLog, read_eval_log

from witbench.harness import workspace
from witbench.harness.answers import Answer, read_answer
from witbench.harness.benchmarks import Benchmark
from witbench.harness.errors import UserError, first_line
from witbench.harness.inspect_glue import init_dotenv, load_plugins
from witbench.harness.items import KEY
from witbench.harness.measures import SCORERS, Facts
from witbench.harness.runs.decoding import (
    Settings,
    decoding_of,
    has_default_limit,
    ran_out_reasoning,
)
from witbench.harness.runs.forking import map_on_cores
from witbench.harness.runs.identity import items_hash, system_of
from witbench.harness.runs.locations import LOG_NAMES, local_logs
from witbench.harness.runs.samples import Sample, read_samples
from witbench.harness.runs.systems import System
from witbench.harness.runs.upgrades import are_read_as_before, upgraded, with_new_reading
from witbench.harness.terminal import tell

_SCORING_ROLES = {"grader", "judge"}
_OUTAGE_SHARE = 0.01
_LEAKED_PERCENT = 2


@dataclass(frozen=True)
class Scored:
    """What one version of a scorer found about each output of a run."""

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
    """The length of the sources, for a service that charges by the character."""
    scores: dict[str, Scored]
    answers: list[Answer]
    """One a sample, in the order of `epochs` and of each scorer's `outputs`."""
    epochs: list[int]
    seconds: float = 0.0
    dollars: float | None = None
    """Known only where Inspect had the model's prices."""
    outages: Counter[str] = field(default_factory=Counter)
    """By cause, the failures for which a server or an account is to blame."""
    earlier_scores: dict[str, Scored] = field(default_factory=dict)
    """What further scorers found about other outputs of this system, on these items."""
    decoding: Settings | None = None
    is_limited: bool = False
    """Whether it has only some of the task's items."""
    cut_in_reasoning: int = 0
    """The samples whose reasoning used up a token limit that the user had not chosen."""

    @property
    def outage(self) -> str:
        """Say how its server failed, if that was too often for the figures to be the model's."""
        if (count := self.outages.total()) <= _OUTAGE_SHARE * self.samples:
            return ""
        ((cause, _),) = self.outages.most_common(1)
        return f"failed on {count:,} of {self.samples:,} samples ({cause.rstrip('.')})"

    @property
    def unfit(self) -> str:
        """Say why the figures are those of the server or the token limit, and not the model's."""
        if self.outage:
            return f"its server {self.outage}"
        if self.cut_in_reasoning <= _OUTAGE_SHARE * self.samples:
            return ""
        return (
            f"its reasoning used up the default token limit on {self.cut_in_reasoning:,} of "
            f"{self.samples:,} samples; raise `max_tokens`, or turn its reasoning off"
        )

    @property
    def signature(self) -> str:
        return f"{self.benchmark.task}:{self.benchmark.version} items:{self.items_hash}"


def leak_note(figures: Mapping[str, float]) -> str:
    """Say how many of the items a checkpoint was trained on, if its figures then mean nothing."""
    share = figures.get("trained_on_item", 0)
    return f"trained on {share:.0f}% of these items" if share > _LEAKED_PERCENT else ""


def find_logs(paths: Iterable[Path]) -> list[Path]:
    """List the given files, and the logs anywhere under the given folders."""
    found = []
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no log or folder {path}. Run an evaluation first.")
        inside = sorted(log for name in LOG_NAMES for log in path.rglob(name))
        found += inside if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def read_runs(logs: Sequence[Path | str]) -> list[Run]:
    """A log that was named must be usable; one that was only found in a folder is passed over."""
    init_dotenv()
    given = list(map(local_logs, logs))
    runs, searched = [], given or [local_logs(workspace.log_location())]
    paths = find_logs(searched)
    # Loaded before the fork, or each worker would import them anew.
    load_plugins()
    for path, read in zip(paths, map_on_cores(_run_or_error, paths), strict=True):
        if isinstance(read, Run):
            runs.append(read)
        elif path in given:
            raise read
        else:
            tell(f"Left out: {read}")
    if not runs:
        raise UserError(f"No finished run is in {', '.join(map(str, searched))}. Run one first.")
    return runs


def group_runs(runs: Iterable[Run]) -> list[list[Run]]:
    """Group runs by task and items, keeping each system's latest run, the newest first.

    That run is given the scores of any scorer that only earlier ones had.
    """
    groups: dict[str, dict[str, Run]] = defaultdict(dict)
    for run in sorted(runs, key=_precedence, reverse=True):
        group, system = groups[run.signature], run.system.fingerprint
        group[system] = _with_scores_of(run, group[system]) if system in group else run
    ordered = [list(group.values()) for group in groups.values()]
    return sorted(ordered, key=lambda group: (group[0].benchmark.data, group[0].signature))


def _precedence(run: Run) -> tuple[bool, bool, str]:
    return not run.outage, bool(run.scores), run.created


def _with_scores_of(earlier: Run, run: Run) -> Run:
    lacking = {name: own for name, own in earlier.scores.items() if name not in run.scores}
    if earlier.outage or not lacking:
        return run
    if run.benchmark.ranking in lacking.keys() - run.earlier_scores.keys():
        # The controls are scored as this record says, and a board needs their ranking figure.
        run = replace(run, benchmark=earlier.benchmark)
    if _outputs(earlier) == _outputs(run):
        return replace(run, scores=run.scores | lacking)
    return replace(run, earlier_scores=lacking | run.earlier_scores)


def _outputs(run: Run) -> list[tuple[object, ...]]:
    paired = zip(run.answers, run.epochs, strict=True)
    return [(each.item.id, epoch, each.text, each.cut_off) for each, epoch in paired]


def _run_or_error(path: Path) -> Run | UserError:
    try:
        return read_run(path)
    except UserError as error:
        return error


def read_run(path: Path) -> Run:
    load_plugins()
    log = read_finished_log(path, header_only=True)
    with reading(path):
        samples = read_samples(path)
    _require_samples(path, samples)
    if any(each.metadata.variant != samples[0].metadata.variant for each in samples):
        raise UserError(f"{path} mixes two prompts: a file changed before a retry. Run it anew.")
    distinct = sorted({s.item.id: s.item for s in samples}.values(), key=lambda i: i.position)
    answers = [
        Answer(s.item, "", "error") if s.error else read_answer(s.item, s.output) for s in samples
    ]
    scores = _scores(path, samples)
    if are_read_as_before(answers):
        scores = {n: Scored(with_new_reading(s.signature), s.outputs) for n, s in scores.items()}
    benchmark = upgraded(Benchmark.model_validate((log.eval.metadata or {})[KEY]), scores)
    tokens, dollars = _usage(log)
    system = system_of(log, samples, benchmark)
    answered = next((sample for sample in samples if not sample.error), samples[0])
    return Run(
        log=path,
        created=log.eval.created,
        benchmark=benchmark,
        items_hash=items_hash(benchmark, distinct),
        item_ids=[item.id for item in distinct],
        system=system,
        samples=len(samples),
        failures=Counter(answer.failure for answer in answers if answer.failure),
        tokens=tokens,
        characters=sum((s.output.metadata or {}).get("characters", 0) for s in samples),
        scores=scores,
        answers=answers,
        epochs=[sample.epoch for sample in samples],
        seconds=_seconds(samples),
        dollars=dollars,
        outages=Counter(sample.outage for sample in samples if sample.outage),
        decoding=decoding_of(log, answered.output, system.dropped),
        is_limited=len(distinct) < (log.eval.dataset.samples or 0),
        cut_in_reasoning=sum(ran_out_reasoning(sample.output) for sample in samples)
        if has_default_limit(log, benchmark.default_settings)
        else 0,
    )


def read_finished_log(path: Path, *, header_only: bool = False) -> EvalLog:
    with reading(path):
        log = read_eval_log(path, header_only=header_only)
    if KEY not in (log.eval.metadata or {}):
        raise UserError(f"{path} is not the log of a witbench task. Leave it out.")
    if (log.eval.metadata or {})[KEY].get("format_version", 1) != 1:
        raise UserError(f"{path} was written by a newer witbench. Upgrade it.")
    if log.status != "success":
        raise UserError(f"{path} is unfinished. Finish it with `inspect eval-retry`.")
    if not header_only:
        _require_samples(path, log.samples)
    return log


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the log in any error: a damaged one raises whatever its decompressor does."""
    try:
        yield
    except PermissionError:
        raise UserError(f"Cannot read {path}. Check its permissions.") from None
    except Exception as error:
        # Only what is named like a log is safe to delete: it could be the user's data.
        if not any(map(Path(path).match, LOG_NAMES)):
            raise UserError(
                f"{path} is not an Inspect log. Give a .eval file from logs/."
            ) from None
        cause = first_line(error)
        raise UserError(f"{path} is not a whole log ({cause}). Delete it and run again.") from None


def _require_samples(path: Path, samples: Sequence[object] | None) -> None:
    if not samples:
        raise UserError(f"{path} holds no samples. Run it again without --no-log-samples.")


def scorer_of(key: str) -> str:
    """Give the scorer behind a score's key. Inspect stores a second `success` as `success1`."""
    return key if key in SCORERS else key.rstrip("0123456789")


def _scores(path: Path, samples: Sequence[Sample]) -> dict[str, Scored]:
    """A sample that a scorer never reached stays in, with no facts, and so counts as failed."""
    scored, places = {}, [{"epoch": s.epoch, "position": s.item.position} for s in samples]
    # Of two scores by one scorer, the later stands.
    for key in dict.fromkeys(key for sample in samples for key in sample.scores or {}):
        if (name := scorer_of(key)) not in SCORERS:
            continue
        outputs: list[Facts] = [
            place | sample.facts(key) for place, sample in zip(places, samples, strict=True)
        ]
        signatures = {str(facts["signature"]) for facts in outputs if "signature" in facts}
        if len(signatures) > 1:
            raise UserError(f"{path} mixes two versions of {name}. Run `inspect score` on it.")
        if signatures:
            scored[name] = Scored(signatures.pop(), outputs)
    return scored


def _usage(log: EvalLog) -> tuple[int, float | None]:
    """Count the tokens and dollars, less those of a model that only scored the outputs."""
    used = list(log.stats.model_usage.values())
    judged = [usage for role, usage in log.stats.role_usage.items() if role in _SCORING_ROLES]
    tokens = sum(u.total_tokens for u in used) - sum(u.total_tokens for u in judged)
    dollars = sum(u.total_cost or 0 for u in used) - sum(u.total_cost or 0 for u in judged)
    return tokens, round(dollars, 6) or None


def _seconds(samples: Sequence[Sample]) -> float:
    """Count the time in which any sample ran, leaving out the pause before a run was resumed."""
    spans = [(s.started_at, s.completed_at) for s in samples if s.started_at and s.completed_at]
    total = reached = 0.0
    for start, end in sorted((start.timestamp(), end.timestamp()) for start, end in spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return round(total, 1)
