"""Bradley-Terry strengths from pairwise votes. A tie is half a win for each."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import evalica
import numpy as np
from scipy.optimize import approx_fprime
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from witbench.harness.measures import Array
from witbench.harness.ratings.analysis.attribution import Entry, Vote
from witbench.harness.ratings.analysis.uncertainty import Clusters, Figure, Indexes
from witbench.harness.ratings.scales import TIE


def bradley_terry(
    votes: Sequence[Vote], entries: Mapping[str, Entry]
) -> tuple[dict[str, Figure], dict[str, float]]:
    """Each system's chance of being preferred to another drawn at random, and its strength.

    Both are empty unless the votes link all the systems that have any.
    """
    names = sorted({name for vote in votes for name in (vote.system, vote.rival)})
    number = {name: n for n, name in enumerate(names)}
    first = np.array([number[vote.system] for vote in votes], dtype=int)
    second = np.array([number[vote.rival] for vote in votes], dtype=int)
    figures, strengths = fit_bradley_terry(
        (first, second, np.array([vote.rating.value for vote in votes])),
        Clusters([vote.item for vote in votes], [vote.rating.person for vote in votes]),
        [entries[name] for name in names],
    )
    return dict(zip(names, figures, strict=False)), dict(zip(names, strengths, strict=False))


def fit_bradley_terry(
    votes: tuple[Indexes, Indexes, Array], clusters: Clusters, entries: Sequence[Entry]
) -> tuple[list[Figure], list[float]]:
    """As `bradley_terry`, for votes given as two columns of systems and the first one's points."""
    first, second, values = votes
    wins = np.zeros((len(entries), len(entries)))
    np.add.at(wins, (first, second), values)
    np.add.at(wins, (second, first), 1 - values)
    if not len(values) or connected_components(wins, connection="weak")[0] > 1:
        return [], []
    # A system that never lost, or never won, has no finite strength until it is lent a tie.
    tier = connected_components(wins, connection="strong")[1]
    lent = (wins + wins.T > 0) & (tier[:, None] != tier)
    wins += TIE * lent
    logs = _log_strengths(wins)

    chance = expit(logs[:, None] - logs)
    weights = (wins + wins.T) * chance * chance.T
    failures = np.array([entry.failure_rate for entry in entries])
    by_strength = _jacobian(lambda changed: _win_rates(changed, failures), logs)
    by_failure = _jacobian(lambda changed: _win_rates(logs, changed), failures)
    # How far one more win for the system of each column moves the figure of each row.
    by_win = by_strength @ np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    lent_first, lent_second = np.nonzero(np.triu(lent))
    errors = np.hstack(
        [
            by_failure * [entry.failure_error for entry in entries],
            by_win[:, lent_first] - by_win[:, lent_second],
        ]
    )
    residuals, rates = values - chance[first, second], _win_rates(logs, failures).round(9)
    figures = [
        clusters.figure(
            float(rates[n]),
            slice(None),
            (by_win[n, first] - by_win[n, second]) * residuals,
            errors[n],
        )
        for n in range(len(entries))
    ]
    return figures, (np.exp(logs) / np.exp(logs).sum()).tolist()


def _jacobian(function: Callable[[Array], Any], at: Array) -> Array:
    return np.asarray(approx_fprime(at, function))


def _log_strengths(wins: Array) -> Array:
    winners, losers = (side.tolist() for side in np.nonzero(wins))
    outcomes, counts = [evalica.Winner.X] * len(winners), wins[winners, losers].tolist()
    fit = evalica.bradley_terry(
        winners, losers, outcomes, weights=counts, tolerance=1e-12, limit=100_000
    )
    return np.asarray(np.log(fit.scores.sort_index()))


def _win_rates(logs: Array, failures: Array) -> Array:
    """A failed output loses to any other, and ties with another failure."""
    ours, theirs = failures[:, None], failures[None, :]
    chances = (1 - ours) * ((1 - theirs) * expit(logs[:, None] - logs) + theirs)
    chances += TIE * ours * theirs
    return np.asarray((chances.sum(axis=1) - TIE) / (len(logs) - 1))
