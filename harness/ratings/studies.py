"""A study: what is put to raters, and the key that says which system wrote it."""

import re
import secrets
from collections.abc import Iterable
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from witbench.harness.benchmarks import TaskDefinition, definition_of
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest, digest_number
from witbench.harness.items import Kind
from witbench.harness.ratings.records import Rating, shown
from witbench.harness.ratings.scales import Scale, scale_named

MAX_SYSTEMS = 100


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,79}", name):
        raise UserError(f"{name!r} cannot name a study. Use letters, digits and hyphens.")
    return name


class Output(NamedTuple):
    item: str
    context: str
    text: str

    @property
    def key(self) -> str:
        return shown(self.context, self.text)


class Entrant(BaseModel):
    name: str
    fingerprint: str = ""
    outputs: list[Output]
    """The outputs that were drawn for rating. Failed ones are never shown."""
    failed: int = 0
    total: int = 0
    """The number of the run's outputs, drawn or not, of which `failed` failed."""


class Unit(NamedTuple):
    """One thing to judge. Systems that wrote the same text for a prompt share it."""

    context: str
    text: str
    rival: str = ""

    def facing(self, rater: str) -> "Unit":
        """Which of two texts comes first is drawn for each rater."""
        turned = self.rival and digest_number(self, rater) % 2
        return Unit(self.context, self.rival, self.text) if turned else self

    def rated(self, rater: str, question: str, value: float) -> Rating:
        rating = Rating(self.text, self.context, "", rater, value, question, rival=self.rival)
        return rating.in_order() if self.rival else rating


class Terms(BaseModel):
    """How a study's page is served. They last until its owner gives others."""

    host: str = "127.0.0.1"
    port: int = 8765
    invite_only: bool = False
    consent: str = ""
    """The owner's consent text. Without one, the page has that of its language."""
    ask: list[str] = []
    """The questions about the rater."""
    per_rater: int | None = None
    language: str = "en"
    """The shipped language that the page is in, apart from `own_words`."""
    own_words: dict[str, str] = {}
    """What the owner's language file held."""


class Study(BaseModel):
    format_version: Literal[1] = 1
    name: str
    scale_name: str
    questions: dict[str, str] = {}
    """The wording that raters see for each question, by its name."""
    task: str = ""
    """The task of the rated runs: a name, or FILE.py@NAME."""
    prompt_name: str = ""
    kind: Kind | None = None
    language: str = ""
    entrants: list[Entrant] = []
    """The systems being rated. There are none for ratings that were collected elsewhere."""
    units: dict[str, Unit] = {}
    """The things to judge, each by an opaque code that does not give its system away."""
    checks_grader: str = ""
    """The grader whose deciding pairs these are. Such a sample is not fit to rank a board."""
    by_model: str = ""
    """The model that gave the ratings, if people did not."""
    invite: str = Field(default_factory=lambda: secrets.token_urlsafe(16))
    terms: Terms | None = None
    """There are none until its page is served, and 0.3.0 kept none."""

    def as_rated_by(self, model: str) -> "Study":
        """Give the study's twin for a model's ratings, which are kept apart from people's."""
        name = f"{self.name[:30]}-by-{re.sub(r'[^A-Za-z0-9.]+', '-', model)[-38:]}"
        unique = f"{name}-{digest(self.name, model)[:4]}"
        return self.model_copy(update={"name": unique, "by_model": model})

    def rated_codes(self, ratings: Iterable[Rating]) -> set[tuple[str, str]]:
        """Say who has rated what, as pairs of a rater and a unit's code."""
        code_of = {unit: code for code, unit in self.units.items()}
        return {(r.rater, code_of[Unit(r.context, r.text, r.rival)]) for r in ratings}

    @property
    def scale(self) -> Scale:
        return scale_named(self.scale_name)

    @property
    def quota(self) -> int:
        """How many units a rater of the page is asked to judge."""
        limit = self.terms and self.terms.per_rater
        return min(limit or len(self.units), len(self.units))

    @property
    def unit_name(self) -> str:
        """What its units are called, in the plural."""
        return "pairs" if self.scale.is_pairwise else "texts"

    @property
    def answer_kind(self) -> Kind:
        """How a text stands to its prompt. For a study of 0.3.0, its task says."""
        return self.kind or self._definition().kind

    @property
    def context_name(self) -> str:
        """The heading under which raters see the prompt, such as the set-up or the topic."""
        return self.prompt_name or self._definition().prompt_name

    def _definition(self) -> TaskDefinition:
        # Inspect is slow to import, and most commands on ratings do without it.
        from witbench.harness.inspect_glue import load_plugins

        load_plugins()
        return definition_of(self.task)
