"""The checks of form that an output must pass for `success`, and so for `wit`."""

from collections.abc import Sequence
from typing import Any

from witbench.harness.answers import Answer
from witbench.harness.benchmarks import definition_of
from witbench.harness.errors import UserError
from witbench.harness.items import Kind
from witbench.harness.measures import Facts, check
from witbench.harness.text import normalise, words
from witbench.scorers import copying
from witbench.scorers.checks.freshness import repeats, sameness
from witbench.scorers.checks.language import is_in
from witbench.scorers.checks.repetition import is_repetitive
from witbench.scorers.checks.topic import are_on_topic
from witbench.scorers.joke_model import LANGUAGES, Chances, JokeModel

VERSION = 2
MIN_JOKE_WORDS = 4
CHECKS = (
    check(
        "in_language",
        "the share of outputs in the task's language",
        collapse="wrong-language",
        reason="in the wrong language",
    ),
    check("whole", "the share of outputs that are not cut short", reason="cut short"),
    check("fluent", "the share of outputs that are not garbled", reason="garbled"),
    check("no_loop", "the share of outputs that do not loop", collapse="repeated", reason="loops"),
    check(
        "fits",
        "the share of outputs that go with their prompt",
        reason="does not go with its prompt",
    ),
    check(
        "not_plain",
        "the share of outputs that your own heads do not find earnest",
        reason="reads as earnest",
    ),
    check(
        "not_copied",
        "the share of outputs not copied from prompt or corpus",
        collapse="copied",
        reason="copied from the prompt or a corpus",
    ),
)

_CHECK_OF_KIND = {"cut": "whole", "garbled": "fluent", "unrelated": "fits"}


def joke_language(task: str, scorer: str) -> str:
    """Give the language of a task's jokes, and refuse a task that `scorer` has no model for."""
    definition = definition_of(task)
    if definition.kind is Kind.TRANSLATION or definition.language not in LANGUAGES:
        raise UserError(f"`{scorer}` cannot judge {task}. Leave it out.")
    return definition.language


def read_answers(
    model: JokeModel, answers: Sequence[Answer]
) -> list[tuple[Chances, dict[str, bool]]]:
    """Give what the model takes each answer for, and the checks of form that follow from that."""
    item = answers[0].item
    if item.language != model.description.language:
        raise UserError(
            f"This joke model reads {model.description.language}, not {item.language}. Give the "
            f"scorer task={item.task}."
        )
    read = model.read([(answer.item.opening, answer.text) for answer in answers])
    checks = [
        {check: kind != model.fault_of_form(chances) for kind, check in _CHECK_OF_KIND.items()}
        for chances in read
    ]
    if item.kind is Kind.TOPICAL_JOKE:
        topical = are_on_topic([a.item.plain for a in answers], [a.text for a in answers])
        for own, is_on_topic in zip(checks, topical, strict=True):
            own["fits"] &= is_on_topic
    return list(zip(read, checks, strict=True))


def all_checks(answer: Answer, learnt: dict[str, bool]) -> dict[str, bool]:
    """Join the verdicts of a model with those of the rules."""
    text = normalise(answer.text)
    copied = copying.copies_its_prompt(answer.item, text)
    checks = learnt | {
        "in_language": is_in(answer.item.language, text),
        "no_loop": not is_repetitive(text),
        "whole": learnt["whole"] and not answer.cut_off,
        "not_copied": not copied and copying.copied_from_corpus(answer) is None,
    }
    if answer.item.kind is Kind.WHOLE_JOKE:
        own, given = words(text), words(answer.item.first_words)
        checks["whole"] &= len(own) >= MIN_JOKE_WORDS
        checks["fits"] &= "".join(own).startswith("".join(given))
    return {each.name: checks[each.name] for each in CHECKS if each.name in checks}


def facts_of(answer: Answer, checks: dict[str, bool]) -> dict[str, Any]:
    failed = [name for name, passed in checks.items() if not passed]
    return checks | {
        "value": not failed,
        "passed": not failed,
        **sameness(answer),
        "explanation": f"fails: {', '.join(failed)}" if failed else None,
    }


def passed_and_fresh(outputs: Sequence[Facts]) -> list[tuple[bool, int]]:
    again = repeats(outputs)
    return [(facts.get("passed", False) and not again[n], 1) for n, facts in enumerate(outputs)]
