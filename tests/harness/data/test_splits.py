import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from witbench.harness.data import splits
from witbench.harness.data.splits import near_any, shuffled, split_of
from witbench.harness.text import normalise


def test_splits_are_80_10_10():
    counts = Counter(split_of(f"Joke {n}") for n in range(5000))
    assert counts == pytest.approx({"train": 4000, "validation": 500, "test": 500}, abs=70)


@given(st.lists(st.text("abéяё'7", min_size=1), min_size=1), st.sampled_from([", ", " — ", "\n"]))
def test_case_punctuation_and_the_form_of_accents_do_not_move_a_joke(parts, mark):
    retyped = unicodedata.normalize("NFD", mark.join(parts).upper().replace("'", "’"))
    assert split_of(f"“{retyped}?!”") == split_of(" ".join(parts))


@pytest.mark.parametrize("cells", [1, 1000])
def test_retellings_are_near_and_other_jokes_are_not(monkeypatch, cells):
    monkeypatch.setattr(splits, "_CELLS_AT_ONCE", cells)
    held_out = ["Why did the baker nap? He was on a roll.", "Clocks eat seconds."]
    texts = ["So why did a baker nap? Because he was on a roll!", "Why did the owl move?", "?"]
    assert near_any(texts, held_out) == [True, False, False]


@pytest.mark.parametrize("vocabulary", [30, 300])
def test_near_any_agrees_with_the_cosines_of_all_pairs(vocabulary):
    draws = np.random.default_rng(0)
    texts = [" ".join(f"w{n % vocabulary}" for n in draws.zipf(1.3, k % 15)) for k in range(600)]
    vectors = TfidfVectorizer(binary=True).fit_transform(texts).toarray()
    expected = (vectors[:500] @ vectors[500:].T).max(axis=1) >= 0.5
    assert 20 < expected.sum() < 480
    assert near_any(texts[:500], texts[500:]) == expected.tolist()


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
