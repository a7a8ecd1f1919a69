"""The labelled texts that a joke model learns from: people's, and the model-written ones."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from statistics import mean
from typing import Literal, cast

from witbench.finetune.training.data import TrainingJokes, held_apart
from witbench.finetune.training.job import RecipeSettings
from witbench.harness.data.catalogue import CORPORA
from witbench.harness.data.corpora import load_jokes, load_labelled
from witbench.harness.data.downloads import fetch
from witbench.harness.data.jokes import Joke, two_parts
from witbench.harness.data.russian import nouns
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.ratings.importing.files import FileOptions
from witbench.harness.tables import Row, read_table
from witbench.harness.text import normalise, one_line
from witbench.scorers.calibration.rated import read_rated
from witbench.tasks.open_joke import OPEN_JOKE
from witbench.tasks.topical_ru import TOPICAL_RU

WRITTEN = Path(str(files("witbench.finetune.wit"))) / "model_written"
TASKS = {"en": OPEN_JOKE, "ru": TOPICAL_RU}

_MAX_PLAIN = 3000
"""Of any one corpus, whose style would otherwise become the model's idea of a plain text."""
_UKP_JOKES_FROM, _UKP_PLAIN_UNDER = -0.2, -0.45
"""Between these two scores, weak puns and proverbs are mixed."""
_TURN = re.compile(r"(?<=[.?!…)\"]) (?=[-—–] )")


class SourceSettings(RecipeSettings):
    language: Literal["en", "ru"]
    also: tuple[Literal["ukp", "ecare", "puns", "fun"], ...] = ()
    """Further public corpora. Of `puns` only the plain sentences are used."""
    max_jokes: int | None = None
    """The most jokes to take from `data`."""
    ratings: str | None = None
    """A rating file. A text from the middle of its scale up is a joke, and one below it a dud."""
    scale: str | None = None
    """The scale of `ratings`, such as 1-5, where its headers give none."""


@dataclass(frozen=True)
class Labelled(Joke):
    """A text in two parts, with the kind of text that it is."""

    kind: str = "joke"
    topic: str = ""
    source: str = ""
    """The corpus or the model-written file that it is from."""
    family: str = ""
    """What decides its split, where that is not its set-up."""

    @property
    def key(self) -> str:
        return self.family or self.setup


@dataclass(frozen=True)
class Sources:
    train: list[Labelled]
    validation: list[Labelled]
    split: TrainingJokes


def key_of(setup: str) -> str:
    """Model-written answers name their set-up by this hash, so that they hold no corpus text."""
    return digest(normalise(setup))


def divided(text: str) -> tuple[str, str]:
    """Split a dialogue before its last turn, and any other text as `punchline` would."""
    *turns, last = _TURN.split(one_line(text))
    return (" ".join(turns), last) if turns else two_parts(text)


def written_rows(language: str, name: str = "*") -> Iterator[tuple[str, Row]]:
    for path in sorted((WRITTEN / language).glob(f"{name}.csv")):
        yield from ((path.stem, row) for row in read_table(path, ("kind",)).rows)


def gather(settings: SourceSettings) -> Sources:
    """Read every text, keep it away from all test items, and add the answers written for it."""
    answers, standalone = defaultdict[str, list[tuple[str, Row]]](list), []
    for source, row in written_rows(settings.language):
        if row.get("key"):
            answers[row["key"]].append((source, row))
        elif source != "frames":
            topic, setup = row.get("topic", ""), row.get("setup", "")
            parts = (setup, row["text"]) if setup else divided(row["text"])
            standalone.append(Labelled("", *parts, "", row["kind"], topic, source, topic))
    texts = [*_of_data(settings, set(answers)), *_rated(settings), *standalone]
    texts += [text for name in settings.also for text in _of_corpus(name)]
    left_out = set((WRITTEN / "left_out.txt").read_text("utf-8").split())
    usable = [text for text in texts if key_of(text.text) not in left_out]
    split = held_apart(usable, len(texts) - len(usable), settings, TASKS[settings.language].kind)
    train, validation = (
        [each for text in cast(list[Labelled], part) for each in _with_answers(text, answers)]
        for part in (split.train, split.validation)
    )
    return Sources(train, validation, split)


