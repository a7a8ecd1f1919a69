"""A joke from nothing, or from its first words, after Kazi et al."""

from collections.abc import Sequence
from typing import Any

from inspect_ai import Task, task

from witbench.harness.benchmarks import TaskDefinition
from witbench.harness.data.controls import STOCK_LINES
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke, two_parts
from witbench.harness.data.languages.names import language_code
from witbench.harness.data.splits import shuffled
from witbench.harness.errors import UserError
from witbench.harness.items import Item, Kind
from witbench.harness.options import checked
from witbench.tasks.assembly import MAX_ITEMS, skipped_note, within_limit
from witbench.tasks.languages import build_jokes, language_request

INSTRUCTION = "Tell a short, original joke{language}. Reply with the joke alone."
WITH_OPENING = INSTRUCTION + " Start it with exactly these words: {opening}"
LEAD_IN = "A short joke{language}:"
CONSTANTS = STOCK_LINES | {"en": "I wrote a joke about repetition. You may have heard it before."}

OPEN_JOKE: TaskDefinition = TaskDefinition(
    name="open_joke",
    kind=Kind.WHOLE_JOKE,
    columns=("text",),
    prompt_name="topic",
    scorers="wit,success,recited,identifier_rate,copying,diversity",
    beside=("recited", "identifier_rate", "second_identifier_rate"),
    to_items=lambda jokes: to_items(jokes),
    item_for=lambda text, _: _item("1", 0, text, None, "en"),
    item_in=lambda text, language: _item("1", 0, text, None, language),
)


@task
@checked
def open_joke(
    data: str = "starter",
    split: str | None = None,
    n: int | None = None,
    opening_words: int = 0,
    language: str = "en",
    **scoring: Any,
) -> Task:
    """Tell a joke.

    Args:
        data: `starter`, a corpus name, or a file with `text`. Its jokes give the openings and
            the controls' answers.
        split: As for `punchline`.
        n: How many jokes to ask for. The default is as many as the data has.
        opening_words: How many of a joke's first words the system is given, up to half of them.
        language: As for `punchline`.
        scoring: As for `punchline`.
    """
    _check_count("n", 1 if n is None else n, least=1)
    _check_count("opening_words", opening_words, least=0)
    language = language_code(language)
    if opening_words and language in ("zh", "ja", "th"):
        raise UserError("This language has no spaces to count words by. Leave out `opening_words`.")
    found = select_jokes(data, split, OPEN_JOKE.kind, language)
    jokes = within_limit(found.jokes[:n])
    items = to_items(jokes, found.corpus, opening_words, found.others, language)
    items += _beyond_the_data(items, n or 0)
    asked = {"data": found.source, "split": split, "n": n, "opening_words": opening_words}
    notes = [skipped_note(found.skipped, "lack a text or a label")]
    if not items[-1].references:
        notes.append(f"The data has only {len(found.jokes):,} jokes, too few for all controls.")
    return build_jokes(
        OPEN_JOKE,
        items,
        asked,
        scoring,
        notes,
        data=found.label + f", from {opening_words} opening words" * (opening_words > 0),
        training_split=found.training_split,
    )


def to_items(
    jokes: Sequence[Joke],
    corpus: str | None = None,
    given: int = 0,
    plain: Sequence[Joke] = (),
    language: str = "en",
) -> list[Item]:
    """Another item's whole joke would be a good answer, so `shuffled` swaps punchlines only."""
    parts = [two_parts(joke.text) for joke in jokes]
    others = shuffled([punchline for _, punchline in parts])
    items = []
    for position, (joke, (setup, _), other) in enumerate(zip(jokes, parts, others, strict=True)):
        tokens = joke.text.split()
        opening = " ".join(tokens[: min(given, len(tokens) // 2)])
        item = _item(joke.id, position, opening, corpus, language)
        decoys = {"shuffled": f"{setup} {other}", **item.decoys}
        if joke.literal:
            decoys["literal"] = f"{joke.setup} {joke.literal}"
        elif plain and not given:
            decoys["literal"] = plain[position % len(plain)].text
        items.append(item.model_copy(update={"references": [joke.text], "decoys": decoys}))
    return items


def _item(item_id: str, position: int, opening: str, corpus: str | None, language: str) -> Item:
    instruction, named = WITH_OPENING if opening else INSTRUCTION, language_request(language)
    return Item(
        id=item_id,
        task=OPEN_JOKE.name,
        position=position,
        parts={"opening": opening},
        plain=opening,
        lead_in=f"{LEAD_IN.format(language=named)} {opening}".strip(),
        instruction=instruction.format(opening=opening, language=named),
        language=language,
        corpus=corpus,
        decoys={"constant": CONSTANTS[language]} if language in CONSTANTS else {},
    )


def _beyond_the_data(items: Sequence[Item], n: int) -> list[Item]:
    """They take the openings in turn again, and have no reference."""
    like = {position: items[position % len(items)] for position in range(len(items), n)}
    return [
        _item(f"{i.id}#{at // len(items) + 1}", at, i.plain, i.corpus, i.language)
        for at, i in like.items()
    ]


def _check_count(name: str, count: object, least: int) -> None:
    if type(count) is not int or not least <= count <= MAX_ITEMS:
        raise UserError(f"`{name}` is {count!r}. Give a whole number, {least} to {MAX_ITEMS:,}.")
