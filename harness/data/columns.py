"""A table of jokes under the usual names of its columns, whichever names the file has."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from statistics import median

from witbench.harness.data.jokes import split_joke
from witbench.harness.tables import Row, Table, read_table
from witbench.harness.tables.headers import Headerless, Layout

PARTS, TEXT, TOPIC = ("setup", "punchline"), ("text",), ("topic",)

# Each list is in order of preference. `full_joke` is CleanComedy's name for `text`.
_TEXTS = (
    "text fulljoke joke joketext jokes body selftext content sentence oneliner pun tweet "
    "текст шутка анекдот texte blague"
)
_PAIRS = (
    "question/answer question/punchline setup/answer setup/delivery prompt/punchline "
    "prompt/completion prompt/response joke/punchline joke/answer body/punchline "
    "title/punchline title/body title/selftext q/a вопрос/ответ question/réponse"
)
_TOPICS = "topic theme subject тема thème sujet"
_SHORT_JOKES = Headerless(re.compile(r"\s*\d+,[01],a,"), ("index", "label", "a", "text"))
_REMOVED = {"[removed]", "[deleted]"}
_LIST_MARK = re.compile(r"(?:\d+[.)]|[*•-])\s+")
_MAX_JOKE_LINES = 8


def read_joke_table(path: Path, layouts: Sequence[Layout]) -> Table:
    """Read a table that has one of `layouts`, under those names or other common ones."""
    pairs = [tuple(pair.split("/")) for pair in _PAIRS.split()]
    others: list[Layout] = [(name,) for name in _TOPICS.split() if TOPIC in layouts]
    others += [("fulljoke",), *pairs, *((name,) for name in _TEXTS.split())]
    listed = ", or ".join(" and ".join(f"`{name}`" for name in layout) for layout in layouts)
    table = read_table(
        path,
        *layouts,
        *others,
        described=f"the columns {listed}, or to be a .txt file with a joke a line",
        headerless=_SHORT_JOKES,
        lone_column="text",
        nameable=[
            *TEXT,
            *(name for layout in layouts for name in layout),
            "id",
            "label",
            "literal",
        ],
    )
    if not table.headers:
        return Table(TEXT, [{"text": text} for text in _plain_text_jokes(table)])
    columns = _usual_names(table, pairs)
    # What the user names is read, even where the task prefers the other form.
    named = {*table.named} & {*PARTS, *TEXT}
    unused = () if not named else TEXT if "text" not in named else {*PARTS} - named
    for row in table.rows:
        # Reddit leaves a mark in place of a post's text, and the title alone is no joke.
        is_removed = any(row[key] in _REMOVED for key in columns.values())
        row |= {name: "" if is_removed else row[key] for name, key in columns.items()}
        if columns.keys() >= {*PARTS} and row["punchline"]:
            row["setup"] = row["setup"].removesuffix(row["punchline"]).strip()
        for name in unused:
            row.pop(name, None)
    return table


def _usual_names(table: Table, pairs: Sequence[Layout]) -> dict[str, str]:
    """Map each usual name that the table lacks to the column that stands for it."""
    keys = table.rows[0].keys()
    found = {"topic": next((name for name in _TOPICS.split() if name in keys), "")}
    if table.layout in pairs and _are_setups(table.rows, table.layout[0]):
        found |= dict(zip(PARTS, table.layout, strict=True))
    elif table.layout in pairs:
        found["text"] = table.layout[1]
    elif "fulljoke" in keys or not keys >= {*PARTS}:
        found["text"] = next((name for name in _TEXTS.split() if name in keys), "")
    return {name: key for name, key in found.items() if key and key != name}


def _are_setups(rows: Sequence[Row], column: str) -> bool:
    """Reddit's titles are set-ups. Other sites' name the joke, and a prompt may be one for all."""
    cells = [row[column] for row in rows if row[column]]
    if not cells or (len(cells) > 2 and len(set(cells)) == 1):
        return False
    punctuated = sum(cell.endswith(tuple("?.…:,")) for cell in cells)
    is_long = median(len(cell.split()) for cell in cells) > 4
    return column != "title" or 4 * punctuated >= len(cells) or is_long


def _plain_text_jokes(table: Table) -> list[str]:
    """Take a joke a line, or a joke a paragraph where the lines are mostly not whole jokes."""
    lines = [row["text"] for row in table.rows]
    runs = groupby(range(len(lines)), key=lambda at: table.numbers[at] - at)
    paragraphs = [[lines[at] for at in run] for _, run in runs]
    if len(paragraphs) > 1 and median(map(len, paragraphs)) <= _MAX_JOKE_LINES:
        whole = sum(not line.startswith(tuple("-–—")) and bool(split_joke(line)) for line in lines)
        lines = ["\n".join(each) for each in paragraphs] if 2 * whole <= len(lines) else lines
    marks = [_LIST_MARK.match(line) for line in lines]
    # A dash starts each turn of a Russian dialogue, and is then no bullet.
    if all(marks) and not any(re.search(r"\s-\s", line) for line in lines if line[0] == "-"):
        return [_LIST_MARK.sub("", line, count=1) for line in lines]
    return lines
