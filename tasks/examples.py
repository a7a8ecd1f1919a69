"""The examples of a few-shot prompt, which are never test items and never near one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from witbench.harness.benchmarks import Benchmark
from witbench.harness.data.catalogue import CORPORA
from witbench.harness.data.corpora import STARTER, starter_file
from witbench.harness.data.splits import near_any
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import KEY, Item, Kind
from witbench.harness.options import TASK_FUNCTIONS
from witbench.harness.text import normalise

CANDIDATES = 2000
"""How many rows are compared with the test items, which is ample for the most shots."""

_REMEDY = "Name a corpus or a file of other rows with `examples`."


@dataclass(frozen=True)
class Examples:
    items: list[Item]
    source: Any
    """Their data, as an option that holds in any folder."""
    label: str


def draw_examples(
    benchmark: Benchmark,
    items: Sequence[Item],
    count: int,
    given: str | None,
    fits: Callable[[Item], bool],
) -> Examples:
    """Take the first rows that have an answer, fit the prompt and are not near a test item.

    Every item gets the same ones, and a larger count adds to those of a smaller.
    """
    if given:
        pool = _read(benchmark, given, "train" if given in (STARTER, *CORPORA) else None)
    elif _has_training_split(benchmark, items[0]):
        pool = _read(benchmark, benchmark.options["data"], "train")
    else:
        pool = _built_in(benchmark, items[0])
    fitting = [each for each in pool.items if any(each.references[:1]) and fits(each)]
    usable = _away_from(fitting[:CANDIDATES], items)
    if len(usable) < count:
        raise UserError(
            f"`shots` is {count}, but {pool.label} has only {len(usable)} rows with an answer that "
            f"fit the prompt and are not near a test item. {_REMEDY}"
        )
    chosen = [each.model_copy(update={"decoys": {}, "system": ""}) for each in usable[:count]]
    return Examples(chosen, pool.source, pool.label)


def _has_training_split(benchmark: Benchmark, item: Item) -> bool:
    if item.kind is not Kind.TRANSLATION:
        return bool(benchmark.training_split)
    is_held_out = benchmark.options.get("split") in ("validation", "test")
    return is_held_out and benchmark.options.get("data") != [STARTER]


def _built_in(benchmark: Benchmark, item: Item) -> Examples:
    if item.kind is Kind.TRANSLATION:
        return _read(benchmark, "starter-train", None)
    if not (file := starter_file(f"examples_{item.language}.csv")).is_file():
        raise UserError(f"There are no built-in examples in `{item.language}`. {_REMEDY}")
    found = _read(benchmark, str(file), None)
    return Examples(found.items, found.source, "the built-in set (model-written)")


def _read(benchmark: Benchmark, data: Any, split: str | None) -> Examples:
    """Have the task itself read the data, so that examples take the very form of its items."""
    own = benchmark.options
    if "data" not in own or benchmark.task not in TASK_FUNCTIONS:
        raise UserError("`shots` needs a `@checked` task with the option `data`. Leave it out.")
    changes = {"data": data, "split": split, "n": CANDIDATES}
    try:
        task = TASK_FUNCTIONS[benchmark.task](
            **{name: changes.get(name, value) for name, value in own.items()}, scorers="none"
        )
    except UserError as error:
        # The reader's own remedy may be about `data` or `split`.
        cause = str(error).removesuffix(" Leave out `split`.")
        raise UserError(f"Cannot read the examples. {cause} {_REMEDY}") from None
    found = [Item.model_validate(sample.metadata[KEY]) for sample in task.dataset]
    if split:
        # A corpus may be sorted by source or by score.
        found.sort(key=lambda item: digest(item.id))
    record = task.metadata[KEY]
    return Examples(found, record["options"]["data"], record["data"])


def _away_from(rows: Sequence[Item], held_out: Sequence[Item]) -> list[Item]:
    """Keep the rows that share no input or answer with a test item, and retell none."""
    taken = {text for item in held_out for text in _keys(item)}
    texts = [(number, text) for number, row in enumerate(rows) for text in _tellings(row)]
    others = [text for item in held_out for text in _tellings(item)]
    near = near_any([text for _, text in texts], others)
    dropped = {number for (number, _), is_near in zip(texts, near, strict=True) if is_near}
    return [row for n, row in enumerate(rows) if n not in dropped and not _keys(row) & taken]


def _keys(item: Item) -> set[str]:
    return set(map(normalise, [item.plain, *item.references])) - {""}


def _tellings(item: Item) -> list[str]:
    """The opening counts by itself too, since a blind test set has nothing else."""
    whole = [f"{item.opening} {reference}" for reference in item.references]
    return [text for text in (item.opening, *whole) if text]
