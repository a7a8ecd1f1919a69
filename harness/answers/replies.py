"""Reads a chat model's reply: its lines, then their labels, then the answer's start and end."""

from collections.abc import Sequence
from typing import NamedTuple

from witbench.harness.answers.ends import is_option, length_of_answer, without_closing_remark
from witbench.harness.answers.labels import labelled, starts_with
from witbench.harness.answers.markup import HIGHLIGHT, Line, lines_of, unwrapped, without_emphasis
from witbench.harness.answers.refusals import goes_ahead, refuses
from witbench.harness.answers.starts import start_of_answer
from witbench.harness.answers.talk import Request, is_small_talk, is_talk, own_words, presents
from witbench.harness.answers.vocabulary import HUMOUR, PRESENTING
from witbench.harness.text import one_line, words

_LINES_READ = 100
"""No joke is longer, and a model that loops may write thousands."""
_MIN_QUOTED_WORDS = 3


class Reading(NamedTuple):
    text: str
    refused: bool
    cut_off: bool
    """Whether the token limit fell inside the answer, and not in some talk after it."""


def read_reply(reply: str, request: Request, *, cut_off: bool = False) -> Reading:
    """Read a reply that has no reasoning in it. `cut_off` says that it hit the token limit."""
    written = lines_of(reply)[:_LINES_READ]
    if not (lines := labelled(written, request)):
        # An echo of the prompt stays, to be judged as one. So does a reply of emoji alone.
        last = written[-1].text if written else one_line(reply).strip("`")
        stays = starts_with(last, request.prompt) or not is_talk(last, request)
        return Reading(last if stays else "", refuses(last, request), cut_off)
    lines = lines[start_of_answer(lines, request) :]
    answer = lines[: length_of_answer(lines, request, cut_off=cut_off)]
    whole = _joined(answer, request)
    text = without_closing_remark(whole, request)
    text = _quoted_in_talk(text, request) or text

    preamble = "\n".join(line.text for line in written).partition(answer[0].text)[0].strip()
    if goes_ahead(preamble, request, is_announced=bool(answer[0].label)):
        preamble = ""
    refused = refuses(f"{preamble}\n{whole}".strip(), request)
    is_last = answer == lines and text == whole and written[-1].text.endswith(answer[-1].text)
    return Reading(_without_marks(text, request), refused, cut_off and is_last)


def _joined(lines: Sequence[Line], request: Request) -> str:
    text = "".join(("\n\n" if line.gap else "\n") + line.bullet + line.text for line in lines)
    return text.lstrip().removeprefix(lines[0].bullet if is_option(lines[0], request) else "")


def _quoted_in_talk(text: str, request: Request) -> str | None:
    """Find the answer inside a sentence of talk, as in: You could say "…"."""
    for found in HIGHLIGHT.finditer(text, 0, 1000):
        lead, inner = text[: found.start()], unwrapped(found[0])
        if len(words(inner)) < _MIN_QUOTED_WORDS or starts_with(inner, request.prompt):
            continue
        is_offer = PRESENTING.search(own_words(lead)) or HUMOUR.search(own_words(lead))
        if presents(lead) or (is_offer and is_small_talk(lead)):
            return found[0]
    return None


def _without_marks(text: str, request: Request) -> str:
    # The quotes stay when the prompt is itself a quotation.
    keep_quotes = request.prompt.startswith(('"', "“", "«")) and request.prompt[-1] in '"”»'
    lines = unwrapped(text, keep_quotes=keep_quotes).split("\n")
    return without_emphasis("\n".join(unwrapped(line, keep_quotes=True) for line in lines))
