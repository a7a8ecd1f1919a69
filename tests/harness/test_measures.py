import numpy as np

from witbench.harness.measures import Measure, percentage, share


def test_percentage_works_along_the_last_axis_and_is_undefined_for_nothing():
    np.testing.assert_equal(percentage(np.array([[1.0, 4.0], [0.0, 0.0]])), [25, np.nan])


def test_a_failed_item_counts_against_a_share():
    outputs = [{"epoch": 1, "position": 0, "good": True}, {"epoch": 1, "position": 1}]
    assert share("good").value(outputs) == 50


def test_statistics_see_each_epoch_in_order_and_are_summed_by_item():
    place = Measure("place", lambda outputs: [(n, 1) for n in range(len(outputs))])
    arrived = [(2, 9), (1, 9), (1, 0), (2, 4), (1, 4)]
    outputs = [{"epoch": epoch, "position": position} for epoch, position in arrived]
    assert place.by_item(outputs).tolist() == [[0, 1], [1 + 0, 2], [2 + 1, 2]]
