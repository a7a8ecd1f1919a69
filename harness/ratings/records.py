"""One rating, and the text that it is bound to."""

import unicodedata
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from witbench.harness.ratings.scales import FUNNINESS
from witbench.harness.text import one_line

ANONYMOUS = " (anonymous) "
"""In the name of a rater who may be another person for each text."""

_TEXTS_KEPT = 100_000


@lru_cache(maxsize=_TEXTS_KEPT)
def shown(context: str, text: str) -> str:
    """All that a rater read. A set-up with its punchline equals the whole joke in one cell."""
    return unicodedata.normalize("NFC", one_line(f"{context} {text}"))


@lru_cache(maxsize=_TEXTS_KEPT)
def after_code_pages(text: str) -> frozenset[str]:
    """The text, and what Excel's plain CSV leaves of it on a Russian or a Western Windows. A file
    with few letters beyond ASCII may also be read in the other's code page."""
    if text.isascii():
        return frozenset([text])
    pages = product(["cp1251", "cp1252"], repeat=2)
    forms = (text.encode(saved, "replace").decode(read, "replace") for saved, read in pages)
    return frozenset([text, *forms])


class Rating(NamedTuple):
    text: str
    """Blank in a file that names its items only by id."""
    context: str
    """The set-up, topic or source shown with the text, if any."""
    system: str
    """Blank where the file names none."""
    rater: str
    value: float
    """The rating. In a vote it is 1 if `text` won, 0 if `rival` did, and 0.5 for a tie."""
    question: str = FUNNINESS
    item: str = ""
    """The id that the file gives."""
    repeat: int = 0
    """Counts the earlier items for which the system gave this rater the same text."""
    rival: str = ""
    rival_system: str = ""
    file: str = ""
    row: int = 0
    origin: str = ""
    """The first file with mostly these texts, which stands for a system that none names."""

    @property
    def key(self) -> str:
        return shown(self.context, self.text) if self.text else f"#{self.item} {self.context}"

    @property
    def rival_key(self) -> str:
        return shown(self.context, self.rival) if self.rival else ""

    @property
    def unit(self) -> tuple[str, str, str, str, int]:
        """What was judged. Ratings with the same unit and question are of the same thing."""
        return self.key, self.system, self.rival_key, self.rival_system, self.repeat

    @property
    def identity(self) -> object:
        """The unit, rater and question, for which a study holds at most one rating."""
        return self.unit, self.rater, self.question

    @property
    def person(self) -> str:
        return f"{self.rater} {self.key}" if ANONYMOUS in self.rater else self.rater

    @property
    def place(self) -> str:
        return f"{self.file}, row {self.row}"

    def in_order(self) -> "Rating":
        """A vote with its sides in a fixed order, whichever way round they were shown."""
        if (self.text, self.system) <= (self.rival, self.rival_system):
            return self
        return self._replace(
            text=self.rival,
            system=self.rival_system,
            rival=self.text,
            rival_system=self.system,
            value=1 - self.value,
        )
