import json

import pytest
from transformers import AutoTokenizer

from witbench.finetune.translation import seq2seq
from witbench.harness.data.puns import select_puns
from witbench.harness.inspect_glue import FatalError
from witbench.harness.runs.logs import read_run
from witbench.systems.three_step import three_step

FRENCH = "À Noël, Ça a du cœur, naïf : Être, Ève et Œdipe."


@pytest.fixture
def train(witbench, save_seq2seq, write_csv):
    puns = select_puns("starter-train", None, "fr").puns[:40]
    task3 = [{"id": f"{p.id}_1", "en": p.source, "fr": p.references[0]} for p in puns]
    task1 = [
        {"ID": n, "WORDPLAY": p.source, "LOCATION": p.location, "INTERPRETATION": p.interpretation}
        for n, p in enumerate(puns[3:])
    ]
    data = f"{write_csv(task3, 'task3.csv')},{write_csv(task1, 'task1.csv')}"

    def run(recipe, *changes, architecture="t5"):
        save_seq2seq("tiny", architecture)
        options = [word for change in ("max_steps=2", *changes) for word in ("--set", change)]
        common = ["--base", "tiny", "--data", data, "--name", "tuned", "--json"]
        return witbench("train", recipe, *common, *options)

    return run


def test_a_direct_model_keeps_every_french_letter(train, translate, t5_tokenizer, home):
    status, _, errors = train("mt5-direct", "max_target_tokens=50", architecture="mt5")
    assert status == 0, errors
    tuned = AutoTokenizer.from_pretrained(home / "checkpoints" / "tuned")
    assert tuned.decode(tuned(FRENCH).input_ids, skip_special_tokens=True) == FRENCH
    assert tuned("A plain pun.").input_ids == t5_tokenizer("A plain pun.").input_ids
    before, after = (
        read_run(translate(f"local/{name}", limit=1, max_tokens=2).location).system.note
        for name in ("tiny", "tuned")
    )
    assert "cannot write" in before and "œ" in before
    assert "cannot write" not in after
    log = translate("local/tuned", limit=1, solver="witbench/three_step")
    assert "cannot take the three steps" in log.error.message


@pytest.mark.parametrize(
    ("recipe", "changes"), [("t5-3step", []), ("mt5-3step", ["meanings_base=tiny"])]
)
def test_three_steps_train_resume_and_run_only_with_their_solver(
    train, translate, home, monkeypatch, recipe, changes
):
    fitted, fit = [], seq2seq.fit

    def fit_until_the_last(model, examples, collate, settings, *arguments, **options):
        fitted.append(settings.name)
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return fit(model, examples, collate, settings, *arguments, **options)

    monkeypatch.setattr(seq2seq, "fit", fit_until_the_last)
    changes = [*changes, "order=first_meaning,source,both_meanings", "max_target_tokens=40"]
    assert train(recipe, *changes)[0] == 130
    status, output, errors = train(recipe, *changes)
    assert (status, fitted) == (0, ["first_meaning", "both_meanings", "tuned", "tuned"])
    assert "3 puns match no annotation, such as t001_1" in errors
    assert all(step["exact_match"]["n"] for step in json.loads(output)["outcome"].values())

    log = translate("local/tuned", limit=2, max_tokens=3, solver="witbench/three_step")
    source, first, again, both, last, _ = (m.text.strip() for m in log.samples[0].messages)
    assert (again, last) == (source, f"{first}|{source}|{both}")
    assert "first meaning 0.0" in read_run(log.location).system.note
    assert "--solver witbench/three_step" in translate("local/tuned", limit=1).error.message
    other = three_step("source,first_meaning,both_meanings")
    assert "Leave out `order`" in translate("local/tuned", limit=1, solver=other).error.message
    with pytest.raises(FatalError, match="one step of three"):
        translate("local/tuned/translation")


def test_the_papers_size_asks_for_jokers_files(witbench):
    assert "Give your own copies" in witbench("train", "t5-3step")[2]
