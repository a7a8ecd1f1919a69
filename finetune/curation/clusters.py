"""K-means clusters of jokes, each with the words that set it apart."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from witbench.harness.data.russian import nouns
from witbench.harness.text import one_line, words
from witbench.scorers.encoders.heads import Matrix

WORDS = 10
EXAMPLES = 3

# What `words` leaves of contractions, and the verbs that frame a joke.
_ENGLISH_FILLERS = frozenset(
    {"dont", "doesnt", "didnt", "isnt", "wasnt", "wont", "couldnt", "wouldnt", "ive", "youre"}
    | {"theyre", "hes", "shes", "thats", "whats", "theres", "did", "does", "say", "says", "said"}
    | {"got", "just", "like", "hear", "know", "called"}
)


@dataclass(frozen=True)
class Cluster:
    members: list[int]
    """The places of its jokes in the input."""
    words: list[str]
    examples: list[str]
    """The jokes nearest to its centre."""


def find_clusters(
    texts: Sequence[str], vectors: Matrix, count: int, language: str, seed: int
) -> list[Cluster]:
    """Cluster the jokes, largest first. Only repeated jokes can give fewer than `count`."""
    groups = sorted(_k_means(vectors, count, seed), key=len, reverse=True)
    content_words = nouns if language == "ru" else _english_words
    # A word counts once a joke, so that one joke's refrain does not name a cluster.
    bags = [[word for n in group for word in set(content_words(texts[n]))] for group in groups]
    return [
        Cluster(sorted(group.tolist()), top, [one_line(texts[n]) for n in group[:EXAMPLES]])
        for group, top in zip(groups, representative_words(bags), strict=True)
    ]


def representative_words(bags: Sequence[Sequence[str]]) -> list[list[str]]:
    """BERTopic's class-based TF-IDF: a word's count in its bag, times
    log(1 + the mean size of a bag / its count in all bags).
    """
    from sklearn.feature_extraction.text import CountVectorizer

    if not any(bags):
        return [[] for _ in bags]
    vectoriser = CountVectorizer(analyzer=list)
    counts = vectoriser.fit_transform(bags)
    vocabulary, totals = vectoriser.get_feature_names_out(), np.ravel(counts.sum(axis=0))
    rarity = np.log1p(totals.sum() / len(bags) / totals)
    ranked = []
    for row in counts:
        best = np.lexsort((row.indices, -row.data * rarity[row.indices]))[:WORDS]
        ranked.append(vocabulary[row.indices[best]].tolist())
    return ranked


def _k_means(vectors: Matrix, count: int, seed: int) -> list[NDArray[np.intp]]:
    """The rows of each cluster, from its centre outwards."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    k_means = KMeans(count, random_state=seed, copy_x=False)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        labels = k_means.fit_predict(vectors)
    groups = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        distances = np.linalg.norm(vectors[rows] - k_means.cluster_centers_[label], axis=1)
        groups.append(rows[distances.argsort(kind="stable")])
    return groups


def _english_words(text: str) -> list[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    found = (word for word in words(text) if len(word) > 2 and word.isalpha())
    return [w for w in found if w not in ENGLISH_STOP_WORDS and w not in _ENGLISH_FILLERS]
