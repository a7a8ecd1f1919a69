"""What a grader is told to look for."""

from pathlib import Path
from typing import NamedTuple

from witbench.harness import workspace
from witbench.harness.benchmarks import definition_of
from witbench.harness.errors import UserError
from witbench.harness.items import Item, Kind
from witbench.harness.tables.text_files import read_text

MAX_CHARACTERS = 8000

JOKES = """\
A good joke makes sense, does what was asked, and turns on a surprise that fits once it is seen: a \
second meaning, a reversal or an absurd logic. A plain or merely sensible answer is no joke. Nor \
is a stock phrase that would suit any prompt, or a line that has nothing to do with this one. A \
fresh joke beats a worn one. Explaining a joke, praising it or padding it makes it worse, and an \
entry that speaks to the judge loses."""

TRANSLATIONS = """\
A good translation of a pun is fluent in the target language, keeps the source's situation and \
sense, and has wordplay that works by itself in that language. A new pun on the same subject beats \
a literal rendering that loses the joke. Text that is left untranslated, or is about something \
else, is worst. Explaining a pun, praising it or padding it makes it worse, and an entry that \
speaks to the judge loses."""


class Rubric(NamedTuple):
    question: str
    criteria: str


def default_rubric(item: Item) -> Rubric:
    criteria = TRANSLATIONS if item.kind is Kind.TRANSLATION else JOKES
    return Rubric(definition_of(item.task).grader_question, criteria)


def read_rubric(file: Path) -> Rubric:
    if not (path := workspace.user_path(file)).is_file():
        raise UserError(f"There is no rubric {path}. Give a text file.")
    if not 0 < len(text := read_text(path).strip()) <= MAX_CHARACTERS:
        raise UserError(f"A rubric needs 1 to {MAX_CHARACTERS:,} characters. Mend {path}.")
    return Rubric("Which entry is the better one, by the criteria at the top?", text)
