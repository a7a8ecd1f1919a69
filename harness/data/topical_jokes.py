"""Russian jokes, each with a topic."""

from collections import Counter
from pathlib import Path

from witbench.harness.data.catalogue import Corpus
from witbench.harness.data.corpus_files import corpus_rows
from witbench.harness.data.jokes import Joke, JokeFile, ids_or_numbers
from witbench.harness.data.russian import nouns
from witbench.harness.errors import UserError
from witbench.harness.tables import read_table
from witbench.harness.text import one_line

_VAGUE = {"человек", "раз", "время", "год", "день", "дело", "случай", "вопрос", "ответ", "час"}


class TopicalJoke(Joke):
    """Its set-up is its topic, which many jokes share, so only its own words identify it."""

    @property
    def text(self) -> str:
        return self.punchline

    @property
    def key(self) -> str:
        return self.punchline or self.setup


def read_topical(path: Path) -> JokeFile:
    """Rows that share an id are one topic with several jokes."""
    table = read_table(path, ("topic",), ("text",))
    if "topic" not in table.layout:
        raise UserError(f"{path} has no `topic` column. Add one with `witbench data topics`.")
    with_text = any(row.get("text") for row in table.rows)
    found, topics = JokeFile([], []), dict[str, str]()
    for joke_id, row in zip(ids_or_numbers(table.rows, path), table.rows, strict=True):
        topic = one_line(row["topic"])
        if not topic or (with_text and not row["text"]):
            found.skipped.append(joke_id)
        elif topics.setdefault(joke_id, topic) != topic:
            raise UserError(f"{path}: the id {joke_id!r} has two topics. Make the ids unique.")
        else:
            texts = (one_line(row.get(name, "")) for name in ("text", "literal"))
            found.jokes.append(TopicalJoke(joke_id, topic, *texts))
    if not found.jokes:
        raise UserError(f"No row of {path} has a topic. Fill the column `topic`.")
    return found


def with_keywords(corpus: Corpus) -> JokeFile:
    """The public corpora have no topics, so each joke's main noun stands in."""
    found = JokeFile([], [])
    for row in corpus_rows(corpus):
        if counts := Counter(noun for noun in nouns(row["text"]) if noun not in _VAGUE):
            keyword = max(counts, key=lambda noun: (counts[noun], len(noun)))
            found.jokes.append(TopicalJoke(row["id"], keyword, one_line(row["text"])))
        else:
            found.skipped.append(row["id"])
    return found
