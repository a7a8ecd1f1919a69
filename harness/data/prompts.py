"""Data that need have no answers: topics, headlines, word pairs, and set-ups alone."""

from pathlib import Path

from witbench.harness.data.catalogue import Corpus
from witbench.harness.data.columns import PARTS, TEXT, TOPIC
from witbench.harness.data.jokes import Joke, TopicalJoke
from witbench.harness.data.reading import JokeFile, divided_jokes, read_rows
from witbench.harness.data.russian import main_noun
from witbench.harness.errors import UserError
from witbench.harness.items import SUBJECTS, WORDS
from witbench.harness.tables import Row
from witbench.harness.tables.headers import NO_COLUMN, file_and_columns
from witbench.harness.text import is_prose, one_line

_EMPTY = "-"
"""SemEval's MWAHAHA files have it in their empty cells."""
_SETUPS = ("setup", "question", "prompt")


def topical_jokes(source: Corpus | Path, *, keep_unanswered: bool = False) -> JokeFile:
    """Read prompts with their jokes. Rows that share an id are one prompt with several jokes.

    The public corpora have no topics, so there each joke's main noun stands in. Where other rows
    have a joke, one without is left out, unless `keep_unanswered` is set.
    """
    rows = read_rows(source, TOPIC, ("headline",), WORDS, TEXT, shared_ids=True)
    if isinstance(source, Corpus):
        rows = [row for row in rows if row.is_joke]
        for row in rows:
            row.cells["topic"] = main_noun(row.cells["text"])
    if rows[0].cells.keys().isdisjoint({*SUBJECTS, *WORDS}):
        raise UserError(
            f"{source} has no column `topic`, `headline`, or `word1` and `word2`. Name yours as "
            "FILE::topic=HEADER, or add topics with `witbench data topics`."
        )
    needs_text = not keep_unanswered and any(_cell(row.cells, "text") for row in rows)
    found, prompts = JokeFile(), dict[str, str]()
    for joke_id, cells, is_joke in rows:
        parts = {name: cell for name in (*SUBJECTS, *WORDS) if (cell := _cell(cells, name))}
        prompt, text = ", ".join(parts.values()), _cell(cells, "text")
        if not (is_joke and prompt) or (needs_text and not text):
            found.skipped.append(joke_id)
        elif prompts.setdefault(joke_id, prompt) != prompt:
            raise UserError(f"{source}: the id {joke_id!r} has two topics. Make the ids unique.")
        else:
            literal = _cell(cells, "literal")
            found.jokes.append(TopicalJoke(joke_id, prompt, text, literal, tuple(parts.items())))
    if not found.jokes:
        raise UserError(f"No row of {source} has a topic, a headline or words. Fill them in.")
    return found


def jokes_or_setups(path: Path) -> JokeFile:
    """Read jokes, or else a blind test set: set-ups with no punchline to any of them."""
    try:
        return divided_jokes(path)
    except UserError:
        if (found := _setups(path)).jokes:
            return found
        raise


def _setups(path: Path) -> JokeFile:
    found = JokeFile()
    try:
        rows = read_rows(path, PARTS, *((name,) for name in _SETUPS))
    except UserError:
        return found
    columns = rows[0].cells.keys()
    prompt = next((name for name in _SETUPS if name in columns), "")
    if file_and_columns(path)[1].get("punchline") != NO_COLUMN:
        # Any other column of texts may be the punchlines, under a name that is not known here.
        for name in columns - {prompt, "id", "literal"}:
            cells = [_cell(row.cells, name) for row in rows]
            if is_prose(cells) or (name == "punchline" and any(cells)):
                return found
    for joke_id, cells_of_row, is_joke in rows:
        if is_joke and (setup := _cell(cells_of_row, prompt)):
            found.jokes.append(Joke(joke_id, setup, "", _cell(cells_of_row, "literal")))
        else:
            found.skipped.append(joke_id)
    return found


def _cell(cells: Row, column: str) -> str:
    text = one_line(cells.get(column, ""))
    return "" if text == _EMPTY else text
