from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from witbench.scorers import rankgen_scores
from witbench.scorers.encoders import preferences
from witbench.scorers.encoders.preferences import system_shares

sizes, seeds, cells_at_once = st.integers(1, 7), st.integers(0, 999), st.sampled_from([1, 15, 999])


def appendix_f1(a, b):
    n = len(a)
    c = [a[i] + b[i] for i in range(n)]
    order = [sorted(range(2 * n), key=row.__getitem__, reverse=True) for row in c]
    square = [(i, j) for i in range(n) for j in range(n)]
    wide = [(i, j) for i in range(n) for j in range(2 * n)]
    return {
        "overall": 100 / (2 * n**2) * sum(c[i][i] >= c[i][j] for i, j in wide),
        "relevance": 100 / n**2 * sum(a[i][i] >= a[i][j] for i, j in square),
        "humanity": 100 / n**2 * sum(order[i][j] + 1 <= n for i, j in square),
        "funny_human": 100 / n * sum(a[i][i] >= b[i][i] for i in range(n)),
    }


def brute_force(setups, references, outputs):
    def wins(own, others):
        return np.mean([1 if own > other else 0.5 if own == other else 0 for other in others])

    n, rows = len(setups), []
    for i, setup in enumerate(setups):
        theirs = [setup @ reference for reference in references]
        ours = [setup @ output for output in outputs if not np.isnan(output).any()]
        own = setup @ outputs[i]
        rivals = {"overall": ours + theirs, "relevance": ours, "win_rate": [theirs[i]]}
        row = {name: 0 if np.isnan(own) else wins(own, others) for name, others in rivals.items()}
        ranks = [rankdata(-np.array(ours + theirs), ties)[: len(ours)] for ties in ("min", "max")]
        in_top = [np.mean(np.arange(best, worst + 1) <= n) for best, worst in np.transpose(ranks)]
        rows.append(row | {"top_share": sum(in_top) / n})
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


def means(*embeddings):
    return {name: by_item.mean() for name, by_item in system_shares(*embeddings).items()}


@given(sizes, seeds, cells_at_once, st.sampled_from([1, 3, 1000]))
def test_rankgen_scores_equal_the_printed_formulas(n, seed, cells, levels):
    a, b = np.random.default_rng(seed).integers(levels, size=(2, n, n)).tolist()
    with patch.object(preferences, "_CELLS_AT_ONCE", cells):
        assert rankgen_scores(a, b) == pytest.approx(appendix_f1(a, b))


@pytest.mark.parametrize(
    ("a", "b"), [([], []), (1, 1), ([[1, 2]], [[1, 2]]), ([[1]], np.eye(2)), ([[1]], [[np.nan]])]
)
def test_bad_matrices_are_refused(a, b):
    with pytest.raises(ValueError, match="Give"):
        rankgen_scores(a, b)


@given(sizes, seeds, cells_at_once, st.sampled_from([0, 0.4, 1]))
def test_system_shares_equal_brute_force_with_ties_and_failures(n, seed, cells, failing):
    random = np.random.default_rng(seed)
    embeddings = random.integers(-1, 2, size=(3, n, 3)).astype(float)
    embeddings[2, random.random(n) < failing] = np.nan
    with patch.object(preferences, "_CELLS_AT_ONCE", cells):
        assert means(*embeddings) == pytest.approx(brute_force(*embeddings))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [7, 37, 301])
def test_equal_embeddings_tie_despite_rounding(n, dtype):
    setups, references = np.random.default_rng(0).normal(size=(2, n, 384)).astype(dtype)
    same = means(setups, references, references.copy())
    assert (same["win_rate"], same["top_share"]) == pytest.approx((0.5, 0.5))
    constant = system_shares(setups, references, np.tile(references[0], (n, 1)))
    assert constant["relevance"] == pytest.approx(0.5)


def test_the_numbers_by_item_predict_the_spread_between_samples():
    random, n = np.random.default_rng(0), 60
    samples = [system_shares(*(random.normal(size=(3, n, 4)) + 0.5)) for _ in range(300)]
    for name in samples[0]:
        by_item = np.array([sample[name] for sample in samples])
        predicted = by_item.std(axis=1).mean() / n**0.5
        assert predicted == pytest.approx(by_item.mean(axis=1).std(), rel=0.2), name
