import csv
import json
import signal
import time

import pytest

from witbench.scorers import copying
from witbench.systems.engine.engine import Engine

NAMES = ("reference", "shuffled", "echo", "truncated", "constant", "template", "literal")
CONTROLS = {f"control/{name}" for name in NAMES}


@pytest.fixture
def suite(home, few_jokes, save_model):
    save_model()

    def write(*systems, task='scorers = "copying"'):
        listed = ", ".join(systems or ['{model = "local/tiny", max_tokens = 4}'])
        tasks = f'[[tasks]]\nname = "punchline"\ndata = "{few_jokes}"\n{task}'
        (home / "mine.toml").write_text(f"systems = [{listed}]\n{tasks}\n")
        return home / "mine.toml"

    return write


def boards(output):
    return json.loads(output)["boards"]


def test_a_suite_ends_in_a_board_with_the_controls(witbench, suite, home, write_csv, starter_rows):
    # On fewer items, a control can tie with the references by chance, and nothing is then ranked.
    write_csv(starter_rows[:20])
    status, shown, _ = witbench("run", suite(task='scorers = "success"\nepochs = 2'), "--details")
    assert status == 0
    (board,) = boards((home / "results" / "mine.json").read_text())
    rows = {row["system"]: row for row in board["rows"]}
    assert rows.keys() == {"local/tiny (max_tokens=4)", *CONTROLS}
    assert [(row["rank"], row["n"]) for row in board["rows"] if row["rank"]] == [(1, 40)]
    best = rows["control/reference"]["figures"]["success"]
    assert best["low"] < best["value"] <= best["high"]
    cell = f"{best['value']:.1f} ({best['low']:.1f}–{best['high']:.1f})"
    assert cell in shown
    assert cell in (home / "results" / "mine.md").read_text()
    assert "control/\\allowbreak{}echo &" in (home / "results" / "mine.tex").read_text()
    assert (home / "results" / "mine.pdf").read_bytes().startswith(b"%PDF")
    with (home / "results" / "mine.csv").open(encoding="utf-8-sig") as file:
        lines = [line for line in csv.DictReader(file) if line["metric"] == "success"]
    assert {line["system"] for line in lines} == rows.keys()


def test_only_what_changed_is_run_again(witbench, suite, save_model, monkeypatch):
    calls, generate = [], Engine.generate
    monkeypatch.setattr(Engine, "generate", lambda *given: calls.append(1) or generate(*given))
    first = witbench("run", suite(), "--json")[1]
    calls.clear()
    assert witbench("run", suite(), "--json")[1] == first
    monkeypatch.setattr(copying, "VERSION", 99)
    (board,) = boards(witbench("run", suite(), "--json")[1])
    assert all(column["signature"].startswith("copying:99") for column in board["columns"])
    assert not calls
    save_model(seed=1)
    witbench("run", suite())
    assert calls


def test_a_killed_run_resumes_to_the_same_outputs(command, home, save_model, outputs):
    from inspect_ai.log import read_eval_log
    from inspect_ai.log._recorders.buffer.buffer import sample_buffer

    save_model()
    settings = "max_tokens = 40, max_connections = 8, model_args = {dtype = 'float32'}"
    (home / "long.toml").write_text(
        f"systems = [{{model = 'local/tiny', {settings}}}]\n"
        "tasks = [{name = 'punchline', scorers = 'none', limit = 80}]"
    )

    def finished():
        for path in (home / "logs").glob("*tiny*/*.eval"):
            return len(read_eval_log(path).samples or []) + sum(
                s.completed for s in getattr(sample_buffer(str(path)).get_samples(), "samples", [])
            )
        return 0

    process = command("witbench", "run", home / "long.toml", wait=False)
    while process.poll() is None and finished() < 8:
        time.sleep(0.1)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    killed = time.time()
    done = command("witbench", "run", home / "long.toml")
    assert done.returncode == 0, done.stdout
    (log,) = [read_eval_log(path) for path in (home / "logs").glob("*tiny*/*.eval")]
    kept = [s for s in log.samples if s.events[0].timestamp.timestamp() < killed]
    assert 0 < len(kept) < 80
    whole = outputs(
        "local/tiny",
        options={"data": "starter"},
        model_args={"dtype": "float32"},
        max_tokens=40,
        limit=80,
    )
    assert [sample.output.completion for sample in log.samples] == whole


