from witbench.harness.answers import Answer
from witbench.harness.data.jokes import TopicalJoke
from witbench.harness.measures import SCORERS
from witbench.scorers.checks.has_words import _facts
from witbench.scorers.checks.unfinished import looks_unfinished
from witbench.tasks.topical import to_items


def test_only_items_that_ask_for_words_count_and_failures_count_against():
    words = (("word1", "knife"), ("word2", "cat"))
    pair, topic = to_items(
        [TopicalJoke("1", "knife, cat", "", "", words), TopicalJoke("2", "x", "")]
    )
    answers = [Answer(pair, "Cats hate knives."), Answer(pair, "", "empty"), Answer(topic, "Hi.")]
    facts = [_facts(a) | {"epoch": 1, "position": n} for n, a in enumerate(answers)]
    assert SCORERS["has_words"].measures[0].value(facts) == 50


def test_each_language_closes_its_quotations_in_its_own_way():
    assert not looks_unfinished("Er sagte: „Nein.“", "de")
    assert not looks_unfinished("Er sagte: »Nein.«", "de")
    assert looks_unfinished("他说：“", "zh") and not looks_unfinished("他说：“不。”", "zh")
