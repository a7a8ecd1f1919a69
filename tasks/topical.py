"""A joke on a topic, on a news headline or with given words, in any language."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inspect_ai import Task, task

from witbench.harness.benchmarks import TaskDefinition
from witbench.harness.data.controls import STOCK_LINES
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke, TopicalJoke
from witbench.harness.data.languages.names import language_code
from witbench.harness.data.splits import shuffled
from witbench.harness.items import WORDS, Item, Kind
from witbench.harness.options import checked
from witbench.tasks.assembly import skipped_note, within_limit
from witbench.tasks.languages import build_jokes, language_request


@dataclass(frozen=True)
class Wording:
    """A prompt is a frame, with a clause for each thing that the item asks for."""

    instruction: str
    clauses: Mapping[str, str]
    lead_in: str
    lead_in_clauses: Mapping[str, str]


ENGLISH = Wording(
    "Write a short, original joke{language}. Reply with the joke alone.\n\n{clauses}",
    {
        "topic": "Its topic: {}",
        "headline": "The news headline that it is about: {}",
        "words": "Words that it must contain: {}",
    },
    "A joke{language} {clauses}:",
    {"topic": "about {}", "headline": 'about the headline "{}"', "words": 'with the words "{}"'},
)
RUSSIAN = Wording(
    "Напиши шутку {clauses}",
    {"topic": "на тему: {}", "headline": "о новости: {}", "words": "со словами: {}"},
    "Шутка {clauses}:",
    {"topic": "на тему «{}»", "headline": "о новости «{}»", "words": "со словами «{}»"},
)
CONSTANTS = STOCK_LINES | {
    "en": "I decided to start a new life on Monday. All that is left is to choose which Monday.",
    "ru": "Решил начать новую жизнь с понедельника. Осталось выбрать, с какого именно.",
}

TOPICAL: TaskDefinition = TaskDefinition(
    name="topical",
    kind=Kind.TOPICAL_JOKE,
    columns=("topic", "text"),
    grader_question="Which is the funnier joke that is on the topic and has any given words?",
    scorers="wit,success,has_words,recited,repetition,unfinished,similarity,copying,diversity",
    beside=("has_words", "recited"),
    decoding={"max_tokens": 150},
    to_items=lambda jokes: to_items(jokes),
    item_for=lambda text, _: to_items([Joke("1", text, "")])[0],
    item_in=lambda text, language: to_items([Joke("1", text, "")], language=language)[0],
)


@task
@checked
def topical(
    data: str = "starter", split: str | None = None, language: str = "en", **scoring: Any
) -> Task:
    """Write a joke on a topic, on a headline, or with two given words.

    Args:
        data: `starter`, a corpus name, or a file with `topic`, `headline`, or `word1` and `word2`,
            and optionally `text`.
        split: As for `punchline`.
        language: The code or English name of the language of the data and of the jokes.
        scoring: As for `punchline`.
    """
    language = language_code(language)
    found = select_jokes(data, split, TOPICAL.kind, language, keep_unanswered=True)
    items = to_items(within_limit(found.jokes), found.corpus, language)
    notes = [skipped_note(found.skipped, "lack a topic, a headline or words")]
    if 0 < (lacking := sum(not item.references for item in items)) < len(items):
        notes.append(f"{lacking:,} items have no reference, so the controls made of those are off.")
    return build_jokes(
        TOPICAL,
        items,
        {"data": found.source, "split": split},
        scoring,
        notes,
        data=found.label,
        training_split=found.training_split,
    )


def to_items(jokes: Sequence[Joke], corpus: str | None = None, language: str = "en") -> list[Item]:
    grouped: dict[str, list[Joke]] = defaultdict(list)
    for joke in jokes:
        grouped[joke.id].append(joke)
    firsts = [max(group, key=lambda joke: bool(joke.punchline)) for group in grouped.values()]
    others = shuffled([j.punchline for j in firsts], groups=[j.setup for j in firsts])
    # One template must fit every item, so each has all the parts that any has, and a `topic`.
    blanks = {name: "" for joke in firsts for name in _parts(joke)}
    return [
        Item(
            id=joke.id,
            task=TOPICAL.name,
            position=position,
            parts=blanks | {"topic": joke.setup} | _parts(joke),
            plain=joke.setup,
            **_prompts(_parts(joke), language),
            language=language,
            corpus=corpus,
            references=[each.punchline for each in grouped[joke.id] if each.punchline],
            decoys=_decoys(grouped[joke.id], other if joke.punchline else None, language),
        )
        for position, (joke, other) in enumerate(zip(firsts, others, strict=True))
    ]


def _parts(joke: Joke) -> dict[str, str]:
    own = joke.parts if isinstance(joke, TopicalJoke) else ()
    return dict(own) or {"topic": joke.setup}


def _prompts(parts: dict[str, str], language: str) -> dict[str, Any]:
    wording = RUSSIAN if language == "ru" else ENGLISH
    asked = parts | {"words": ", ".join(parts[name] for name in WORDS if name in parts)}

    def filled(frame: str, clauses: Mapping[str, str], gap: str) -> str:
        own = (clause.format(asked[name]) for name, clause in clauses.items() if asked.get(name))
        return frame.format(language=language_request(language), clauses=gap.join(own))

    return {
        "instruction": filled(wording.instruction, wording.clauses, "\n"),
        "lead_in": filled(wording.lead_in, wording.lead_in_clauses, " "),
    }


def _decoys(jokes: Sequence[Joke], off_topic: str | None, language: str) -> dict[str, str]:
    decoys = {
        "constant": CONSTANTS.get(language),
        "shuffled": off_topic,
        "literal": next((joke.literal for joke in jokes if joke.literal), None),
    }
    return {control: text for control, text in decoys.items() if text is not None}
