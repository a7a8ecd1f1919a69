from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from witbench.harness import splits
from witbench.harness.splits import near_any, shuffled, split_of
from witbench.harness.text import normalise


def test_splits_are_80_10_10():
    counts = Counter(split_of(f"Joke {n}") for n in range(5000))
    assert counts == pytest.approx({"train": 4000, "validation": 500, "test": 500}, abs=70)


def test_case_and_punctuation_do_not_move_a_joke():
    assert all(split_of(f"It's joke {n}?") == split_of(f"ITS  joke, {n}") for n in range(50))


@pytest.mark.parametrize("cells", [1, 1000])
def test_retellings_are_near_and_other_jokes_are_not(monkeypatch, cells):
    monkeypatch.setattr(splits, "_CELLS_AT_ONCE", cells)
    held_out = ["Why did the baker nap? He was on a roll.", "Clocks eat seconds."]
    texts = ["So why did a baker nap? Because he was on a roll!", "Why did the owl move?", "?"]
    assert near_any(texts, held_out) == [True, False, False]


def test_nothing_is_near_nothing():
    assert near_any(["A joke"], []) == [False]
    assert near_any([], ["A joke"]) == []


@given(st.lists(st.sampled_from(["No.", "no!", "Yes.", "Maybe."])), st.integers(0, 9))
def test_shuffling_never_gives_an_item_its_own_answer(more, seed):
    answers = ["No.", "Yes.", *more]
    for own, other in zip(answers, shuffled(answers, seed), strict=True):
        assert other in answers
        assert normalise(other) != normalise(own)


def test_shuffling_is_blank_when_all_answers_are_alike():
    assert shuffled(["No.", "no!"]) == ["", ""]
