import json
import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage

from witbench.harness.errors import UserError
from witbench.harness.runs.logs import read_run, read_runs


@pytest.fixture
def log(evaluate):
    made = evaluate("control/truncated", options={"scorers": "diversity"}, limit=2, epochs=2)
    return read_eval_log(made.location)


@pytest.mark.parametrize("suffix", ["eval", "json"])
def test_a_run_holds_what_inspect_reads(log, home, suffix):
    log.samples[0].scores["diversity"].value = math.nan
    write_eval_log(log, home / f"copy.{suffix}")
    run = read_run(home / f"copy.{suffix}")
    assert [(a.item.id, a.text) for a in run.answers] == [
        (sample.id, sample.output.completion) for sample in log.samples
    ]
    assert run.epochs == [sample.epoch for sample in log.samples]
    assert run.scores["diversity"].outputs == [s.scores["diversity"].metadata for s in log.samples]


def test_a_solvers_own_data_may_look_like_a_transcript(log, home):
    before = read_run(Path(log.location))
    for sample in log.samples:
        sample.store = {"own": 1, "events": [1], "model_usage": 2}
    write_eval_log(log, home / "own.eval")
    assert replace(read_run(home / "own.eval"), log=before.log) == before


def test_many_logs_read_on_several_cores_as_they_do_in_turn(log, home, capsys):
    paths = [home / "many" / f"{number:02}.eval" for number in range(13)]
    for number, path in enumerate(paths):
        log.eval.model = f"replay/copy-{number}"
        write_eval_log(log, path)
    paths[5].write_bytes(b"cut short")
    assert read_runs([home / "many"]) == [read_run(path) for path in paths if path != paths[5]]
    assert "Left out: " + str(paths[5]) in capsys.readouterr().err
    with pytest.raises(UserError, match="not a whole log"):
        read_runs(paths)


def test_cost_leaves_out_the_grader_and_the_pause_before_a_resume(log, home):
    start = datetime(2025, 1, 1, tzinfo=UTC)
    for sample, span in zip(log.samples, [(0, 4), (1, 2), (3, 6), (900, 901)], strict=True):
        times = [(start + timedelta(seconds=second)).isoformat() for second in span]
        sample.started_at, sample.completed_at = times
    log.stats.model_usage = {"openai/gpt-4o": ModelUsage(total_tokens=100, total_cost=0.75)}
    log.stats.role_usage = {"grader": ModelUsage(total_tokens=60, total_cost=0.5)}
    write_eval_log(log, home / "priced.eval")
    run = read_run(home / "priced.eval")
    assert (run.tokens, run.dollars, run.seconds) == (40, 0.25, 7)


def test_a_damaged_sample_is_a_damaged_log(log, home):
    write_eval_log(log, path := home / "damaged.eval")
    content = bytearray(path.read_bytes())
    at = content.index(b"samples/") + 100
    content[at : at + 50] = bytes(50)
    path.write_bytes(content)
    with pytest.raises(UserError, match="not a whole log"):
        read_run(path)


def test_other_files_are_refused_without_advice_to_delete_them(log, home, few_jokes):
    with pytest.raises(UserError, match="is not an Inspect log"):
        read_run(Path(few_jokes))
    log.eval.metadata["witbench"]["format_version"] = 2
    write_eval_log(log, home / "newer.eval")
    with pytest.raises(UserError, match="newer witbench"):
        read_run(home / "newer.eval")


@pytest.mark.parametrize("later_text", ["Just so.", "Not so."])
def test_a_later_run_with_other_scorers_hides_no_figure(evaluate, witbench, later_text):
    for year, text, scorer in ((2025, "Just so.", "diversity"), (2026, later_text, "copying")):
        log = read_eval_log(evaluate("mockllm/model", options={"scorers": scorer}).location)
        log.eval.created = f"{year}-01-01T00:00:00+00:00"
        for sample in log.samples:
            sample.output = ModelOutput.from_content("model", text)
        write_eval_log(log)
    (board,) = json.loads(witbench("leaderboard", "--no-controls", "--json")[1])["boards"]
    (row,) = board["rows"]
    assert {"distinct_1", "copies_prompt"} <= row["figures"].keys()
    remarks = [note for note in board["notes"] if "diversity scored the other outputs" in note]
    assert len(remarks) == (later_text != "Just so.")