def test_one_bad_system_does_not_lose_the_others(witbench, suite):
    status, output, errors = witbench("run", suite('"local/absent"', '"control/echo"'), "--json")
    assert status == 1
    assert "no checkpoint 'absent'" in errors
    assert "Not run: local/absent." in boards(output)[0]["notes"]


def test_a_board_says_why_without_keys_or_folders(witbench, suite, home, monkeypatch, write_csv):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("MY_TOKEN", "abcd-efgh-ijkl")
    (home / "broken.py").write_text(
        "from inspect_ai.solver import solver\n@solver\ndef broken():\n"
        "    raise MemoryError(f'abcd-efgh-ijkl at http://me:pw@localhost/ in {__file__}')"
    )
    file = write_csv([{"id": "other", "output": "So."}], "run.csv")
    failing = [
        '"openai/gpt-4o"',
        f'{{model = "control/echo", solver = "{home}/broken.py"}}',
        f'{{model = "replay/astray", model_args = {{file = "{file}"}}}}',
    ]
    path = suite(*failing, '"control/echo"', task='scorers = "none"\nlimit = 1')
    status, output, errors = witbench("run", path, "--json")
    assert status == 1
    keyless, broken, astray = (each["reason"] for each in boards(output)[0]["not_run"])
    assert "OPENAI_API_KEY" in keyless
    assert broken == "MemoryError: [key] at http://localhost/ in broken.py."
    assert astray.startswith("Every item ended in an error (id not in the replay file)")
    assert "abcd" not in errors
    for suffix in ("md", "html"):
        written = (home / "results" / f"mine.{suffix}").read_text()
        assert "Not run: openai/gpt-4o." in written
        assert "MemoryError" in written
        assert str(home) not in written


@pytest.mark.parametrize(
    ("system", "task", "message"),
    [
        ('{model = "control/echo", temprature = 1}', "", "`temprature` is not a decoding setting"),
        ('"control/echo"', "scorer = 'x'", "no option `scorer`"),
        ('"control/echo', "", "not valid TOML"),
    ],
)
def test_a_bad_suite_gets_one_message(witbench, suite, system, task, message):
    status, _, errors = witbench("run", suite(system, task=task))
    assert status == 2
    assert message in errors


def test_other_items_get_another_board_and_other_scorers_another_column(
    witbench, evaluate, monkeypatch
):
    options = {"scorers": "copying"}
    evaluate("control/echo", options=options, limit=3)
    evaluate("control/echo", options=options)
    monkeypatch.setattr(copying, "VERSION", 99)
    evaluate("control/reference", options=options)
    found = boards(witbench("leaderboard", "--no-controls", "--json")[1])
    short, whole = sorted(found, key=lambda board: board["items"])
    assert (short["items"], whole["items"]) == (3, 8)
    first, second = (row["figures"].keys() for row in whole["rows"])
    assert first and second and not first & second


def test_a_leaderboard_adds_the_controls_on_the_same_items(witbench, evaluate, write_csv, home):
    file = write_csv([{"id": "p001", "output": "So."}], "run.csv")
    name = "replay/<b>|=x"
    evaluate(name, model_args={"file": file}, options={"scorers": "copying"}, limit=(0, 3))
    (board,) = boards(witbench("leaderboard", "--json")[1])
    assert {row["system"]: row["n"] for row in board["rows"]} == dict.fromkeys({name, *CONTROLS}, 3)
    assert r"replay/\<b\>\|=x |" in (home / "results" / "leaderboard.md").read_text()


def test_any_figure_can_rank_and_an_absent_one_is_refused(witbench, evaluate):
    evaluate("mockllm/model", options={"scorers": "copying"}, limit=2)
    command = ["leaderboard", "--no-controls", "--json", "--rank-by"]
    (board,) = boards(witbench(*command, "copies_prompt")[1])
    assert (board["ranking"], board["rows"][0]["rank"]) == ("copies_prompt", 1)
    status, _, errors = witbench(*command, "bleu")
    assert status == 2 and "Choose from: copies_prompt" in errors


def test_a_log_that_is_not_one_is_named(witbench, home):
    (home / "cut.eval").write_bytes(b"PK")
    assert "not a whole log" in witbench("leaderboard", home / "cut.eval")[2]
    assert "Run an evaluation first" in witbench("leaderboard")[2]
