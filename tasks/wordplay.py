"""English pun to its translation, as in the CLEF JOKER lab."""

from collections.abc import Sequence

from inspect_ai import Task, task
from inspect_ai.model import Model

from witbench.harness.benchmarks import Benchmark
from witbench.harness.data.joker_files import Pun
from witbench.harness.data.languages import find_language
from witbench.harness.data.puns import select_puns
from witbench.harness.data.splits import shuffled
from witbench.harness.items import Item
from witbench.harness.options import checked
from witbench.tasks.assembly import assemble, scorers_named, skipped_note, trial

VERSION = 1
MAX_TOKENS = 128
INSTRUCTION = (
    "Translate this English pun into {language}. Keep it a pun: if the wordplay does not carry "
    "over, invent an equivalent. Reply with the translation alone.\n\n{source}"
)
CONSTANT = "Sur le moment, cela semblait être une bonne idée."
WITHOUT_REFERENCES = "similarity,untranslated"
WITH_REFERENCES = f"bleu,chrf,exact_match,pun_location,{WITHOUT_REFERENCES},copying"


@task
@checked
def wordplay(
    data: str | Sequence[str] = "starter",
    split: str | None = None,
    language: str = "fr",
    scorers: str | Sequence[str] | None = None,
    toxicity_model: str | None = None,
) -> Task:
    """Translate a pun.

    Args:
        data: `starter`, `semeval2017`, or JOKER files, which are joined.
        split: `train`, `validation` or `test`. Without it, files give every row.
        language: The code of the target language, which is also its column.
        scorers: Their names, or `none`. The default is all that the data allows.
        toxicity_model: The classifier of the `toxicity` scorer, in place of the default.
    """
    find_language(language)
    found = select_puns(data, split, language)
    scored = bool(found.puns[0].references)
    notes = [skipped_note(ids, why) for why, ids in found.left_out.items()]
    notes += [] if scored else ["The data has no references, so nothing ranks the systems."]
    controls = ["reference", "shuffled", "echo", "truncated", "constant"]
    benchmark = Benchmark(
        task="wordplay",
        version=VERSION,
        data=found.label,
        note=" ".join(filter(None, notes)),
        options={
            "data": found.sources,
            "split": split,
            "language": language,
            "scorers": scorers,
            "toxicity_model": toxicity_model,
        },
        ranking="bleu",
        beside=["pun_location"] if scored else ["similarity", "untranslated"],
        controls=controls if scored else ["echo", "constant"],
    )
    names = scorers or (WITH_REFERENCES if scored else WITHOUT_REFERENCES)
    chosen = scorers_named(names, "wordplay", toxicity_model=toxicity_model)
    items = to_items(found.puns, language)
    return assemble(benchmark, items, chosen, max_tokens=MAX_TOKENS, temperature=0)


def try_out(text: str, model: Model) -> Task:
    (item,) = to_items([Pun(text, {"1": text})], "fr")
    return trial(item, model, max_tokens=MAX_TOKENS, temperature=0)


def to_items(puns: Sequence[Pun], language: str) -> list[Item]:
    name = find_language(language).name
    others = shuffled([next(iter(pun.references), "") for pun in puns])
    return [
        Item(
            id=pun.id,
            task="wordplay",
            position=position,
            parts={"source": pun.source},
            plain=pun.source,
            lead_in=f"English: {pun.source}\n{name}:",
            instruction=INSTRUCTION.format(language=name, source=pun.source),
            language=language,
            rows=pun.rows,
            references=pun.references,
            pun_words=pun.pun_words,
            decoys={"constant": CONSTANT} | ({"shuffled": other} if pun.references else {}),
        )
        for position, (pun, other) in enumerate(zip(puns, others, strict=True))
    ]
