"""Finds where the answer in a reply ends, and the talk after it begins."""

import re
from collections.abc import Sequence
from itertools import islice, zip_longest

from witbench.harness.answers import labels
from witbench.harness.answers.markup import Line, is_aside, unwrapped, without_emoji
from witbench.harness.answers.talk import (
    Request,
    addresses_the_user,
    explains,
    is_english_aside,
    is_small_talk,
    is_speech,
    is_talk,
    leans_to_talk,
    mentions,
    own_words,
)
from witbench.harness.answers.vocabulary import HUMOUR
from witbench.harness.items import Kind
from witbench.harness.text import words

_EXPLANATION_WORDS = 15
_OPEN_ENDS = ("?", ":", "…", "...", ",")
_SPEAKER = re.compile(r"\**\w+(?: \w+)?\**:")
_BOLD_LABEL = re.compile(r"\*\*[^*]+(?::\*\*|\*\* ?:)")
_SECOND_SENTENCE = re.compile(r"[.?!…:][\"”»*]?\s")
# A space after a sentence or an emoji, or before a bracket or a dash.
_BREAK = re.compile(r"(?<=[.!?…\"”»*\u2600-\U0001faff]) (?=[^a-zа-я?!»])| (?=\(|[—–-] )")


def length_of_answer(lines: Sequence[Line], request: Request, *, cut_off: bool) -> int:
    """Count the lines of the answer, which starts at the first of them."""
    first, joke = lines[0], lines[0].text
    for place, line in enumerate(lines[1:], 1):
        previous, is_last = lines[place - 1], place == len(lines) - 1
        is_next_option = line.bullet and (line.bullet == "- ") == (first.bullet == "- ")
        if line.label not in ("", labels.SECOND_HALF):
            return place
        if is_next_option and is_option(first, request):
            return place
        is_punchline = request.is_whole and place == 1 and unwrapped(joke).endswith(_OPEN_ENDS)
        if line.label or is_punchline or previous.text.endswith(":"):
            ends = explains(line.text, joke) and bool(HUMOUR.search(own_words(line.text)))
        else:
            ends = line.block != previous.block or _is_afterword(line, joke, request, is_last)
            if line.gap and not request.is_whole:
                is_stump = cut_off and is_last and joke[-1] in ".!"
                ends = ends or is_stump or _is_complete(joke, line.text, request)
        if ends:
            return place
        joke += f"\n{line.text}"
    return len(lines)


def is_option(line: Line, request: Request) -> bool:
    """Tell whether a line is an item of a list. A hyphen more often starts a turn of dialogue."""
    is_listed = line.label == labels.OPTIONS or request.kind is Kind.CONTINUATION
    return bool(line.bullet) and (line.bullet != "- " or is_listed)


def _is_afterword(line: Line, joke: str, request: Request, is_last: bool) -> bool:
    text = line.text
    if line.bullet == "- " or is_speech(text) or (_SPEAKER.match(text) and _SPEAKER.match(joke)):
        return False
    if line.gap and _BOLD_LABEL.match(text) and "**" not in joke:
        return True
    if is_aside(text) and (is_last or not request.is_whole):
        return True
    if is_small_talk(text) and not addresses_the_user(text):
        # A flat "Good." may be the joke's own last word.
        if text.endswith(("!", "?")) and (line.gap or is_last):
            return True
    elif is_talk(text, request, joke):
        return True
    may_have_ended = not request.is_whole or (is_last and bool(_SECOND_SENTENCE.search(joke)))
    is_open = unwrapped(joke).endswith(_OPEN_ENDS)
    return line.gap and may_have_ended and not is_open and leans_to_talk(text)


def _is_complete(answer: str, following: str, request: Request) -> bool:
    """Tell whether an answer that should be one short line ends before the following paragraph."""
    if is_speech(following) and is_speech(answer.rpartition("\n")[2]):
        return not re.search('["“]', request.prompt)
    return (
        (request.kind is Kind.TRANSLATION and request.is_as_long(answer))
        or unwrapped(answer) != answer
        or mentions(following, f"{request.prompt} {answer}")
        or len(words(following)) >= max(_EXPLANATION_WORDS, len(words(answer)))
    )


def without_closing_remark(text: str, request: Request) -> str:
    """Remove talk that shares the answer's last line."""
    earlier, newline, last = text.rpartition("\n")
    breaks = list(islice(_BREAK.finditer(last, 0, 1000), 12))
    for found, after in zip_longest(breaks, breaks[1:]):
        head, rest = last[: found.start()], last[found.end() :]
        in_brackets = rest.lstrip("*_").startswith("(")
        is_spoken = head.count('"') % 2 or head.count("«") > head.count("»")
        is_spoken = is_spoken or (last[0] in "—–-" and not in_brackets)
        is_punchline = request.is_whole and not earlier and head.endswith(_OPEN_ENDS)
        if is_spoken or is_punchline or not words(head):
            continue
        remark = last[found.end() : after.start()] if after and not in_brackets else rest
        if _is_remark(remark, earlier + newline + head, request, in_brackets=in_brackets):
            return earlier + newline + without_emoji(head)
    return text


def _is_remark(remark: str, answer: str, request: Request, *, in_brackets: bool) -> bool:
    after_dash, remark = remark[:1] in "—–-", remark.lstrip("—–- ")
    joke = f"{request.prompt} {answer}"
    is_enclosed = unwrapped(answer) != answer and not request.is_whole
    if is_enclosed and (in_brackets or (after_dash and leans_to_talk(remark))):
        return True
    is_gloss = mentions(remark, joke) or is_english_aside(remark.replace('"', ""), request)
    return (in_brackets and is_gloss) or explains(remark, joke) or addresses_the_user(remark)
