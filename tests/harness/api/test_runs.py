import asyncio
import shutil
from pathlib import Path

import pandas as pd
import pytest
from inspect_ai.analysis import samples_df

from witbench.harness import evaluate, load
from witbench.harness.errors import UserError
from witbench.scorers import diversity


def test_a_run_is_made_once_and_read_back_inside_an_event_loop(few_jokes, home, monkeypatch):
    monkeypatch.chdir(home)
    options = {"data": Path("jokes.csv"), "scorers": "diversity", "limit": 2, "epochs": 2}

    async def notebook_cell():
        return evaluate("punchline", "control/constant", **options), load("logs")

    run, loaded = asyncio.run(notebook_cell())
    assert list(run.system) == ["control/constant"] * 4
    assert list(run.repeated) == [0, 0, 100, 100]
    pd.testing.assert_frame_equal(run, loaded)
    pd.testing.assert_frame_equal(run, evaluate("punchline", "control/constant", **options))
    assert len(samples_df(str(home / "logs"), quiet=True)) == 4


def test_namesakes_and_versions_of_a_scorer_stay_apart(write_csv, few_jokes, home, monkeypatch):
    def replayed(output):
        file = write_csv([{"id": item, "output": output}], "outputs.csv")
        options = {"data": few_jokes, "scorers": "diversity", "limit": 1}
        return evaluate("punchline", "replay/mine", model_args={"file": Path(file)}, **options)

    item = pd.read_csv(few_jokes, dtype=str).id[0]
    first = replayed("One.").log[0]
    monkeypatch.setattr(diversity, "VERSION", 99)
    replayed("Two.")
    copy = shutil.copy(first, home / "logs" / "copy.eval")
    loaded = load()
    assert sorted(loaded.output) == ["One.", "Two."]
    assert loaded.system.str.fullmatch(r"replay/mine @\w{6}").all() and loaded.system.is_unique
    assert list(loaded["repeated"].isna()) == list(loaded["repeated [2]"].notna()) == [False, True]
    assert list(load(first, copy).output) == ["One.", "One."]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("control/echo", {"temprature": 1}, "no option `temprature`"),
        ("control/echo", {"limit": 0}, "limit: Input should be greater"),
        ("local/absent", {"temperature": 0}, "no checkpoint 'absent'"),
        (object(), {}, "Save a model in memory first"),
    ],
)
def test_mistakes_are_named(model, options, message, few_jokes):
    with pytest.raises(UserError, match=message):
        evaluate("punchline", model, data=few_jokes, scorers="none", **options)


def test_logs_that_are_missing_or_in_a_list(home):
    with pytest.raises(UserError, match="There is no log"):
        load()
    with pytest.raises(UserError, match=r"load\(\*paths\)"):
        load([home])
