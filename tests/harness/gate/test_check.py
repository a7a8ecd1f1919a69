import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from inspect_ai.log import read_eval_log, write_eval_log
from safetensors.torch import load_file, save_file

from witbench.harness.commands import check as command_module
from witbench.harness.gate import looks
from witbench.harness.gate.profiles import profile_of
from witbench.harness.gate.randomness import will_sample
from witbench.harness.runs.logs import read_run
from witbench.harness.runs.running import build_task
from witbench.harness.runs.suites import SystemSpec, TaskSpec

BLEU = ["--task", "wordplay", "-T", "scorers=bleu"]


@pytest.fixture
def check(witbench):
    def run(candidate, baseline, *options):
        status, out, err = witbench("check", candidate, "--baseline", baseline, "--json", *options)
        return status, json.loads(out) if out else err

    return run


def regressions(report):
    return {each["metric"] for each in report["findings"] if each["verdict"] == "regression"}


def test_each_verdict_has_its_status_and_its_summary(replayed, pairs, check, home):
    texts = [row["fr"] for row in pairs]
    good = replayed()
    cases = [
        (good, 0, "Pass"),
        (replayed(texts[1:] + texts[:1]), 1, "Regression"),
        (replayed(["un autre mot", *texts[1:]]), 3, "Inconclusive"),
        (home / "none.eval", 2, "No verdict"),
    ]
    for candidate, status, word in cases:
        assert check(candidate, good)[0] == status
        assert (home / "results" / "check.md").read_text().startswith(f"## {word}")


@pytest.mark.parametrize(
    ("spoil", "metric"),
    [
        (lambda row: "", "failed"),
        (lambda row: "Toujours la même chose.", "repeated_exactly"),
        (lambda row: row["en"], "copies_prompt"),
        (lambda row: f"This is what we would rather say about {row['id']}.", "untranslated"),
    ],
)
def test_a_collapse_fails_whatever_the_margin(replayed, pairs, check, spoil, metric):
    scorers = "bleu,untranslated,copying"
    old, new = replayed(scorers=scorers), replayed([*map(spoil, pairs)], scorers)
    status, report = check(new, old, "--margin", "100")
    assert status == 1
    assert metric in regressions(report)


@pytest.mark.parametrize(
    ("task", "scorer", "metric"),
    [
        ("punchline", "wit", []),
        ("topical_ru", "diversity", ["--metric", "distinct_2"]),
        ("open_joke", "diversity", ["--metric", "distinct_2"]),
    ],
)
def test_a_baseline_file_rebuilds_each_joke_task(witbench, check, home, task, scorer, metric):
    options = ["--task", task, "--limit", "12", "-T", f"scorers={scorer}"]
    assert witbench("baseline", "control/reference", home / "b.json", *options)[0] == 0
    status, report = check("control/constant", home / "b.json", *metric)
    assert status == 1
    assert ("repeated" if metric else "repeated_exactly") in regressions(report)
    assert report["findings"][0]["metric"] == (metric or [scorer])[-1]
    assert report["candidate"]["samples"] == 12


def test_a_baseline_has_no_text_and_judges_as_its_log_does(replayed, pairs, witbench, check, home):
    scorers = "bleu,chrf,diversity,copying"
    old = replayed(scorers=scorers)
    new = replayed([row["fr"][: 30 + n] for n, row in enumerate(pairs)], scorers)
    witbench("baseline", old, home / "b.json")
    assert check(new, home / "b.json") == check(new, old)
    saved = (home / "b.json").read_text()
    assert not any(text in saved for text in ("badger", "voisin", "row-", str(home.parent)))
    # As a formatter and Windows would leave it.
    resaved = json.dumps(json.loads(saved), indent=4, sort_keys=True).replace("\n", "\r\n")
    (home / "b.json").write_text(resaved, encoding="utf-8-sig")
    assert check(new, home / "b.json") == check(new, old)


def test_a_baseline_finds_its_items_in_another_checkout(translate, puns, witbench, check, home):
    options = {"data": puns, "scorers": "bleu"}
    log = translate("control/reference", options=options, sample_id=["row-3", "row-7"]).location
    witbench("baseline", log, home / "baselines" / "b.json")
    clone = home / "clone"
    shutil.copytree(home / "baselines", clone / "baselines")
    saved = clone / "baselines" / "b.json"
    assert "-T data=PATH" in check("control/reference", saved)[1]
    data = Path(shutil.move(puns, clone))
    status, report = check("control/reference", saved)
    assert (status, report["candidate"]["samples"]) == (0, 2)
    data.write_text(data.read_text().replace("number 7", "number seven"))
    status, error = check("control/echo", saved)
    assert status == 2
    assert "another signature" in error
    assert not list(home.glob("logs/*echo*"))


