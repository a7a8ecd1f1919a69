"""Any rating file as plain records."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from witbench.harness.errors import UserError
from witbench.harness.ratings.columns import FileOptions, Slot, find_slots
from witbench.harness.ratings.records import ANONYMOUS, Rating
from witbench.harness.ratings.scales import Scale, number_in, scale_named
from witbench.harness.tables import Layout, Row, Table, Wanted, column_key, read_wanted

__all__ = ["FileOptions", "Rating", "RatingFile", "read_ratings"]

MAX_RATINGS = 500_000
_PROBLEMS_SHOWN = 10
_MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "skip", "skipped", "{}"}
_SUMMARIES = {"total", "sum", "average", "mean", "итого", "среднее", "moyenne"}
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")
_LEADING_ZEROS = re.compile(r"^0+(?=\d+$)")


@dataclass(frozen=True)
class RatingFile:
    ratings: list[Rating]
    scale: Scale | None
    """None if neither the options nor the headers give one. Any number is then a rating."""
    columns: list[str]
    """The headers that the ratings came from."""
    names_raters: bool
    """Otherwise the rater is named after the file."""


def read_ratings(path: Path, options: FileOptions | None = None) -> RatingFile:
    """All the ratings of a file, or a `UserError` that lists the rows at fault."""
    options = options or FileOptions()
    return ratings_in(read_rating_table(path, options), path, options)


def read_rating_table(path: Path, options: FileOptions) -> Table:
    def layout_of(cells: Sequence[str]) -> Layout | None:
        return [key for slot in find_slots(cells, options) for key in slot.columns] or None

    named = [name for option, name in vars(options).items() if name and "column" in option]
    description = "a column of texts and one of ratings"
    description += f", with those named ({', '.join(named)})" if named else ""
    remedy = "Name its columns with --text-column and --rating-column."
    return read_wanted(path, Wanted(layout_of, description, remedy))


def ratings_in(table: Table, path: Path, options: FileOptions) -> RatingFile:
    slots = find_slots(table.headers, options)
    scale = _scale(path, slots[0], options)
    if len(table.rows) * len(slots) > MAX_RATINGS:
        raise UserError(f"{path} is over the limit of {MAX_RATINGS:,} ratings. Split it.")
    problems: list[str] = []
    ratings = list(_records(table, path, slots, scale, options, problems))
    problems += _likely_slips(ratings)
    if options.anonymous:
        ratings = _with_a_rater_each(ratings)
    ratings = without_duplicates(ratings, problems)
    refuse(problems)
    if not ratings:
        raise UserError(f"{path} holds no ratings: every rating cell is blank. Fill some in.")
    headers = {column_key(header): header.strip() for header in table.headers}
    named = bool(slots[0].rater or slots[0].own_rater or options.rater_name)
    return RatingFile(ratings, scale, [headers[slot.value] for slot in slots], named)


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def refuse(problems: Sequence[str]) -> None:
    if problems:
        more = len(problems) - _PROBLEMS_SHOWN
        rest = [f"…and {more:,} more."] if more > 0 else []
        raise UserError("\n".join([*problems[:_PROBLEMS_SHOWN], *rest]))


def without_duplicates(ratings: Sequence[Rating], problems: list[str]) -> list[Rating]:
    """A rater has one say on an item. The same text under another id is another item."""
    ids: dict[object, dict[str, Rating]] = defaultdict(dict)
    for rating in ratings:
        first = ids[rating.unit, rating.rater, rating.question].setdefault(rating.item, rating)
        if first.value != rating.value:
            problems.append(
                f"{rating.place}: {rating.rater} rated this item differently in row {first.row}. "
                "Keep one; for two people's, add a `rater` column or give --anonymous."
            )
    # Numbered by id, so that a sorted copy gives the same.
    return [
        rating._replace(repeat=n) if n else rating
        for same in ids.values()
        for n, rating in enumerate(sorted(same.values(), key=lambda r: r.item))
    ]


def _scale(path: Path, slot: Slot, options: FileOptions) -> Scale | None:
    name = options.scale or slot.scale
    scale = scale_named(name) if name else None
    if scale and scale.is_pairwise != (slot.scale == "pairwise"):
        raise UserError(
            f"{path} has no two texts or systems to vote between. Name them with --text-column A,B."
            if scale.is_pairwise
            else f"{path} holds votes. Give --scale pairwise."
        )
    if scale and scale.name == "joker" and slot.scale != "joker":
        raise UserError(f"{path} has no column named after a JOKER judgement. Rename its columns.")
    if slot.scale == "joker" and options.question:
        raise UserError(f"{path} names its questions. Leave out --question.")
    if slot.rater and options.anonymous:
        raise UserError(f"{path} names its raters. Leave out --anonymous.")
    if slot.system and options.system_name:
        raise UserError(f"{path} names its systems. Leave out --system-name.")
    return scale


def _records(
    table: Table,
    path: Path,
    slots: Sequence[Slot],
    scale: Scale | None,
    options: FileOptions,
    problems: list[str],
) -> Iterator[Rating]:
    file = str(path)
    for number, row in zip(table.numbers, table.rows, strict=True):
        if row.get("assignmentstatus", "").casefold() == "rejected":
            continue
        for slot in slots:
            if is_missing(row[slot.value]):
                continue
            try:
                yield _record(row, slot, scale, options, path, number)
            except UserError as error:
                problems.append(f"{file}, row {number}: {error}")


def _record(
    row: Row, slot: Slot, scale: Scale | None, options: FileOptions, path: Path, number: int
) -> Rating:
    def text(key: str | None) -> str:
        return _FORMULA_GUARD.sub("", row[key]) if key else ""

    def name(key: str | None) -> str:
        """As it reads once a spreadsheet has saved it."""
        return _LEADING_ZEROS.sub("", text(key))

    for key in (slot.rater, slot.system, slot.rival_system):
        if key and not row[key]:
            raise UserError(f"`{key}` is blank beside a rating. Fill it in.")
    identified = text(slot.text) or text(slot.context) or name(slot.item)
    if slot.text and not identified:
        raise UserError(f"`{slot.text}` is blank beside a rating. Fill it in, or remove the row.")
    rater = [options.rater_name, name(slot.rater), slot.own_rater]
    rating = Rating(
        text=text(slot.text),
        context=text(slot.context),
        system=name(slot.system) or options.system_name or "",
        rater="/".join(filter(None, rater)) or path.stem,
        value=_value(row, slot, scale),
        question=slot.question,
        item=name(slot.item) if identified else f"row {number}",
        rival=text(slot.rival),
        rival_system=name(slot.rival_system),
        file=str(path),
        row=number,
    )
    return rating.in_order() if slot.scale == "pairwise" else rating


def _value(row: Row, slot: Slot, scale: Scale | None) -> float:
    written = row[slot.value]
    value = scale.value_of(written) if scale else number_in(written)
    sides = [row[slot.system], row[slot.rival_system]] if slot.system and slot.rival_system else []
    if written in sides:
        by_name = float(written == sides[0])
        if value not in (None, by_name):
            raise UserError(f"{written!r} names both a side and a system. Write left or right.")
        return by_name
    if value is None:
        allowed = scale.allowed if scale else "a number"
        raise UserError(
            f"`{slot.value}` is {written[:40]!r}. Make it {allowed}, or leave it blank."
        )
    return value


def _likely_slips(ratings: Sequence[Rating]) -> Iterator[str]:
    """Each of these would otherwise pass as one more system, rater or item."""
    spellings: dict[tuple[str, str], str] = {}
    for role in ("system", "rival_system", "rater"):
        for name, rating in {getattr(rating, role): rating for rating in ratings}.items():
            folded = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
            if (other := spellings.setdefault((role.removeprefix("rival_"), folded), name)) != name:
                yield f"{rating.place}: {name!r} is elsewhere spelt {other!r}. Spell them alike."
    for last in ratings[-1:]:
        if {column_key(last.text), column_key(last.item)} & _SUMMARIES:
            yield f"{last.place}: this row sums up the others. Remove it."


def _with_a_rater_each(ratings: Sequence[Rating]) -> list[Rating]:
    """Numbered in a way that the order of the rows does not change."""
    seen: Counter[object] = Counter()
    numbered = []
    for rating in sorted(ratings, key=lambda rating: rating.value):
        seen[rating.unit, rating.question] += 1
        rater = f"{rating.rater}{ANONYMOUS}{seen[rating.unit, rating.question]}"
        numbered.append(rating._replace(rater=rater))
    return sorted(numbered, key=lambda rating: rating.row)
