import json

import numpy as np
import pytest
from scipy.stats import spearmanr

from witbench.scorers.calibration.by_system import resolution


def test_the_resolution_is_the_least_gap_that_has_peoples_order():
    people = np.array([1.0, 2, 3, 4])
    assert resolution(np.array([0.0, 10, 20, 30]), people) == (10, 6)
    assert resolution(np.array([0.0, 32, 30, 60]), people) == (28, 5)
    assert resolution(np.array([30.0, 20, 10, 0]), people) == (None, 0)


def test_a_file_that_names_systems_is_correlated_by_system(witbench, write_csv, starter_rows):
    unfinished = {"a": 0, "b": 2, "c": 3, "d": 5}
    rating = {"a": 5, "b": 2, "c": 3, "d": 1}
    rows = [
        {
            "system": system,
            "text": f"{row['setup']} {row['punchline']}" + " and" * (n < unfinished[system]),
            "rating": rating[system],
        }
        for system in rating
        for n, row in enumerate(starter_rows[:5])
    ]
    arguments = ["calibrate", "--ratings", write_csv(rows), "--scorers", "unfinished"]
    status, output, errors = witbench(*arguments, "--controls", 0, "--json")
    assert status == 0, errors
    found = json.loads(output)["scorers"]["unfinished"]["by_system"]
    assert found["figures"] == {system: 20 * count for system, count in unfinished.items()}
    expected = spearmanr([*unfinished.values()], [*rating.values()]).statistic
    assert found["spearman"]["value"] == pytest.approx(expected)
    assert found["resolution"] == 40
