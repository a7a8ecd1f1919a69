"""Curation's search for duplicates: what it finds of the exact search's, and how its time grows.

    python benchmarks/duplicates.py --jokes 16000 --sizes 40000 400000

Whether a pair is found depends on the cells, and not on how full they are. So recall is measured on
half of the real jokes, in as many cells as each size has, whose centres come from the other half.
Time is measured on vectors that are scattered around the real ones, with a tenth as near-copies.
"""

import argparse
import time

import numpy as np
from sklearn.preprocessing import normalize

from witbench.finetune.curation.duplicates import CELL_SIZE, find_centres, near_duplicates
from witbench.finetune.curation.inputs import read_input
from witbench.finetune.curation.models import checked_encoder
from witbench.harness.hashing import digest
from witbench.harness.models.process import tune_process
from witbench.harness.text import normalise

THRESHOLDS = (0.7, 0.923)


def dropped(vectors, threshold, centres=None):
    return {row for row, _, _ in near_duplicates(vectors, threshold, centres)}


def scattered(real, count):
    """Those around one joke have a cosine of about a half to each other, as on one topic."""
    random = np.random.default_rng(0)
    vectors = normalize(random.standard_normal((count, real.shape[1]), np.float32), copy=False)
    copies = random.choice(count, count // 10, replace=False)
    noise = vectors[copies] * random.uniform(0.2, 1, (len(copies), 1))
    vectors += real[random.integers(len(real), size=count)]
    vectors = normalize(vectors, copy=False)
    vectors[copies] = normalize(vectors[random.integers(count, size=len(copies))] + noise)
    return vectors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--jokes", type=int, default=16_000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[40_000, 400_000])
    options = parser.parse_args()
    tune_process()
    distinct = {normalise(entry.text): entry.text for entry in read_input("colbert")}
    texts = sorted(distinct.values(), key=digest)[: options.jokes]
    real = checked_encoder(options.encoder, "en", "").results(texts, "encoding")
    others, jokes = np.array_split(real, 2)
    exact = {threshold: dropped(jokes, threshold, jokes[:1]) for threshold in THRESHOLDS}
    for size in options.sizes:
        centres = find_centres(others, size // CELL_SIZE)
        for threshold, wanted in exact.items():
            found = len(dropped(jokes, threshold, centres) & wanted)
            print(f"{len(centres)} cells, cosine {threshold}: {found} of {len(wanted)} found")
        vectors, start = scattered(real, size), time.process_time()
        count = len(dropped(vectors, THRESHOLDS[0]))
        print(f"{size:,} vectors: {time.process_time() - start:.1f} CPU-s, {count:,} dropped")


if __name__ == "__main__":
    main()
