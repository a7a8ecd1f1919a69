"""What ranks a board, on made-up verdicts."""

from collections import Counter
from pathlib import Path

import pytest

from witbench.harness.benchmarks import Benchmark
from witbench.harness.boards.leaderboard import build_board
from witbench.harness.boards.rendering import markdown_blocks
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.runs.logs import Run, Scored
from witbench.harness.runs.systems import System
from witbench.harness.tables.writing import as_markdown
from witbench.scorers.wit import RESOLUTION


def run(model, ranking="wit", **percentages):
    """Each scorer passes the first so many of 100 items."""
    fact = {"wit": "passed", "success": "passed"}
    scores = {
        name: Scored(
            f"{name}:1",
            [{"epoch": 1, "position": n, fact.get(name, name): n < count} for n in range(100)],
        )
        for name, count in percentages.items()
    }
    return Run(
        log=Path(model),
        created="",
        benchmark=Benchmark(
            task="punchline", version=1, data="", options={}, ranking=ranking, controls=[]
        ),
        items_hash="",
        item_ids=[str(n) for n in range(100)],
        system=System(model, None, None, [], "", model),
        samples=100,
        failures=Counter(),
        tokens=0,
        characters=0,
        scores=scores,
        answers=[],
        epochs=[],
    )


@pytest.fixture(autouse=True)
def scorers():
    load_plugins()


def ranks(board):
    return {row.system: row.rank for row in board.rows if not row.control}


CONTROLS = [
    run("control/reference", wit=75, success=80),
    run("control/literal", wit=8, success=95),
]


def test_a_gap_under_the_resolution_shares_a_rank_and_names_the_remedy():
    near, far = 95 - RESOLUTION + 1, 95 - 2 * RESOLUTION
    board = build_board([run("a/a", wit=95), run("b/b", wit=near), run("c/c", wit=far)])
    assert ranks(board) == {"a/a": 1, "b/b": 1, "c/c": 3}
    assert "witbench ratings serve" in " ".join(board.notes)
    assert "witbench leaderboard --grader" in " ".join(board.notes)
    assert not build_board([run("a/a", wit=95), run("c/c", wit=far)]).notes


def test_a_figure_that_fails_its_controls_ranks_only_when_it_is_named():
    systems = [run("dull/x", wit=10, success=95), run("funny/x", wit=70, success=75)]
    board = build_board([*systems, *CONTROLS])
    assert ranks(board) == {"funny/x": 1, "dull/x": 2}
    assert list(board.failing) == ["success"]
    named = build_board([*systems, *CONTROLS], rank_by="success")
    assert (named.ranking, ranks(named)) == ("success", {"dull/x": 1, "funny/x": 2})
    misjudged = build_board([*systems, run("control/reference", wit=5), CONTROLS[1]])
    assert ranks(misjudged) == {"funny/x": None, "dull/x": None}
    assert "control/literal has 8.0" in misjudged.evidence


def test_a_board_says_which_controls_lost_and_which_systems_are_no_better():
    runs = [run("dull/x", wit=10), run("funny/x", wit=70), *CONTROLS]
    board = build_board([*runs, run("control/shuffled", wit=73)])
    rows = {row.system: row for row in board.rows}
    assert (rows["control/literal"].lost, rows["control/shuffled"].lost) == (True, False)
    assert rows["dull/x"].no_better_than == ["control/literal", "control/shuffled"]
    assert "did not clearly lose: control/shuffled" in as_markdown(markdown_blocks([board]))
    sound = as_markdown(markdown_blocks([build_board(runs)]))
    assert "Ranked by" in sound.split("\n\n")[1] and "Every spoiled control lost" in sound


def test_fewer_faults_rank_first():
    runs = [run(m, "repetition", repetition=n) for m, n in {"loops/x": 90, "fine/x": 2}.items()]
    assert [(row.system, row.rank) for row in build_board(runs).rows] == [
        ("fine/x", 1),
        ("loops/x", 2),
    ]


def test_predicted_funniness_is_always_marked():
    assert "prediction" in build_board([run("a/a", wit=5, funniness=50)]).failing["funniness"]
