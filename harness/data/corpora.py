"""Jokes by corpus name or path, and their splits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.data.catalogue import CORPORA, Corpus, corpora_for
from witbench.harness.data.downloads import fetch
from witbench.harness.data.jokes import Joke, distinct, long_and_distinct
from witbench.harness.data.languages.identifying import other_language, require_language
from witbench.harness.data.languages.names import NAMES
from witbench.harness.data.prompts import jokes_or_setups, topical_jokes
from witbench.harness.data.reading import JokeFile, divided_jokes, whole_jokes
from witbench.harness.data.splits import check_split, near_any, split_of
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import Kind
from witbench.harness.tables.headers import file_of
from witbench.harness.text import normalise

STARTER = "starter"
_READERS: dict[Kind, Callable[[Corpus | Path], JokeFile]] = {
    Kind.CONTINUATION: divided_jokes,
    Kind.WHOLE_JOKE: whole_jokes,
    Kind.TOPICAL_JOKE: topical_jokes,
}
_STARTERS = {
    Kind.CONTINUATION: {"en": "punchline.csv"},
    Kind.WHOLE_JOKE: {"en": "punchline.csv"},
    Kind.TOPICAL_JOKE: {"ru": "topical_ru.csv", "en": "topical.csv"},
}
"""Each kind's starter sets, by language. The first is read where no language is given."""


@dataclass(frozen=True)
class Selection:
    jokes: list[Joke]
    skipped: list[str]
    label: str
    source: str
    """The corpus's name, or the file's full path."""
    corpus: str | None
    """The source again, if it has a training split that these jokes are not part of."""
    training_split: str = ""
    """A hash of that split, on which the verdicts on copying depend."""
    others: Sequence[Joke] = ()
    """The texts of the same split that the data marks as no joke."""


def select_jokes(
    data: str,
    split: str | None,
    kind: Kind = Kind.CONTINUATION,
    language: str | None = None,
    *,
    keep_unanswered: bool = False,
) -> Selection:
    """Select the jokes that `-T data=` and `-T split=` name.

    Args:
        language: Data that is in another is refused.
        keep_unanswered: A file may have prompts with no joke or punchline to them.
    """
    check_split(split)
    is_named = data in (STARTER, *corpora_for(kind))
    if keep_unanswered and not is_named:
        found = _prompts(data_file(data, kind), kind)
    else:
        found = load_jokes(data, kind, language)
    if language and data != STARTER:
        require_language(data, _language_of(data, found.jokes, language), language)
    source = data if is_named else str(data_file(data))
    label = "starter (model-written)" if data == STARTER else Path(source).name
    if split is None and (not is_named or _all_test(data)):
        return Selection(found.jokes, found.skipped, label, source, None, others=found.others)
    split = split or "test"
    if not (jokes := in_split(found.jokes, split, data)):
        raise UserError(f"{label} has no jokes in its {split} split. Leave out `split`.")
    is_blind = kind is Kind.CONTINUATION and not jokes[0].punchline
    corpus = None if split == "train" or _all_test(data) or is_blind else source
    train = digest([joke.text for joke in in_split(found.jokes, "train", data)]) if corpus else ""
    skipped = [] if is_named else found.skipped
    others = in_split(found.others, split, data)
    return Selection(jokes, skipped, f"{label} {split}", source, corpus, train, others)


def _prompts(path: Path, kind: Kind) -> JokeFile:
    if kind is Kind.TOPICAL_JOKE:
        return topical_jokes(path, keep_unanswered=True)
    return jokes_or_setups(path)


def _language_of(data: str, jokes: Sequence[Joke], expected: str) -> str | None:
    """References show the language that is wanted. Only without them do the prompts decide."""
    texts = [joke.text for joke in jokes if joke.text] or [joke.setup for joke in jokes]
    return CORPORA[data].language if data in CORPORA else other_language(texts, expected)


def load_jokes(data: str, kind: Kind = Kind.CONTINUATION, language: str | None = None) -> JokeFile:
    """Load every joke of the starter set, a named corpus or a user's file."""
    if data in corpora_for(kind):
        return _corpus_jokes(CORPORA[data], kind, fetch(CORPORA[data]))
    return _READERS[kind](_starter_of(kind, language) if data == STARTER else data_file(data, kind))


def _starter_of(kind: Kind, language: str | None) -> Path:
    sets = _STARTERS[kind]
    if language and language not in sets:
        raise UserError(
            f"This task has no starter set in {NAMES[language]}. Give `data` a file of your own, "
            "or leave out `language`."
        )
    return starter_file(sets[language or next(iter(sets))])


def held_out_jokes(data: str, kind: Kind) -> list[Joke]:
    """Give the test items of a corpus, or those of all starter sets that such data could hold."""
    own = in_split(load_jokes(data, kind).jokes, "test", data)
    # An English joke on a topic can turn up among set-ups and punchlines too.
    return own + load_jokes(data, Kind.TOPICAL_JOKE, "en").jokes if data == STARTER else own


def load_labelled(data: str) -> JokeFile:
    """Load whole English jokes, and any other texts that the data has beside them."""
    return load_jokes(data, Kind.WHOLE_JOKE)


@cache
def _corpus_jokes(corpus: Corpus, kind: Kind, path: Path) -> JokeFile:
    """`path` only keys the cache, since the folder of corpora can change."""
    found = _READERS[kind](corpus)
    keep = long_and_distinct if kind is Kind.WHOLE_JOKE else distinct
    return JokeFile(keep(found.jokes), found.skipped, keep(found.others))


def starter_file(name: str) -> Path:
    return Path(str(files("witbench.tasks") / STARTER / name))


def data_file(data: str, kind: Kind = Kind.CONTINUATION) -> Path:
    path = workspace.user_path(data)
    if not file_of(path).is_file():
        raise UserError(
            f"{data!r} is neither a corpus of this task nor a file ({path}). "
            f"Give a path, or one of: starter, {', '.join(corpora_for(kind))}."
        )
    return path


def _all_test(data: str) -> bool:
    return data == STARTER or (data in CORPORA and CORPORA[data].all_test)


def in_split(jokes: Sequence[Joke], split: str, data: str) -> list[Joke]:
    if _all_test(data):
        return list(jokes) if split == "test" else []
    return [joke for joke in jokes if split_of(joke.key) == split]


def away_from(jokes: Sequence[Joke], held_out: Sequence[Joke]) -> list[Joke]:
    """Keep the jokes that neither share a set-up with a held-out joke nor retell one."""
    setups = {normalise(joke.key) for joke in held_out}
    near = near_any([joke.text for joke in jokes], [joke.text for joke in held_out])
    return [
        joke
        for joke, is_near in zip(jokes, near, strict=True)
        if not is_near and normalise(joke.key) not in setups
    ]


def training_split(data: str, kind: Kind = Kind.CONTINUATION) -> list[Joke]:
    """Give the jokes that no output may copy. They depend on the corpus, not on the system."""
    jokes = load_jokes(data, kind).jokes
    return away_from(in_split(jokes, "train", data), in_split(jokes, "test", data))
