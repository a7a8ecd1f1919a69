"""What ranks a board, and how it is put in words and in a paper, on made-up verdicts."""

import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from witbench.harness.benchmarks import Benchmark
from witbench.harness.boards.controls import ANSWER_OF_CONTROL
from witbench.harness.boards.leaderboard import build_board
from witbench.harness.boards.page import as_html
from witbench.harness.boards.paper import as_latex
from witbench.harness.boards.plot import as_pdf, plot
from witbench.harness.boards.rendering import as_data, figures_table, markdown_blocks, told_apart
from witbench.harness.data.controls import CONTROLS as CONTROL_NAMES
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
    runs = [run("a/a", wit=5, funniness=50)]
    assert "prediction" in build_board(runs).failing["funniness"]
    board = build_board(runs, rank_by="funniness")
    assert "by predicted funniness" in board.verdict
    assert "| funniness (predicted) ✗ |" in as_markdown(markdown_blocks([board]))


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ([90, 40], "s/0 is best by wit, with 90.0 against the runner-up's 40.0, and its lead is"),
        ([51, 50, 5], "s/0 at 51.0 and s/1 at 50.0 share first place, since paired tests find"),
        ([60, 61 - RESOLUTION], "though it passes a paired test, is too small"),
        ([50] * 5, "s/0 at 50.0, s/1 at 50.0 and 3 others share first place"),
        ([50], "is the only ranked system"),
        ([], "the board has only controls"),
    ],
)
def test_the_verdict_says_who_is_best_and_whether_the_lead_is_real(scores, verdict):
    board = build_board([*(run(f"s/{n}", wit=own) for n, own in enumerate(scores)), *CONTROLS])
    assert verdict in board.verdict
    assert verdict in as_markdown(markdown_blocks([board])).split("\n\n")[1]


def chain(length):
    """Each system is told apart from all but its neighbours."""
    return [run(f"s/{n}", wit=90 - n * (RESOLUTION - 5)) for n in range(length)]


def test_every_format_says_who_is_told_apart_within_a_rank():
    board = build_board(runs := chain(4))
    assert set(ranks(board).values()) == {1}
    assert board.verdict.startswith(
        "No system is clearly best by wit, but some are told apart: s/0 at 90.0 beats s/2 at 74.0 "
        "and s/3 at 66.0. The leader is not told apart from s/1 at 82.0, since the lead, though"
    )
    page = as_html("chain", [(board, runs)], show_outputs=False)
    for written in (as_markdown(markdown_blocks([board])), as_latex([board]), page):
        assert "though they share a rank: s/0 beats s/2 and s/3; s/1 beats s/3." in written
    assert [row["beats"] for row in as_data(board)["rows"]] == [["s/2", "s/3"], ["s/3"], [], []]
    places = figures_table([board]).query("metric == 'wit'")[["best_place", "worst_place"]]
    assert places.to_numpy().tolist() == [[1, 2], [1, 3], [2, 4], [3, 4]]
    assert plot(board).axes[0].get_yticklabels()[3].get_text() == "[1= (3–4)] s/3"


def test_a_long_chain_is_told_briefly_and_distinct_ranks_not_at_all():
    assert "s/0 beats s/2 and every system below that; s/1" in told_apart(build_board(chain(5)))
    assert not told_apart(build_board([*chain(3)[::2], *CONTROLS]))


@pytest.mark.parametrize("controls", [[], CONTROLS])
def test_ranks_wait_where_no_system_has_the_ranking_figure(controls):
    board = build_board([run("a/a", success=90), run("b/b", success=20), *controls])
    assert ranks(board) == {"a/a": None, "b/b": None}
    opening = as_markdown(markdown_blocks([board])).split("\n\n")[1]
    assert opening.startswith("Ranks wait for a grader or people")
    assert opening.count("Ranks wait") == 1
    assert "witbench leaderboard --grader" in opening and "witbench ratings serve" in opening


def test_one_table_is_shown_and_the_rest_on_request():
    board = build_board([run("a/a", wit=50, success=90, repetition=3), *CONTROLS])
    short, long = (as_markdown(markdown_blocks([board], details=d)) for d in (False, True))
    assert short.count("\n| --- ") == 1 < long.count("\n| --- ")
    assert "literal is a plain answer" in short and "paired tests" in short
    assert "repetition ↓: the share of outputs that loop. Lower is better." in long


def test_every_control_is_explained():
    assert ANSWER_OF_CONTROL.keys() == {f"control/{name}" for name in CONTROL_NAMES}


HOSTILE = 'a/gpt_4 50% & co #1 $x$ {y} ~^ \\input{z} <b>|--`"\n[2]'


def test_the_latex_table_has_intervals_shared_ranks_and_signatures():
    latex = as_latex([build_board([run(HOSTILE, wit=51), run("b/b", wit=50), *CONTROLS])])
    assert r"1= & b/\allowbreak{}b & $50.0$ {\scriptsize $(" in latex
    assert r"gpt\_4 50\% \& co \#1 \$x\$ \{y\}" in latex and r"\input" not in latex
    assert r"\texttt{wit:1}" in latex and "Holm's correction" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="install LaTeX")
def test_the_table_and_the_plot_compile(home):
    boards = [
        build_board([run(HOSTILE, wit=51), run("b/b", wit=50), *CONTROLS], notes=["50%\n\\x"]),
        build_board([run(HOSTILE)]),
    ]
    (home / "board.tex").write_text(as_latex(boards), encoding="utf-8")
    (home / "board.pdf").write_bytes(as_pdf(boards))
    (home / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{board}"
        "\n\n"
        r"\includegraphics[page=2]{board.pdf}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_the_plot_draws_each_interval_beside_its_name():
    board = build_board([run("a/$x^$", wit=90), run("b/b", wit=40), *CONTROLS])
    (axes,) = plot(board).axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert names == ["[1] a/$x^$", "control/reference", "[2] b/b", "control/literal"]
    for row, place, line in zip(board.rows, axes.get_yticks(), axes.lines[::2], strict=True):
        figure = row.figures["wit"]
        assert line.get_xydata().tolist() == [[figure.low, place], [figure.high, place]]
    content = as_pdf([board])
    assert content == as_pdf([board]) and b"/Type3" not in content
