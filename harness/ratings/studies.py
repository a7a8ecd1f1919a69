"""A study: what is put to raters, and the key that says which system wrote it."""

import re
import secrets
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from witbench.harness.benchmarks import definition_of
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest, digest_number
from witbench.harness.inspect_glue import load_plugins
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


class Study(BaseModel):
    format_version: Literal[1] = 1
    name: str
    scale_name: str
    questions: dict[str, str] = {}
    """The wording that raters see for each question, by its name."""
    task: str = ""
    """The task of the rated runs: a name, or FILE.py@NAME."""
    prompt_name: str = ""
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

    def as_rated_by(self, model: str) -> "Study":
        """Give the study's twin for a model's ratings, which are kept apart from people's."""
        name = f"{self.name[:30]}-by-{re.sub(r'[^A-Za-z0-9.]+', '-', model)[-38:]}"
        unique = f"{name}-{digest(self.name, model)[:4]}"
        return self.model_copy(update={"name": unique, "by_model": model})

    @property
    def scale(self) -> Scale:
        return scale_named(self.scale_name)

    @property
    def context_name(self) -> str:
        """The heading under which raters see the prompt, such as the set-up or the topic."""
        load_plugins()
        return self.prompt_name or definition_of(self.task).prompt_name
