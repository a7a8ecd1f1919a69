import tracemalloc

import numpy as np
import pytest

from witbench.finetune.curation.duplicates import near_duplicates


def unit_vectors(count, size):
    vectors = np.random.default_rng(0).standard_normal((count, size), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("block", [1, 7, 64, 1000])
def test_any_block_size_gives_what_the_full_matrix_does(block):
    vectors = unit_vectors(200, 4)
    cosines, kept, expected = vectors @ vectors.T, [0], []
    for row in range(1, len(vectors)):
        closest = max(kept, key=lambda earlier: cosines[row, earlier])
        if cosines[row, closest] >= 0.9:
            expected.append((row, closest, pytest.approx(cosines[row, closest], abs=1e-6)))
        else:
            kept.append(row)
    assert 50 < len(expected) < 180
    assert list(near_duplicates(vectors, 0.9, block)) == expected


def test_the_sketches_lose_no_pair_at_the_threshold():
    first, across = np.split(unit_vectors(400, 128), 2)
    across -= first * (first * across).sum(axis=1, keepdims=True)
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    cosines = np.float32([[0.7001], [0.6999]] * 100)
    vectors = np.vstack([first, cosines * first + np.sqrt(1 - cosines**2) * across])
    found = [pair[:2] for pair in near_duplicates(vectors, 0.7, block=50)]
    assert found == [(200 + n, n) for n in range(0, 200, 2)]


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
