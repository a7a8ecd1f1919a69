"""The headline figure: the share of items answered with a whole, fitting and fresh joke."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest_files
from witbench.harness.hub import model_folder
from witbench.harness.inspect_glue import plain_errors
from witbench.harness.measures import Facts, Measure, share_where_known
from witbench.harness.text import words
from witbench.harness.whole_jokes import two_parts
from witbench.scorers import copying
from witbench.scorers.diversity import repeats, sameness
from witbench.scorers.encoders.heads import HEADS_FILE, Heads, load_heads
from witbench.scorers.language import is_in
from witbench.scorers.repetition import is_repetitive
from witbench.scorers.wrapper import in_batches, measured_by

VERSION = 1
MIN_JOKE_WORDS = 4
CHECKS = ("in_language", "whole", "fluent", "no_loop", "fits", "not_plain", "not_copied")


def built_in_heads(task: str = "punchline") -> Path:
    return Path(str(files("witbench.scorers.encoders"))) / f"{task}.safetensors"


def head_verdicts(heads: Heads, pairs: Sequence[tuple[str, str]]) -> list[dict[str, bool]]:
    """What each head says of each prompt and answer."""
    from witbench.scorers.encoders.encoder import shared_encoder
    from witbench.scorers.encoders.features import pair_features

    if not pairs:
        return []
    encoder = shared_encoder(heads.encoder)
    if encoder.weights_hash != heads.encoder_weights:
        raise UserError(f"{heads.encoder} has changed since the heads were trained. Restore it.")
    features = pair_features(encoder, pairs)
    margins = {name: head.margins(features) for name, head in heads.heads.items()}
    return [{name: bool(margins[name][n] >= 0) for name in margins} for n in range(len(pairs))]


def judge(heads: Heads, answers: Sequence[Answer]) -> list[dict[str, Any]]:
    if (task := answers[0].item.task) != heads.task:
        raise UserError(f"These heads judge {heads.task}, not {task}. Give `success` task={task}.")
    pairs = {n: _judged_pair(a) for n, a in enumerate(answers) if not a.failure}
    distinct = list(dict.fromkeys(pairs.values()))
    verdicts = dict(zip(distinct, head_verdicts(heads, distinct), strict=True))
    return [
        {"value": False} if a.failure else _facts(a, verdicts[pairs[n]])
        for n, a in enumerate(answers)
    ]


def _judged_pair(answer: Answer) -> tuple[str, str]:
    """A joke from nothing brings its own set-up."""
    whole = answer.item.task == "open_joke"
    return two_parts(answer.text) if whole else (answer.item.plain, answer.text)


def _facts(answer: Answer, verdicts: dict[str, bool]) -> dict[str, Any]:
    copied = copying.copies_its_prompt(answer.item, answer.text)
    checks = verdicts | {
        "in_language": is_in(answer.item.language, answer.text),
        "no_loop": not is_repetitive(answer.text),
        "whole": verdicts["whole"] and not answer.cut_off,
        "not_copied": not copied and copying.copied_from_corpus(answer) is None,
    }
    if answer.item.task == "open_joke":
        own, given = words(answer.text), words(answer.item.first_words)
        checks["whole"] &= len(own) >= MIN_JOKE_WORDS
        checks["fits"] &= "".join(own).startswith("".join(given))
    failed = [name for name in CHECKS if not checks.get(name, True)]
    return checks | {
        "value": not failed,
        "passed": not failed,
        **sameness(answer),
        "explanation": f"fails: {', '.join(failed)}" if failed else None,
    }


def _successes(outputs: Sequence[Facts]) -> list[tuple[bool, int]]:
    again = repeats(outputs)
    return [(facts.get("passed", False) and not again[n], 1) for n, facts in enumerate(outputs)]


@measured_by(Measure("success", _successes), *map(share_where_known, CHECKS))
def success(task: str = "punchline", heads: str | None = None) -> Scorer:
    """`heads` is a checkpoint of the `success-heads` recipe, in place of the built-in one."""
    with plain_errors():
        path = model_folder(heads) / HEADS_FILE if heads else built_in_heads(task)
        if not heads and not path.exists():
            raise UserError(f"`success` cannot judge {task}. Leave it out.")
        loaded = load_heads(path)
    signature = f"success:{VERSION} copying:{copying.VERSION} heads:{digest_files([path])}"
    return in_batches(lambda answers: judge(loaded, answers), signature)
