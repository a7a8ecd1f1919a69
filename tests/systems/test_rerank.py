"""`rerank` and `rankgen_beam`, under a ranker that likes long texts."""

import json
from itertools import pairwise

import numpy as np
import pytest
from inspect_ai.solver import SolverSpec

from witbench.harness.inspect_glue import PrerequisiteError
from witbench.harness.models.hub import model_identity
from witbench.harness.runs.suites import find_suite, read_suite
from witbench.scorers.encoders import DEFAULT_ENCODER
from witbench.systems.engine.settings import Completion
from witbench.systems.local.prompts import Prompter
from witbench.systems.local.runner import _with_its_space
from witbench.systems.rerank import list_entries, rerank

SETUP, REFERENCE = "Why did the kettle sing all night?", "A secret reference."


@pytest.fixture(autouse=True)
def batches(monkeypatch):
    seen = []

    class ByLength:
        def prefixes(self, texts):
            seen.append(texts)
            return np.ones((len(texts), 1))

        def suffixes(self, texts):
            return np.float32([[len(text)] for text in texts])

    monkeypatch.setattr("witbench.scorers.encoders.rankers.load_ranker", lambda *_: ByLength())
    return seen


@pytest.fixture
def hosted(serve, monkeypatch, evaluate, write_csv):
    """`reply(request)` gives the choices, as texts or as texts with their endings, or a status."""

    def run(reply, solver):
        def answer(_, body):
            requests.append(json.loads(body))
            if isinstance(given := reply(requests[-1]), int):
                return given, {"error": {"message": "The prompt was flagged."}}
            choices = [
                {
                    "index": n,
                    "finish_reason": end,
                    "message": {"role": "assistant", "content": text},
                }
                for n, (text, end) in enumerate((c, "stop") if type(c) is str else c for c in given)
            ]
            about = {"id": "1", "object": "chat.completion", "created": 0, "model": "gpt-4o"}
            return 200, {**about, "choices": choices}

        requests, data = [], write_csv([{"setup": SETUP, "punchline": REFERENCE}], "one.csv")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{serve(answer)}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "x")
        log = evaluate("openai/gpt-4o", options={"data": data}, solver=solver)
        assert log.status == "success", log.error
        assert REFERENCE not in json.dumps(requests)
        return log.samples[0], requests

    return run


def spec(name="rerank", **arguments):
    return SolverSpec(f"witbench/{name}", arguments, arguments)


def steps(sample):
    return [event.data["candidates"] for event in sample.events if event.event == "info"]


def test_the_best_sound_candidate_wins(hosted):
    long = "It is a far longer answer than the rest"
    flawed = [SETUP, (long, "length"), (long, "content_filter"), ""]
    sample, (request,) = hosted(lambda _: ["Tea.", *flawed, "Steam.", "Ha."], spec(n=7))
    assert (sample.output.completion, request["n"]) == ("Steam.", 7)
    flaws = [candidate["flaw"] for candidate in steps(sample)[0]]
    assert flaws == [None, None, None, "cut off", "copies the prompt", "empty", "refusal"]
    identity = model_identity(DEFAULT_ENCODER)
    assert sample.output.metadata["optimised_against"] == [f"rankgen:{identity}", "success:heads"]


def test_a_board_marks_what_chose_the_answers_and_gives_no_rank_by_it(
    save_model, evaluate, witbench
):
    save_model()
    for solver in (None, spec(n=2)):
        options = {"scorers": "rankgen,diversity"}
        evaluate("local/tiny", options=options, solver=solver, limit=2, max_tokens=3)
    command = ["leaderboard", "--no-controls", "--json", "--rank-by", "rankgen_win_rate"]
    (board,) = json.loads(witbench(*command)[1])["boards"]
    plain, reranked = sorted(board["rows"], key=lambda row: row["system"])
    assert (plain["rank"], plain["optimised"], reranked["rank"]) == (1, [], None)
    assert "rankgen_overall" in reranked["optimised"] and "distinct_1" not in reranked["optimised"]
    assert "rerank chose by an untrained encoder" in str(board["notes"])
    assert " † " in witbench("leaderboard", "--no-controls", "--details")[1]


def test_a_server_of_single_choices_is_asked_again_with_other_seeds(hosted):
    sample, requests = hosted(lambda request: [f"Number {request['seed']}."], spec(n=5))
    assert len({request["seed"] for request in requests}) == len(steps(sample)[0]) == 5


@pytest.mark.parametrize("solver", [spec(), spec(method="list"), spec("rankgen_beam")])
def test_a_servers_objection_fails_the_item(hosted, solver):
    sample, requests = hosted(lambda _: 422, solver)
    assert (sample.output.stop_reason, len(requests)) == ("content_filter", 1)


