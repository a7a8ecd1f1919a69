"""Which rows of a table its labels mark as jokes."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from witbench.harness.errors import UserError
from witbench.harness.tables import Row
from witbench.harness.tables.headers import column_key

# CleanComedy has a `humour_label` on texts that are all jokes, so that name is left out.
_ABOUT_JOKES = "humor humour isjoke ishumor ishumour ishumorous humorous humorlabel jokelabel"
_ABOUT_ANYTHING = "labels class target y joke isfunny funny метка класс"
_IN_WORDS_ONLY = "type category"
_NAMES = f"label {_ABOUT_JOKES} {_ABOUT_ANYTHING} {_IN_WORDS_ONLY}"
_YES = "1 true yes y t vrai oui истина да"
_NO = "0 -1 false no n f faux non ложь нет"
_JOKE = "joke jokes humor humour humorous funny pun шутка blague"
_NO_JOKE = re.compile(rf"(?:non?|not|nota|un|не|pasune)(?:{'|'.join(_JOKE.split())})|serious")
_BLANK = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_NUMBER = re.compile(r"-?\d*[.,]?\d+")
_STRAY_SHARE = 0.02
"""Other numbers among the 0s and 1s are slips if they are rarer than this, and else a scale."""

logger = logging.getLogger(__name__)


def read_labels(
    rows: Sequence[Row], ids: Sequence[str], path: Path, *, named: bool = False
) -> list[bool | None]:
    """Tell for each row whether it is a joke. None stands for a blank among other labels.

    Every row is one unless a column tells jokes from other texts. With `named`, the user has
    chosen that column, and it is called `label`.
    """
    names = "label" if named else _NAMES
    for column in (name for name in names.split() if name in rows[0]):
        # A row with nothing but an id and a label, such as a total, has no text to mark.
        cells = [
            _plain(row[column]) if any(row[key] for key in row.keys() - {"id", column}) else ""
            for row in rows
        ]
        meaning = {cell: _meaning(cell, column) for cell in set(cells)}
        unknown = [cell for cell in cells if meaning[cell] is None and cell not in _BLANK]
        filled = sum(cell not in _BLANK for cell in cells)
        if not named and _is_something_else(unknown, filled):
            continue
        labels = [meaning[cell] for cell in cells]
        is_certain = named or column in _ABOUT_JOKES.split()
        remedy = f"Use 1 for a joke and 0 for any other text, or give {path.name}::label=none."
        if unknown and (named or False in labels):
            at = cells.index(unknown[0])
            raise UserError(
                f"{path}: row {ids[at]} has the {column} {rows[at][column]!r}. {remedy}"
            )
        if True not in labels and (is_certain or set(cells) - _BLANK - {"0"}):
            raise UserError(f"{path}: the column `{column}` marks no row as a joke. {remedy}")
        if True in labels and (named or False in labels):
            return labels
        if not all(labels):
            logger.warning(
                f"{path}: `{column}` does not mark both jokes and other texts, so every row is "
                f"read as a joke. To read only the rows marked 1, give {path.name}::label={column}."
            )
    return [True] * len(rows)


def may_be_labels(column: str, cells: Sequence[str]) -> bool:
    """Tell whether `read_labels` would take this column for labels. `column` is its key."""
    if column not in _NAMES.split():
        return False
    filled = [cell for cell in map(_plain, cells) if cell not in _BLANK]
    unknown = [cell for cell in filled if _meaning(cell, column) is None]
    return not _is_something_else(unknown, len(filled))


def _plain(cell: str) -> str:
    """pandas and spreadsheets can write 1 as 1.0, 1,00 or 1.00E+00."""
    return re.sub(r"([.,]0+)?(e\+?0+)?$", "", unicodedata.normalize("NFKC", cell).casefold())


def _meaning(cell: str, column: str) -> bool | None:
    if cell in (*_YES.split(), *_NO.split()) and column not in _IN_WORDS_ONLY.split():
        return cell in _YES.split()
    key = column_key(cell)
    return True if key in _JOKE.split() else False if _NO_JOKE.fullmatch(key) else None


def _is_something_else(unknown: Sequence[str], filled: int) -> bool:
    """It holds categories or texts, or scores on a scale that goes past 1."""
    is_scale = all(map(_NUMBER.fullmatch, unknown)) and len(unknown) >= _STRAY_SHARE * filled
    is_lone_slip = len(unknown) == 1 and unknown[0].isdigit() and unknown[0] != "2"
    return 2 * len(unknown) >= filled or (is_scale and not is_lone_slip)
