"""`check --grader` and `compare --grader`."""

import json

import pytest


@pytest.fixture
def check(witbench, grader):
    def run(candidate, baseline, *arguments):
        given = ["--baseline", baseline, "--grader", grader.name, "--json", *arguments]
        status, out, err = witbench("check", candidate, *given)
        return status, json.loads(out) if out else err

    return run


def test_the_exit_statuses_are_those_of_any_check(check, grader, field, system):
    status, report = check(field["best"], field["good"])
    assert (status, report["findings"][0]["metric"]) == (0, "arena")
    status, report = check(field["poor"], field["good"])
    assert (status, report["findings"][0]["verdict"]) == (1, "regression")
    assert [each["wins"] for each in report["arena"]["head_to_head"]][1] == 0
    mixed = system("mixed", 9, {n: f"mixed {n} has worth 1" for n in range(20)})
    status, report = check(mixed, field["good"])
    assert status == 3
    assert "matches in place of 80" in " ".join(report["notes"])
    assert check(mixed, field["good"], "--metric", "arena=30")[0] == 0
    paid = grader.paid.total()
    assert check(field["good"], field["good"])[0] == 0
    assert grader.paid.total() == paid


def test_a_failed_exam_is_no_verdict(check, grader, field):
    grader.reply = lambda _: "A"
    status, err = check(field["poor"], field["good"])
    assert (status, "failed its exam" in err) == (2, True)


def test_a_baseline_file_is_refused_before_any_call(check, witbench, grader, system, home):
    log = system("scored", 5, scorers="unfinished")
    assert witbench("baseline", log, home / "base.json")[0] == 0
    status, err = check(log, home / "base.json")
    assert (status, "Give the .eval log" in err, grader.paid) == (2, True, {})


def test_compare_puts_the_arena_first(witbench, grader, field):
    given = ["compare", field["good"], field["best"], "--grader", grader.name]
    first = json.loads(witbench(*given, "--json")[1])["metrics"][0]
    assert (first["metric"], first["a"], first["better"]) == ("arena", 50, "B")
    assert first["low"] < first["difference"] <= first["high"] <= 50
    assert "passed its exam" in witbench(*given)[1]
