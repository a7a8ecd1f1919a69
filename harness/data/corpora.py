"""Jokes by corpus name or path, and their splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.data.catalogue import CORPORA, Corpus, corpora_for
from witbench.harness.data.corpus_files import corpus_rows, fetch
from witbench.harness.data.jokes import Joke, JokeFile, distinct, jokes_from_rows, read_jokes
from witbench.harness.data.splits import check_split, near_any, split_of
from witbench.harness.data.topical_jokes import read_topical, with_keywords
from witbench.harness.data.whole_jokes import Labelled, long_and_distinct, read_labelled
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import Kind
from witbench.harness.text import normalise

STARTER = "starter"
_STARTERS = {Kind.CONTINUATION: "punchline.csv", Kind.TOPICAL_JOKE: "topical_ru.csv"}


@dataclass(frozen=True)
class Selection:
    jokes: list[Joke]
    skipped: list[str]
    label: str
    source: str
    """The name, or the path in full."""
    corpus: str | None
    """The source again, if it has a training split that these jokes are not part of."""
    training_split: str = ""
    """A hash of that split, on which the verdicts on copying depend."""
    others: Sequence[Joke] = ()
    """The texts of the same split that the data marks as no joke."""


def select_jokes(data: str, split: str | None, kind: Kind = Kind.CONTINUATION) -> Selection:
    """What `-T data=` and `-T split=` mean."""
    check_split(split)
    found, is_named = load_jokes(data, kind), data in (STARTER, *corpora_for(kind))
    source = data if is_named else str(data_file(data))
    label = "starter (model-written)" if data == STARTER else Path(source).name
    others = found.others if isinstance(found, Labelled) else []
    if split is None and (not is_named or _all_test(data)):
        return Selection(found.jokes, found.skipped, label, source, None, others=others)
    split = split or "test"
    if not (jokes := in_split(found.jokes, split, data)):
        raise UserError(f"{label} has no jokes in its {split} split. Leave out `split`.")
    corpus = None if split == "train" or _all_test(data) else source
    train = digest([joke.text for joke in in_split(found.jokes, "train", data)]) if corpus else ""
    skipped = [] if is_named else found.skipped
    others = in_split(others, split, data)
    return Selection(jokes, skipped, f"{label} {split}", source, corpus, train, others)


def load_jokes(data: str, kind: Kind = Kind.CONTINUATION) -> JokeFile:
    """Every joke of the starter set, a named corpus or a user's file."""
    if kind is Kind.WHOLE_JOKE:
        return load_labelled(data)
    if data in corpora_for(kind):
        return _corpus_jokes(CORPORA[data], fetch(CORPORA[data]))
    path = starter_file(_STARTERS[kind]) if data == STARTER else data_file(data, kind)
    return read_topical(path) if kind is Kind.TOPICAL_JOKE else read_jokes(path)


def load_labelled(data: str) -> Labelled:
    """Whole English jokes, and any other texts that the data has beside them."""
    if data in corpora_for(Kind.WHOLE_JOKE):
        return _corpus_texts(CORPORA[data], fetch(CORPORA[data]))
    is_starter = data == STARTER
    return read_labelled(
        starter_file(_STARTERS[Kind.CONTINUATION])
        if is_starter
        else data_file(data, Kind.WHOLE_JOKE)
    )


@cache
def _corpus_texts(corpus: Corpus, path: Path) -> Labelled:
    """`path` is for the cache to go by."""
    found = read_labelled(*(part.path for part in corpus.parts))
    return Labelled(long_and_distinct(found.jokes), found.skipped, long_and_distinct(found.others))


def starter_file(name: str) -> Path:
    return Path(str(files("witbench.tasks") / STARTER / name))


def data_file(data: str, kind: Kind = Kind.CONTINUATION) -> Path:
    path = workspace.user_path(data)
    if not path.is_file():
        raise UserError(
            f"{data!r} is neither a corpus of this task nor a file ({path}). "
            f"Give a path, or one of: starter, {', '.join(corpora_for(kind))}."
        )
    return path


@cache
def _corpus_jokes(corpus: Corpus, path: Path) -> JokeFile:
    if corpus.kind is Kind.TOPICAL_JOKE:
        found = with_keywords(corpus)
    elif corpus.joke_flag is None:
        found = read_jokes(path)
    else:
        found = jokes_from_rows(corpus_rows(corpus), path, whole=True)
    return JokeFile(distinct(found.jokes), found.skipped)


def _all_test(data: str) -> bool:
    return data == STARTER or (data in CORPORA and CORPORA[data].all_test)


def in_split(jokes: Sequence[Joke], split: str, data: str) -> list[Joke]:
    if _all_test(data):
        return list(jokes) if split == "test" else []
    return [joke for joke in jokes if split_of(joke.key) == split]


def away_from(jokes: Sequence[Joke], held_out: Sequence[Joke]) -> list[Joke]:
    """The jokes that neither share a set-up with a held-out joke nor retell one."""
    setups = {normalise(joke.key) for joke in held_out}
    near = near_any([joke.text for joke in jokes], [joke.text for joke in held_out])
    return [
        joke
        for joke, is_near in zip(jokes, near, strict=True)
        if not is_near and normalise(joke.key) not in setups
    ]


def training_split(data: str, kind: Kind = Kind.CONTINUATION) -> list[Joke]:
    """What no output may copy. It depends on the corpus alone, so all systems meet the same."""
    jokes = load_jokes(data, kind).jokes
    return away_from(in_split(jokes, "train", data), in_split(jokes, "test", data))
