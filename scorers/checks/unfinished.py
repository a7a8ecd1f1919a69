"""Whether an output stops short, going by its last characters."""

import re

from inspect_ai.scorer import Scorer

from witbench.harness.measures import fault
from witbench.scorers.wrapper import measured_by, yes_or_no

VERSION = 1
_OPEN_END = re.compile(r"""(?:[\w,;:(«“—–，、；：（「¿¡-]|[:\s]")\Z""")
_CLOSING_QUOTE = re.compile(r"(?<=[.!?…])[“«]\Z")
"""In German or Czech, these close a quotation."""


def looks_unfinished(text: str, language: str = "en") -> bool:
    if language == "th":
        # Thai ends its sentences with no mark.
        return False
    if language not in ("en", "ru"):
        text = _CLOSING_QUOTE.sub("", text)
    return bool(_OPEN_END.search(text[-2:])) or text.count("«") > text.count("»")


@measured_by(fault("unfinished", "the share of outputs that break off"))
def unfinished() -> Scorer:
    """The share of outputs that hit the token limit, or end with no closing mark."""
    return yes_or_no(
        "unfinished", VERSION, lambda a: a.cut_off or looks_unfinished(a.text, a.item.language)
    )
