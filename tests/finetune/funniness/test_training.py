"""The ratings here are made up, to hold a known signal or none."""

import json
import random

import numpy as np
import pytest

from witbench.harness.data.catalogue import CORPORA
from witbench.harness.data.corpora import load_jokes
from witbench.scorers.encoders.predictor import PREDICTOR_FILE, load_predictor
from witbench.scorers.funniness import built_in_predictor, predicted


@pytest.fixture
def rated(write_csv, starter_rows):
    def write(rating, count=80):
        jokes = [f"{row['setup']} {row['punchline']}" for row in starter_rows[:count]]
        return write_csv([{"text": joke, "rating": rating(joke)} for joke in jokes], "rated.csv")

    return write


@pytest.fixture
def train(witbench):
    def run(data):
        arguments = ["--data", data, "--set", "scale=1-5", "--name", "mine", "--json"]
        status, out, errors = witbench("train", "funniness", *arguments)
        assert status == 0, errors
        return json.loads(out)["outcome"]

    return run


def test_a_signal_is_learnt_and_calibrate_repeats_the_out_of_fold_figure(train, rated, witbench):
    file = rated(lambda joke: 5 if "?" in joke else 1)
    value, low, _ = train(file)["spearman_with_the_mean"]
    assert low > 0.5
    arguments = ["--scorers", "funniness", "--set", "funniness_model=mine", "--controls", 0]
    found = json.loads(witbench("calibrate", "--ratings", file, *arguments, "--json")[1])
    assert found["scorers"]["funniness"]["spearman"] == pytest.approx(value, abs=0.002)
    assert "trained on 80 of these" in found["notes"][0]


def test_no_jokes_score_depends_on_its_own_rating(train, rated, home, starter_rows):
    setup, punchline = starter_rows[0]["setup"], starter_rows[0]["punchline"]
    kin = [f"{setup} {punchline}".upper(), f"{setup} Something else entirely.", setup]
    scores = []
    for own in (1, 5):
        train(rated(lambda j, own=own: own if setup in j else random.Random(j).randint(1, 5), 60))
        folder = (home / "checkpoints" / "mine").rename(home / f"rated-{own}")
        facts = predicted(load_predictor(folder / PREDICTOR_FILE), [*kin, "A new one? Not rated."])
        assert [each["out_of_fold"] for each in facts.values()] == [True, True, True, False]
        scores.append([each["value"] for each in facts.values()])
    assert scores[0][:3] == pytest.approx(scores[1][:3], abs=2e-4)
    assert scores[0][3] != scores[1][3]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([], "needs a scale"),
        (["--set", "scale=1-5"], "Rate more jokes"),
        (["--set", "max_validation=5"], "uses every joke"),
    ],
)
def test_bad_settings_are_refused(witbench, rated, changes, message):
    status, _, errors = witbench("train", "funniness", "--data", rated(lambda _: 3, 10), *changes)
    assert (status, message in errors) == (2, True), errors


def test_case_quotes_and_spacing_change_no_score():
    forms = ["He said “no”, didn’t he? Twice!", 'he said "no" , didn\'t he ?  twice']
    first, second = predicted(load_predictor(built_in_predictor("en")), forms).values()
    assert first["value"] == pytest.approx(second["value"], abs=2e-4)


def test_a_failed_item_scores_nothing(evaluate, write_csv, starter_rows):
    outputs = [{"id": row["id"], "output": row["punchline"]} for row in starter_rows[:8]]
    outputs[0]["output"], outputs[1]["output"] = "", "?!"
    file = {"file": write_csv(outputs, "outputs.csv")}
    log = evaluate("replay/x", model_args=file, options={"scorers": "funniness"})
    by_id = {sample.id: sample.scores["funniness"].value for sample in log.samples}
    values = [by_id[row["id"]] for row in outputs]
    assert values[:2] == [0, 0]
    assert all(0.1 < value < 0.6 for value in values[2:])
    assert log.results.scores[0].metrics["funniness"].value == pytest.approx(100 * np.mean(values))


@pytest.mark.parametrize(
    ("corpus", "language"),
    [("cleancomedy-gold", "en"), ("cleancomedy-gold-ru", "ru")],
)
def test_the_built_in_weights_know_every_gold_joke(real_data, corpus, language):
    predictor = load_predictor(built_in_predictor(language))
    assert None not in [
        predictor.fold_of(joke.text) for joke in load_jokes(corpus, CORPORA[corpus].kind).jokes
    ]
