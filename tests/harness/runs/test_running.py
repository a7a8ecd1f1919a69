import pytest
from inspect_ai.log import read_eval_log, write_eval_log

from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.measures import scoring_options
from witbench.harness.models import hub
from witbench.harness.models.hub import PINNED
from witbench.harness.runs import solver_code
from witbench.harness.runs.identity import Plan
from witbench.harness.runs.logs import read_run
from witbench.harness.runs.running import build_task, ensure_run, opened
from witbench.harness.runs.solver_code import code_hash, solver_files
from witbench.harness.runs.suites import SystemSpec, TaskSpec
from witbench.scorers import copying, diversity
from witbench.systems.provider import Provider

SOLVER = """
from inspect_ai.solver import solver
from wording import ENDING

@solver
def mine():
    async def solve(state, generate):
        state = await generate(state)
        state.output.completion += ENDING + {!r}
        return state
    return solve
"""


@pytest.fixture
def asked(monkeypatch):
    """One entry for each output that a control is asked for."""
    calls, write = [], Provider.verbatim
    monkeypatch.setattr(Provider, "verbatim", lambda *given: calls.append(1) or write(*given))
    return calls


@pytest.fixture
def ensure(few_jokes):
    def run(system="control/reference", **options):
        spec = TaskSpec(**{"name": "punchline", "data": few_jokes, "limit": 3, **options})
        return ensure_run(spec, build_task(spec), SystemSpec.model_validate(system), "none")

    return run


def test_other_scorers_score_the_same_outputs(ensure, asked, monkeypatch):
    bare = ensure(scorers="none")
    first = ensure(scorers="copying")
    monkeypatch.setattr(copying, "copies_its_prompt", None)  # It must not be called again.
    second = ensure(scorers="copying,diversity")
    third = ensure(scorers="diversity")
    assert ensure(scorers="copying").log == first.log
    assert len(asked) == 3
    assert bare.answers == first.answers == second.answers == third.answers
    assert second.scores == first.scores | third.scores
    assert list(read_run(third.log).scores) == ["diversity"]
    log = read_eval_log(second.log)
    assert [each.name for each in log.results.scores] == ["copying", "diversity"]
    assert log.eval.task_args["scorers"] == second.benchmark.options["scorers"]


def test_a_scorers_option_scores_the_same_outputs(ensure, asked, save_model):
    for seed, name in enumerate(("one", "two")):
        save_model(name, architecture="gpt2", seed=seed)
    one, two = (ensure(scorers="rankgen", encoder=name) for name in ("one", "two"))
    assert len(asked) == 3
    assert one.scores["rankgen"].signature != two.scores["rankgen"].signature
    assert one.scores["rankgen"].outputs[0]["setup"] != two.scores["rankgen"].outputs[0]["setup"]


def test_the_options_that_only_score():
    scoring = {"heads", "encoder", "identifier", "second_identifier", "toxicity_model"}
    assert scoring <= scoring_options().keys()
    assert not {"data", "split", "system_prompt", "opening_words"} & scoring_options().keys()


def test_a_scorer_that_fails_loses_no_outputs(ensure, asked):
    ensure(scorers="none")
    with pytest.raises(UserError, match="absent"):
        ensure(scorers="toxicity", toxicity_model="absent")
    assert ensure(scorers="copying").scores
    assert len(asked) == 3


def test_an_option_that_changes_the_prompt_generates_again(ensure, asked):
    for choice in (None, True, False):
        options = {} if choice is None else {"system_prompt": choice}
        ensure(name="topical_ru", data="starter", scorers="none", **options)
    assert len(asked) == 9


def test_a_transport_setting_changes_nothing(ensure, asked):
    ensure(scorers="none")
    ensure({"model": "control/reference", "max_connections": 2}, scorers="none")
    assert len(asked) == 3


def test_two_versions_of_a_scorer_in_a_log_become_one(ensure, asked, monkeypatch):
    path = ensure(scorers="copying,diversity").log
    log = read_eval_log(path)
    log.samples[0].scores["diversity"].metadata["signature"] = "diversity:0"
    write_eval_log(log, path)
    signature = ensure(scorers="copying,diversity").scores["diversity"].signature
    assert signature.startswith(f"diversity:{diversity.VERSION}")
    assert len(asked) == 3


def test_a_solvers_code_is_part_of_the_system(ensure, home, asked):
    system = {"model": "control/constant", "solver": f"{home / 'own.py'}@mine"}
    (home / "wording.py").write_text("ENDING = ' Ha'")
    for mark in ("!", "!", "?!"):
        (home / "own.py").write_text(SOLVER.format(mark))
        assert ensure(system, scorers="none").answers[0].text.endswith(f" Ha{mark}")
    assert len(asked) == 6
    (home / "wording.py").write_text("ENDING = ' Ho ho'")
    ensure(system, scorers="none")
    assert len(asked) == 9
    assert {"rerank.py", "ranking.py"} <= {file.name for file in solver_files("witbench/rerank")}


