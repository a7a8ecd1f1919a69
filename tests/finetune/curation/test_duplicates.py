import tracemalloc

import numpy as np
import pytest

from witbench.finetune.curation import duplicates
from witbench.finetune.curation.duplicates import find_centres, near_duplicates


def unit_vectors(count, size):
    vectors = np.random.default_rng(0).standard_normal((count, size), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("cells", [1, 32])
@pytest.mark.parametrize("block", [1, 7, 64, 1000])
def test_any_block_size_gives_what_the_full_matrix_does(block, cells):
    vectors = unit_vectors(200, 4)
    cosines, kept, expected = vectors @ vectors.T, [0], []
    for row in range(1, len(vectors)):
        closest = max(kept, key=lambda earlier: cosines[row, earlier])
        if cosines[row, closest] >= 0.9:
            expected.append((row, closest, pytest.approx(cosines[row, closest], abs=1e-6)))
        else:
            kept.append(row)
    assert 50 < len(expected) < 180
    assert list(near_duplicates(vectors, 0.9, find_centres(vectors, cells), block)) == expected


def test_a_small_input_loses_no_pair_at_the_threshold():
    first, across = np.split(unit_vectors(400, 128), 2)
    across -= first * (first * across).sum(axis=1, keepdims=True)
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    cosines = np.float32([[0.7001], [0.6999]] * 100)
    vectors = np.vstack([first, cosines * first + np.sqrt(1 - cosines**2) * across])
    found = [pair[:2] for pair in near_duplicates(vectors, 0.7, block=50)]
    assert found == [(200 + n, n) for n in range(0, 200, 2)]


def test_a_search_of_few_cells_finds_nearly_all_pairs_and_the_same_ones_again(monkeypatch):
    monkeypatch.setattr(duplicates, "CELL_SIZE", 10)
    first, noise = np.split(unit_vectors(4000, 64), 2)
    vectors = np.vstack([first, first + 0.7 * noise])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    exact = {pair[:2] for pair in near_duplicates(vectors, 0.7, centres=first[:1])}
    found = list(near_duplicates(vectors, 0.7))
    assert {pair[:2] for pair in found} <= exact
    assert len(found) >= 0.97 * len(exact) > 1900
    assert list(near_duplicates(vectors, 0.7)) == found


@pytest.mark.parametrize("count", [1, 2, 1200])
def test_of_vectors_that_are_all_alike_the_first_stays(count):
    vectors = np.repeat(unit_vectors(1, 8), count, axis=0)
    found = [pair[:2] for pair in near_duplicates(vectors, 0.9)]
    assert found == [(row, 0) for row in range(1, count)]


def test_a_dropped_joke_drops_no_other():
    angles = np.radians([0, 20, 40])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    assert [found[:2] for found in near_duplicates(vectors, 0.9)] == [(1, 0)]


def test_memory_does_not_grow_with_the_square_of_the_rows():
    vectors = unit_vectors(12_000, 32)
    tracemalloc.start()
    list(near_duplicates(vectors, 0.99))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * len(vectors) ** 2 / 8