def test_a_list_is_asked_for_once_and_its_cut_off_end_loses(hosted):
    reply = 'Sure, here are some:\n\n1. Tea.\n2. "Steam."\n3. It was a very long and unfin'
    sample, (request,) = hosted(lambda _: [(reply, "length")], spec(method="list"))
    assert "numbered list of 100" in request["messages"][-1]["content"]
    assert [c["text"] for c in steps(sample)[0][:2]] == ["Steam.", "Tea."]
    assert (sample.output.completion, sample.output.stop_reason) == ('"Steam."', "stop")


@pytest.mark.parametrize(
    ("reply", "entries"),
    [
        ("Here:\n1) One.\n\n**2.** Two.\n\nEnjoy!", ["One.", "Two."]),
        ("1. - Hello?\n- Bye.\n2. 3.5 feet.\n3.", ["- Hello?\n- Bye.", "3.5 feet."]),
        ("Ideas\n- One.\n* Two.", ["One.", "Two."]),
        ("Ideas:\nOne.\n\nTwo.", ["One.", "Two."]),
    ],
)
def test_lists_are_read_as_models_write_them(reply, entries):
    assert list_entries(reply) == entries


def test_a_hosted_model_is_asked_to_go_on(hosted):
    def reply(request):
        if len(request["messages"]) == 1:
            return [("It had steam to le", "length"), "Tea."]
        return ["let off.", "It had steam to let off, at last."]

    sample, requests = hosted(reply, spec("rankgen_beam", beam=1, samples=2))
    assert [c["text"] for c in steps(sample)[1]][1:] == ["It had steam to let off."]
    assert sample.output.completion == "It had steam to let off, at last."
    assert [(r["n"], r["top_p"], r["max_tokens"]) for r in requests] == [(2, 0.9, 20)] * 2


def test_local_candidates_are_keyed_and_ranked_together(save_model, evaluate, outputs, batches):
    def candidates(**settings):
        log = evaluate("local/tiny", solver=spec(n=3), max_tokens=5, **settings)
        assert log.samples[0].output.metadata["prompt_form"] == "lead-in"
        return [[c["text"] for c in steps(sample)[0]] for sample in log.samples]

    save_model()
    first = candidates()
    assert len(batches) < len(first) == 8
    for plain, own in zip(outputs("local/tiny", max_tokens=5), first, strict=True):
        assert plain.strip() in own
    again, next_epoch = candidates(limit=1, epochs=2)
    assert again == first[0] != next_epoch
    assert candidates(limit=1, seed=1) != first[:1]


def test_local_beams_grow_from_the_best_so_far(save_model, evaluate):
    save_model()
    solver = spec("rankgen_beam", samples=3, step_tokens=4)
    (sample,) = evaluate("local/tiny", solver=solver, max_tokens=10, limit=1).samples
    calls = [event for event in sample.events if event.event == "model"]
    assert [call.config.max_tokens for call in calls] == [4, 4, 4, 2, 2]
    assert len({call.config.seed for call in calls}) == 5
    found = [[candidate["text"] for candidate in step] for step in steps(sample)]
    for before, after in pairwise(found):
        kept = tuple(text.rstrip("\ufffd").strip() for text in before[:2])
        assert len(after) == 6
        assert all(text.startswith(kept) for text in after)
    assert sample.output.completion.strip() == found[-1][0]


def test_a_begun_answer_follows_the_prompt_and_keeps_its_spaces(tokenizer, t5_tokenizer):
    turns = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": " It is"}]
    assert tokenizer.decode(Prompter(tokenizer, "plain").encode(turns)) == "<s>Why? It is"
    *prompt, word, stop = t5_tokenizer.encode("It is so.", add_special_tokens=False)
    for token, text in ((word, " so"), (stop, ".")):
        done = Completion(t5_tokenizer.decode([token]), (token,), "stop")
        assert _with_its_space(t5_tokenizer, tuple(prompt), done).text == text


def test_what_cannot_be_honoured_is_refused(save_model, evaluate):
    save_model()
    for solver, settings, message in [
        (spec(), {"temperature": 0}, "Set a temperature"),
        (spec(), {"num_choices": 2}, "Leave out num_choices"),
        (spec(method="list", n=1), {"max_tokens": 2}, "Only a chat model"),
    ]:
        assert message in evaluate("local/tiny", solver=solver, limit=1, **settings).error.message
    for arguments in ({"n": 0}, {"method": "vote"}, {"ranker": "absent"}):
        with pytest.raises(PrerequisiteError, match=str(*arguments.values())):
            rerank(**arguments)


@pytest.mark.parametrize("name", ["funlms-table5", "funlms-table5-small"])
def test_the_suites_have_the_papers_counts(name):
    suite = read_suite(find_suite(name))
    assert suite.tasks[0].limit == 50
    assert {s.solver_args["n"] for s in suite.systems if s.solver == "witbench/rerank"} == {100}
