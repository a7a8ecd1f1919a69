"""English pun to its translation, as in the CLEF JOKER lab."""

from collections.abc import Sequence
from typing import Any

from inspect_ai import Task, task

from witbench.harness.benchmarks import TaskDefinition
from witbench.harness.data.controls import STOCK_LINES
from witbench.harness.data.corpora import STARTER
from witbench.harness.data.joker_files import Pun
from witbench.harness.data.languages import find_language
from witbench.harness.data.languages.identifying import other_language, require_language
from witbench.harness.data.puns import select_puns
from witbench.harness.data.splits import shuffled
from witbench.harness.items import Item, Kind
from witbench.harness.options import checked
from witbench.tasks.assembly import build, skipped_note

INSTRUCTION = (
    "Translate this English pun into {language}. Keep it a pun: if the wordplay does not carry "
    "over, invent an equivalent. Reply with the translation alone.\n\n{source}"
)
WITHOUT_REFERENCES = "similarity,untranslated"

WORDPLAY: TaskDefinition = TaskDefinition(
    name="wordplay",
    kind=Kind.TRANSLATION,
    language="fr",
    columns=("en", "{language}"),
    prompt_name="English",
    grader_question="Which translation better keeps both the meaning and the wordplay of the "
    "source?",
    scorers=f"bleu,chrf,exact_match,pun_location,{WITHOUT_REFERENCES},copying",
    ranking="bleu",
    decoding={"max_tokens": 128, "temperature": 0},
    item_for=lambda text, _: to_items([Pun(text, {"1": text})], WORDPLAY.language)[0],
    item_in=lambda text, language: to_items([Pun(text, {"1": text})], language)[0],
)


@task
@checked
def wordplay(
    data: str | Sequence[str] = "starter",
    split: str | None = None,
    language: str = "fr",
    **scoring: Any,
) -> Task:
    """Translate a pun.

    Args:
        data: `starter`, `semeval2017`, or JOKER files, which are joined.
        split: `train`, `validation` or `test`. Without it, files give every row.
        language: The code of the target language, which is also its column.
        scoring: As for `punchline`. The default scorers are all that the data allows.
    """
    find_language(language)
    found = select_puns(data, split, language)
    scored = bool(found.puns[0].references)
    if found.sources != [STARTER]:
        translations = [text for pun in found.puns for text in pun.references]
        require_language(found.label, other_language(translations, language), language)
    notes = [skipped_note(ids, why) for why, ids in found.left_out.items()]
    notes += [] if scored else ["The data has no references, so nothing ranks the systems."]
    names = scoring.get("scorers") or (WORDPLAY.scorers if scored else WITHOUT_REFERENCES)
    return build(
        WORDPLAY,
        to_items(found.puns, language),
        {"data": found.sources, "split": split, "language": language},
        scoring | {"scorers": names},
        data=found.label,
        note=" ".join(filter(None, notes)),
        beside=["pun_location"] if scored else ["similarity", "untranslated"],
    )


def to_items(puns: Sequence[Pun], language: str) -> list[Item]:
    name, constant = find_language(language).name, STOCK_LINES[language]
    others = shuffled([next(iter(pun.references), "") for pun in puns])
    return [
        Item(
            id=pun.id,
            task=WORDPLAY.name,
            position=position,
            parts={"source": pun.source},
            plain=pun.source,
            lead_in=f"English: {pun.source}\n{name}:",
            instruction=INSTRUCTION.format(language=name, source=pun.source),
            language=language,
            rows=pun.rows,
            references=pun.references,
            pun_words=pun.pun_words,
            decoys={"constant": constant} | ({"shuffled": other} if pun.references else {}),
        )
        for position, (pun, other) in enumerate(zip(puns, others, strict=True))
    ]
