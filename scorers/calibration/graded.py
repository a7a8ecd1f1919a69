"""An arena among the rated systems, to see whether a grader orders them as people do."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from witbench.harness.arena.contest import Contest, announce
from witbench.harness.arena.contestants import Contestant
from witbench.harness.arena.findings import ArenaReport
from witbench.harness.arena.grader import Grader
from witbench.harness.hashing import digest
from witbench.harness.items import Item
from witbench.scorers.calibration.by_system import RatedSystem, SystemAgreement, agreement_of
from witbench.scorers.calibration.material import Material


def arena_by_system(
    grader: Grader, material: Material, systems: Mapping[str, RatedSystem]
) -> tuple[ArenaReport, SystemAgreement | None]:
    """Texts meet on their prompt. Jokes that have none meet in an arbitrary order."""
    items: dict[str, Item] = {}
    outputs: dict[str, dict[str, list[str]]] = {name: defaultdict(list) for name in sorted(systems)}
    for (system, prompt, answer), output in material.outputs.items():
        if system in outputs:
            slot = digest(prompt or len(outputs[system]))
            parts = {material.task.prompt_name: prompt}
            items.setdefault(slot, output.item.model_copy(update={"id": slot, "parts": parts}))
            outputs[system][slot].append(answer)
    contestants = [Contestant(name, name, dict(own)) for name, own in outputs.items()]
    contest = Contest(grader, contestants, list(items.values()), grader.budget)
    announce([contest])
    found = contest.hold()
    if found.report.objection:
        return found.report, None
    figures = {name: found.standings.estimate(n).value for n, name in enumerate(outputs)}
    return found.report, agreement_of(np.array([figures[name] for name in systems]), systems)
