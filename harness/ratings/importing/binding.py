"""Ratings that name their items only by id, bound to the outputs in the logs that were rated."""

from collections import defaultdict
from collections.abc import Sequence

from witbench.harness.answers import Answer
from witbench.harness.errors import UserError
from witbench.harness.ratings.importing.files import refuse, without_duplicates
from witbench.harness.ratings.records import Rating, shown
from witbench.harness.runs.logs import Run


class Binder:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs_named: dict[str, list[Run]] = defaultdict(list)
        self._answers: dict[tuple[int, str], list[Answer]] = defaultdict(list)
        for run in runs:
            model = run.system.model
            for name in {"", run.system.name, model, model.rpartition("/")[2]}:
                self._runs_named[name].append(run)
            for answer in run.answers:
                for item_id in {answer.item.id, *answer.item.rows}:
                    self._answers[id(run), item_id.lstrip("0")].append(answer)

    def bind(self, ratings: Sequence[Rating]) -> list[Rating]:
        bound, problems = [], dict[str, None]()
        for rating in ratings:
            try:
                bound.append(self._bound(rating))
            except UserError as error:
                problems[f"{rating.place}: {error}"] = None
        refuse(list(problems))
        # Only now is it known which ids have the same text.
        bound = without_duplicates(bound, conflicts := list[str]())
        refuse(conflicts)
        return bound

    def _bound(self, rating: Rating) -> Rating:
        if not rating.item:
            raise UserError("The id is missing. Add an `id` column, or leave out --log.")
        system, answer = self._find(rating.system, rating.item, rating.text)
        rating = rating._replace(
            system=system, context=answer.item.plain, text=answer.text, repeat=0
        )
        if not (rating.rival or rating.rival_system):
            return rating
        system, answer = self._find(rating.rival_system, rating.item, rating.rival)
        return rating._replace(rival_system=system, rival=answer.text).in_order()

    def _find(self, system: str, item_id: str, text: str) -> tuple[str, Answer]:
        runs = self._runs_named[system]
        if len(runs) != 1:
            raise UserError(
                f"{len(runs)} of the logs are of {system or 'an unnamed system'}. "
                "Give one --log for each system, and its model in a `system` column."
            )
        if not (answers := self._answers.get((id(runs[0]), item_id.lstrip("0")))):
            raise UserError(f"{runs[0].log} has no item {item_id!r}. Mend the id.")
        same = {a.text: a for a in answers if not text or shown("", a.text) == shown("", text)}
        if not same:
            raise UserError(f"{runs[0].log} has another text for {item_id}. Give the log rated.")
        if len(same) > 1:
            raise UserError(f"{runs[0].log} has several epochs. Add the text that was rated.")
        return runs[0].system.name, same.popitem()[1]
