"""Set-up to punchline, after FunLMs."""

from collections.abc import Sequence
from typing import Any

from inspect_ai import Task, task

from witbench.harness.benchmarks import TaskDefinition
from witbench.harness.data.controls import STOCK_LINES
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke
from witbench.harness.data.languages.names import language_code
from witbench.harness.data.splits import shuffled
from witbench.harness.items import Item, Kind
from witbench.harness.options import checked
from witbench.tasks.assembly import skipped_note, within_limit
from witbench.tasks.languages import build_jokes, language_request

INSTRUCTION = (
    "Finish this joke{language}. Reply with the punchline alone, in one short line.\n\n{setup}"
)


def to_items(jokes: Sequence[Joke], corpus: str | None = None, language: str = "en") -> list[Item]:
    others = shuffled([joke.punchline for joke in jokes])
    return [
        Item(
            id=joke.id,
            task=PUNCHLINE.name,
            position=position,
            parts={"setup": joke.setup},
            plain=joke.setup,
            instruction=INSTRUCTION.format(setup=joke.setup, language=language_request(language)),
            language=language,
            corpus=corpus,
            references=[joke.punchline] if joke.punchline else [],
            decoys=({"shuffled": other} if joke.punchline else {})
            | ({"constant": STOCK_LINES[language]} if language in STOCK_LINES else {})
            | ({"literal": joke.literal} if joke.literal else {}),
        )
        for position, (joke, other) in enumerate(zip(jokes, others, strict=True))
    ]


PUNCHLINE: TaskDefinition = TaskDefinition(
    name="punchline",
    kind=Kind.CONTINUATION,
    columns=("setup", "punchline"),
    prompt_name="set-up",
    grader_question="Which punchline makes the funnier joke of the set-up?",
    to_items=to_items,
    item_for=lambda text, _: to_items([Joke("1", text, "")])[0].without_answers(),
    item_in=lambda text, language: to_items([Joke("1", text, "")], language=language)[0],
)


@task
@checked
def punchline(
    data: str = "starter", split: str | None = None, language: str = "en", **scoring: Any
) -> Task:
    """Write the punchline of a set-up.

    Args:
        data: `starter`, a corpus name, or a file with `setup` and `punchline`, with `text`, or
            with `setup` alone.
        split: `train`, `validation` or `test`. Without it, a corpus gives its test split and a
            file gives every row.
        language: The code or English name of the data's language.
        scoring: `scorers`, as their names or `none`, and any option of those scorers.
    """
    language = language_code(language)
    found = select_jokes(data, split, PUNCHLINE.kind, language, keep_unanswered=True)
    notes = [
        skipped_note(found.skipped, "lack a set-up or a punchline, or are not labelled as jokes,"),
        "" if found.jokes[0].punchline else "The data has no punchlines, and so no references.",
    ]
    return build_jokes(
        PUNCHLINE,
        to_items(within_limit(found.jokes), found.corpus, language),
        {"data": found.source, "split": split},
        scoring,
        notes,
        data=found.label,
        training_split=found.training_split,
    )
