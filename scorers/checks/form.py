"""The checks of form that an output must pass for `success`, and so for `wit`."""

from collections.abc import Sequence
from typing import Any

from witbench.harness.answers import Answer
from witbench.harness.errors import UserError
from witbench.harness.measures import Facts
from witbench.harness.text import normalise, words
from witbench.scorers import copying
from witbench.scorers.checks.freshness import repeats, sameness
from witbench.scorers.checks.language import is_in
from witbench.scorers.checks.repetition import is_repetitive
from witbench.scorers.joke_model import Chances, JokeModel, find_joke_model, malformation

VERSION = 2
MIN_JOKE_WORDS = 4
CHECKS = ("in_language", "whole", "fluent", "no_loop", "fits", "not_plain", "not_copied")
LANGUAGES = {"punchline": "en", "open_joke": "en", "topical_ru": "ru"}

_CHECK_OF_KIND = {"cut": "whole", "garbled": "fluent", "unrelated": "fits"}


def joke_model_for(task: str, name: str | None) -> JokeModel:
    if task not in LANGUAGES:
        raise UserError(f"`wit` and `success` cannot judge {task}. Leave them out.")
    return find_joke_model(name, LANGUAGES[task])


def read_answers(model: JokeModel, answers: Sequence[Answer]) -> list[Chances]:
    """A joke from nothing has its opening words in it already, so it is read with no prompt."""
    if (language := answers[0].item.language) != model.description.language:
        raise UserError(
            f"This joke model reads {model.description.language}, not {language}. Give the scorer "
            f"task={answers[0].item.task}."
        )
    return model.read([("" if a.item.first_words else a.item.plain, a.text) for a in answers])


def model_checks(chances: Chances) -> dict[str, bool]:
    fault = malformation(chances)
    return {check: kind != fault for kind, check in _CHECK_OF_KIND.items()}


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
    if answer.item.task == "open_joke":
        own, given = words(text), words(answer.item.first_words)
        checks["whole"] &= len(own) >= MIN_JOKE_WORDS
        checks["fits"] &= "".join(own).startswith("".join(given))
    return {name: checks[name] for name in CHECKS if name in checks}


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
