import json

import pytest

from witbench.harness.data.corpora import load_jokes, select_jokes, training_split
from witbench.harness.data.puns import select_puns
from witbench.harness.errors import UserError

JOKES = [("Why did the cat sit?", "It was tired."), ("I sold my clock.", "Time flew.")]
WHOLE = [" ".join(joke) for joke in JOKES]
LINES, PAIRS = "\n".join(WHOLE), "\n".join(map(";".join, JOKES))


@pytest.fixture
def read(home):
    def run(name, content):
        (home / name.partition("::")[0]).write_text(content)
        return [(joke.setup, joke.punchline) for joke in load_jokes(f"{home}/{name}").jokes]

    return run


FILES = {
    "joke.csv": f"Joke\n{LINES}",
    "titled.csv": f"Jokes\n\nID,Joke\n1,{WHOLE[0]}\n2,{WHOLE[1]}",
    "titled-text.csv": f"Jokes\ntext\n{LINES}",
    "asked.csv": f"Question;Answer\n{PAIRS}",
    "reddit.csv": f"title;selftext\n{PAIRS}\nWhy was it gone?;[removed]",
    "named-jokes.json": json.dumps([{"title": "A Joke", "body": text} for text in WHOLE]),
    "one-prompt.json": json.dumps([{"prompt": "A joke:", "response": t} for t in [*WHOLE, "x"]]),
    "strings.json": json.dumps(WHOLE),
    "lines.txt": f"{LINES}\n",
    "spaced.txt": "\n\n".join(WHOLE),
    "numbered.txt": f"1. {WHOLE[0]}\n2. {WHOLE[1]}",
    "paragraphs.txt": "\n\n".join(map("\n".join, JOKES)),
    "table.txt": f"setup;punchline\n{PAIRS}",
    "own.csv::text=Der Witz": "text;Der Witz\n" + "\n".join(f"Not it? No.;{t}" for t in WHOLE),
    "own.csv::setup=a::punchline=b": f"a;b\n{PAIRS}",
}


@pytest.mark.parametrize("name", FILES)
def test_jokes_are_found_under_common_names_or_named_ones(read, name):
    assert read(name, FILES[name]) == JOKES


def test_a_line_of_plain_text_is_no_header(read):
    assert len(read("a.txt", f"{LINES}\nI tried calls, text, and pigeons. None came back.")) == 3


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.csv", "a.csv::text=HEADER"),
        ("a.txt", "a.txt::text=HEADER"),
        ("a.csv::text=Wtz", r"those named \(wtz\)"),
        ("a.csv::txt=Witz", "`txt` cannot be named"),
        ("a.csv::setup=Witz::punchline=Witz", "twice"),
    ],
)
def test_unknown_columns_are_refused(read, name, message):
    with pytest.raises(UserError, match=message):
        read(name, f"n\tWitz\n1\t{WHOLE[0]}")


def test_named_columns_go_with_the_data_to_the_copy_check(write_csv):
    path = write_csv([{"Witz": f"Why is it {n}? It just is {n}x."} for n in range(60)])
    assert training_split(select_jokes(f"{path}::text=Witz", "test").corpus)


def test_puns_under_other_names(write_csv):
    usual = write_csv([{"English": "A pun.", "French": "Un jeu."}], "a.csv")
    own = write_csv([{"x": "A pun.", "y": "Un jeu."}], "b.csv")
    for data in (usual, f"{own}::en=x::fr=y", f"{own}::en=x::fr=y,{usual}"):
        (pun,) = select_puns(str(data), None, "fr").puns
        assert (pun.source, pun.references) == ("A pun.", ["Un jeu."])


@pytest.mark.parametrize(
    ("column", "labels", "named", "jokes"),
    [
        ("label", "1,0,", "", "1"),
        ("label", "1.00E+00,0,\uff11", "", "13"),
        ("is_humor", "0,1,NA", "", "2"),
        ("class", "Not funny,Funny,Funny", "", "23"),
        ("type", "non-joke,joke,joke", "", "23"),
        ("category", "1,0,0", "", "123"),
        ("label", "1,,1", "", "123"),
        ("label", "0,0,0", "", "123"),
        ("label", "0,1,2", "", "123"),
        ("humor", "0.5,1,0", "", "123"),
        ("label", "pun,pun,riddle", "", "123"),
        ("label", "1,0,0", "::label=none", "123"),
        ("keep", "x,1,0", "", "123"),
        ("keep", "1,,1", "::label=keep", "13"),
    ],
)
def test_which_rows_the_labels_keep(write_csv, column, labels, named, jokes):
    path = write_csv([{"text": WHOLE[0], column: label} for label in labels.split(",")])
    assert "".join(joke.id for joke in load_jokes(f"{path}{named}").jokes) == jokes


def test_a_total_does_not_turn_the_labels_off(read):
    assert read("a.csv", f"id,text,label\n1,{WHOLE[0]},1\n2,{WHOLE[1]},0\nTotal,,2") == JOKES[:1]


def test_one_stray_number_does_not_turn_the_labels_off(write_csv):
    path = write_csv([{"text": WHOLE[0], "label": label} for label in [0, 1] * 40 + [11]])
    with pytest.raises(UserError, match="row 81 has the label '11'"):
        load_jokes(str(path))