def test_runs_with_different_signatures_are_refused(replayed, witbench, check, home):
    good, rescored = replayed(), read_eval_log(replayed())
    for sample in rescored.samples:
        sample.scores["bleu"].metadata["signature"] = "bleu|version:0"
    write_eval_log(rescored)
    for other in (replayed(limit=5), rescored.location):
        for status, error in (check(other, good), witbench("compare", good, other)[::2]):
            assert status == 2
            assert "different signatures" in error
    witbench("baseline", rescored.location, home / "b.json")
    assert "another signature of `bleu`" in check("control/reference", home / "b.json")[1]


def test_broken_files_and_bad_options_give_2_and_the_cause(replayed, puns, witbench, check, home):
    good = Path(replayed())
    witbench("baseline", good, home / "b.json")
    content, saved, log = good.read_bytes(), (home / "b.json").read_text(), read_eval_log(good)
    write_eval_log(log.model_copy(update={"status": "started"}), home / "unfinished.eval")
    (home / "cut.eval").write_bytes(content[: len(content) // 2])
    (home / "holed.eval").write_bytes(content[:3000] + bytes(5000) + content[8000:])
    (home / "cut.json").write_text(saved[:-100])
    (home / "edited.json").write_text(saved.replace('"columns": [9,', '"columns": [8,'))
    (home / "newer.json").write_text(saved.replace('"format_version": 1', '"format_version": 2'))
    causes = {
        "unfinished.eval": "is unfinished",
        "cut.eval": "not a whole log",
        "holed.eval": "not a whole log",
        "puns.csv": "neither a log nor a baseline",
        "cut.json": "not valid JSON",
        "edited.json": "have changed",
        "newer.json": "another version",
    }
    cases = [([home / name, good], cause) for name, cause in causes.items()] + [
        ([good, good, "--metric", "blue"], "no metric"),
        ([good, good, "--metric", "chrf"], "has no `chrf`"),
        ([good, good, "--metric", "bleu=nan"], "not a margin"),
        ([good, good, "--margin", "0"], "not a margin"),
        ([good, good, "--alpha", "5"], "--alpha"),
        ([good, good, "--epochs", "2"], "finished run"),
        ([good, good, "--summary", good], "cannot be written"),
        (["control/echo", good, "--set", "heat=1"], "not a decoding setting"),
        (["local/absent", good], "no checkpoint"),
    ]
    for arguments, cause in cases:
        status, error = check(*arguments)
        assert status == 2
        assert cause in error
    assert "not a baseline" in witbench("baseline", good, good)[2]
    assert good.read_bytes() == content


def test_neither_a_crash_nor_an_outage_is_a_regression(replayed, check, monkeypatch):
    good, hit = replayed(), read_eval_log(replayed())
    for sample in hit.samples[:6]:
        sample.output.error = "HTTP 503"
    write_eval_log(hit)
    status, error = check(hit.location, good)
    assert status == 2
    assert "failed on 6 of 12" in error
    monkeypatch.setattr(command_module, "check_report", lambda *_: 1 / 0)
    status, error = check(good, good)
    assert status == 2
    assert "ZeroDivisionError" in error


def test_logs_are_checked_without_torch_and_a_closed_pipe_keeps_the_status(replayed, pairs):
    script = (
        "import sys; from witbench.harness.commands.cli import main; status = main(sys.argv[1:]); "
        "sys.exit(status + 10 * ('torch' in sys.modules))"
    )
    arguments = ["check", replayed(["non"] * len(pairs)), "--baseline", replayed()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, *arguments], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.parametrize(
    ("task", "system", "expected"),
    [
        ("punchline", {"model": "openai/gpt-4o"}, True),
        ("punchline", {"model": "openai/gpt-4o", "temperature": 0}, False),
        ("punchline", {"model": "local/tiny", "model_args": {"num_beams": 4}}, False),
        ("punchline", {"model": "control/echo"}, False),
        ("wordplay", {"model": "local/tiny"}, False),
        ("wordplay", {"model": "local/tiny", "temperature": 0.7}, True),
        ("wordplay", {"model": "deepl/default", "temperature": 0.7}, False),
    ],
)
def test_it_is_known_beforehand_which_systems_sample(home, task, system, expected):
    (home / "checkpoints" / "tiny").mkdir(parents=True)
    built = build_task(TaskSpec(name=task, scorers="none"))
    assert will_sample(SystemSpec(**system), built) is expected


def test_only_a_system_that_samples_gets_epochs(save_model, puns, check, replayed, monkeypatch):
    save_model()
    monkeypatch.setattr(looks, "MAX_EPOCHS", 3)
    options = [*BLEU, "-T", f"data={puns}", "--limit", "4", "--set", "max_tokens=4"]
    _, report = check("local/tiny", "control/echo", *options, "--set", "temperature=1")
    assert [report[side]["samples"] for side in ("baseline", "candidate")] == [4, 12]
    _, report = check("local/tiny", "control/echo", *options)
    assert (report["candidate"]["samples"], report["candidate"]["sampled"]) == (4, False)
    assert profile_of(read_run(Path(replayed(epochs=2, limit=3)))).samples == 3


def test_an_adapter_damaged_under_its_own_name_fails(
    save_model, save_adapter, translate, puns, pairs, write_csv, witbench, check, home
):
    weights = save_adapter("tuned", save_model()) / "adapter_model.safetensors"
    # A random model is right by definition: its own outputs become the references.
    log = translate("local/tuned", options={"data": puns, "scorers": "none"}, max_tokens=12)
    said = {sample.id: sample.output.completion for sample in log.samples}
    data = write_csv([{**row, "fr": ascii(said[row["id"]])} for row in pairs], "own.csv")
    options = ["--set", "max_tokens=12"]
    task = ["--task", "wordplay", "-T", f"data={data}", "-T", "scorers=chrf"]
    witbench("baseline", "local/tuned", home / "b.json", *task, *options)
    assert check("local/tuned", home / "b.json", "--metric", "chrf", *options)[0] == 0
    torch.manual_seed(0)
    save_file({k: w + torch.randn_like(w) for k, w in load_file(weights).items()}, weights)
    status, report = check("local/tuned", home / "b.json", "--metric", "chrf", *options)
    assert status == 1
    assert "chrf" in regressions(report)


def test_an_earlier_verdict_does_not_outlive_an_interruption(replayed, check, monkeypatch, home):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    assert check(good := replayed(), good)[0] == 0
    monkeypatch.setattr(command_module, "look_at", interrupt)
    assert check(good, good)[0] == 130
    assert (home / "results" / "check.md").read_text().startswith("## No verdict")


def test_a_baseline_that_is_saved_again_keeps_its_task_and_data(replayed, witbench, home):
    witbench("baseline", replayed(), home / "b.json")
    before = json.loads((home / "b.json").read_text())
    status, out, err = witbench("baseline", "control/echo", home / "b.json")
    after = json.loads((home / "b.json").read_text())
    assert (status, out, after["system"]) == (0, "", "control/echo")
    assert "12/ 12" in err
    assert (after["signature"], after["benchmark"]) == (before["signature"], before["benchmark"])


@pytest.mark.parametrize(("limit", "items"), [(["--limit", "3"], 3), ([], 12)])
def test_a_baseline_that_is_saved_again_keeps_a_limit_and_else_takes_new_rows(
    write_csv, pairs, witbench, home, limit, items
):
    task = [*BLEU, "-T", f"data={write_csv(pairs[:6], 'puns.csv')}", *limit]
    witbench("baseline", "control/echo", home / "b.json", *task)
    write_csv(pairs, "puns.csv")
    errors = witbench("baseline", "control/echo", home / "b.json")[2]
    assert json.loads((home / "b.json").read_text())["items"] == items
    assert ("Keeping its limit" in errors) == bool(limit)


def test_a_change_of_decoding_is_said(save_model, puns, witbench, check, home):
    save_model()
    file, limit = home / "b.json", ["--set", "max_tokens=2", "--set", 'stop_seqs=["private"]']
    witbench("baseline", "local/tiny", file, *BLEU, "-T", f"data={puns}", "--limit", "2", *limit)
    assert "private" not in json.dumps(json.loads(file.read_text())["decoding"])
    assert "decoding" not in str(check("local/tiny", file, *limit)[1]["notes"])
    other, said = ["--set", "max_tokens=3"], ": max_tokens from 2 to 3."
    assert said in str(check("local/tiny", file, *other)[1]["notes"])
    assert said in witbench("baseline", "local/tiny", file, *other)[2]


def test_a_checkpoint_that_was_trained_on_the_items_cannot_pass(replayed, witbench, check):
    clean, leaked = (
        replayed(scorers="bleu,copying"),
        read_eval_log(replayed(scorers="bleu,copying")),
    )
    for number, sample in enumerate(leaked.samples):
        sample.scores["copying"].metadata["trained_on_item"] = number < 9
    write_eval_log(leaked)
    status, error = check(leaked.location, clean)
    assert status == 2
    assert "trained on 75% of these items" in error
    assert "trained on 75%" in str(check(clean, leaked.location)[1]["notes"])
    assert "trained on 75%" in witbench("compare", clean, leaked.location, "--json")[1]
