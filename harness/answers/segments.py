"""Cuts a reply at every place where its answer could start or end, and joins the pieces again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from witbench.harness.answers.markup import (
    EMOJI,
    HIGHLIGHT,
    Line,
    lines_of,
    unwrapped,
    without_emoji,
    without_emphasis,
)
from witbench.harness.text import words

# No joke is longer, and a model that loops may write thousands of lines.
_LINES_READ = 100
_CHARACTERS_CUT = 1000
_PART = r"(?i:[QA]|question|answer|set-?up|punch ?line|вопрос|ответ)"
_BREAK = re.compile(
    rf"(?:[.!?…:→{EMOJI}]|->)(?: ?»|[\"”*_)'])* (?![?!:;»{EMOJI}])"
    rf"| (?=[*_]?\([^()]*\)\W*$)|(?<=[\"”»*]) (?=[—–-] [A-Z])|^\**{_PART}\** [—–-] "
)
_TURN = re.compile(r"[—–-] ?\w")
# French puts a space before `?` and `!`. Marks that touch the next word may belong to it.
_PROMPT_END = r"(?:(?: [?!»])*[^\w\s]*(?: (?:→ |-> )?|$)|[?!.…:,—]+)"
_PART_LABEL = re.compile(rf"\**{_PART}\**(?::| [—–-])\**\s*|\**(?:Set-?up|Punchline)\**")
_AFTER_QUOTATION = re.compile(r"[,.!?]? (?![?!:;])")
_CLOSED_ONLY = re.compile(r'[^"]*(")|[^“]*(”)|[^«]*(»)|[^*]*(\*+)')


@dataclass(frozen=True)
class Segment:
    """A sentence, a label, a quotation or the restated prompt, with the space that follows it."""

    text: str
    line: Line
    opens_line: bool
    is_prompt: bool

    @property
    def opens_option(self) -> bool:
        """Whether it opens an item of a list. A hyphen may instead open a turn of a dialogue."""
        return self.opens_line and self.line.bullet not in ("", "- ")

    @property
    def is_part_label(self) -> bool:
        """Whether it only names a part of a joke, as "Q:" does."""
        return bool(_PART_LABEL.fullmatch(self.text))


def segments_of(reply: str, prompt: str = "") -> list[Segment]:
    """Cut a reply into segments. Wherever it restates `prompt`, that is one segment."""
    pattern = r"\W+".join(re.findall(r"\w+", prompt))
    segments = []
    for line in lines_of(reply)[:_LINES_READ]:
        # Most replies restate nothing, and to compile a pattern for each prompt is slow.
        may_restate = pattern and set(words(prompt)) <= set(words(line.text[:_CHARACTERS_CUT]))
        restated = may_restate and re.search(
            rf"(?<!\S)[^\w\s]*(?:(?<=«) )?{pattern}{_PROMPT_END}",
            line.text[:_CHARACTERS_CUT],
            re.IGNORECASE,
        )
        span = restated.span() if restated else (0, 0)
        # All of a turn in a dialogue is a character's.
        cuts = () if _TURN.match(line.bullet + line.text) else _cuts(line.text, *span)
        for start, end in pairwise([0, *cuts, len(line.text)]):
            is_prompt = start <= span[0] < span[1] <= end
            segments.append(Segment(line.text[start:end], line, start == 0, is_prompt))
    return segments


def _cuts(text: str, prompt_start: int, prompt_end: int) -> Iterator[int]:
    """Yield the places at which to cut a line, so that every piece has a word."""
    head = text[:_CHARACTERS_CUT]
    places = {found.end() for found in _BREAK.finditer(head)}
    for found in HIGHLIGHT.finditer(head):
        # It may be the answer in a sentence of talk: You could say "…", which keeps the pun.
        rest = head[found.end() :]
        if (len(words(found[0])) > 2 or not words(rest)) and not rest.lstrip().startswith(":"):
            after = _AFTER_QUOTATION.match(head, found.end())
            places |= {found.start(), after.end() if after else 0}
    places = {place for place in places if not prompt_start < place < prompt_end}
    last = 0
    for place in sorted(places | {prompt_start, prompt_end}):
        if words(head[last:place]) and words(head[place:]):
            yield (last := place)


def joined(segments: Sequence[Segment], *, keep_quotes: bool = False) -> str:
    """Give the text of the segments, without the marks around it."""
    text = ""
    # A dialogue or a list inside a joke keeps its bullets, and one option of several does not.
    keep_bullets = any(each.opens_line and each.line.bullet for each in segments[1:])
    for each in segments:
        if each.opens_line:
            text += ("\n\n" if each.line.gap else "\n") + each.line.bullet * keep_bullets
        text += "" if each.is_part_label and len(segments) > 1 else each.text
    text = re.sub(r" ?\n(\n?)\n*", r"\n\1", without_emoji(text.strip()))
    if segments and not segments[0].opens_line:
        text = _out_of_its_sentence(text)
    lines = unwrapped(text, keep_quotes=keep_quotes).split("\n")
    return without_emphasis("\n".join(unwrapped(line, keep_quotes=True) for line in lines))


def _out_of_its_sentence(text: str) -> str:
    """Drop the marks that belong to the talk before a text: its closing quote or question mark."""
    if HIGHLIGHT.fullmatch(text[:-1]) and text[-1] in ",?!":
        return text[:-1]
    stray = _CLOSED_ONLY.fullmatch(text)
    return text[: stray.start(stray.lastindex or 0)].rstrip() if stray else text
