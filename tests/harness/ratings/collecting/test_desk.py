import random
from collections import Counter

import pytest

from witbench.harness.ratings.collecting import desk as desks
from witbench.harness.ratings.collecting.desk import Desk
from witbench.harness.ratings.store import Visit

THREE = {"funniness": 3}


@pytest.mark.parametrize("seed", range(3))
def test_thirty_raters_at_their_own_speeds_cover_the_texts_evenly(store, make_study, seed):
    random.seed(seed)
    desk = Desk(store, make_study(24, per_rater=16))
    speeds = {f"rater-{n}": random.uniform(1, 10) for n in range(30)}
    shown = {rater: desk.current(rater) for rater in speeds}
    while busy := [rater for rater in speeds if shown[rater]]:
        (rater,) = random.choices(busy, [speeds[each] for each in busy])
        desk.answer(shown[rater], THREE)
        shown[rater] = desk.current(rater)
    counts = Counter(rating.text for rating in store.ratings("s"))
    assert (len(counts), counts.total()) == (24, 24 * 20)
    assert set(counts.values()) <= {19, 20, 21}


def test_a_text_left_on_a_screen_goes_to_others_in_the_end(store, make_study, monkeypatch):
    desk = Desk(store, make_study(2))
    left = desk.current("gone").code
    other = desk.current("second")
    assert other.code != left
    desk.answer(other, THREE)
    monkeypatch.setattr(desks, "HOLD_SECONDS", -1)
    assert {desk.current(f"later-{n}").code for n in range(20)} == {left}


def test_a_flag_and_an_undone_text_outlast_the_server(store, make_study):
    desk = Desk(store, study := make_study(20))
    desk.answer(Visit("r", "w1", False, True), THREE)
    desk.begin(Visit("r", "w2", False, True))
    desk.undo("r", "w1")
    desk = Desk(store, study)
    assert (desk.current("r"), store.ratings("s")) == (Visit("r", "w1", False, True), [])
    desk.answer(desk.current("r"), THREE)
    assert desk.current("r") == Visit("r", "w2", False, True)


def test_only_the_latest_answer_can_be_undone(store, make_study):
    desk = Desk(store, make_study())
    for code in ("w0", "w1"):
        desk.answer(Visit("r", code, False, False), THREE)
    desk.undo("r", "w0")
    assert len(store.ratings("s")) == 2


def test_a_full_study_admits_only_those_that_it_has(store, make_study, monkeypatch):
    monkeypatch.setattr(desks, "MAX_RATERS", 1)
    desk = Desk(store, make_study())
    assert [desk.join(secret, "", {}) for secret in "aba"] == [True, False, True]
    assert len(store.raters("s")) == 1
