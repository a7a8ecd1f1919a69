import hashlib
from pathlib import Path

import pytest

from witbench.harness import workspace
from witbench.harness.data.catalogue import CORPORA, Corpus
from witbench.harness.data.corpora import away_from, load_jokes, select_jokes, training_split
from witbench.harness.data.jokes import Joke
from witbench.harness.data.splits import split_of
from witbench.harness.errors import UserError

SPLITS = ("train", "validation", "test")
TEXTS = [f"Who a{n} b{n}? Just c{n} d{n}." for n in range(60)]


@pytest.fixture
def install(write_csv, monkeypatch):
    def install(rows, **options):
        content = Path(write_csv(rows)).read_bytes()
        checksum = f"sha256:{hashlib.sha256(content).hexdigest()}"
        monkeypatch.setitem(
            CORPORA, "toy", Corpus("toy", "", "", "toy.csv", "", checksum, **options)
        )
        workspace.write_atomically(CORPORA["toy"].path, content)

    return install


def test_the_starter_set_is_all_test_data_and_labelled_model_written(starter_rows):
    found = select_jokes("starter", None)
    assert [joke.id for joke in found.jokes] == [row["id"] for row in starter_rows]
    assert (found.label, found.corpus) == ("starter (model-written)", None)
    assert training_split("starter") == []


def test_a_file_gives_every_row_unless_a_split_is_named(write_csv):
    path = write_csv([{"text": text} for text in [*TEXTS, "No break"]])
    whole, parts = select_jokes(path, None), [select_jokes(path, split) for split in SPLITS]
    assert (len(whole.jokes), whole.skipped, whole.label) == (60, ["61"], "jokes.csv")
    assert sorted(joke.text for part in parts for joke in part.jokes) == sorted(TEXTS)
    assert [found.corpus for found in (whole, *parts)] == [None, None, path, path]


def test_a_corpus_gives_its_test_split(install):
    install([{"text": text} for text in TEXTS])
    found = select_jokes("toy", None)
    assert {split_of(joke.setup) for joke in found.jokes} == {"test"}
    assert (found.label, found.corpus) == ("toy test", "toy")


def test_a_gold_corpus_is_test_data_in_whole(install):
    install([{"text": text} for text in TEXTS], all_test=True)
    assert len(select_jokes("toy", None).jokes) == 60
    assert training_split("toy") == []


def test_a_corpus_loses_its_headlines_and_duplicates(install):
    rows = [("Rain due, say experts", False), (TEXTS[0], True), (TEXTS[0].upper(), True)]
    install([{"text": text, "humor": flag} for text, flag in rows])
    assert [(joke.id, joke.text) for joke in load_jokes("toy").jokes] == [("2", TEXTS[0])]


def test_the_training_split_holds_no_retelling_of_a_test_joke(install):
    install([{"text": text} for text in TEXTS + [f"So {text}" for text in TEXTS]])
    tested = {joke.punchline for joke in select_jokes("toy", "test").jokes}
    train = select_jokes("toy", "train").jokes
    assert (
        training_split("toy") == [joke for joke in train if joke.punchline not in tested] != train
    )


def test_a_shared_setup_is_a_leak_whatever_the_punchline():
    same, other = Joke("1", "WHO sat", "A very long and quite new reply."), Joke("2", "Go", "On.")
    assert away_from([same, other], [Joke("3", "Who sat?", "Nobody that I know of.")]) == [other]


@pytest.mark.parametrize(
    ("data", "split", "message"),
    [
        ("colbret", None, "nor a file.*colbert"),
        ("starter", "dev", "Choose from: train"),
        ("starter", "train", "no jokes in its train split"),
    ],
)
def test_wrong_choices_are_refused(data, split, message):
    with pytest.raises(UserError, match=message):
        select_jokes(data, split)


def test_the_real_gold_file_is_read_in_full(real_data):
    if not CORPORA["cleancomedy-gold"].path.exists():
        pytest.skip("run `witbench data fetch cleancomedy-gold`")
    found = load_jokes("cleancomedy-gold")
    assert len(found.jokes) > 900
    assert len(found.jokes) + len(found.skipped) == pytest.approx(1000, abs=5)
