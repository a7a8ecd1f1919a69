"""What 0.3.0 stored about outputs still finds them, though replies are now read otherwise."""

from dataclasses import replace

import pytest
from inspect_ai.model import ModelOutput

from witbench.harness.answers import read_answer
from witbench.harness.errors import UserError
from witbench.harness.gate.profiles import profile_of, shared_figures
from witbench.harness.items import Item
from witbench.harness.ratings.analysis.board import rated
from witbench.harness.ratings.collecting.design import _entrant
from witbench.harness.ratings.grading.prompts import prompt_for
from witbench.harness.runs.logs import read_run

# Each is a reply, the text that 0.3.0 showed to raters, and their rating.
REPLIES = [
    ("It sat {n} times.", "It sat {n} times.", 4),
    ("It sat\n{n} times.", "It sat {n} times.", 4),
    ("> **It sat {n} times.** 🎵", "> **It sat {n} times.** 🎵", 4),
    ("It sat {n} times.\n(A play on words.)", "It sat {n} times. (A play on words.)", 4),
    ("Ah, a classic!\n\nIt sat {n} times.", "Ah, a classic!", 1),
]


def item(n):
    return Item(
        id=str(n), task="punchline", position=n, parts={}, plain=f"Why {n}?", instruction=""
    )


@pytest.mark.parametrize("sample", [20, 40])
def test_old_ratings_count_wherever_raters_saw_the_whole_answer(witbench, write_csv, sample):
    cases = list(enumerate(REPLIES * 8))
    rows = [
        {"prompt": f"Why {n}?", "text": text.format(n=n), "rater": rater, "rating": rating}
        for n, (_, text, rating) in cases[:sample]
        for rater in "xy"
    ]
    assert witbench("ratings", "import", write_csv(rows, "r.csv"), "--scale", "1-5")[0] == 0
    answers = [
        read_answer(item(n), ModelOutput.from_content("model", reply.format(n=n)))
        for n, (reply, *_) in cases
    ]
    (column,) = rated({"chat": answers})
    standing = column.systems["chat"]
    assert (standing.estimate.value, standing.ratings) == (4, 2 * sample * 4 // 5)


def test_raters_see_no_line_breaks(evaluate):
    run = read_run(evaluate("control/reference", options={"scorers": "none"}, limit=5).location)
    broken = replace(run, answers=[replace(a, text=a.text.replace(" ", "\n")) for a in run.answers])
    items = [answer.item for answer in run.answers]
    assert _entrant(broken, items, 0, "x") == _entrant(run, items, 0, "x")


def test_a_grader_sees_no_line_breaks():
    assert prompt_for(item(1), "It\n\nsat.", "B.") == prompt_for(item(1), "It sat.", "B.")


def test_old_figures_pair_with_new_ones_only_if_the_answers_read_the_same(evaluate, monkeypatch):
    def stored_run():
        log = evaluate("control/reference", options={"scorers": "repetition"}, limit=4)
        return read_run(log.location)

    with monkeypatch.context() as old:
        old.setattr("witbench.harness.answers.VERSION", 1)
        old_run = stored_run()
    run = stored_run()
    assert old_run.scores["repetition"].signature == run.scores["repetition"].signature

    profile = profile_of(run)
    figures = {
        name: replace(figure, signature=figure.signature.replace("answers:2", "answers:1"))
        for name, figure in profile.figures.items()
    }
    baseline = replace(profile, figures=figures, is_read_as_before=False)
    assert "repetition" in shared_figures(baseline, profile)
    chatty = replace(run, answers=[replace(a, former_text="Sure!") for a in run.answers])
    with pytest.raises(UserError, match="different signatures"):
        shared_figures(baseline, profile_of(chatty))
