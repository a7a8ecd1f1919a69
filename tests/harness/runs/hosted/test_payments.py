"""Whatever stops a run, nothing that was paid for is paid for again."""

import itertools
import json
import os
import signal
import time

import inspect_ai
import pytest

from witbench.systems.provider import Provider

GRADER = "openai-api/test/grader"


def only_row(output):
    ((row,),) = [board["rows"] for board in json.loads(output)["boards"]]
    return row


def test_an_empty_account_stops_the_run_and_spares_the_requests_under_way(host, suite, witbench):
    arrivals, usual = itertools.count(), host.reply
    host.reply = lambda *_: (
        time.sleep(0.5) or "Just so." if next(arrivals) < 4 else (400, "Your credit is too low.")
    )
    status, _, errors = witbench("run", suite())
    assert (status, "HTTP 400: Your credit is too low" in errors) == (2, True)
    host.reply = usual
    status, output, _ = witbench("run", suite(), "--json")
    assert (status, len(host.paid)) == (0, 8)
    assert (only_row(output)["failures"], only_row(output)["tokens"]) == ({}, 80)


def test_a_missing_grader_is_refused_before_anything_is_generated(host, suite, witbench, evaluate):
    status, _, errors = witbench("run", suite("judge"))
    assert (status, "The judge needs a model" in errors) == (2, True)
    assert evaluate("openai-api/test/writer", options={"scorers": "judge"}).status == "error"
    assert not host.requests


@pytest.mark.parametrize("stop", ["credit", "outage", "ctrl-c"])
def test_a_stop_while_grading_loses_no_output_and_no_verdict(
    host, suite, witbench, monkeypatch, stop
):
    # A shell starts its background jobs deaf to Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setenv("WITBENCH_GRADER", GRADER)
    arrivals, usual = itertools.count(), host.reply

    def reply(model, prompt):
        if model == "grader":
            number = next(arrivals)
            if number >= 5 and stop != "ctrl-c":
                return (400, "No credit.") if stop == "credit" else (503, "Down.")
            if number == 5:
                os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.3)
        return usual(model, prompt)

    host.reply = reply
    status, _, errors = witbench("run", suite("judge"))
    assert (status, "RetryError" in errors) == (130 if stop == "ctrl-c" else 2, False)
    host.reply = usual
    status, output, _ = witbench("run", suite("judge"), "--json")
    assert (status, only_row(output)["figures"]["judge"]["value"]) == (0, 50)
    assert (len(host.bill("writer")), len(host.bill("grader"))) == (8, 16)
    assert only_row(output)["tokens"] == 80


def test_inspects_own_retry_pays_once_too(host, evaluate, monkeypatch):
    monkeypatch.setenv("WITBENCH_GRADER", GRADER)
    usual = host.reply
    host.reply = lambda model, _: (401, "No.") if model == "grader" else "Just so."
    log = evaluate("openai-api/test/writer", options={"scorers": "judge"})
    assert "grader did not accept the key" in log.error.message
    host.reply = usual
    assert inspect_ai.eval_retry(log.location)[0].status == "success"
    assert len(host.bill("writer")) == 8
    evaluate("openai-api/test/writer")
    assert len(host.bill("writer")) == 16


def test_a_grader_that_fails_costs_a_local_system_no_outputs(host, suite, witbench, monkeypatch):
    written, write = [], Provider.verbatim
    monkeypatch.setattr(Provider, "verbatim", lambda *given: written.append(1) or write(*given))
    monkeypatch.setenv("WITBENCH_GRADER", GRADER)
    usual, host.reply = host.reply, lambda *_: (401, "No.")
    assert witbench("run", suite("judge", model="control/echo"))[0] == 2
    host.reply = usual
    assert witbench("run", suite("judge", model="control/echo"))[0] == 0
    assert len(written) == 8


def test_an_item_that_the_grader_rejects_is_left_out_and_asked_again(
    host, suite, witbench, monkeypatch, starter_rows
):
    monkeypatch.setenv("WITBENCH_GRADER", GRADER)
    usual, odd = host.reply, starter_rows[2]["punchline"]
    host.reply = lambda name, text: (400, "Malformed.") if odd in text else usual(name, text)
    for unjudged in (12.5, 0):
        status, output, errors = witbench("run", suite("judge"), "--json")
        figures = {name: each["value"] for name, each in only_row(output)["figures"].items()}
        assert (status, figures["judge"], figures["judge_unparsable"]) == (0, 50, unjudged)
        assert ("Malformed" in errors) == bool(unjudged)
        host.reply = usual
    assert (len(host.bill("writer")), len(host.bill("grader"))) == (8, 16)
