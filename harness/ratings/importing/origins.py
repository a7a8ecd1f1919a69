"""Which files that name no system hold the outputs of the same one."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from witbench.harness.errors import UserError
from witbench.harness.ratings.importing.batches import Batch
from witbench.harness.ratings.records import ANONYMOUS, Rating

_A_RATERS_NAME = re.compile(r"rater|annotat|judge|worker|evaluator|participant|оценщик", re.I)


def with_origins(
    batches: Sequence[Batch], earlier: Sequence[Rating], files_are: str | None
) -> list[Batch]:
    """Give each rating the file that stands for its system. `earlier` are the study's ratings.

    Files with mostly the same texts are one system, and so are raters' shares of one pool.
    """
    origins = _by_shared_texts(batches, earlier)
    unnamed: dict[str, list[Rating]] = defaultdict(list)
    for rating in (rating for rating in earlier if not rating.system):
        unnamed[rating.origin].append(rating)
    stored = set(unnamed)
    for batch, origin in zip(batches, origins, strict=True):
        if not batch.study.entrants and batch.ratings and not batch.ratings[0].system:
            unnamed[origin] += batch.ratings
    is_open = len(unnamed) > 1 and unnamed.keys() != stored
    if is_open and (files_are == "raters" or (not files_are and _are_raters(unnamed))):
        origins = [next(iter(unnamed)) if o in unnamed.keys() - stored else o for o in origins]
    return [
        replace(batch, ratings=[_placed(rating, origin, files_are) for rating in batch.ratings])
        for batch, origin in zip(batches, origins, strict=True)
    ]


def _placed(rating: Rating, origin: str, files_are: str | None) -> Rating:
    # Without texts, the files of two systems have the same ids, and would look alike.
    if files_are == "systems" and not (rating.text or rating.system):
        return rating._replace(origin=origin, system=Path(rating.file).stem)
    return rating._replace(origin=origin)


def _by_shared_texts(batches: Sequence[Batch], earlier: Sequence[Rating]) -> list[str]:
    """Name for each file the first one that had at least half of its texts, or else itself."""
    first, origins = {rating.key: rating.origin for rating in reversed(earlier)}, []
    for batch in batches:
        keys = {rating.key for rating in batch.ratings}
        shared = Counter(first[key] for key in keys if key in first).most_common(1)
        origins.append(
            shared[0][0] if shared and 2 * shared[0][1] >= len(keys) else str(batch.path)
        )
        first |= dict.fromkeys(keys - first.keys(), origins[-1])
    return origins


def _are_raters(groups: Mapping[str, Sequence[Rating]]) -> bool:
    """Tell raters' shares from systems' outputs by the evidence, or refuse to guess."""
    everything = [rating for ratings in groups.values() for rating in ratings]
    raters = {(rating.file, rating.rater) for rating in everything}
    one_each = len(raters) == len({file for file, _ in raters})
    are_means = any(not r.rival and r.value != int(r.value) for r in everything)
    if not one_each or are_means or any(ANONYMOUS in rater for _, rater in raters):
        return False
    if all(share == 1 for share in _shares_elsewhere(groups, "rater")):
        return False
    texts = _shares_elsewhere(groups, "key")
    if min(texts) >= 0.5 or all(_A_RATERS_NAME.match(Path(origin).stem) for origin in groups):
        return True
    has_prompts = len({rating.context for rating in everything}) > 1
    if has_prompts and min(_shares_elsewhere(groups, "context")) >= 0.9 and max(texts) < 0.2:
        return False
    first, *_, last = groups
    raise UserError(
        f"{first} and {last} name no system and share few texts, so each may be a rater's or a "
        "system's. Give --files-are raters or --files-are systems, or name the system with "
        "--system-name."
    )


def _shares_elsewhere(groups: Mapping[str, Sequence[Rating]], field: str) -> list[float]:
    """Give for each group the share of its texts, prompts or raters that another has too."""
    own = [{getattr(rating, field) for rating in ratings} for ratings in groups.values()]
    counts = Counter(value for values in own for value in values)
    return [sum(counts[value] > 1 for value in values) / len(values) for values in own]
