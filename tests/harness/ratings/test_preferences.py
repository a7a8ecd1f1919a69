"""`witbench ratings pairs`. Every rating here is made up."""

import json

import pytest

from witbench.harness.ratings.preferences import from_ratings
from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.store import Visit, opened
from witbench.harness.ratings.studies import Study, Unit
from witbench.tasks.punchline import PUNCHLINE


@pytest.fixture
def pairs(witbench, home):
    def export(*options):
        status, _, errors = witbench("ratings", "pairs", "-o", home / "pairs.jsonl", *options)
        if status:
            return errors
        lines = (home / "pairs.jsonl").read_bytes().splitlines()
        (home / "pairs.jsonl").unlink()
        return [tuple(json.loads(line).values()) for line in lines]

    return export


def stored(ratings, scale="1-5", name="study", **about):
    with opened() as store:
        store.register(Study(name=name, scale_name=scale, **about))
        store.add_ratings(name, ratings)


def rated(text, *values, context="Why?", **more):
    return [Rating(text, context, "", f"r{n}", value, **more) for n, value in enumerate(values)]


def test_votes_make_one_pair_by_majority_whichever_side_was_first(pairs):
    turned = Rating("Poor.", "Why?", "", "r9", 0, rival="Good.")
    stored(
        [*rated("Good.", 1, 0, rival="Poor."), turned, *rated("A.", 1, 0.5, 0, rival="B.")],
        "pairwise",
    )
    assert pairs() == [("Why?", " Good.", " Poor.", "people")]
    assert "Leave out --min-gap" in pairs("--min-gap", 1)


def test_ratings_pair_within_a_prompt_and_beyond_a_gap(pairs):
    other = rated("Elsewhere.", 1, context="How?")
    stored([*rated("Poor.", 1, 2), *rated("Good.", 5, 4), *rated("Near.", 4.25), *other])
    assert [row[1:3] for row in pairs()] == [(" Good.", " Poor."), (" Near.", " Poor.")]
    assert len(pairs("--min-gap", 0.25)) == 3
    assert "prefers no text" in pairs("--min-gap", 4)
    ((prompt, chosen, _, _),) = pairs("--min-gap", 3, "--chat", "--task", "punchline")
    assert prompt == [{"role": "user", "content": PUNCHLINE.item_for("Why?", None).instruction}]
    assert chosen == [{"role": "assistant", "content": "Good."}]


def test_many_texts_for_one_prompt_are_each_used_once():
    found = from_ratings([r for n in range(101) for r in rated(str(n), n)], 1)
    assert len({text for pair in found for text in pair[1:]}) == 2 * len(found) == 100
    assert all(int(pair.chosen) > int(pair.rejected) for pair in found)


def test_whole_jokes_get_their_tasks_lead_in(pairs):
    stored([*rated("A good joke.", 5, context=""), *rated("A poor one.", 1, context="")])
    assert pairs() == [("A short joke:", " A good joke.", " A poor one.", "people")]
    begun = [*rated("A man won.", 5, context="A man"), *rated("A man lost.", 1, context="A man")]
    stored(begun, name="begun", task="open_joke")
    assert pairs() == [("A short joke: A man", " won.", " lost.", "people")]


def test_yes_is_the_worse_answer_about_a_fault(pairs):
    stored(
        [*rated("Bon.", 0, question="nonsense"), *rated("Mal.", 1, question="nonsense")], "joker"
    )
    assert "Give --question one of those in study: nonsense" in pairs()
    assert pairs("--question", "nonsense")[0][1] == " Bon."


def test_excluded_raters_and_offensive_texts_choose_nothing(pairs):
    ratings = [*rated("Rude.", 5), *rated("Good.", 3, 1), *rated("Poor.", 2, 5)]
    stored(ratings, units={"code": Unit("Why?", "Rude.")})
    with opened() as store:
        store.set_excluded("study", ["r1"])
        store.add_visits("study", [Visit("r0", "code", False, True)])
    assert pairs() == [("Why?", " Good.", " Poor.", "people")]


def test_a_models_ratings_are_taken_only_by_name_and_say_so(pairs):
    of_model = [*rated("Good.", 1), *rated("Poor.", 5)]
    stored(of_model, name="earlier", by_model="some/model")
    assert "No ratings by people" in pairs()
    stored([*rated("Good.", 5), *rated("Poor.", 1)])
    stored(of_model, name="later", by_model="some/model")
    assert pairs() == [("Why?", " Good.", " Poor.", "people")]
    assert pairs("--study", "later") == [("Why?", " Poor.", " Good.", "some/model")]
    assert "not for --grader" in pairs("--study", "study", "--grader", "some/model")
    assert "has judged no arena" in pairs("--grader", "some/model")


def test_another_file_is_not_overwritten(pairs, home):
    stored([*rated("Good.", 5), *rated("Poor.", 1)])
    (home / "pairs.jsonl").write_text("mine")
    assert "exists" in pairs() and (home / "pairs.jsonl").read_text() == "mine"
    assert len(pairs("--overwrite")) == 1
