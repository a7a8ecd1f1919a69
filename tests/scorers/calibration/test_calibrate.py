"""The ratings here are made up, to have a known tie to a cheap scorer."""

import csv
import json

import pytest
from scipy.stats import spearmanr

from witbench.harness.data.corpora import load_jokes
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.items import Kind
from witbench.harness.measures import SCORERS
from witbench.scorers.checks.unfinished import looks_unfinished


@pytest.fixture
def rated_rows(starter_rows):
    """Every third joke lacks its last mark, and is rated lower."""
    rows = []
    for n, row in enumerate(starter_rows[:12]):
        cut = n % 3 == 0
        joke = f"{row['setup']} {row['punchline']}".rstrip(".!?\"'") + ("" if cut else ".")
        rows.append({"text": joke, "score1": 3 - 2 * cut + n % 2, "score2": 4 - cut - n % 4 // 2})
    return rows


@pytest.fixture
def calibrate(witbench):
    def run(*arguments, scorers="unfinished", controls=0):
        chosen = ["--scorers", scorers] if scorers else []
        status, out, errors = witbench(
            "calibrate", *arguments, *chosen, "--controls", controls, "--json"
        )
        assert status == 0, errors
        return json.loads(out)

    return run


def test_a_scorer_is_set_against_people_and_the_controls(calibrate, write_csv, rated_rows, home):
    found = calibrate("--ratings", write_csv(rated_rows), "--name", "mine", controls=12)
    faults = [looks_unfinished(row["text"]) for row in rated_rows]
    expected = spearmanr(faults, [row["score1"] + row["score2"] for row in rated_rows]).statistic
    row = found["scorers"]["unfinished"]
    assert row["low"] < row["spearman"] == pytest.approx(expected)
    assert (found["task"], found["texts"], found["ratings"]) == ("open_joke", 12, 24)
    assert row["controls"]["reference"]["value"] == pytest.approx(100 / 3)
    assert row["controls"]["truncated"]["value"] > 50
    assert json.loads((home / "results" / "mine.json").read_text()) == found
    assert f"| unfinished ↓ | {expected:.3f} (" in (home / "results" / "mine.md").read_text()
    assert f"the mean rating,{expected:.2f}," in (home / "results" / "mine.csv").read_text()


def test_the_order_of_a_file_changes_nothing(calibrate, write_csv, rated_rows):
    first, second = (
        calibrate("--ratings", write_csv(rows), scorers="diversity", controls=4)
        for rows in (rated_rows, rated_rows[::-1])
    )
    assert first == second


def test_by_default_every_scorer_is_run_or_has_a_reason(
    calibrate, write_csv, rated_rows, monkeypatch
):
    load_plugins()
    for needs_a_large_model in ("toxicity", "similarity"):
        monkeypatch.delitem(SCORERS, needs_a_large_model)
    found = calibrate("--ratings", write_csv(rated_rows), "--task", "punchline", scorers=None)
    ran = {row["scorer"] for row in found["scorers"].values()}
    assert {"success", "funniness", "rankgen", "identifier_rate"} <= ran
    assert "needs references" in found["skipped"]["bleu"]
    assert "--grader" in found["skipped"]["judge"]


def test_russian_jokes_get_a_topic(calibrate, write_csv):
    jokes = load_jokes("starter", Kind.TOPICAL_JOKE).jokes[:5]
    file = write_csv([{"text": joke.text, "rating": n} for n, joke in enumerate(jokes)])
    found = calibrate("--ratings", file, scorers="copying", controls=5)
    assert (found["task"], found["one_rater"]) == ("topical_ru", None)
    assert found["scorers"]["copies_prompt"]["spearman"] is None
    assert found["scorers"]["copies_prompt"]["controls"]["echo"]["value"] == 100


def test_rated_references_serve_as_references_and_controls_lift_nothing(calibrate, write_csv):
    rows = []
    for n in range(6):
        right = f"Le boulanger numéro {n} est vraiment dans le pétrin."
        outputs = {
            "control/reference": (right, 5),
            "control/echo": (f"Baker {n} is in a mess.", 1),
            "good": (right.replace("vraiment", "bien"), 2),
            "poor": (f"Il fait beau chez nous depuis {n} jours.", 4),
        }
        rows += [
            {"en": f"Baker {n} is in a mess.", "fr": text, "system": system, "rating": rating}
            for system, (text, rating) in outputs.items()
        ]
    found = calibrate("--ratings", write_csv(rows), scorers="chrf", controls=3)
    assert (found["task"], found["texts"]) == ("wordplay", 12)
    assert found["scorers"]["chrf"]["spearman"] < -0.8
    assert found["scorers"]["chrf"]["controls"]["reference"]["value"] == 100


def test_votes_are_set_against_the_gap_between_two_scores(calibrate, write_csv, rated_rows):
    texts = [row["text"] for row in rated_rows]
    votes = [
        {"text_a": cut, "text_b": whole, "winner": "B"}
        for cut in texts[::3]
        for whole in texts[1::3]
    ]
    found = calibrate("--ratings", write_csv(votes))
    assert found["scorers"]["unfinished"]["spearman"] == pytest.approx(-1)


def test_the_store_gives_what_the_file_gave(calibrate, witbench, write_csv, rated_rows):
    file = write_csv(rated_rows)
    status, _, errors = witbench("ratings", "import", file, "--scale", "1-5")
    assert status == 0, errors
    assert calibrate()["scorers"] == calibrate("--ratings", file)["scorers"]


def test_a_blind_study_is_read_with_its_key(calibrate, witbench, evaluate, write_csv, home):
    for system in ("mockllm/model", "control/reference", "control/truncated"):
        evaluate(system)
    logs = sorted(home.rglob("*.eval"))
    options = ["--raters", 1, "--per-item", 1, "--format", "csv", "--output", home / "sheets"]
    assert witbench("ratings", "export", *logs, *options)[0] == 0
    with (home / "sheets" / "rater-1.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, delimiter=";")
    filled = [dict(zip(header, [*r[:-2], 1 + n % 5, ""], strict=True)) for n, r in enumerate(rows)]
    assert witbench("ratings", "import", write_csv(filled, "filled.csv"))[0] == 0
    found = calibrate(scorers="exact_match")
    assert (found["task"], found["texts"]) == ("punchline", 8)
    assert found["scorers"]["exact_match"]["figure"]["value"] == 0


def test_a_grader_that_gives_no_verdict_is_shown_as_such(calibrate, write_csv, rated_rows):
    file = write_csv(rated_rows)
    found = calibrate("--ratings", file, "--grader", "mockllm/model", scorers="judge")
    assert "judge" not in found["scorers"]
    assert found["scorers"]["judge_unparsable"]["figure"]["value"] == 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--scorers", "glee"], "no scorer 'glee'"),
        (["--scorers", "bleu"], "needs references"),
        (["--scorers", "unfinished", "--grader", "mockllm/model"], "No chosen scorer takes"),
        (["--scorers", "judge", "--grader", "nobody/none"], "Cannot use the grader"),
        (["--task", "wordplay"], "Try another --task"),
        (["--scale", "0-2"], "row 2"),
        (["--study", "x"], "Give one of them"),
        (["--name", "../x"], "plain file name"),
    ],
)
def test_bad_input_is_refused(witbench, write_csv, rated_rows, home, arguments, message):
    status, _, errors = witbench("calibrate", "--ratings", write_csv(rated_rows), *arguments)
    assert (status, message in errors) == (2, True), errors
    assert not (home / "results").exists()


def test_a_question_is_chosen_among_jokers_and_every_rated_text_counts(calibrate, write_csv):
    outputs = {
        "good": "Le boulanger {} est dans le pétrin.",
        "twin": "Le boulanger {} est dans le pétrin.",
        "lazy": "Baker {} is in a mess.",
        "cut": "Le boulanger {} est dans le",
    }
    rows = [
        {"run_id": name, "en": f"Baker {n} is in a mess.", "fr": text.format(n)}
        | {"valid": name != "cut", "nonsense": name == "cut"}
        for n in range(3)
        for name, text in outputs.items()
    ]
    found = calibrate("--ratings", write_csv(rows), "--question", "nonsense")
    assert (found["task"], found["question"], found["texts"]) == ("wordplay", "nonsense", 12)
    assert found["scorers"]["unfinished"]["spearman"] == pytest.approx(1)


def test_a_joke_that_two_systems_told_counts_for_each(calibrate, write_csv, rated_rows):
    rows = [row | {"system": system} for row in rated_rows for system in "ab"]
    odd = [{"text": text, "score1": 1, "score2": 2, "system": "a"} for text in ("NA", "42")]
    assert calibrate("--ratings", write_csv([*rows, *odd]))["texts"] == 26
