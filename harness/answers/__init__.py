"""The answer inside a model's output, or why there is none."""

import re
from dataclasses import dataclass

from inspect_ai.model import ModelOutput

from witbench.harness.answers.reasoning import without_reasoning
from witbench.harness.answers.replies import read_reply
from witbench.harness.answers.talk import Request
from witbench.harness.answers.version_1 import read_as_before
from witbench.harness.items import Item

VERSION = 2
VERBATIM = "verbatim"
"""True in an output's metadata when it is the answer alone, with no chat around it."""
_TOKEN_LIMITS = ("max_tokens", "model_length")
_HIGH, _LOW = r"\\ud[89ab][\da-f]{2}", r"\\ud[c-f][\da-f]{2}"
_HALF_CHARACTER = re.compile(f"[\ud800-\udfff]|{_HIGH}(?!{_LOW})|(?<!{_HIGH}){_LOW}", re.IGNORECASE)
"""Half of a surrogate pair, as a cut-off reply has it, or as a log or a reply in JSON spells it."""


@dataclass(frozen=True)
class Answer:
    item: Item
    text: str
    failure: str | None = None
    """`error`, `refusal` or `empty`. The text is then blank."""
    cut_off: bool = False
    training_data: str | None = None
    """The key of the rows that the model was trained on, where they are known."""
    former_text: str | None = None
    """What version 1 read in this output, if it read it otherwise."""


def read_answer(item: Item, output: ModelOutput) -> Answer:
    if output.choices and _is_marked_refusal(output):
        return Answer(item, "", "refusal")
    # Inspect gives a server's complaint of a long prompt as the completion, with no usage.
    too_long = output.choices and output.stop_reason == "model_length" and not output.usage
    if output.error or too_long or not output.choices:
        return Answer(item, "", "error")
    about = output.metadata or {}
    whole, hit_limit = output.completion.strip(), output.stop_reason in _TOKEN_LIMITS
    # Tokenizers, pyarrow and files all refuse half a character.
    reply = without_reasoning(_HALF_CHARACTER.sub("\ufffd", whole))
    if about.get(VERBATIM):
        text, refused, cut_off = reply, False, hit_limit
        former, more_followed = whole, False
    else:
        request = Request(item.kind, item.plain, item.language)
        text, refused, cut_off = read_reply(reply, request, cut_off=hit_limit)
        former, more_followed = read_as_before(whole, item.opening)
    if refused or not text:
        return Answer(item, "", "refusal" if refused else "empty", former_text=former or None)
    is_same = (text, cut_off) == (former, hit_limit and not more_followed)
    return Answer(
        item, text, None, cut_off, about.get("training_data"), None if is_same else former
    )


def _is_marked_refusal(output: ModelOutput) -> bool:
    marked = any(getattr(part, "refusal", False) for part in output.message.content_list)
    return marked or output.stop_reason == "content_filter"
