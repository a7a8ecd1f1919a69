import csv
import json
import math
from collections import Counter

import numpy as np
import openpyxl
import pytest
from inspect_ai.model import ModelOutput

from witbench.finetune.curation.clusters import find_clusters, representative_words
from witbench.finetune.curation.inputs import read_input
from witbench.finetune.curation.naming import read_topic, topic_from_words
from witbench.finetune.curation.topic_table import write_table
from witbench.scorers.encoders import DEFAULT_ENCODER

CATS = [f"My cat {deed}." for deed in ("sleeps", "purrs", "chases kittens", "licks its paws")]
TAXES = [f"The tax office {deed}." for deed in ("wants money", "audits income", "sent a bill")]
RUSSIAN = [
    "- Доктор, где мои таблетки?\n- У другого доктора.",
    "Докторам таблеток не жалко.",
    "- Доктору нужна больница.",
    "Рыбаки продали удочки.",
    "Рыбаку снилась щука с удочкой.",
    "Кошка спит.",
]


@pytest.fixture
def propose(witbench, write_jokes, home):
    file = write_jokes(CATS + TAXES)
    common = ["--table", home / "table.csv", "--encoder", DEFAULT_ENCODER, "--clusters", 2]
    return lambda *more: witbench("data", "topics", file, *common, "--json", *more)


@pytest.fixture
def russian_table(write_jokes, home):
    """The rows of a table of three clusters, header first."""
    vectors = np.eye(3, dtype=np.float32)[[0, 0, 0, 1, 1, 2]]
    clusters = find_clusters(RUSSIAN, vectors, 3, "ru", 0)
    topics = [(topic_from_words(cluster, "ru"), "words") for cluster in clusters]
    write_table(home / "table.csv", read_input(write_jokes(RUSSIAN)), clusters, topics, "none")
    with (home / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def apply(witbench, home):
    """Saves the rows under a new name, as a Russian Excel would, and applies them."""

    def run(rows, name="edited.csv"):
        if name.endswith(".xlsx"):
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(home / name)
        else:
            with (home / name).open("w", encoding="cp1251", newline="") as file:
                csv.writer(file, delimiter=";").writerows(rows)
        options = ["--table", home / name, "--apply", "--output", home / "out.csv"]
        return witbench("data", "topics", home / "jokes.csv", *options)

    return run


def test_words_follow_the_class_based_tf_idf_formula():
    bags = [list("aaaaabbbcd"), list("aaaaaaaaaaeeb"), list("aaaaaaaffc"), []]
    totals = Counter(word for bag in bags for word in bag)
    mean = totals.total() / len(bags)

    def ranked(bag):
        weights = {w: bag.count(w) / len(bag) * math.log(1 + mean / totals[w]) for w in bag}
        return sorted(weights, key=lambda word: (-weights[word], word))

    assert representative_words(bags) == [ranked(bag) for bag in bags]
    assert ranked(bags[0])[0] == "b"


def test_jokes_on_one_subject_share_a_cluster(propose, rows_of, home):
    assert propose()[0] == 0
    cats, taxes = rows_of("table.csv")
    assert (cats["size"], taxes["size"], taxes["topic"]) == ("4", "3", "office and tax")
    assert cats["words"].startswith("cat, ") and cats["example1"] in CATS
    (home / "table.csv").write_text("corrected")
    assert "never overwritten" in propose()[2]
    assert (home / "table.csv").read_text() == "corrected"


def test_a_model_names_topics_and_its_misses_are_counted(propose, serve, rows_of, monkeypatch):
    def answer(headers, body):
        text = 'Topic: "cats".' if b"purrs" in body else "I am not sure. Could you tell me more?"
        choice = {"index": 0, "message": {"role": "assistant", "content": text}}
        return 200, {"model": "namer", "choices": [choice | {"finish_reason": "stop"}]}

    monkeypatch.setenv("STUB_BASE_URL", serve(answer))
    monkeypatch.setenv("STUB_API_KEY", "x")
    _, printed, _ = propose("--model", "openai-api/stub/namer")
    assert json.loads(printed)["unparsable_replies"] == 1
    assert [(row["topic"], row["namedby"]) for row in rows_of("table.csv")] == [
        ("cats", "openai-api/stub/namer"),
        ("office and tax", "words"),
    ]


@pytest.mark.parametrize(
    ("reply", "topic"),
    [
        ("**Тема:** «врачи и пациенты».", "врачи и пациенты"),
        ("Напиши шутку на тему: рыбалка", "рыбалка"),
        ("<think>Хм.</think>\nшкола\n\nПотому что там учителя.", "школа"),
        ("doctors", None),
        ("Это шутки про то, как люди ходят к врачу", None),
        ("", None),
    ],
)
def test_replies(reply, topic):
    assert read_topic(ModelOutput.from_content("any", reply), "ru") == topic


def test_russian_topics_are_nouns_in_dictionary_form(russian_table):
    assert [row[1] for row in russian_table[1:]] == ["доктор и таблетка", "рыбак и удочка", "кошка"]


@pytest.mark.parametrize("name", ["edited.csv", "edited.xlsx"])
def test_topics_are_renamed_merged_and_dropped(russian_table, apply, rows_of, name):
    header, doctors, anglers, cats = russian_table
    doctors[1], anglers[1], cats[1] = "здоровье", "", " Здоровье"
    assert apply([header, cats, anglers, doctors], name)[0] == 0
    expected = [{"id": str(n + 1), "topic": "здоровье", "text": RUSSIAN[n]} for n in (0, 1, 2, 5)]
    assert rows_of("out.csv") == expected


def test_a_table_that_does_not_fit_is_refused(russian_table, apply, write_jokes, home):
    assert "0 rows for cluster c003" in apply(russian_table[:-1])[2]
    assert "2 rows for cluster c003" in apply(russian_table + russian_table[-1:])[2]
    write_jokes([*RUSSIAN[:-1], "Кошка не спит."])
    assert "other jokes" in apply(russian_table)[2]
    (home / russian_table[1][-1]).unlink()
    assert "was written with" in apply(russian_table)[2]
    assert not (home / "out.csv").exists()


def test_other_columns_are_kept_apart_from_the_prompt(russian_table, apply, write_csv, rows_of):
    others = {"topic": "old", "headline": "news", "author": "me"}
    write_csv([{"text": text, **others} for text in RUSSIAN], "jokes.csv")
    assert apply(russian_table)[0] == 0
    *_, topic, headline, author = rows_of("out.csv")[0].items()
    assert dict([topic, headline, author]) == {
        "othertopic": "old",
        "otherheadline": "news",
        "author": "me",
    }
