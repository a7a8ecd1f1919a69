"""How far a study has come: its raters, what they have covered, and whether that is enough."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from witbench.harness.ratings.analysis.attribution import by_key
from witbench.harness.ratings.analysis.report import analyse
from witbench.harness.ratings.analysis.report_text import verdict
from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.store import EVERYONE, Store
from witbench.harness.ratings.studies import Study
from witbench.harness.tables.writing import Block, table

MIN_COVERED = 0.9
"""Not all, since a few texts may be skipped by everyone."""
MIN_RATERS = 3


@dataclass(frozen=True)
class RaterStatus:
    rater: str
    joined: str | None
    """In UTC. The rater of a sheet never joined the page."""
    rated: int
    skipped: int
    flagged: int
    finished: bool
    """They have been through all their texts, or have sent their sheet back."""
    excluded: bool


@dataclass(frozen=True)
class Coverage:
    system: str
    texts: int
    rated: int


@dataclass(frozen=True)
class Status:
    study: str
    unit_name: str
    units: int
    covered: int
    """The number of units that have a rating. Those of excluded raters do not count."""
    ratings: int
    fewest: int
    """The number of ratings of the least rated unit."""
    most: int
    raters: list[RaterStatus]
    systems: list[Coverage]
    enough: bool
    lacking: list[str]
    """Each reason why it is not enough."""


def status_of(study: Study, store: Store) -> Status:
    ratings = store.counted(study.name)
    counts = Counter(code for _, code in study.rated_codes(ratings))
    rated = by_key(ratings)
    texts = {entrant.name: {o.key for o in entrant.outputs} for entrant in study.entrants}
    lacking = list(_lacking(study, ratings, len(counts)))
    return Status(
        study=study.name,
        unit_name=study.unit_name,
        units=len(study.units),
        covered=len(counts),
        ratings=counts.total(),
        fewest=min(counts[code] for code in study.units),
        most=max(counts[code] for code in study.units),
        raters=_raters(study, store),
        systems=[Coverage(name, len(own), len(own & rated.keys())) for name, own in texts.items()],
        enough=not lacking,
        lacking=lacking,
    )


def _raters(study: Study, store: Store) -> list[RaterStatus]:
    joined = {rater.name: rater.joined for rater in store.raters(study.name)}
    visits, excluded = store.visits(study.name), store.excluded(study.name)
    rated = Counter(rater for rater, _ in study.rated_codes(store.ratings(study.name)))
    skipped = Counter(visit.rater for visit in visits if visit.skipped)
    flagged = Counter(visit.rater for visit in visits if visit.offensive)
    return [
        RaterStatus(
            rater=name,
            joined=joined.get(name),
            rated=rated[name],
            skipped=skipped[name],
            flagged=flagged[name],
            finished=name not in joined or rated[name] + skipped[name] >= study.quota,
            excluded=bool(excluded & {name, EVERYONE}),
        )
        for name in [*joined, *sorted({*rated, *flagged} - set(joined))]
    ]


def _lacking(study: Study, ratings: Sequence[Rating], covered: int) -> Iterator[str]:
    if covered < MIN_COVERED * len(study.units):
        yield f"{len(study.units) - covered:,} of the {study.unit_name} have no rating."
    if (raters := len({rating.rater for rating in ratings})) < MIN_RATERS:
        yield f"It takes at least {MIN_RATERS} raters, and has ratings from {raters}."
    if not ratings or study.checks_grader:
        return
    main, *_ = analyse(study, ratings)
    systems = {each.name for each in study.entrants if not each.name.startswith("control/")}
    if unrated := sorted(systems - set(main.systems)):
        yield f"There is no figure yet for {', '.join(unrated)}."
    for pair in main.pairs:
        if {pair.better, pair.worse} <= systems and not pair.separated:
            yield f"{pair.better} against {pair.worse}: {verdict(pair)}."


def status_blocks(status: Status) -> Iterator[Block]:
    """The verdict comes last, where a terminal leaves it in view."""
    if status.raters:
        yield table(map(_rater_row, status.raters))
    yield table(map(asdict, status.systems))
    finished = sum(rater.finished for rater in status.raters)
    yield f"The study {status.study}. Raters: {len(status.raters):,} joined, {finished:,} finished."
    each = f"{status.fewest} to {status.most}" if status.fewest < status.most else status.most
    yield (
        f"Rated: {status.covered:,} of {status.units:,} {status.unit_name}. "
        f"Ratings: {status.ratings:,} in all, {each} for each."
    )
    if status.enough:
        yield "Enough: `witbench ratings report` has the findings."
    else:
        yield from ("Not enough yet:", status.lacking)


def _rater_row(rater: RaterStatus) -> dict[str, object]:
    return {
        "rater": rater.rater,
        "joined (UTC)": rater.joined or "by sheet",
        "rated": rater.rated,
        "skipped": rater.skipped,
        "flagged": rater.flagged,
        "state": ("finished" if rater.finished else "under way") + ", excluded" * rater.excluded,
    }
