"""The manual's commands parse, the cheap ones run, and its links lead somewhere."""

import importlib.util
import inspect
import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from inspect_ai._cli.main import inspect as inspect_cli
from inspect_ai.log import list_eval_logs, read_eval_log

from witbench.harness import workspace
from witbench.harness.commands.cli import app
from witbench.harness.inspect_glue import load_plugins, registry_lookup
from witbench.harness.measures import SCORERS, scoring_options
from witbench.harness.options import PROMPT_OPTIONS
from witbench.harness.runs.suites import find_suite, read_suite
from witbench.systems.local.provider import Options

ROOT = Path(__file__).parent.parent
MANUAL = [path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")]
PAGES = ["README.md", "results/README.md", "results/trust.md", *MANUAL]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    found = FENCED.findall((ROOT / page).read_text("utf-8"))
    return [text for marked, text in found if marked == language]


def commands(page):
    """Each as its words. One with a shell variable is left out, and a launcher is cut off."""
    lines = "\n".join(blocks(page, "")).replace("\\\n", " ").splitlines()
    found = (re.search(r"(?:^|\s)((?:witbench|inspect) [^$]*)$", line) for line in lines)
    return [shlex.split(command[1], comments=True) for command in found if command]


def names(pairs):
    return {pair.partition("=")[0] for pair in pairs}


def check_inspect(words):
    command = inspect_cli.commands[words[0]]
    given = command.make_context(words[0], words[1:]).params
    if words[0] == "eval":
        for kind, name, options in [
            ("task", given["tasks"][0], given["t"]),
            ("solver", given["solver"] or "ask", given["s"]),
        ]:
            factory = registry_lookup(kind, f"witbench/{Path(name).stem}")
            known = inspect.signature(factory).parameters.keys() | scoring_options().keys()
            assert names(options) <= known | PROMPT_OPTIONS.keys()
        if given["model"].startswith("local/"):
            assert names(given["m"]) <= Options.model_fields.keys()


def check_witbench(words, witbench):
    app.parse_args(words, exit_on_error=False)
    if words[0] == "run" and not words[1].endswith(".toml"):
        read_suite(find_suite(words[1]))
    if words[0] == "train":
        status, _, errors = witbench(*words, *["--list"] * ("--list" not in words))
        assert status == 0, errors


@pytest.mark.parametrize("page", sorted(PAGES))
def test_commands_parse(page, witbench):
    load_plugins()
    for program, *words in commands(page):
        if program == "witbench":
            check_witbench(words, witbench)
        elif "riddle.py" not in words:
            check_inspect(words)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    def prose(path):
        return FENCED.sub("", path.read_text("utf-8"))

    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(ROOT / page)):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in PAGES[1:] if f"]({page})" not in readme] == []


@pytest.fixture
def follow(home, monkeypatch, witbench):
    """Runs the commands of a page that hold one of `parts`, in the workspace, on three items."""
    monkeypatch.chdir(home)
    monkeypatch.setattr(workspace, "STARTED_IN", home)
    (home / "tasks").symlink_to(ROOT / "tasks")

    def run(page, *parts):
        chosen = [c for c in commands(page) if any(part in " ".join(c) for part in parts)]
        assert len(chosen) == len(parts)
        for program, *words in chosen:
            if program == "inspect":
                inspect_cli([*words, "--limit", "3", "--display", "none"], standalone_mode=False)
            else:
                status, _, errors = witbench(*words)
                assert status == 0, errors
        logs = [read_eval_log(log) for log in list_eval_logs(str(home / "logs"))]
        assert [log.error for log in logs if log.status != "success"] == []
        return logs

    return run


def test_the_two_commands_of_the_readme(follow, save_model, home):
    save_model("mistral-lora")
    follow("README.md", "eval tasks/punchline.py", "witbench leaderboard")
    board = (home / "results" / "leaderboard.md").read_text("utf-8")
    assert "local/mistral-lora" in board and "control/shuffled" in board


def test_an_adapter_trained_elsewhere(follow, save_model, save_adapter):
    base = save_model("smollm-lora")
    save_adapter("runs/lora", base)
    (log,) = follow("docs/systems.md", "witbench generate", "local/runs/lora")
    assert log.eval.model_args == {"prompt": "Q: {setup} A:"}


def test_from_a_joker_file_to_a_submission(follow, save_seq2seq, write_csv, home):
    save_seq2seq("google-t5/t5-small")
    write_csv([{"id": f"pun_{n}", "en": f"Time flies {n}."} for n in (7, 8)], "task3_test.csv")
    replayed, _ = follow("docs/papers/wordplay.md", "google-t5", "export joker", "replay/")
    rows = json.loads((home / "submissions" / "UT_task_3_t5-small.json").read_bytes())
    assert {row["id"]: row["fr"] for row in rows} == {
        sample.id: sample.output.completion for sample in replayed.samples
    }


def test_adding_a_scorer_a_task_and_a_provider(follow, write_csv, home, monkeypatch):
    monkeypatch.setitem(
        SCORERS, "one_word", SCORERS["exact_match"]
    )  # So that it is removed afterwards.
    for code in blocks("docs/architecture.md", "python"):
        folder, name = re.match(r"# (?:(\w+)/)?(\w+)\.py", code).groups()
        (file := home / f"{name}.py").write_text(code)
        if not folder:
            continue
        spec = importlib.util.spec_from_file_location(f"witbench.{folder}.{name}", file)
        monkeypatch.setitem(sys.modules, spec.name, importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules[spec.name])
    answers = {"What flies?": "Time", "What runs?": "A nose"}
    write_csv([{"riddle": r, "answer": a} for r, a in answers.items()], "riddles.csv")
    follow("docs/architecture.md", "riddle.py", "witbench leaderboard")
    board = (home / "results" / "leaderboard.md").read_text("utf-8")
    assert re.search(r"always/Time \| 50\.0", board)
    assert re.search(r"control/reference \| 100\.0", board)
    assert "one_word" in board.replace("\\", "")
