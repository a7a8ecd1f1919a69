from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from witbench.harness.data.jokes import Joke, split_joke
from witbench.harness.data.prompts import topical_jokes
from witbench.harness.data.reading import JokeFile, divided_jokes, whole_jokes
from witbench.harness.errors import UserError
from witbench.harness.text import words


@pytest.mark.parametrize(
    ("setup", "punchline"),
    [
        ("Why did the cat sit?", "Tired. Very tired."),
        ('He asked, "Is it far?"', "It was not."),
        ("Who is there? Ann. Ann who?", "Ann other joke."),
        ("I sold my clock. It hurt.", "Time heals, they say."),
        ("I waited...", "and waited."),
        ("My plan has one flaw:", "me, mostly."),
        ("I met Dr. Lee in the U.S. once,", "and it was plenty."),
        ("Где спит кот?", "На столе."),
    ],
)
def test_where_a_joke_divides(setup, punchline):
    assert split_joke(f"{setup}\n{punchline}") == (setup, punchline)


@pytest.mark.parametrize("text", ["", "No break here.", "Why is that?", "Well, no.", "It is so. !"])
def test_text_without_two_parts_is_not_split(text):
    assert split_joke(text) is None


@given(st.lists(st.sampled_from(["a cat", "no", "Mr.", "?", "...", ",", " - ", '"', " ", ". "])))
def test_splitting_loses_no_words(pieces):
    text = "It begins, " + "".join(pieces) + " end"
    assert words(" ".join(split_joke(text))) == words(text)


def test_rows_keep_their_numbers_when_others_are_skipped(write_csv):
    path = write_csv([{"text": "No break here"}, {"text": "Who sat? The\ncat."}])
    assert divided_jokes(Path(path)) == JokeFile([Joke("2", "Who sat?", "The cat.")], ["1"])


@pytest.mark.parametrize(("labels", "skipped"), [(["True", "False"], ["2"]), (["1", "puns"], [])])
def test_rows_labelled_as_no_joke_are_left_out(write_csv, labels, skipped):
    path = write_csv([{"text": "Who sat? The cat.", "humor": label} for label in labels])
    assert divided_jokes(Path(path)).skipped == skipped


@pytest.mark.parametrize("read", [divided_jokes, whole_jokes, topical_jokes])
def test_every_task_reads_labels_alike(write_csv, read):
    def ids(labels, column="label"):
        rows = [{"topic": "cats", "text": "Who sat? The cat.", column: label} for label in labels]
        return [joke.id for joke in read(Path(write_csv(rows))).jokes]

    assert ids(["0", "1.0"]) == ["2"]
    assert ids(["pets", "work"]) == ids(["", ""]) == ids(["0", "1"], "humour_label") == ["1", "2"]
    with pytest.raises(UserError, match="row 3 has the label 'ture'"):
        ids(["true", "false", "ture"])
    with pytest.raises(UserError, match="marks no row as a joke"):
        ids(["0", "0"], "is_joke")


def test_given_parts_and_ids_are_used(write_csv):
    row = {"ID": "x", "Set-up": "Who", "punchline": "Me", "literal": "Ann", "text": "Not it? No."}
    path = write_csv([row, row | {"ID": "y", "punchline": ""}])
    assert divided_jokes(Path(path)) == JokeFile([Joke("x", "Who", "Me", "Ann")], ["y"])


@pytest.mark.parametrize(
    ("ids", "text", "message"),
    [
        (["a", ""], "Who sat? Me.", "row 2 has no id"),
        (["a", "a"], "Who sat? Me.", "'a' is on 2 rows"),
        (["a"], "No break here", "No row"),
    ],
)
def test_unusable_files_are_refused(write_csv, ids, text, message):
    with pytest.raises(UserError, match=message):
        divided_jokes(Path(write_csv([{"id": name, "text": text} for name in ids])))
