import asyncio
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from witbench.harness import evaluate, score
from witbench.harness.errors import UserError
from witbench.scorers import toxicity

SETUPS = ["Why did the baker stop working?", "What did the wall say?", "Why is the sea calm?"]
CHEAP = "diversity,copying"


def test_the_verdicts_are_those_of_a_run_and_nothing_is_written(starter_rows, write_csv, home):
    rows = starter_rows[:6]
    setups, references = ([row[key] for row in rows] for key in ("setup", "punchline"))
    outputs = [
        references[0],
        references[0],
        setups[2],
        "",
        "Das ist nicht lustig, mein Freund.",
        "a",
    ]
    scored = score(outputs, setups, references=references)
    assert list(home.iterdir()) == []
    file = write_csv([{"id": r["id"], "output": o} for r, o in zip(rows, outputs, strict=True)])
    run = evaluate("punchline", "replay/same", model_args={"file": file}, limit=6)
    assert {"wit", "success", "reads_as_joke", "fits", "recited"} < set(scored)
    assert set(run) - set(scored) == {"system", "id", "position", "epoch", "task", "data", "log"}
    pd.testing.assert_frame_equal(scored, run[scored.columns])
    assert (scored.repeated[1], scored.copies_prompt[2], scored.failure[3]) == (100, 100, "empty")


def test_a_series_keeps_its_index_and_missing_values_fail():
    outputs = pd.Series(["Half a pair \ud83d", np.nan, 42], index=[9, 4, 4], dtype=object)
    scored = score(outputs, pd.Series(SETUPS), scorers=CHEAP)
    assert list(scored.index) == [9, 4, 4]
    assert list(scored.output) == ["Half a pair \ufffd", "", "42"]
    assert (list(scored.prompt), list(scored.failure)) == (SETUPS, ["", "empty", ""])


def test_one_text_one_prompt_and_no_texts():
    assert list(score("A whole joke.", scorers=CHEAP).output) == ["A whole joke."]
    assert list(score(iter(["A.", "a"]), SETUPS[0], scorers=CHEAP).repeated) == [0, 100]
    assert score([], [], scorers=CHEAP).repeated.empty


def test_only_a_chat_reply_loses_its_talk():
    reply = "Sure! Here's the punchline:\n\nMeet you at the corner."
    assert score(reply, SETUPS[1], scorers="none").output[0] == reply
    assert score(reply, SETUPS[1], scorers="none", chat=True).output[0] == "Meet you at the corner."


def test_translations_take_several_references_and_a_language():
    scored = score(
        ["Die Zeit fliegt.", "Nein."],
        "Time flies.",
        "wordplay",
        ["exact_match"],
        references=[["Zeit rennt.", "Die Zeit fliegt."], "Die Zeit fliegt."],
        language="de",
    )
    assert list(scored.exact_match) == [100, 0]


def test_a_scorer_keeps_its_model_and_works_inside_an_event_loop(monkeypatch, home):
    loads = []

    def classifier(name, language):
        loads.append(name)
        return lambda texts: [float("fool" in text) for text in texts]

    async def notebook_cell():
        given = {"scorers": "toxicity", "toxicity_model": str(home)}
        return list(score(["You fool.", "Hello."], SETUPS[0], **given).toxicity)

    monkeypatch.setattr(toxicity, "Toxicity", classifier)
    assert [asyncio.run(notebook_cell()) for _ in range(2)] == [[100, 0]] * 2
    assert len(loads) == 1


@pytest.mark.parametrize(
    ("outputs", "given", "message"),
    [
        (["a"], {"prompts": SETUPS}, "1 outputs and 3 prompts"),
        (["a"], {"task": "punchline"}, "Give each one its set-up"),
        (pd.DataFrame({"output": ["a"]}), {}, "Give a list, or one column"),
        ([{"role": "user"}], {}, "holds a dict"),
        (["a"], {"task": "limerick"}, "no task 'limerick'"),
        (["a"], {"scorers": "fun"}, "no scorer 'fun'"),
        (["a"], {"scorers": CHEAP, "temperature": 1}, "No chosen scorer takes `temperature`"),
        (["a"], {"scorers": "bleu"}, "needs references"),
        (["a"], {"scorers": "human"}, "scores only logs"),
        (["a"], {"wit_model": "absent"}, "no checkpoint 'absent'"),
    ],
)
def test_mistakes_are_named(outputs, given, message):
    with pytest.raises(UserError, match=message):
        score(outputs, **given)


def test_importing_the_packages_loads_no_library():
    code = "import sys, witbench.finetune, witbench.harness; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "witbench.harness" in loaded
    assert not {"inspect_ai", "numpy", "pandas", "torch"} & set(loaded.split())
