"""Replayed systems of known worth, and a stand-in grader behind the real OpenAI SDK."""

import json
import re
import shutil
import threading
from collections import Counter

import pytest

ITEMS = 40
WORTH = {"best": 9, "good": 6, "poor": 3}


class StandIn:
    """It prefers a real joke, and else the text that names the higher worth."""

    name = "openai-api/test/stand-in"

    def __init__(self, real_jokes):
        self.real_jokes, self.lock = real_jokes, threading.Lock()
        self.paid = Counter()
        self.reply = self.by_worth
        self.fault = lambda entries: None

    def worth(self, text, setup):
        named = re.search(r"worth (\d+)", text)
        return int(named[1]) if named else 7 * (text == self.real_jokes.get(setup))

    def by_worth(self, entries):
        a, b = (self.worth(entries[side], entries.get("setup")) for side in "AB")
        return "A" if a > b else "B" if b > a else "TIE"

    @staticmethod
    def entries_in(prompt):
        return json.loads(re.search(r"^\{$.*?^\}$", prompt, re.S | re.M)[0])

    def answer(self, _, body):
        prompt = json.loads(body)["messages"][-1]["content"]
        with self.lock:
            if status := self.fault(self.entries_in(prompt)):
                return status, {"error": {"message": "Not now"}}
            self.paid[prompt] += 1
        message = {
            "role": "assistant",
            "content": f"VERDICT: {self.reply(self.entries_in(prompt))}",
        }
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return 200, {"id": "1", "model": "stand-in", "choices": [choice]}


@pytest.fixture
def grader(serve, monkeypatch, starter_rows):
    stand_in = StandIn({row["setup"]: row["punchline"] for row in starter_rows})
    monkeypatch.setenv("TEST_BASE_URL", serve(stand_in.answer))
    monkeypatch.setenv("TEST_API_KEY", "x")
    return stand_in


@pytest.fixture
def system(evaluate, write_csv, starter_rows):
    """Gives the log of a system. `changed` replaces some of its outputs, by their place."""

    def run(name, worth, changed=None, scorers="none"):
        rows = [
            {"id": row["id"], "output": (changed or {}).get(n, f"{name} {n} has worth {worth}")}
            for n, row in enumerate(starter_rows[:ITEMS])
        ]
        file = {"file": write_csv(rows, f"{name}.csv")}
        options = {"data": "starter", "scorers": scorers}
        return evaluate(f"replay/{name}", model_args=file, options=options, limit=ITEMS).location

    return run


@pytest.fixture(scope="session")
def field_made_once():
    return {}


@pytest.fixture
def field(home, system, evaluate, field_made_once):
    """The logs of three systems and the references, by name. They are also in logs/."""
    if not field_made_once:
        logs = {name: system(name, worth) for name, worth in WORTH.items()}
        options = {"data": "starter"}
        logs["reference"] = evaluate("control/reference", options=options, limit=ITEMS).location
        (home / "pristine").mkdir()
        field_made_once.update({n: shutil.move(log, home / "pristine") for n, log in logs.items()})
    (home / "logs").mkdir(exist_ok=True)
    return {name: shutil.copy(log, home / "logs") for name, log in field_made_once.items()}


@pytest.fixture
def board(witbench, grader):
    def make(*arguments):
        given = ["--grader", grader.name, "--no-controls", "--json"]
        status, out, err = witbench("leaderboard", *arguments, *given)
        assert status == 0, err
        (made,) = json.loads(out)["boards"]
        return made | {"ranks": {row["system"]: row["rank"] for row in made["rows"]}, "told": err}

    return make
