"""Jokes by corpus name or path, and their splits."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.catalogue import CORPORA, Corpus, fetch
from witbench.harness.errors import UserError
from witbench.harness.jokes import Joke, JokeFile, jokes_from_rows, read_jokes
from witbench.harness.splits import Split, near_any, split_of
from witbench.harness.tables import read_table
from witbench.harness.text import normalise


def load_jokes(data: str) -> JokeFile:
    """Every joke of a named corpus or of a user's file."""
    if data in CORPORA:
        return _corpus_jokes(CORPORA[data], fetch(CORPORA[data]))
    return read_jokes(data_file(data))


def data_file(data: str) -> Path:
    path = workspace.user_path(data)
    if not path.is_file():
        raise UserError(
            f"{data!r} is neither a corpus nor a file ({path}). "
            f"Give a path, or one of: starter, {', '.join(CORPORA)}."
        )
    return path


@cache
def _corpus_jokes(corpus: Corpus, path: Path) -> JokeFile:
    if corpus.joke_flag is None:
        found = read_jokes(path)
    else:
        rows = read_table(path, ("text", corpus.joke_flag)).rows
        numbered = [{**row, "id": str(number)} for number, row in enumerate(rows, start=1)]
        flagged = [row for row in numbered if row[corpus.joke_flag] == "True"]
        found = jokes_from_rows(flagged, path, whole=True)
    distinct: dict[str, Joke] = {}
    for joke in found.jokes:
        distinct.setdefault(normalise(joke.text), joke)
    return JokeFile(list(distinct.values()), found.skipped)


def in_split(jokes: Sequence[Joke], split: Split, data: str) -> list[Joke]:
    if data in CORPORA and CORPORA[data].all_test:
        return list(jokes) if split == "test" else []
    return [joke for joke in jokes if split_of(joke.setup) == split]


def away_from(jokes: Sequence[Joke], held_out: Sequence[Joke]) -> list[Joke]:
    """The jokes that neither share a set-up with a held-out joke nor retell one."""
    setups = {normalise(joke.setup) for joke in held_out}
    near = near_any([joke.text for joke in jokes], [joke.text for joke in held_out])
    return [
        joke
        for joke, is_near in zip(jokes, near, strict=True)
        if not is_near and normalise(joke.setup) not in setups
    ]


def training_split(data: str) -> list[Joke]:
    """What no output may copy. It depends on the corpus alone, so all systems meet the same."""
    jokes = load_jokes(data).jokes
    return away_from(in_split(jokes, "train", data), in_split(jokes, "test", data))
