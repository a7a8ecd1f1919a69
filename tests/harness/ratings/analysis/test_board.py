import math

import inspect_ai
import pytest
from inspect_ai.log import read_eval_log

from witbench.harness.answers import Answer
from witbench.harness.items import Item
from witbench.harness.ratings.analysis.board import rated
from witbench.scorers.human import human


def answers(texts, task="punchline"):
    def item(n):
        plain = "" if task == "open_joke" else f"Why {n}?"
        return Item(id=str(n), task=task, position=n, parts={}, plain=plain, instruction="")

    return [Answer(item(n), text, None if text else "empty") for n, text in enumerate(texts)]


def lines(word, count=40):
    return [f"{word} {n}." for n in range(count)]


@pytest.fixture
def store(ratings, table):
    def add(**systems):
        rows = [
            [name, answer.item.plain, answer.text, rater, value]
            for name, (outputs, value) in systems.items()
            for answer in outputs
            for rater in "xy"
        ]
        header = ["system", "prompt", "text", "rater", "rating"]
        ratings("import", table("r.csv", [header, *rows]), "--scale", "1-5")

    return add


def means(column):
    return {name: standing.estimate.value for name, standing in column.systems.items()}


def test_without_a_store_there_is_nothing_and_nothing_is_made(home):
    assert rated({"a": answers(lines("a"))}) == []
    assert not (home / "ratings").exists()


def test_ratings_rank_only_where_every_contender_has_them(store):
    runs = {name: answers(lines(name)) for name in "abc"}
    store(a=(runs["a"][:10], 2), b=(runs["b"][:10], 4))
    (column,) = rated(runs, ["a", "b"])
    assert (means(column), column.ranks) == ({"b": 4, "a": 2}, True)
    assert not rated(runs)[0].ranks


def test_a_later_output_under_the_same_id_has_no_ratings_but_the_same_text_has(store):
    store(a=(answers(lines("old"))[:10], 4))
    (column,) = rated({"retrained": answers(lines("new")), "twin": answers(lines("old"))})
    assert means(column) == {"twin": 4}


def test_stray_shared_ratings_neither_rate_a_system_nor_move_its_mean(store):
    reference = answers(lines("real"))
    copier = answers(lines("own")[:30] + lines("real")[30:])
    store(reference=(reference, 5))
    assert means(rated({"reference": reference, "copier": copier})[0]) == {"reference": 5}
    store(copier=(copier[:10], 2))
    assert means(rated({"copier": copier})[0]) == {"copier": 2}


def test_failed_outputs_count_as_the_worst_in_their_share_of_the_run(store):
    run = answers(lines("a", 30) + [""] * 10)
    store(a=(run[:6], 5))
    (column,) = rated({"a": run, "silent": answers([""] * 40)})
    assert means(column) == {"a": 0.75 * 5 + 0.25 * 1, "silent": 1}


def test_one_joke_told_forty_times_is_one_draw(store):
    run = answers(["The same."] * 40, "open_joke")
    store(a=(run[:1], 4))
    figure = rated({"a": run})[0].systems["a"].estimate
    assert (figure.low, figure.high) == (1, 5)


def test_the_scorer_copies_ratings_into_a_log(logs, ratings, table, starter_rows, witbench):
    rows = [[f"{starter_rows[n]['setup']} A poor line, number {n}.", 1 + n, 4] for n in range(2)]
    ratings("import", table("r.csv", [["text", "score1", "score2"], *rows]), "--scale", "1-5")
    (log,) = [log for log in map(read_eval_log, logs.glob("*.eval")) if "aard" in log.eval.model]
    scored = inspect_ai.score(log, human(), action="append")
    values = [sample.scores["human"].value["mean"] for sample in scored.samples]
    assert sorted(value for value in values if not math.isnan(value)) == [2.5, 3]
    metrics = {name: m.value for s in scored.results.scores for name, m in s.metrics.items()}
    assert metrics == {"human_mean": 2.75, "human_outputs": 2}
