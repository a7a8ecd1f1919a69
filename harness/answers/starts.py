"""Finds the line of a reply at which the answer starts."""

import re
from collections.abc import Sequence

from witbench.harness.answers import labels
from witbench.harness.answers.markup import Line, is_aside, unwrapped
from witbench.harness.answers.talk import (
    Request,
    addresses_the_user,
    is_english_aside,
    is_small_talk,
    is_talk,
    leans_to_greeting,
    leans_to_talk,
    own_words,
    presents,
    talk_share,
)
from witbench.harness.answers.vocabulary import any_of, other_words
from witbench.harness.items import Kind
from witbench.harness.text import words

_SHORT_WORDS = 7
_EXCLAMATION = re.compile(r"[^.,:?!]+!+")
_ANSWERING = any_of(
    """because, an?, the, to, it, he, she, they, his, her, their, no, none, nothing, nobody, so,
    whatever, anything, i(?! (?:see|love|like|ll|d)), knock, тук"""
)
_TELLING = any_of("i(?! (?:ll|d|hope|love|can)), my, я, мо[йяи]")
_GOING_ON = any_of("but, and, unless, then, or, но, а, и, зато, mais, et")
_REFERRING_BACK = any_of("he, she, it, they, because, no, said, он, она, они, это, потому")


def start_of_answer(lines: Sequence[Line], request: Request) -> int:
    """Go by a label if there is one, and else take the first line that is no preamble."""
    if len(lines) == 1:
        return 0
    for place, line in enumerate(lines if request.kind is Kind.WHOLE_JOKE else ()):
        if labels.starts_with(line.text, request.prompt):
            return place
    usable = [n for n, line in enumerate(lines) if line.label != labels.NOTE] or [0]
    candidates = [n for n in usable if not _is_preamble(lines[n], request)]
    if not candidates:
        # The answer itself looks like talk, so only what plainly leads up to it is passed over.
        texts = ((n, lines[n].text) for n in usable)
        return next((n for n, t in texts if not (presents(t) or is_small_talk(t))), usable[0])
    if final := [n for n in candidates if lines[n].label == labels.FINAL]:
        return final[-1]
    start = _announced(lines, candidates, request)
    before = lines[start - 1].text if start and request.is_whole else ""
    # "Want to hear a joke about construction?" is a set-up if only a punchline follows.
    if before.endswith("?") and not presents(before) and not _stands_alone(lines[start:]):
        return start - 1
    while start + 1 in candidates and _leads_up(lines[start], lines[start + 1 :], request):
        start += 1
    return start


def _is_preamble(line: Line, request: Request) -> bool:
    text = line.text
    is_setup = text.endswith("?") or (_TELLING.match(own_words(text)) and not is_small_talk(text))
    if line.bullet == "- " or (request.is_whole and is_setup and not presents(text)):
        return is_english_aside(text, request) or addresses_the_user(text)
    if line.label and not is_english_aside(text, request):
        return presents(text)
    return is_talk(text, request)


def _announced(lines: Sequence[Line], candidates: list[int], request: Request) -> int:
    """Give the first candidate, or a later one if it is the first to be marked as the answer."""
    for place, line in enumerate(lines[candidates[0] :], candidates[0]):
        if line.label in (labels.ANSWER, labels.OPTIONS) and place in candidates:
            return place
        if line.label or _is_set_apart(line, request):
            break
    return candidates[0]


def _is_set_apart(line: Line, request: Request) -> bool:
    """In a whole joke, quotes, bold type and numbers may mark only a part of it."""
    is_wrapped = unwrapped(line.text) != line.text and not is_aside(line.text)
    is_listed = bool(line.bullet) and request.kind is Kind.CONTINUATION
    return line.is_boxed or is_listed or (is_wrapped and not request.is_whole)


def _leads_up(line: Line, rest: Sequence[Line], request: Request) -> bool:
    """Tell by its shape, and by what follows it, whether a line is a title or an opener."""
    text, following = line.text, rest[0]
    if following.label in (labels.ANOTHER, labels.SECOND_HALF):
        return False
    is_bold_phrase = text.startswith("**") and unwrapped(text)[-1:].isalnum() and _is_short(text)
    if line.is_heading or (request.is_whole and is_bold_phrase):
        return True
    if line.label or line.bullet or not own_words(text) or _is_set_apart(line, request):
        return False
    if text.endswith(("?", ":")):
        return False
    if _is_set_apart(following, request):
        return True
    if _GOING_ON.match(own_words(following.text)):
        return False
    if request.kind is Kind.TRANSLATION:
        is_more_like_talk = leans_to_talk(text) and not leans_to_talk(following.text)
        is_too_short = not request.is_as_long(text)
        return request.is_as_long(following.text) and (is_too_short or is_more_like_talk)
    return (following.gap or _is_short(text)) and _is_opener(text, rest, request)


def _is_opener(text: str, rest: Sequence[Line], request: Request) -> bool:
    said = own_words(text)
    could_answer = bool(_ANSWERING.match(said))
    exclaims = rest[0].gap and _is_short(text) and bool(_EXCLAMATION.fullmatch(text))
    if request.is_whole:
        says_little = exclaims and not could_answer and len(other_words(said)) <= 2
        return (says_little or leans_to_greeting(text)) and _stands_alone(rest)
    if could_answer or not (exclaims or leans_to_talk(text)):
        return False
    # One line was asked for, so of two paragraphs the one that is more like talk goes.
    return max(talk_share(text), 0.5 * exclaims) > talk_share(rest[0].text)


def _is_short(text: str) -> bool:
    return len(words(text)) <= _SHORT_WORDS


def _stands_alone(lines: Sequence[Line]) -> bool:
    """Tell whether the lines could be a whole joke, and not just its second half."""
    text = " ".join(line.text for line in lines[:3])
    if text[0].islower() or text[0] in ".…" or _REFERRING_BACK.match(own_words(text)):
        return False
    return not _is_short(text) or bool(re.search(r"[.?!] \S", text))
