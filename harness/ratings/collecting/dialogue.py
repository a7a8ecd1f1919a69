"""Lays a dialogue or a verse out in lines.

Corpora are read without their line breaks, so a model's own would tell its jokes from the
references. Here the lines follow from the words alone, in the same way whoever wrote them.
"""

import re

from witbench.harness.text import one_line

_CAPITAL = "[A-ZÀ-ÖØ-ÞА-ЯЁ]"
_AFTER_SENTENCE = r"(?:(?<=[.?!…:])|(?<=[.?!…][\"”»)])|(?<=[.?!…] »)) "
# A small letter after the dash starts the narrator's words, as in "— Кто там? — спросил он."
_DASH = re.compile(rf"{_AFTER_SENTENCE}(?=[—–-] ?[\"“«¿¡….]*{_CAPITAL}|[—–-] \d)")
_QUOTE = re.compile(r"(?:(?<=[.?!…][\"”»])|(?<=[.?!…] »)|(?<=»\.)) (?=[\"“«])")
_SPEAKER = re.compile(rf"(?:^|{_AFTER_SENTENCE})(?={_CAPITAL}[\w'’-]{{0,20}}(?: \w{{1,20}})? ?: )")
# Each line of a verse starts with a capital, even inside a sentence.
_VERSE_BREAK = re.compile(rf"(?:{_AFTER_SENTENCE}|(?<=[,;]) |(?<=,[\"”»]) )(?=[\"“«]?{_CAPITAL})")
_INSIDE_A_SENTENCE = re.compile(rf"[,;][\"”»]? (?!I\b){_CAPITAL}")
_FEWEST_LINES, _WORDS_A_LINE = 4, range(3, 13)


def in_lines(text: str) -> str:
    """Start a line in a verse, and at each turn that a dash, a quotation or a speaker opens."""
    if _is_verse(text := one_line(text)):
        return _VERSE_BREAK.sub("\n", text)
    # A single word before a colon is more often a heading than a speaker.
    if len(_SPEAKER.findall(text)) > 1:
        text = _SPEAKER.sub("\n", text).lstrip()
    return _QUOTE.sub("\n", _DASH.sub("\n", text))


def _is_verse(text: str) -> bool:
    """One capital after a comma is more often a name, and so are those of very short lines."""
    lengths = [len(line.split()) for line in _VERSE_BREAK.split(text)]
    is_regular = len(lengths) >= _FEWEST_LINES and all(n in _WORDS_A_LINE for n in lengths)
    return is_regular and len(_INSIDE_A_SENTENCE.findall(text)) > 1 and not _DASH.search(text)
