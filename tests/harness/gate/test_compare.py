import json

import numpy as np
import pytest
from inspect_ai.log import read_eval_log, write_eval_log
from sacrebleu import corpus_bleu
from scipy.stats import bootstrap

from witbench.harness.gate.comparing import contrasts
from witbench.harness.gate.profiles import known_measures
from witbench.harness.inspect_glue import load_plugins


def test_bleu_differs_as_in_sacrebleu_with_the_interval_of_scipys_bootstrap(
    replayed, pairs, witbench
):
    references = np.array([row["fr"] for row in pairs])
    a, b = (
        np.array([" ".join(text.split()[: k + n % 3]) for n, text in enumerate(references)])
        for k in (4, 6)
    )

    def gap(rows):
        old, new = (corpus_bleu(list(t[rows]), [list(references[rows])]).score for t in (a, b))
        return new - old

    _, out, _ = witbench("compare", replayed(list(a)), replayed(list(b)), "--json")
    ours, rows = json.loads(out)["metrics"][0], np.arange(len(pairs))
    theirs = bootstrap((rows,), gap, n_resamples=200, method="percentile", random_state=0)
    assert (ours["metric"], ours["better"]) == ("bleu", "B")
    assert ours["difference"] == pytest.approx(gap(rows))
    assert ours["high"] - ours["low"] == pytest.approx(4.4 * theirs.standard_error, rel=0.2)


def test_every_metric_is_tested_and_a_run_equals_itself(evaluate, witbench):
    options = {"scorers": "rankgen,copying,diversity"}
    good, echo = (evaluate(f"control/{n}", options=options).location for n in ("reference", "echo"))
    same, other = (
        {m["metric"]: m for m in json.loads(witbench("compare", good, log, "--json")[1])["metrics"]}
        for log in (good, echo)
    )
    assert same.keys() >= {"rankgen_overall", "rankgen_win_rate", "distinct_2", "failed"}
    assert {(m["difference"], m["p"], m["better"]) for m in same.values()} == {(0, 1, None)}
    assert other["copies_prompt"]["difference"] == 100
    assert other["copies_prompt"]["p"] == 2 * 0.5**8 < other["copies_prompt"]["p_corrected"]


def test_many_unchanged_metrics_seldom_give_a_winner_and_faults_count_downwards(simulated):
    random = np.random.default_rng(0)

    def run(**levels):
        return simulated(**{name: random.random((1, 100)) < p for name, p in levels.items()})

    even = {f"m{n}": 0.5 for n in range(12)}
    found = [contrasts(run(**even), run(**even)) for _ in range(60)]
    assert sum(any(c.p < 0.05 for c in each) for each in found) > 15
    assert sum(any(c.better for c in each) for each in found) <= 6
    low, high = run(toxicity=0.1, success=0.1), run(toxicity=0.6, success=0.6)
    assert [c.better for c in contrasts(low, high)] == ["A", "B"]


def test_the_outputs_that_changed_most_are_shown_as_text(replayed, pairs, witbench, home):
    old, new = ([row["fr"] for row in pairs] for _ in range(2))
    new[5], new[9], old[2] = "<b>x</b> | [red]y\x1b[2J", new[9][:30], ""
    a, b = replayed(old), replayed(new, epochs=2)
    changed = json.loads(witbench("compare", a, b, "--json")[1])["changed"]
    assert [each["id"] for each in changed["worse"]] == ["row-5", "row-9"]
    assert [(c["output_a"], c["output_b"]) for c in changed["better"]] == [
        ("[failed: empty]", new[2])
    ]
    _, out, _ = witbench("compare", a, b, "--show", "1", "--summary", home / "s.md")
    assert "[red]y" in out
    assert "row-9" not in out
    assert "\x1b" not in out + (home / "s.md").read_text()
    assert r"\<b\>x\</b\> \|" in (home / "s.md").read_text()


def test_of_several_epochs_the_output_that_shows_the_change_is_picked(
    save_model, evaluate, witbench
):
    save_model()
    options = {"scorers": "unfinished"}
    a = evaluate("control/reference", options=options).location
    log = read_eval_log(evaluate("local/tiny", options=options, epochs=3, max_tokens=3).location)
    for sample in log.samples:
        sample.scores["unfinished"].metadata["unfinished"] = sample.epoch == 2
    write_eval_log(log)
    second = {s.id: s.output.completion.strip() for s in log.samples if s.epoch == 2}
    worse = json.loads(witbench("compare", a, log.location, "--json")[1])["changed"]["worse"]
    assert len(worse) == 5
    assert all(each["output_b"] == (second[each["id"]] or "[failed: empty]") for each in worse)


def test_every_measure_says_what_it_means():
    load_plugins()
    assert all(measure.meaning for measure in known_measures().values())
    assert known_measures()["repetition"].lower_is_better
