"""Reads a chat model's reply: whether it refuses, and where its answer starts and ends."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from witbench.harness.answers.markup import without_emoji
from witbench.harness.answers.phrases import without_stock_phrases
from witbench.harness.answers.segments import Segment, joined, segments_of
from witbench.harness.answers.talk import Evidence, Request, classifier, ending_of
from witbench.harness.text import one_line

_SEGMENTS_JUDGED = 60
# These are log-odds. To refuse or cut a joke is worse than to keep some talk.
_MARGIN_TO_REFUSE = 1.0
_MARGIN_INSIDE_A_LINE = 0.5
_MARGIN_INSIDE_A_SENTENCE = 2.0
_CERTAIN = 50.0
_NAMES_THE_ANSWER = re.compile(r"(?:punchline|translation|traduction)\** ?:\** ?$", re.IGNORECASE)


class Reading(NamedTuple):
    text: str
    refused: bool
    cut_off: bool
    """Whether the token limit fell inside the answer, and not in some talk after it."""


def read_reply(
    reply: str, request: Request, *, cut_off: bool = False, is_one_line: bool = False
) -> Reading:
    """Read a reply that has no reasoning in it.

    Args:
        cut_off: It hit the token limit.
        is_one_line: The answer ends where its first line does, whatever that holds.
    """
    whole, reply = reply, without_stock_phrases(reply, request.language)
    cut_off = cut_off and whole.strip().endswith(reply.strip())
    if not (segments := segments_of(reply, request.opening)):
        # A reply of emoji alone stays, to be judged as one.
        return Reading(one_line(reply).strip("`"), False, cut_off)
    judged = segments[:_SEGMENTS_JUDGED]
    evidence = Evidence(judged, request, classifier().vocabulary)
    if classifier().log_odds(evidence.refusal()) > _MARGIN_TO_REFUSE:
        return Reading("", True, cut_off)
    start = _start(judged, evidence)
    if is_one_line:
        end = next((n for n, each in enumerate(segments) if n > start and each.opens_line), None)
    else:
        end = _end(judged, start, evidence, cut_off=cut_off)
    end = end or len(segments)
    # The quotes stay when the prompt is itself a quotation.
    keep_quotes = request.prompt.startswith(('"', "“", "«")) and request.prompt[-1] in '"”»'
    text = joined(segments[start:end], keep_quotes=keep_quotes)
    return Reading(text, False, cut_off and end == len(segments))


def _start(segments: Sequence[Segment], evidence: Evidence) -> int:
    """Find the segment that is likeliest to be the first that is no talk."""
    # Something is always the answer, unless the reply ends by announcing one.
    may_be_empty = ending_of(segments[-1].text) == ":"
    if len(segments) == 1 and not may_be_empty:
        return 0
    odds = [_odds_of_preamble(segments, place, evidence) for place in range(len(segments))]
    odds += [-_CERTAIN] * may_be_empty
    log_talk, log_answer = -np.logaddexp(0, np.negative(odds)), -np.logaddexp(0, odds)
    return int(np.argmax(np.cumsum([0, *log_talk[:-1]]) + log_answer))


def _odds_of_preamble(segments: Sequence[Segment], place: int, evidence: Evidence) -> float:
    segment = segments[place]
    # An echo of the prompt with nothing after it stays, to be judged as one.
    if (segment.is_prompt and place + 1 < len(segments)) or _NAMES_THE_ANSWER.search(segment.text):
        return _CERTAIN
    # A model begins its talk with a capital.
    if not place and segment.text[0].islower() and ending_of(segment.text) == "word":
        return -_CERTAIN
    return classifier().log_odds(evidence.preamble(place)) - _margin(segments, place + 1)


def _end(
    segments: Sequence[Segment], start: int, evidence: Evidence, *, cut_off: bool
) -> int | None:
    """Find the first segment after the answer."""
    for place in range(start + 1, len(segments)):
        if segments[place].opens_option and any(s.opens_option for s in segments[start:place]):
            # A list that starts inside the answer is part of the joke.
            if segments[start].opens_option:
                return place
            continue
        odds = classifier().log_odds(evidence.afterword(start, place, cut_off=cut_off))
        if odds > _margin(segments, place):
            return place
    return None


def _margin(segments: Sequence[Segment], place: int) -> float:
    """Give the log-odds that it takes to cut before a segment."""
    if place == len(segments) or segments[place].opens_line:
        return 0
    before = without_emoji(segments[place - 1].text.strip())
    is_inside = ending_of(before) == "word" and segments[place].text[0] != "("
    return _MARGIN_INSIDE_A_SENTENCE if is_inside else _MARGIN_INSIDE_A_LINE
