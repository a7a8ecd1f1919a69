"""The model that a user named as the grader, and the options that go with it."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cyclopts import Parameter
from inspect_ai.model import Model

from witbench.harness.arena.rubrics import Rubric, default_rubric, read_rubric
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import Item
from witbench.harness.measures import Array
from witbench.harness.ratings.grading.grader import Rejected, ask_grader, grader_signature
from witbench.harness.ratings.grading.prompts import POINTS_FOR_A
from witbench.harness.runs.running import opened
from witbench.harness.runs.suites import SystemSpec
from witbench.harness.runs.systems import split_fingerprint

ARENA = "arena"
"""The name of the figure."""
VERSION = 1
"""Raise it when the same runs would play other matches."""
MIN_BUDGET = 50


@Parameter(name="*", group="The arena")
@dataclass(frozen=True, kw_only=True)
class Grading:
    grader: str | None = None
    """An Inspect model that votes between the systems' outputs, once it has passed an exam."""
    rubric: Path | None = None
    """A text file that tells the grader what to prefer, in place of the built-in rubric."""
    budget: int | None = None
    """The most calls to the grader, those of its exam included."""


class Match(NamedTuple):
    """Two texts for one item, as the grader sees them. A blank one has forfeited."""

    item: Item
    first: str
    second: str

    @property
    def needs_verdict(self) -> bool:
        return bool(self.first and self.second) and self.first != self.second


class Grader:
    def __init__(
        self,
        name: str,
        model: Model,
        rubric: Rubric | None,
        budget: int | None,
        loop: asyncio.Runner,
    ) -> None:
        self.name, self.budget = name, budget
        self._model, self._rubric, self._loop = model, rubric, loop

    def rubric(self, item: Item) -> Rubric:
        return self._rubric or default_rubric(item)

    def signature(self, item: Item) -> str:
        return (
            f"{ARENA}:{VERSION} {grader_signature(self._model)} rubric:{digest(self.rubric(item))}"
        )

    def points(self, matches: Sequence[Match]) -> Array:
        """Give the first text's points in each match, or NaN where there is no verdict."""
        return self._loop.run(self._points(matches))

    async def _points(self, matches: Sequence[Match]) -> Array:
        points = np.array([0.5 + (bool(m.first) - bool(m.second)) / 2 for m in matches])
        wanted = [place for place, match in enumerate(matches) if match.needs_verdict]
        waiting, rejections, errors = iter(wanted), list[Rejected](), list[UserError]()

        async def work() -> None:
            # After a fault the calls under way still finish, since they are being paid for.
            while not errors and (place := next(waiting, None)) is not None:
                match, winner = matches[place], None
                try:
                    winner = await ask_grader(self._model, *match, *self.rubric(match.item))
                except Rejected as rejection:
                    rejections.append(rejection)
                except UserError as error:
                    errors.append(error)
                points[place] = POINTS_FOR_A.get(winner or "", np.nan)

        await asyncio.gather(*(work() for _ in range(self._model.api.max_connections())))
        if errors:
            raise UserError(f"{errors[0]} The verdicts so far are kept.")
        # A server that turns down so many different texts objects to something else.
        if len(rejections) == len(wanted) >= MIN_BUDGET / 2:
            raise rejections[0]
        return points


def is_grader(model: str, grader: str) -> bool:
    """Tell whether a system's model is the grader's, through any provider."""
    ours, theirs = (split_fingerprint(name)[0].rpartition("/")[2] for name in (model, grader))
    return ours.casefold() == theirs.casefold()


@contextmanager
def opened_grader(options: Grading) -> Iterator[Grader | None]:
    """Check the options and open the grader, if there is one. Nothing is sent to it yet."""
    if options.grader is None:
        if options != Grading():
            raise UserError("--rubric and --budget are for a grader. Give --grader MODEL.")
        yield None
        return
    if options.budget is not None and options.budget < MIN_BUDGET:
        raise UserError(f"The exam alone takes 40 calls. Give a --budget of {MIN_BUDGET} or more.")
    if "/" not in options.grader:
        raise UserError(f"{options.grader!r} is no model. Give --grader PROVIDER/NAME.")
    rubric = read_rubric(options.rubric) if options.rubric else None
    # A provider's client belongs to one event loop, so all the rounds share it.
    with opened(SystemSpec(model=options.grader)) as model, asyncio.Runner() as loop:
        try:
            yield Grader(options.grader, model, rubric, options.budget, loop)
        finally:
            loop.run(model.api.aclose())
