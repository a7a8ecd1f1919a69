"""Simulated profiles for the statistics, and made-up translations for the commands."""

import csv
import random
import shutil
from itertools import count

import numpy as np
import pytest

from witbench.harness.benchmarks import Benchmark
from witbench.harness.gate.profiles import Profile, figure_of
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.measures import Measure, known_measures, share
from witbench.harness.runs.logs import Scored
from witbench.harness.text import words


@pytest.fixture
def simulated():
    """A profile from yes-or-no outcomes, each a matrix of epochs by items."""

    def build(sampled=True, **outcomes):
        epochs, items = next(iter(outcomes.values())).shape
        figures = {}
        for name, matrix in outcomes.items():
            measure = _WholeEpochs(name, np.asarray(matrix, float))
            scored = Scored("1", [{"epoch": epoch} for epoch in range(epochs)])
            figures[name] = figure_of(measure, scored, range(epochs), sampled=sampled)
        return Profile(
            system="simulated",
            fingerprint="",
            optimised_against=[],
            benchmark=Benchmark(
                task="punchline", version=1, data="", options={}, ranking="wit", controls=[]
            ),
            signature=f"items:{items}",
            inputs_hash="",
            epoch_hashes=[
                digest([m[e].tobytes().hex() for m in outcomes.values()]) for e in range(epochs)
            ],
            positions=list(range(items)),
            sampled=sampled,
            figures=figures,
        )

    return build


class _WholeEpochs(Measure):
    """Spares the simulations a record for every sample."""

    def __init__(self, name, matrix):
        load_plugins()
        described = vars(known_measures().get(name) or share(name))
        super().__init__(**described | {"statistics": lambda epochs: matrix[epochs]})

    def by_item(self, outputs):
        rows = self.statistics([facts["epoch"] for facts in outputs])
        return np.column_stack([rows.sum(axis=0), np.full(rows.shape[1], len(rows))])


@pytest.fixture(scope="session")
def pairs():
    vocabulary = words("le chat dort sous la table rouge et mon voisin mange une pomme verte ici")
    return [
        {
            "id": f"row-{n}",
            "en": f"Pun number {n} is about a secret badger.",
            "fr": " ".join(random.Random(n).sample(vocabulary, 9)),
        }
        for n in range(12)
    ]


@pytest.fixture
def puns(write_csv, pairs):
    return write_csv(pairs, "puns.csv")


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A folder for the logs that tests share, and the files that those name."""
    return tmp_path_factory.mktemp("finished")


@pytest.fixture
def replayed(translate, finished, pairs, home):
    """A new copy of the log of these outputs, by default the references, on the made-up puns."""
    copies = count()

    def stored(rows):
        with (path := finished / f"{digest(rows)}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        return str(path)

    def run(texts=None, scorers="bleu,untranslated", **settings):
        texts = texts or [row["fr"] for row in pairs]
        if not (log := finished / f"{digest(texts, scorers, settings)}.eval").exists():
            rows = [{"id": row["id"], "output": t} for row, t in zip(pairs, texts, strict=True)]
            given = {"model_args": {"file": stored(rows)}, **settings}
            options = {"data": stored(pairs), "scorers": scorers}
            shutil.move(translate("replay/run", options=options, **given).location, log)
        return str(shutil.copy(log, home / f"replayed-{next(copies)}.eval"))

    return run
