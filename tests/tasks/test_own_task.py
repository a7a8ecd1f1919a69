"""A task in a user's own file, outside the checkout, goes everywhere that a built-in one does."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.scorer import match
from inspect_ai.util import registry_create, registry_info

from witbench.harness.benchmarks import TASKS
from witbench.harness.items import KIND_OF_TASK
from witbench.harness.measures import SCORERS, share
from witbench.scorers.wrapper import measured_by, yes_or_no

MANUAL = Path(__file__).parents[2] / "docs" / "architecture.md"


@pytest.fixture
def riddle(home, write_csv, monkeypatch):
    """The manual's task, and a function that gives the log of a system that knows some answers."""
    code = re.search(r"```python\n(# riddle\.py.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    (file := home / "riddle.py").write_text(code[1])
    for registry in (TASKS, KIND_OF_TASK):
        monkeypatch.setitem(registry, "riddle", None)  # So that it is removed afterwards.
    rows = [{"riddle": f"What follows {n}?", "answer": f"Number {n + 1}"} for n in range(12)]
    data = write_csv(rows, "riddles.csv")

    def run(label, known, scorers="exact_match", **settings):
        said = [row["answer"] if n < known else f"No idea {n}" for n, row in enumerate(rows)]
        outputs = [{"id": str(n), "output": text} for n, text in enumerate(said, start=1)]
        (log,) = inspect_ai.eval(
            f"{file}@riddle",
            model=f"replay/{label}",
            model_args={"file": write_csv(outputs, f"{label}.csv")},
            task_args={"data": data, "scorers": scorers},
            **settings,
        )
        assert log.status == "success", log.error
        return log

    return run


def test_controls_board_page_gate_ratings_and_calibration(riddle, witbench, home):
    good, bad = riddle("good", 11).location, riddle("bad", 1).location
    (board,) = json.loads(witbench("leaderboard", "--json", "--outputs")[1])["boards"]
    ranks = {row["system"]: row["rank"] for row in board["rows"]}
    assert (ranks["replay/good"], ranks["replay/bad"], board["not_run"]) == (1, 2, [])
    assert {"control/reference", "control/echo", "control/template"} <= ranks.keys()
    assert "What follows 3?" in (home / "results" / "leaderboard.html").read_text("utf-8")

    assert witbench("baseline", good, home / "baseline.json")[0] == 0
    assert str(home) not in (home / "baseline.json").read_text()
    assert witbench("check", "control/echo", "--baseline", home / "baseline.json")[0] == 1

    exported = witbench("ratings", "export", good, bad, "--raters", 1, "--format", "csv")
    sheet = Path(exported[1].strip())
    header, *rows = csv.reader(sheet.read_text("utf-8-sig").splitlines(), delimiter=";")
    assert "riddle" in header
    assert "How good an answer is it?" in sheet.with_name("instructions.txt").read_text("utf-8")
    column = header.index("offensive") - 1
    for row in rows:
        row[column] = "1" if "No idea" in " ".join(row) else "5"
    with sheet.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *rows])
    assert witbench("ratings", "import", sheet)[0] == 0
    status, output, errors = witbench("calibrate", "--scorers", "repetition", "--json")
    assert status == 0, errors
    assert json.loads(output)["task"] == "riddle"


def test_the_judge_is_asked_the_tasks_own_question(riddle):
    asked = []

    def grade(messages, *_):
        asked.append(messages[-1].text)
        return inspect_ai.model.ModelOutput.from_content("mockllm", "VERDICT: TIE")

    grader = inspect_ai.model.get_model("mockllm/model", custom_outputs=grade)
    log = riddle("good", 11, "judge", model_roles={"grader": grader}, limit=2)
    assert log.results.scores[0].metrics["judge"].value == 50
    assert all("Which answer solves the riddle?" in prompt for prompt in asked)


def test_a_users_scorer_does_not_replace_inspects(monkeypatch):
    monkeypatch.setitem(SCORERS, "match", None)  # So that it is removed afterwards.

    def own():
        return yes_or_no("match", 1, bool)

    own.__name__ = "match"
    measured_by(share("match"))(own)
    assert registry_info(registry_create("scorer", "inspect_ai/match")) == registry_info(match())


def test_a_task_is_built_from_plain_python(home):
    code = "from witbench.tasks.punchline import punchline; print(len(punchline().dataset))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=home)
    assert done.stdout == "300\n", done.stderr
