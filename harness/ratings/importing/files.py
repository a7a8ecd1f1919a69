"""Any rating file as plain records."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from witbench.harness.errors import UserError
from witbench.harness.ratings.importing.columns import FileOptions, Slot, find_slots, twin_columns
from witbench.harness.ratings.records import ANONYMOUS, Rating
from witbench.harness.ratings.scales import SUCCESS_NEEDS, SUCCESSFUL, Scale, number_in, scale_named
from witbench.harness.tables import Row, Table
from witbench.harness.tables.headers import Layout, Wanted, column_key
from witbench.harness.tables.reading import read_wanted
from witbench.harness.text import is_prose, one_line

__all__ = ["FileOptions", "Rating", "RatingFile", "read_ratings"]

MAX_RATINGS = 500_000
_PROBLEMS_SHOWN = 10
_MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "skip", "skipped", "{}"}
_SUMMARIES = {"total", "sum", "average", "mean", "итого", "среднее", "moyenne"}
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")
_ABOUT_THE_RATING = re.compile("comment|note|remark|reason|expla|feedback|time|date|коммент")
_LEADING_ZEROS = re.compile(r"^0+(?=\d+$)")


@dataclass(frozen=True)
class RatingFile:
    ratings: list[Rating]
    scale: Scale | None
    """None if neither the options nor the headers give one. Any number is then a rating."""
    columns: str
    """A description of which columns were read, and as what."""
    names_raters: bool
    """Whether a column or an option names the raters. Otherwise the file's name does."""
    unread: dict[int, tuple[str, str]]
    """Where items are known by id alone, each row's header and cell of what may be the text."""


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
    slots = _asked(path, find_slots(table.headers, options), options.question)
    _check_options(path, slots, options)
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
    named = bool(slots[0].rater or slots[0].own_rater or options.rater_name)
    return RatingFile(
        ratings, scale, _described(slots, table.headers), named, _unread(table, slots)
    )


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
        first = ids[rating.identity].setdefault(rating.item, rating)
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


def _asked(path: Path, slots: list[Slot], question: str | None) -> list[Slot]:
    """A file of JOKER's judgements names its questions, so `question` chooses among them."""
    if not question or slots[0].scale != "joker":
        return slots
    present = [slot.question for slot in slots]
    wanted = SUCCESS_NEEDS if question == SUCCESSFUL else [question]
    if not set(wanted) <= set(present):
        raise UserError(f"Give --question one of those in {path}: {', '.join(present)}.")
    return [slot for slot in slots if slot.question in wanted]


def _check_options(path: Path, slots: Sequence[Slot], options: FileOptions) -> None:
    if not options.rating_column and (twins := twin_columns(slots)):
        raise UserError(
            f"{path} has both `{twins[0]}` and `{twins[1]}`. Name the columns that hold the "
            "ratings with --rating-column A,B."
        )
    if slots[0].rater and options.anonymous:
        raise UserError(f"{path} names its raters. Leave out --anonymous.")
    if slots[0].system and options.system_name:
        raise UserError(f"{path} names its systems. Leave out --system-name.")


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
    return scale


def _described(slots: Sequence[Slot], headers: Sequence[str]) -> str:
    spelt = {column_key(header): one_line(header) for header in headers}
    roles: dict[str, list[str | None]] = {
        "ratings": [slot.value for slot in slots],
        "texts": [key for slot in slots for key in (slot.text, slot.rival)],
        "prompts": [slot.context for slot in slots],
        "systems": [key for slot in slots for key in (slot.system, slot.rival_system)],
        "raters": [slot.rater for slot in slots],
    }
    return "; ".join(
        f"{role} from {', '.join(spelt[key] for key in dict.fromkeys(keys) if key)}"
        for role, keys in roles.items()
        if any(keys)
    )


