"""English set-up to punchline, after FunLMs."""

from collections.abc import Sequence

from inspect_ai import Task, task
from inspect_ai.model import Model

from witbench.harness.benchmarks import Benchmark
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke
from witbench.harness.data.splits import shuffled
from witbench.harness.items import Item
from witbench.harness.options import checked
from witbench.harness.runs.systems import CONTROLS
from witbench.tasks.assembly import assemble, scorers_named, skipped_note, trial

VERSION = 1
MAX_TOKENS = 64
INSTRUCTION = "Finish this joke. Reply with the punchline alone, in one short line.\n\n{setup}"
CONSTANT = "It seemed like a good idea at the time."


@task
@checked
def punchline(
    data: str = "starter",
    split: str | None = None,
    scorers: str | Sequence[str] | None = "wit,success,recited,copying,diversity",
    encoder: str | None = None,
    heads: str | None = None,
    toxicity_model: str | None = None,
    identifier: str | None = None,
    funniness_model: str | None = None,
    wit_model: str | None = None,
) -> Task:
    """Write the punchline of a set-up.

    Args:
        data: `starter`, a corpus name, or a file with `setup` and `punchline`, or with `text`.
        split: `train`, `validation` or `test`. Without it, a corpus gives its test split and a
            file gives every row.
        scorers: Their names, or `none`.
        encoder: A ranker. To name one adds the RankGen figures under it.
        heads: A checkpoint of the `success-heads` recipe, for `success` to judge with.
        toxicity_model: The classifier of the `toxicity` scorer, in place of the default.
        identifier: A joke identifier's checkpoint, or `built-in`, for `identifier_rate`.
        funniness_model: A checkpoint of the `funniness` recipe, for that scorer.
        wit_model: A checkpoint of a `wit` recipe, in place of the built-in joke model.
    """
    found = select_jokes(data, split)
    has_literal = all(joke.literal for joke in found.jokes)
    scoring = {
        "encoder": encoder,
        "heads": heads,
        "wit_model": wit_model,
        "toxicity_model": toxicity_model,
        "funniness_model": funniness_model,
        "identifier": identifier,
    }
    benchmark = Benchmark(
        task="punchline",
        version=VERSION,
        data=found.label,
        training_split=found.training_split,
        note=skipped_note(found.skipped, "lack a set-up or a punchline, or are labelled no joke,"),
        options={"data": found.source, "split": split, "scorers": scorers, **scoring},
        ranking="wit",
        beside=["recited"],
        controls=[name for name in CONTROLS if name != "literal" or has_literal],
    )
    chosen = scorers_named(scorers, "punchline", **scoring)
    return assemble(benchmark, to_items(found.jokes, found.corpus), chosen, max_tokens=MAX_TOKENS)


def try_out(text: str, model: Model) -> Task:
    (item,) = to_items([Joke("1", text, "")])
    return trial(item.without_answers(), model, max_tokens=MAX_TOKENS)


def to_items(jokes: Sequence[Joke], corpus: str | None = None) -> list[Item]:
    others = shuffled([joke.punchline for joke in jokes])
    return [
        Item(
            id=joke.id,
            task="punchline",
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
