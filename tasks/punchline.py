"""English set-up to punchline, after FunLMs."""

from collections.abc import Sequence
from typing import Any

from inspect_ai import Task, task

from witbench.harness.benchmarks import TaskDefinition
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke
from witbench.harness.data.splits import shuffled
from witbench.harness.items import Item, Kind
from witbench.harness.options import checked
from witbench.tasks.assembly import build, skipped_note, within_limit

INSTRUCTION = "Finish this joke. Reply with the punchline alone, in one short line.\n\n{setup}"
CONSTANT = "It seemed like a good idea at the time."


def to_items(jokes: Sequence[Joke], corpus: str | None = None) -> list[Item]:
    others = shuffled([joke.punchline for joke in jokes])
    return [
        Item(
            id=joke.id,
            task=PUNCHLINE.name,
            position=position,
            parts={"setup": joke.setup},
            plain=joke.setup,
            instruction=INSTRUCTION.format(setup=joke.setup),
            corpus=corpus,
            references=[joke.punchline],
            decoys={"shuffled": other, "constant": CONSTANT}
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
)


@task
@checked
def punchline(data: str = "starter", split: str | None = None, **scoring: Any) -> Task:
    """Write the punchline of a set-up.

    Args:
        data: `starter`, a corpus name, or a file with `setup` and `punchline`, or with `text`.
        split: `train`, `validation` or `test`. Without it, a corpus gives its test split and a
            file gives every row.
        scoring: `scorers`, as their names or `none`, and any option of those scorers.
    """
    found = select_jokes(data, split, PUNCHLINE.kind)
    return build(
        PUNCHLINE,
        to_items(within_limit(found.jokes), found.corpus),
        {"data": found.source, "split": split},
        scoring,
        data=found.label,
        training_split=found.training_split,
        note=skipped_note(
            found.skipped, "lack a set-up or a punchline, or are not labelled as jokes,"
        ),
    )
