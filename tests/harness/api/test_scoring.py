import asyncio
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from witbench.harness import evaluate, score
from witbench.harness.api.scoring import items_for
from witbench.harness.errors import UserError
from witbench.scorers import toxicity
from witbench.tasks.topical_ru import TOPICAL_RU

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


def test_topical_prompts_can_be_a_table():
    table = pd.DataFrame({"id": [1, 2], "word2": ["bank", "-"], "word1": ["cat", None]})
    items = items_for(TOPICAL_RU, 2, table.assign(headline=[None, "Rain stops play"]))
    assert [item.plain for item in items] == ["cat, bank", "Rain stops play"]
    assert items[0].parts == {"topic": "cat, bank", "word1": "cat", "word2": "bank"}


def test_another_language_is_pointed_out_and_gets_the_scorers_that_know_it(capsys):
    german = "Weil er keine Lust mehr auf kleine Brötchen hatte.", "Warum hört der Bäcker auf?"
    assert score(*german).in_language[0] == 0
    assert "give language=" in capsys.readouterr().err
    scored = score(*german, language="de")
    assert "wit" not in scored and scored.copies_prompt[0] == 0
    assert "`wit` is left out" in capsys.readouterr().err


def test_a_grader_can_be_asked_again_and_again(serve, monkeypatch):
    def answer(_, body):
        prefers_a = '"A": "Good' in json.loads(body)["messages"][-1]["content"]
        message = {"role": "assistant", "content": f"VERDICT: {'A' if prefers_a else 'B'}"}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return 200, {"id": "1", "model": "stand-in", "choices": [choice]}

    monkeypatch.setenv("API_TEST_BASE_URL", serve(answer))
    monkeypatch.setenv("API_TEST_API_KEY", "x")
    given = {"scorers": "judge", "grader": "openai-api/api-test/stand-in"}
    assert list(score("Good.", SETUPS[0], references="Poor.", **given).judge) == [100]
    assert list(score("Bad.", SETUPS[0], references="Good.", **given).judge) == [0]
    with pytest.raises(UserError, match="judge needs references"):
        score("Good.", SETUPS[0], **given)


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
        (["a"], {"language": "de_DE!"}, "language"),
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
