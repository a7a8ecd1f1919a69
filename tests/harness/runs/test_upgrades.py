"""A workspace that witbench 0.3.0 wrote, and what that version made of it.

The logs, the baseline and the heads are of the first 24 starter set-ups. The checkpoints have
random weights, and the adapter's data and the translations are made up. The tests of
ratings/collecting open a study of that version.
"""

import json
import shutil
from pathlib import Path

import pytest

from witbench.harness import score
from witbench.harness.models.manifest import learnt_from, load_manifest
from witbench.scorers.identifiers import find_identifier


@pytest.fixture
def stored(home, monkeypatch):
    monkeypatch.setenv("WITBENCH_HOME", str(home / "stored"))
    return Path(shutil.copytree(Path(__file__).with_name("stored-0.3.0"), home / "stored"))


def test_old_logs_are_ranked_by_wit_and_left_as_they_are(witbench, stored):
    before = (stored / "funny.eval").read_bytes()
    (board,) = json.loads(witbench("leaderboard", stored, "--no-controls", "--json")[1])["boards"]
    funny, dull = board["rows"]
    assert (board["ranking"], funny["system"], dull["rank"]) == ("wit", "replay/funny", 2)
    saved = json.loads((stored / "baseline.json").read_text())["figures"]["success"]["value"]
    assert funny["figures"]["success"]["value"] == pytest.approx(saved, abs=0.01)
    assert (stored / "funny.eval").read_bytes() == before


def test_an_old_baseline_opens_and_moves_to_wit(witbench, stored):
    funny, dull, baseline = (stored / name for name in ("funny.eval", "dull.eval", "baseline.json"))
    status, report, _ = witbench("check", funny, "--baseline", baseline)
    assert status == 0 and "no `wit`" in report
    status, _, errors = witbench("check", "control/literal", "--baseline", baseline)
    assert status == 2 and "witbench baseline" in errors
    assert witbench("baseline", funny, baseline)[0] == 0
    assert witbench("check", "control/literal", "--baseline", baseline)[0] == 1
    assert witbench("check", funny, "--baseline", dull)[0] == 0


def test_old_heads_give_their_old_verdicts(evaluate, stored):
    from inspect_ai.log import read_eval_log

    options = {"data": "starter", "scorers": "success", "heads": str(stored)}
    logs = (
        evaluate("control/reference", options=options, limit=24),
        read_eval_log(stored / "funny.eval"),
    )
    now, then = ([s.scores["success"].value for s in log.samples] for log in logs)
    assert now == then and 0 < sum(now) < 24


def test_an_old_adapter_writes_the_same_and_knows_its_data(evaluate, stored):
    settings = {"model_args": {"dtype": "float32"}, "temperature": 0, "max_tokens": 4}
    log = evaluate("local/tiny-lora", limit=2, **settings)
    assert [sample.output.completion for sample in log.samples] == ["Ozz\ufffd", "z\ufffdXf"]
    first, *others = learnt_from(load_manifest(stored / "checkpoints" / "tiny-lora"))
    assert (first.text, len(others)) == ("Why gapafe bavezi galoti? kokige zivigi tumero.", 5)


def test_an_old_identifier_and_predictor_give_their_old_figures(stored):
    (log_odds,) = find_identifier("identifier").log_odds(["Why a teapot? It was steep."])
    assert log_odds == pytest.approx(-1.47, abs=0.03)
    frame = score(
        "It was steep.", "Why a teapot?", scorers="funniness", funniness_model="funniness"
    )
    assert frame.funniness[0] == pytest.approx(49.65, abs=0.1)


def test_old_translations_are_not_bought_again(translate, stored, monkeypatch):
    monkeypatch.setenv("DEEPL_AUTH_KEY", "made-up")
    monkeypatch.delenv("DEEPL_SERVER_URL", raising=False)
    monkeypatch.setattr("deepl.DeepLClient", None)
    monkeypatch.setattr("witbench.systems.translation_memory.KEPT_DAYS", 10**6)
    log = translate("deepl/default", limit=2)
    assert [s.output.completion for s in log.samples] == ["Jeu de mots un.", "Jeu de mots deux."]