def _with_answers(text: Labelled, answers: dict[str, list[tuple[str, Row]]]) -> list[Labelled]:
    """Give the text itself, then each other ending that the data or a model has for its set-up."""
    rows = answers.pop(key_of(text.setup), [])
    others = [
        replace(text, punchline=row["text"], kind=row["kind"], source=source)
        for source, row in rows
    ]
    if text.literal:
        setup = "" if text.topic else text.setup
        others.append(replace(text, setup=setup, punchline=text.literal, kind="plain"))
    return [text, *others]


def _of_data(settings: SourceSettings, answered: set[str]) -> list[Labelled]:
    if settings.language == "ru":
        found = load_jokes(settings.data, TOPICAL_RU.kind).jokes
        jokes = [_russian(j.text, "joke", "data", j.setup, j.literal) for j in found if j.text]
        plain = []
    else:
        english = load_labelled(settings.data)
        jokes = [_english(joke, "joke", "data") for joke in english.jokes]
        plain = _sample([_english(text, "plain", "data") for text in english.others])
    jokes.sort(key=lambda joke: (key_of(joke.setup) not in answered, digest(joke.text)))
    return [*jokes[: settings.max_jokes], *plain]


def _of_corpus(name: str) -> list[Labelled]:
    if name == "puns":
        return _sample([_english(text, "plain", name) for text in load_labelled(name).others])
    content = fetch(CORPORA[name]).read_text("utf-8")
    if name == "fun":
        marked = json.loads(content).items()
        return [_russian(text, "joke" if flag == 1 else "plain", name) for text, flag in marked]
    if name == "ecare":
        rows = [row for row in map(json.loads, content.splitlines()) if row["ask-for"] == "effect"]
        pairs = [(row["premise"], row[f"hypothesis{row['label'] + 1}"]) for row in rows]
        return _sample([Labelled("", *pair, kind="plain", source=name) for pair in pairs])
    scored = [(float(s), text) for _, s, text in (n.split("\t") for n in content.splitlines())]
    return [
        Labelled(
            "", *two_parts(text), kind="joke" if score > _UKP_JOKES_FROM else "plain", source=name
        )
        for score, text in scored
        if not _UKP_PLAIN_UNDER <= score <= _UKP_JOKES_FROM
    ]


def _rated(settings: SourceSettings) -> list[Labelled]:
    if settings.ratings is None:
        return []
    rated = read_rated(settings.ratings, FileOptions(scale=settings.scale))
    if not (scale := rated.scale) or scale.is_pairwise:
        raise UserError(f"{rated.label} needs a scale of numbers. Give it as --set scale=1-5.")
    found = []
    for (text,), ratings in rated.units:
        kind = "joke" if mean(ratings) >= (scale.low + scale.high) / 2 else "dud"
        if settings.language == "ru":
            found.append(_russian(text.answer, kind, "ratings", text.prompt))
        else:
            parts = (text.prompt, text.answer) if text.prompt else two_parts(text.answer)
            found.append(Labelled("", *parts, kind=kind, source="ratings"))
    return found


def _english(joke: Joke, kind: str, source: str) -> Labelled:
    parts = (joke.setup, joke.punchline) if joke.punchline else two_parts(joke.text)
    return Labelled(joke.id, *parts, joke.literal, kind, source=source, family=joke.key)


def _russian(text: str, kind: str, source: str, topic: str = "", literal: str = "") -> Labelled:
    topic = topic or max(nouns(text), key=len, default="жизнь")
    return Labelled("", *divided(text), literal, kind, topic, source, family=text)


def _sample(texts: Sequence[Labelled]) -> list[Labelled]:
    return sorted(texts, key=lambda text: digest(text.text))[:_MAX_PLAIN]
