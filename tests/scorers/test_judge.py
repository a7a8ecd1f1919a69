import json
import re
import threading
import time

import pytest
from inspect_ai.model import ModelOutput, get_model

from witbench.harness.runs.logs import read_run

JUDGED = {"scorers": "judge"}


def entries_in(prompt):
    return json.loads(re.search(r"^\{$.*?^\}$", prompt, re.S | re.M)[0])


def grader(reply):
    def answer(messages, *_):
        return ModelOutput.from_content("grader", reply(entries_in(messages[-1].text)))

    return {"grader": get_model("mockllm/grader", custom_outputs=answer)}


def longer_wins(entries):
    gap = len(entries["A"]) - len(entries["B"])
    return f"Let me see.\nVERDICT: {'A' if gap > 0 else 'B' if gap else 'TIE'}"


def figures(log):
    assert log.status == "success", log.error
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


@pytest.mark.parametrize(
    ("control", "reply", "wins", "inconsistent"),
    [
        ("truncated", longer_wins, 0, 0),
        ("reference", longer_wins, 50, 0),
        ("truncated", lambda _: "VERDICT: A", 50, 100),
    ],
)
def test_both_orders_are_asked_so_a_liking_for_one_place_cancels(
    evaluate, control, reply, wins, inconsistent
):
    log = evaluate(f"control/{control}", options=JUDGED, model_roles=grader(reply))
    expected = {"judge": wins, "judge_unparsable": 0, "judge_inconsistent": inconsistent}
    assert figures(log) == expected


def test_unparsable_verdicts_are_counted_and_failed_items_lose(evaluate, write_csv, starter_rows):
    texts = ["", "mumble", "mumble", *["word " * 60] * 5]
    rows = [{"id": r["id"], "output": t} for r, t in zip(starter_rows, texts, strict=False)]
    roles = grader(lambda e: "Hard to say." if e["B"] == "mumble" else longer_wins(e))
    file = {"file": write_csv(rows, "outputs.csv")}
    found = figures(evaluate("replay/x", model_args=file, options=JUDGED, model_roles=roles))
    assert found["judge_unparsable"] == 25
    assert found["judge"] == pytest.approx(100 * 5 / 6)


def test_the_environment_names_the_grader_unless_a_role_does(evaluate, monkeypatch):
    monkeypatch.setenv("WITBENCH_GRADER", "mockllm/mute")
    assert figures(evaluate("control/truncated", options=JUDGED))["judge_unparsable"] == 100
    log = evaluate("control/truncated", options=JUDGED, model_roles=grader(longer_wins))
    assert figures(log)["judge_unparsable"] == 0


def test_the_model_under_test_never_judges_itself(evaluate):
    log = evaluate("mockllm/model", options=JUDGED)
    assert log.status == "error"
    assert "--model-role grader=MODEL" in log.error.message


def test_a_hosted_grader_gets_few_requests_at_once_and_its_tokens_are_not_the_systems(
    evaluate, serve, home, starter_rows, write_csv
):
    lock, waiting, peaks, temperatures = threading.Lock(), [], [], set()

    def answer(_, body):
        request = json.loads(body)
        with lock:
            waiting.append(1)
            peaks.append(len(waiting))
        time.sleep(0.1)
        waiting.pop()
        temperatures.add(request["temperature"])
        content = longer_wins(entries_in(request["messages"][-1]["content"]))
        message = {"role": "assistant", "content": content}
        return 200, {
            "id": "1",
            "model": "stand-in",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10},
        }

    model = get_model("openai-api/test/stand-in", base_url=serve(answer), api_key="x")
    options = JUDGED | {"data": write_csv(starter_rows[:12])}
    log = evaluate("control/truncated", options=options, model_roles={"grader": model})
    assert figures(log)["judge"] == 0
    assert (len(peaks), temperatures) == (24, {0})
    assert max(peaks) <= 10
    run = read_run(next(home.rglob("*.eval")))
    assert run.tokens == 0
    assert "grader:openai-api/test/stand-in@own-server" in run.scores["judge"].signature
