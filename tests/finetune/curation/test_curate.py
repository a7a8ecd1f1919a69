"""The steps that need no model, and the files."""

import csv
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from witbench.harness.data.reading import divided_jokes

NO_MODELS = ("--skip", "semantic,toxicity,sensitive")
LADDER = "Why did the ladder retire? It had reached the top."
KETTLE = "My kettle joined a choir. It only knows one note."
DIALOGUE = '- Доктор, я буду жить?\n- Будете, но "в кредит"; распишитесь.'


@pytest.fixture
def curate(witbench, home):
    def run(*arguments, output="out.csv"):
        return witbench("data", "curate", *arguments, "--output", home / output, *NO_MODELS)

    return run


def test_every_joke_is_kept_or_dropped_for_a_reason(curate, write_jokes, write_csv, rows_of, home):
    bare = "my kettle joined a choir it only knows one note"
    first = write_jokes([LADDER, bare, "Too short? Yes.", DIALOGUE, "Long. " * 30], "a.csv")
    parts = [
        ("x", "WHY did the ladder retire", "it had reached the top!!"),
        ("y", "My kettle", "joined a choir. It only knows one note."),
        ("z", "What did the lift say? Nothing much at all.", ""),
    ]
    second = write_csv([{"id": i, "set-up": s, "punchline": p} for i, s, p in parts], "b.csv")
    status, printed, _ = curate(first, second, "--json")
    assert status == 0
    assert [(j.id, j.setup, j.punchline) for j in divided_jokes(home / "out.csv").jokes] == [
        ("a:1", "Why did the ladder retire?", "It had reached the top."),
        ("b:y", *parts[1][1:]),
    ]
    assert [(r["id"], r["step"], r["reason"]) for r in rows_of("out.dropped.csv")] == [
        ("a:4", "language", "mostly Cyrillic"),
        ("a:3", "length", "15 characters"),
        ("a:5", "length", "179 characters"),
        ("a:2", "split", "no place to split"),
        ("b:z", "split", "a part is missing"),
        ("b:x", "exact", "duplicate of a:1"),
    ]
    counts = [(step["dropped"], step["left"]) for step in json.loads(printed)["steps"]]
    assert counts == [(1, 7), (2, 5), (2, 3), (1, 2)]


def test_rows_labelled_as_no_joke_do_not_become_jokes(curate, write_csv, rows_of):
    file = write_csv([{"text": KETTLE, "humor": False}, {"text": LADDER, "humor": True}])
    assert "Leaving out 1 rows" in curate(file)[2]
    assert [(row["id"], row["text"]) for row in rows_of("out.csv")] == [("2", LADDER)]


def test_both_length_limits_are_kept(curate, write_jokes, rows_of):
    curate(write_jokes(["a" * n for n in (29, 30, 150, 151)]), "--skip", "split")
    assert rows_of("out.csv") == [{"id": "2", "text": "a" * 30}, {"id": "3", "text": "a" * 150}]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(start=st.sampled_from("-=+@\"'—"), middle=st.text('яё ,;"\n\t|-', max_size=12))
def test_russian_comes_back_exactly_and_is_no_formula(curate, home, rows_of, start, middle):
    texts = [DIALOGUE, f"{start}Вы кто такой и откуда{middle} здесь взялись?"]
    (home / "in.json").write_text(json.dumps([{"text": text} for text in texts]))
    curate(home / "in.json", "--language", "ru", "--overwrite")
    assert [row["text"] for row in rows_of("out.csv")] == texts
    with (home / "out.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["\ufeffid", "text"]
    assert not any(text.startswith(tuple("-=+@")) for _, text in rows)


def test_a_sample_is_seeded_and_drawn_after_the_cheap_steps(curate, write_jokes, rows_of):
    file = write_jokes([text for n in range(40) for text in (f"{LADDER} Rung {n}.", "Short.")])

    def drawn(limit, seed):
        curate(file, "--limit", limit, "--seed", seed, "--overwrite")
        return {row["id"] for row in rows_of("out.csv")}

    assert len(five := drawn(5, 0)) == 5
    assert five == drawn(5, 0) != drawn(5, 1)
    assert five < drawn(10, 0)


def test_no_file_is_lost(curate, write_jokes, home):
    file = write_jokes([LADDER, KETTLE])
    assert curate(file)[0] == curate(file)[0] == 0
    before = {path: path.read_bytes() for path in home.glob("*.csv")}
    assert "--overwrite" in curate(file, "--limit", 1)[2]
    assert "is an input" in curate(file, "--overwrite", output="jokes.csv")[2]
    assert {path: path.read_bytes() for path in home.glob("*.csv")} == before
    assert curate(file, "--limit", 1, "--overwrite")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--language", "ru"], "--language en"),
        (["--skip", "toxic"], "no step 'toxic'"),
        (["--encoder", "any"], "--encoder does nothing"),
        (["--seed", "3"], "without --limit"),
        (["--min-length", "200"], "over --max-length"),
        (["--min-length", "100"], "No joke is left"),
        (["semeval2017"], "nor a corpus of whole jokes"),
    ],
)
def test_mistakes_are_named(curate, write_jokes, home, arguments, message):
    status, _, error = curate(write_jokes([LADDER]), *arguments)
    assert (status, message in error, (home / "out.csv").exists()) == (2, True, False)


def test_a_corpus_is_named_like_a_file(curate, real_data, rows_of):
    curate("fun", "--language", "ru")
    assert len(rows_of("out.csv")) + len(rows_of("out.dropped.csv")) == 899


def test_other_columns_are_kept_and_none_is_then_read_as_labels(curate, write_csv, rows_of, home):
    first = write_csv(
        [{"joke": LADDER, "Source URL": "a,b", "category": "work", "funny": 0}], "a.csv"
    )
    second = write_csv([{"text": KETTLE, "source_url": "c", "score": -3}], "b.csv")
    assert curate(f"{first}::label=none", second)[0] == 0
    header = (home / "out.csv").read_text("utf-8-sig").splitlines()[0]
    assert header == "id,text,setup,punchline,Source URL,category,other_funny,score"
    assert [(r["sourceurl"], r["score"]) for r in rows_of("out.csv")] == [("a,b", ""), ("c", "-3")]
    assert len(divided_jokes(home / "out.csv").jokes) == 2


def test_a_files_own_division_is_kept_without_the_split_step(curate, write_csv, rows_of):
    parts = {"setup": "My kettle", "punchline": "joined a choir. It only knows one note."}
    curate(write_csv([parts]), "--skip", "split")
    assert rows_of("out.csv") == [{"id": "1", "text": KETTLE, **parts}]
