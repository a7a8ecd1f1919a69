"""Lays a dialogue out in lines.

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


def in_lines(text: str) -> str:
    """Start a line at each turn that a dash, a new quotation or a speaker's name opens."""
    text = one_line(text)
    # A single word before a colon is more often a heading than a speaker.
    if len(_SPEAKER.findall(text)) > 1:
        text = _SPEAKER.sub("\n", text).lstrip()
    return _QUOTE.sub("\n", _DASH.sub("\n", text))
