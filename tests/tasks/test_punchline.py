import json
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput

from witbench.harness.data.jokes import split_joke
from witbench.harness.inspect_glue import FatalError
from witbench.harness.text import normalise
from witbench.tasks.punchline import punchline


def test_the_command_of_the_readme_runs_a_mistral_adapter(save_model, save_adapter, command, home):
    save_adapter("mistral-lora", save_model(architecture="mistral"))
    model = ("--model", "local/mistral-lora")
    done = command("inspect", "eval", "tasks/punchline.py", *model, "--limit", 32)
    assert done.returncode == 0, done.stdout
    (path,) = (home / "logs").glob("*.eval")
    log = read_eval_log(path)
    assert (log.status, log.eval.dataset.samples, len(log.samples)) == ("success", 300, 32)
    figures = {name: m.value for score in log.results.scores for name, m in score.metrics.items()}
    assert {"copies_prompt", "distinct_2", "wit", "recited"} <= figures.keys()
    # Random weights write nonsense.
    assert figures["success"] < 10


def test_a_relative_path_is_the_users_and_the_log_can_be_rescored(command, home, few_jokes):
    task = Path(__file__).parents[2] / "tasks" / "punchline.py"
    options = ["-T", "data=jokes.csv", "-T", "scorers=copying,diversity"]
    done = command("inspect", "eval", task, "--model", "control/echo", *options, cwd=home)
    assert done.returncode == 0, done.stdout
    (path,) = (home / "logs").glob("*.eval")
    done = command("inspect", "score", path, "--action", "overwrite", "--overwrite", cwd=home)
    assert done.returncode == 0, done.stdout
    assert read_eval_log(path).results.scores[0].metrics["copies_prompt"].value == 100


def test_references_never_reach_a_real_model(evaluate, starter_rows):
    received = []

    def answer(messages, *_):
        received.extend(json.dumps(message.model_dump()) for message in messages)
        return ModelOutput.from_content("mockllm", "No idea.")

    evaluate("mockllm/model", model_args={"custom_outputs": answer})
    everything = " ".join(received)
    for row in starter_rows[:8]:
        assert json.dumps(row["setup"])[1:-1] in everything
        assert json.dumps(row["punchline"])[1:-1] not in everything
        assert json.dumps(row["literal"])[1:-1] not in everything


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "is empty"), ("remark,score\nWhy? So.,1\n", "needs the columns"), ("text\n", "no rows")],
)
def test_a_bad_file_gets_one_message(home, content, message):
    (home / "bad.csv").write_text(content)
    with pytest.raises(FatalError, match=message):
        punchline(str(home / "bad.csv"))


def test_unknown_options_name_the_choices():
    with pytest.raises(FatalError, match="starter, cleancomedy"):
        punchline("colbret")
    with pytest.raises(FatalError, match=r"no scorer 'funny'.*success"):
        punchline(scorers="funny")
    with pytest.raises(FatalError, match="No chosen scorer takes `heads`"):
        punchline(scorers="copying", heads="any")


def test_whole_jokes_are_split(write_csv):
    text = "Why did the clock resign? It was ticked off."
    (sample,) = punchline(write_csv([{"text": text}]), scorers="none").dataset
    assert (sample.input.splitlines()[-1], *sample.target) == split_joke(text)


def test_the_starter_set_has_300_different_jokes(starter_rows):
    for column in ("setup", "punchline", "literal"):
        assert len({normalise(row[column]) for row in starter_rows}) == 300