def test_a_solvers_comments_are_no_part_of_it_but_its_tools_descriptions_are(home):
    def hashed(code):
        (home / "own.py").write_text(code)
        return code_hash(f"{home / 'own.py'}@mine")

    plain = "def mine():\n    {}\n    return 1\n"
    assert len({hashed(plain.format(note)) for note in ("", "# Why.", '"""What."""')}) == 1
    tool = "@tool\n" + plain
    assert hashed(tool.format('"""Add."""')) != hashed(tool.format('"""Divide."""'))


def test_a_solver_covers_the_packages_beside_it_and_the_scorers_weights(home, monkeypatch):
    monkeypatch.setattr(solver_code, "_PACKAGE", home / "package")
    files = {
        "own.py": "import json, lib.first\nfrom witbench.scorers.model import score",
        "lib/first.py": "from . import second",
        "lib/second.py": "from lib.third import WORD",
        "lib/third.py": "WORD = 1",
        "package/scorers/model/__init__.py": "score = 1",
        "package/scorers/model/assets/weights.bin": "1",
    }
    for name, content in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content)
    hashes = {code_hash(f"{home / 'own.py'}@mine")}
    for name, content in files.items():
        (home / name).write_text(f"{content}\nchanged = True")
        hashes.add(code_hash(f"{home / 'own.py'}@mine"))
    assert len(hashes) == len(files) + 1


def test_the_writers_room_covers_its_scorers():
    names = {file.name for file in solver_files("witbench/writers_room")}
    assert {"success.py", "copying.py", "form.py", "replies.py"} <= names
    assert not {"leaderboard.py", "rerank.py"} & names


def plan_folder(**system):
    spec, system = TaskSpec(name="punchline", scorers="none"), SystemSpec(**system)
    with opened(system) as model:
        plan = Plan(spec, build_task(spec), system, model)
        return plan, plan.folder(spec.options)


def test_a_pinned_ranker_goes_by_its_revision(monkeypatch):
    from witbench.scorers.encoders import DEFAULT_ENCODER

    monkeypatch.setattr(hub, "_download", None)
    system = {"model": "control/echo", "solver": "witbench/rerank"}
    choices = [{}, {"ranker": DEFAULT_ENCODER}]
    before = {plan_folder(**system, solver_args=choice)[1] for choice in choices}
    monkeypatch.setitem(PINNED, DEFAULT_ENCODER, "0" * 40)
    assert not before & {plan_folder(**system, solver_args=choice)[1] for choice in choices}


def test_the_folders_of_the_first_release_are_found():
    plan, folder = plan_folder(model="control/echo")
    parts = [plan.task.version, plan.spec.model_dump(), str(plan.model), None]
    system = {"model": "control/echo", "model_args": {}, "base_url": None}
    system |= {"solver": None, "solver_args": {}}
    assert folder.name == f"punchline-control-echo-{digest([*parts, system], None)}"


def test_only_the_items_of_an_outage_are_asked_again(ensure, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    requests = []

    def answer(headers, body):
        requests.append(body)
        if len(requests) == 1:
            return 503, {"error": {"message": "Down."}}
        choice = {"index": 0, "message": {"role": "assistant", "content": "So."}}
        about = {"id": "1", "object": "chat.completion", "created": 0, "model": "gpt-4o"}
        return 200, {**about, "choices": [{**choice, "finish_reason": "stop"}]}

    system = {"model": "openai/gpt-4o", "base_url": serve(answer), "max_retries": 0}
    system["model_args"] = {"responses_api": False, "max_retries": 0}
    failures = [ensure(system, scorers="copying").failures for _ in range(3)]
    assert failures == [{"error": 1}, {}, {}]
    assert len(requests) == 4


def test_a_label_is_not_markup(few_jokes, write_csv, witbench):
    file = write_csv([{"id": "p001", "output": "So."}], "run.csv")
    given = ["-M", f"file={file}", "-T", "scorers=diversity", "--limit", 1, "--metric", "failed"]
    status, shown, _ = witbench("compare", "control/echo", "replay/[/red]", *given)
    assert (status, "replay/[/red]" in shown) == (0, True)
    spec = TaskSpec(name="punchline", data=few_jokes, limit=1, scorers="none")
    for display in ("none", "rich"):
        system = SystemSpec(model=f"replay/[/{display}]", model_args={"file": file})
        assert ensure_run(spec, build_task(spec), system, display).system.name == system.model


def test_a_damaged_log_is_named(ensure):
    path = ensure(scorers="none").log
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(UserError, match=path.name):
        ensure(scorers="none")


def test_a_plan_whose_task_lacks_the_systems_prompt_is_refused():
    with pytest.raises(UserError, match="`shots` is an option of the task"):
        plan_folder(model="control/echo", shots=2)


def test_a_named_systems_new_log_is_written_once(few_jokes, write_csv, monkeypatch):
    file = write_csv([{"id": "p001", "output": "So."}], "run.csv")
    monkeypatch.delattr("witbench.harness.runs.running.write_eval_log")
    spec = TaskSpec(name="punchline", data=few_jokes, scorers="none", limit=1)
    system = SystemSpec(model="replay/run", model_args={"file": file}, name="mine")
    assert ensure_run(spec, build_task(spec), system, "none").system.name == "mine"
