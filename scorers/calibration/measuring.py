"""Running every registered scorer on the rated texts and on the controls."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from inspect_ai.model import ModelName, ModelOutput
from inspect_ai.scorer import Scorer, Target
from inspect_ai.solver import TaskState

from witbench.harness.answers import VERBATIM
from witbench.harness.errors import UserError
from witbench.harness.items import KEY, Kind
from witbench.harness.measures import SCORERS, Facts, Measure, choose_scorers
from witbench.harness.runs.running import as_user_error
from witbench.harness.statistics import estimate
from witbench.harness.terminal import tell
from witbench.scorers.calibration import correlation
from witbench.scorers.calibration.by_system import agreement_by_system, systems_of
from witbench.scorers.calibration.material import Material, Output, control_outputs
from witbench.scorers.calibration.rated import Rated
from witbench.scorers.calibration.report import Calibration, MeasureAgreement

VERSION = 1

_AT_ONCE = 2000
_NO_MODEL = ModelName("none/none")
_ONLY_WHEN_ASKED = {"second_identifier_rate"}
"""By default it is `identifier_rate` again."""
_NEED_A_PROMPT = {"rankgen", "similarity"}
_FIT_WITHOUT_A_REFERENCE = {"rankgen"}
"""It wants one, but its relevance does not use it. So a text may stand in as its own."""


class Bench:
    def __init__(self, rated: Rated, material: Material, control_items: int) -> None:
        self._rated, self._material = rated, material
        self._sound = material.sound[:control_items]
        units = [u for u in rated.units if all(side in material.outputs for side in u.sides)]
        if len(units) < correlation.MIN_TEXTS:
            raise UserError(f"Too few votes of {rated.label} are between systems. Collect more.")
        self._panel = [unit.ratings for unit in units]
        self._places = np.array(
            [[material.outputs[s].item.position for s in u.sides] for u in units]
        )
        self.systems = systems_of(units, material.outputs)
        self._states = [_state(output) for output in material.outputs.values()]
        self._spoiled: dict[str, list[TaskState]] = {}
        self._notes = list(material.notes)

    async def calibrate(self, names: Sequence[str], options: Mapping[str, Any]) -> Calibration:
        """Without `names`, every scorer that applies. One that was asked for must apply."""
        usual = [
            name
            for name, scorer in SCORERS.items()
            if scorer.measures and (name not in _ONLY_WHEN_ASKED or options.keys() & scorer.options)
        ]
        chosen = choose_scorers(names or usual, options)
        for control in self._material.controls if self._sound else ():
            self._spoiled[control] = list(map(_state, control_outputs(control, self._sound)))
        rows, skipped = dict[str, MeasureAgreement](), dict[str, str]()
        for name, scorer in chosen.items():
            try:
                with as_user_error():
                    about = {
                        "task": self._material.task.name,
                        "language": self._material.sound[0].language,
                    }
                    built = scorer.build({**options, **about})
                    rows |= await self._rows(name, built)
            except UserError as error:
                if names or options.keys() & scorer.options:
                    raise
                skipped[name] = str(error)
        return Calibration(
            data=self._rated.label,
            task=self._material.task.name,
            question=self._rated.question,
            texts=len(self._panel),
            ratings=sum(map(len, self._panel)),
            control_items=len(self._sound),
            signature=f"calibration:{VERSION} ratings:{self._rated.signature}",
            one_rater=correlation.of_one_rater(self._panel),
            scorers=rows,
            skipped=skipped,
            notes=self._notes,
            people_by_system={name: own.rating for name, own in self.systems.items()},
        )

    async def _rows(self, name: str, scorer: Scorer) -> dict[str, MeasureAgreement]:
        outputs, states = list(self._material.outputs.values()), self._states
        if name in _NEED_A_PROMPT and not outputs[0].item.plain:
            raise UserError("It needs a prompt. Give --task punchline to divide the jokes.")
        if name in _FIT_WITHOUT_A_REFERENCE and not outputs[0].item.references:
            if self._material.task.kind is not Kind.CONTINUATION:
                raise UserError("It compares punchlines with references, and there are none.")
            states = [
                _state(o._replace(item=o.item.model_copy(update={"references": [o.text]})))
                for o in outputs
            ]
        # A scorer that does not apply says so at the first text.
        await _facts(scorer, states[0])
        tell(f"Scoring {len(outputs):,} texts with {name}.")
        facts = await _all_facts(scorer, states)
        if seen := sum(each.get("out_of_fold", False) for each in facts):
            self._notes.append(
                f"{name} was trained on {seen:,} of these texts or their set-ups. Each is scored "
                "out of fold, by the model that was fitted without it."
            )
        controls = {c: await _all_facts(scorer, own) for c, own in self._spoiled.items()}
        rows = {m.name: self._row(name, m, facts, controls) for m in SCORERS[name].measures}
        return {measure: row for measure, row in rows.items() if row}

    def _row(
        self, scorer: str, measure: Measure, facts: list[Facts], controls: dict[str, list[Facts]]
    ) -> MeasureAgreement | None:
        by_item = measure.by_item(facts)
        if (figure := estimate(measure, by_item)) is None:
            return None
        sides = measure.aggregate(by_item)[self._places]
        # A vote is set against the gap between its two texts.
        scores = sides[:, 0] - sides[:, 1:].sum(axis=1)
        return MeasureAgreement(
            scorer=scorer,
            signature=facts[0].get("signature", ""),
            lower_is_better=measure.lower_is_better,
            figure=figure,
            with_the_mean=correlation.with_the_mean(scores, self._panel),
            with_the_rest=correlation.with_the_rest(scores, self._panel),
            controls={c: estimate(measure, measure.by_item(own)) for c, own in controls.items()},
            by_system=agreement_by_system(measure, by_item, self.systems),
        )


def _state(output: Output) -> TaskState:
    """As Inspect would hand it to the scorers."""
    item, reply = output.item, ModelOutput.from_content("rated", output.text)
    reply.metadata = {VERBATIM: True}
    target, about = Target(item.references), {KEY: item.model_dump()}
    return TaskState(_NO_MODEL, item.id, output.run, "", [], target, output=reply, metadata=about)


async def _all_facts(scorer: Scorer, states: Sequence[TaskState]) -> list[Facts]:
    found: list[Facts] = []
    for start in range(0, len(states), _AT_ONCE):
        if start:
            tell(f"  {start:,} of {len(states):,}")
        found += await asyncio.gather(
            *(_facts(scorer, s) for s in states[start : start + _AT_ONCE])
        )
    return found


async def _facts(scorer: Scorer, state: TaskState) -> Facts:
    score = await scorer(state, state.target)
    where = {"epoch": state.epoch, "position": state.metadata[KEY]["position"]}
    return where | ((score and score.metadata) or {})
