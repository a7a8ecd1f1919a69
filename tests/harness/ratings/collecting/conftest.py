"""Studies of made-up texts, which need no run."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from witbench.harness.ratings.scales import scale_named
from witbench.harness.ratings.store import folder, opened, store_path
from witbench.harness.ratings.studies import Entrant, Output, Study, Terms, Unit


@pytest.fixture
def store():
    with opened() as opened_store:
        yield opened_store


@pytest.fixture
def make_study(store):
    def make(texts=3, scale="1-5", name="s", **terms):
        texts = [f"Joke {n}." for n in range(texts)] if isinstance(texts, int) else texts
        study = Study(
            name=name,
            scale_name=scale,
            questions=scale_named(scale).questions,
            task="topical_ru",
            entrants=[Entrant(name="system", outputs=[Output(t, "cats", t) for t in texts])],
            units={f"w{n}": Unit("cats", text) for n, text in enumerate(texts)},
        )
        return store.set_terms(store.register(study), Terms(**terms))

    return make


@pytest.fixture
def stored_by_0_3_0():
    """The Russian study `old`, served with --invite, --consent and --ask age. One rater did all 10
    texts, and another 4, with a skip and a flag. It gives what the second one's browser holds."""
    folder().mkdir()
    with closing(sqlite3.connect(store_path())) as connection:
        dump = Path(__file__).with_name("stored_by_0_3_0.sql")
        connection.executescript(dump.read_text("utf-8"))
    return {"0bf4f9980ccb": "tQMKki_KgdBdcSsmI6A8ds0QN2UWkzWn"}