def _unread(table: Table, slots: Sequence[Slot]) -> dict[int, tuple[str, str]]:
    if any(slot.text or not slot.item for slot in slots):
        return {}
    items = len({row[slot.item] for row in table.rows for slot in slots[:1] if slot.item})
    read = {key for slot in slots for key in slot.columns}
    for header in table.headers:
        key = column_key(header)
        cells = [row[key] for row in table.rows]
        # In a row for each rating, a text is there once for each of its raters.
        different = list({*cells} - {""})
        is_text = 2 * len(different) > items and is_prose(different)
        if is_text and key not in read and not _ABOUT_THE_RATING.search(key):
            return {
                n: (header, one_line(c)) for n, c in zip(table.numbers, cells, strict=True) if c
            }
    return {}


def _records(
    table: Table,
    path: Path,
    slots: Sequence[Slot],
    scale: Scale | None,
    options: FileOptions,
    problems: list[str],
) -> Iterator[Rating]:
    file, stem = str(path), path.stem
    for number, row in zip(table.numbers, table.rows, strict=True):
        if row.get("assignmentstatus", "").casefold() == "rejected":
            continue
        for slot in slots:
            if is_missing(row[slot.value]):
                continue
            try:
                _check_filled(row, slot)
                value = _value(row, slot, scale)
            except UserError as error:
                problems.append(f"{file}, row {number}: {error}")
                continue
            text, context = _text(row, slot.text), _text(row, slot.context)
            rater = [options.rater_name, _name(row, slot.rater), slot.own_rater]
            rating = Rating(
                text=text,
                context=context,
                system=_name(row, slot.system) or options.system_name or "",
                rater="/".join(filter(None, rater)) or stem,
                value=value,
                question=slot.question,
                # Nothing says that the same row of another file is the same item.
                item=_name(row, slot.item) or ("" if text or context else f"{file}, row {number}"),
                rival=_text(row, slot.rival),
                rival_system=_name(row, slot.rival_system),
                file=file,
                row=number,
            )
            yield rating.in_order() if slot.scale == "pairwise" else rating


def _text(row: Row, key: str | None) -> str:
    return _FORMULA_GUARD.sub("", row[key]) if key else ""


def _name(row: Row, key: str | None) -> str:
    """Read a name or an id without leading zeros, which a spreadsheet would drop."""
    return _LEADING_ZEROS.sub("", _text(row, key)) if key else ""


def _check_filled(row: Row, slot: Slot) -> None:
    for key in (slot.rater, slot.system, slot.rival_system):
        if key and not row[key]:
            raise UserError(f"`{key}` is blank beside a rating. Fill it in.")
    if slot.text and not any(row[key] for key in (slot.text, slot.context, slot.item) if key):
        raise UserError(f"`{slot.text}` is blank beside a rating. Fill it in, or remove the row.")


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
    """Find misspelt names and a row of totals, which would pass as a system, rater or item."""
    spellings: dict[tuple[str, str], str] = {}
    for role in ("system", "rival_system", "rater"):
        for name, rating in {getattr(rating, role): rating for rating in ratings}.items():
            folded = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
            if (other := spellings.setdefault((role.removeprefix("rival_"), folded), name)) != name:
                yield f"{rating.place}: {name!r} is elsewhere spelt {other!r}. Spell them alike."
    for last in ratings[-1:]:
        if {column_key(last.context + last.text), column_key(last.item)} & _SUMMARIES:
            yield f"{last.place}: this row sums up the others. Remove it."


def _with_a_rater_each(ratings: Sequence[Rating]) -> list[Rating]:
    """Give each rating of a text its own rater, numbered regardless of the order of the rows."""
    seen: Counter[object] = Counter()
    numbered = []
    for rating in sorted(ratings, key=lambda rating: rating.value):
        seen[rating.unit, rating.question] += 1
        rater = f"{rating.rater}{ANONYMOUS}{seen[rating.unit, rating.question]}"
        numbered.append(rating._replace(rater=rater))
    return sorted(numbered, key=lambda rating: rating.row)
