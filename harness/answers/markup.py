"""A reply's Markdown: its lines and blocks, and the marks around a text."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

from witbench.harness.text import one_line

_ANSWER_TAG = r"(?:final_)?answer|response|output|joke|punchline|translation"
_TAGGED = re.compile(rf"<({_ANSWER_TAG})>(.*?)(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_CONTROL_TOKEN = re.compile(r"<\|\w{1,30}\|>|</?s>|<end_of_turn>")
_FINAL_ANSWER = re.compile(
    r"^(?=[#* ]{0,6}(?:final (?:answer|joke|punchline|translation)|traduction finale)\W{0,3}:)",
    re.IGNORECASE | re.MULTILINE,
)
_FENCE = re.compile(r"```\w*")
_RULE = re.compile(r"(?:[-*_=—] ?){3,}")
_BLOCK = re.compile(
    r"(?P<quote>(?:> ?)+)?(?P<heading>#{1,6} )?"
    r"(?P<bullet>(?:\*\*)?\d{1,2}[.)](?:\*\*)? (?!.*\b2[.)] )|[*•] |- )?"
)
EMOJI = r"\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u23e9-\u23ff\ufe0f\u200d"
_EMOJI_RUN = re.compile(rf"[{EMOJI}][{EMOJI} ]*")
_PAIRS = ['""', "“”", "«»", "„“", "''", "‘’", "``", "__"]
_WRAPPERS = [("***", "***"), ("**", "**"), ("*", "*"), ("__", "__"), *map(tuple, _PAIRS)]
_APOSTROPHE = re.compile(r"(?<=\w)['’](?=\w)")
# Stars at the start of a sentence are more often a stage direction, as in "*sigh* No."
_EMPHASIS = re.compile(r"\*\*([^*\n]{1,500})\*\*|(?<=[\w,] )\*(\w[^*\n]{0,80})(?<! )\*(?!\*)")
HIGHLIGHT = re.compile(r'"[^"]{1,400}"|“[^”]{1,400}”|«[^»]{1,400}»|\*{1,3}[^*]{1,400}\*{1,3}')


@dataclass(frozen=True)
class Line:
    text: str
    """It has no block marks, and no emoji at either end."""
    gap: bool = False
    """Whether a blank line comes before it."""
    block: int = 0
    """Goes up at each rule, heading, code fence and edge of a block quote."""
    bullet: str = ""
    is_heading: bool = False
    is_boxed: bool = False
    """Whether it is in a block quote, in a code fence or between rules."""


def lines_of(reply: str) -> list[Line]:
    """List the lines that hold more than marks. Of a reply in tags or JSON, only its answer's."""
    rows = [one_line(row) for row in _marked_part(reply).splitlines()]
    rules_left = rules = sum(bool(_RULE.fullmatch(row)) for row in rows)
    lines, block, gap, fenced, quoted = [], 0, False, False, False
    for row in rows:
        if _FENCE.fullmatch(row):
            block, fenced = block + 1, not fenced
        elif _RULE.fullmatch(row):
            block, rules_left = block + 1, rules_left - 1
        elif (marks := _BLOCK.match(row)) and (text := without_emoji(row[marks.end() :])):
            block += bool(marks["heading"]) or quoted != bool(marks["quote"])
            quoted = bool(marks["quote"])
            boxed = quoted or fenced or 0 < rules_left < rules
            lines.append(
                Line(text, gap, block, marks["bullet"] or "", bool(marks["heading"]), boxed)
            )
            gap = False
            continue
        gap = True
    return lines


def _marked_part(reply: str) -> str:
    reply = _CONTROL_TOKEN.sub("", reply)
    if tagged := _TAGGED.search(reply):
        return tagged[2]
    reply = _FINAL_ANSWER.split(reply)[-1]
    content = reply.removeprefix("```json").strip("` \r\n")
    if content.startswith("{"):
        with suppress(ValueError, RecursionError):
            fields = {k: v for k, v in json.loads(content).items() if isinstance(v, str)}
            named = [k for k in fields if re.fullmatch(f"setup|{_ANSWER_TAG}", k, re.IGNORECASE)]
            return "\n".join(f"{name}: {fields[name]}" for name in named) or reply
    return reply


def without_emoji(text: str) -> str:
    """Drop the emoji at either end. One inside a sentence may stand for a word."""
    ends = _EMOJI_RUN.sub(lambda run: run[0] * (run.start() > 0 and run.end() < len(text)), text)
    return ends.strip()


def unwrapped(text: str, *, keep_quotes: bool = False) -> str:
    """Remove the quotes and emphasis that enclose all of a text, but none that enclose a part."""
    for opening, closing in _WRAPPERS:
        if not text.startswith(opening) or (keep_quotes and opening[0] not in "*_`"):
            continue
        inner, found, after = text[len(opening) :].rpartition(closing)
        alone = _APOSTROPHE.sub("", inner)
        nested = opening != closing and 0 <= alone.find(opening) < alone.find(closing)
        if found and after in ("", ".") and inner.strip() and (closing not in alone or nested):
            inner = without_emoji(inner.strip())
            inner += after if inner[-1:].isalnum() else ""
            return inner if nested else unwrapped(inner, keep_quotes=keep_quotes)
    return text


def without_emphasis(text: str) -> str:
    return _EMPHASIS.sub(lambda found: found[1] or found[2], text)
