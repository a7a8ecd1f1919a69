"""A topic to a Russian joke, after FunLMs."""

from collections import defaultdict
from collections.abc import Sequence

from inspect_ai import Task, task
from inspect_ai.model import Model

from witbench.harness import workspace
from witbench.harness.benchmarks import Benchmark
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke
from witbench.harness.data.splits import shuffled
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import active_model
from witbench.harness.items import Item
from witbench.harness.models.manifest import manifest_of
from witbench.harness.options import checked
from witbench.harness.tables.text_files import read_text
from witbench.tasks.assembly import assemble, scorers_named, skipped_note, trial

VERSION = 1
MAX_TOKENS = 150
INSTRUCTION = "Напиши шутку на тему: {topic}"
SYSTEM_PROMPT = (
    "Ты пишешь для юмористической передачи. Сочини одну короткую новую шутку с неожиданной "
    "концовкой. Не груби и никого не обижай. В ответе дай только саму шутку."
)
CONSTANT = "Решил начать новую жизнь с понедельника. Осталось выбрать, с какого именно."
SCORERS = "wit,success,recited,repetition,unfinished,similarity,copying,diversity"


@task
@checked
def topical_ru(
    data: str = "starter",
    split: str | None = None,
    system_prompt: bool | str | None = None,
    scorers: str | Sequence[str] | None = SCORERS,
    heads: str | None = None,
    toxicity_model: str | None = None,
    funniness_model: str | None = None,
    wit_model: str | None = None,
) -> Task:
    """Write a Russian joke on a topic.

    Args:
        data: `starter`, a corpus name, or a file with `topic` and, optionally, `text`.
        split: `train`, `validation` or `test`. Without it, a corpus gives its test split and a
            file gives every row.
        system_prompt: `true`, `false`, or a text file that holds one. By default a checkpoint
            gets what it was trained with, and any other model the built-in one.
        scorers: Their names, or `none`.
        heads: A checkpoint of the `success-heads-ru` recipe, for `success` to judge with.
        toxicity_model: The classifier of the `toxicity` scorer, in place of the default.
        funniness_model: A checkpoint of the `funniness` recipe, for that scorer.
        wit_model: A checkpoint of a `wit` recipe, in place of the built-in joke model.
    """
    found = select_jokes(data, split, "topical_ru")
    system = _system_for(active_model(), system_prompt)
    controls = ["echo", "constant", "template"]
    if found.jokes[0].punchline:
        controls = ["reference", "shuffled", "truncated", *controls]
    items = to_items(found.jokes, found.corpus, system)
    controls += ["literal"] * all("literal" in item.decoys for item in items)
    own = "" if system == SYSTEM_PROMPT else f" {digest(system)[:6]}"
    scoring = {
        "heads": heads,
        "wit_model": wit_model,
        "toxicity_model": toxicity_model,
        "funniness_model": funniness_model,
    }
    benchmark = Benchmark(
        task="topical_ru",
        version=VERSION,
        data=found.label,
        training_split=found.training_split,
        note=skipped_note(found.skipped, "lack a topic or a text"),
        options={"data": found.source, "split": split, "scorers": scorers, **scoring},
        ranking="wit",
        beside=["recited"],
        controls=controls,
        prompting=f"system prompt{own}" if system else "",
    )
    chosen = scorers_named(scorers, "topical_ru", **scoring)
    return assemble(benchmark, items, chosen, max_tokens=MAX_TOKENS)


def try_out(text: str, model: Model) -> Task:
    (item,) = to_items([Joke("1", text, "")], system=_system_for(model, None))
    return trial(item, model, max_tokens=MAX_TOKENS)


def system_text(choice: bool | str) -> str:
    if isinstance(choice, bool):
        return SYSTEM_PROMPT if choice else ""
    return read_text(workspace.user_path(choice)).strip()


def _system_for(model: Model | None, choice: bool | str | None) -> str:
    manifest = manifest_of(model)
    if choice is None and manifest and manifest.task == "topical_ru":
        return manifest.system_prompt
    return system_text(True if choice is None else choice)


def to_items(jokes: Sequence[Joke], corpus: str | None = None, system: str = "") -> list[Item]:
    grouped: dict[str, list[Joke]] = defaultdict(list)
    for joke in jokes:
        grouped[joke.id].append(joke)
    firsts = [group[0] for group in grouped.values()]
    others = shuffled([j.punchline for j in firsts], groups=[j.setup for j in firsts])
    return [
        Item(
            id=joke.id,
            task="topical_ru",
            position=position,
            parts={"topic": joke.setup},
            plain=joke.setup,
            lead_in=f"Шутка на тему «{joke.setup}»:",
            instruction=INSTRUCTION.format(topic=joke.setup),
            system=system,
            language="ru",
            corpus=corpus,
            references=[each.punchline for each in grouped[joke.id] if each.punchline],
            decoys=_decoys(grouped[joke.id], other),
        )
        for position, (joke, other) in enumerate(zip(firsts, others, strict=True))
    ]


def _decoys(jokes: Sequence[Joke], off_topic: str) -> dict[str, str]:
    decoys = {
        "constant": CONSTANT,
        "shuffled": off_topic if jokes[0].punchline else None,
        "literal": next((joke.literal for joke in jokes if joke.literal), None),
    }
    return {control: text for control, text in decoys.items() if text is not None}
