"""Logs, a baseline and heads that witbench 0.3.0 wrote, on the first 24 starter set-ups."""

import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(home):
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
