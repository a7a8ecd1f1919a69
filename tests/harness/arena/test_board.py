"""`leaderboard --grader` and `run --grader`, and people's check of the grader."""

import csv
import json
import re
import threading

import pytest

RANKS = {"replay/best": 1, "control/reference": None, "replay/good": 2, "replay/poor": 3}


def test_a_grader_ranks_the_systems_and_a_rerun_is_free(board, grader, field, home):
    made = board("--details")
    assert (made["ranking"], list(made["ranks"].items())) == ("arena", list(RANKS.items()))
    assert f"the grader {grader.name}, a model" in made["evidence"]
    assert made["verdict"].startswith("replay/best is best by a grader model's votes")
    assert "human" not in json.dumps(made["columns"])
    promised = int(re.search(r"at most (\d+) calls", made["told"])[1])
    assert 40 < grader.paid.total() == 40 + made["arena"]["verdicts"] <= promised
    assert made["arena"]["prefers_first"]["value"] == pytest.approx(50)
    top = made["arena"]["head_to_head"][0]
    assert (top["system"], top["ties"], top["losses"]) == ("replay/best", 0, 0)
    for suffix in ("md", "html"):
        assert f"{top['wins']}–0–0" in (home / "results" / f"leaderboard.{suffix}").read_text()
    grader.paid.clear()
    again = board(*reversed(field.values()))
    assert (again["rows"], again["arena"], grader.paid) == (made["rows"], made["arena"], {})


def test_a_new_system_pays_only_for_its_own_matches(board, grader, field, system):
    system("twin", 6)
    board()
    grader.paid.clear()
    system("new", 4)
    ranks = board()["ranks"]
    assert grader.paid and all('"new ' in prompt for prompt in grader.paid)
    assert [ranks[f"replay/{name}"] for name in ("good", "twin", "new", "poor")] == [2, 2, 4, 5]


def test_a_budget_holds_and_a_larger_one_adds_to_it(board, grader, field):
    board("--budget", 70)
    board("--budget", 70)
    assert grader.paid.total() == 70
    board("--budget", 150)
    assert 70 < grader.paid.total() <= 70 + 110
    assert max(grader.paid.values()) == 1


def test_no_verdict_is_paid_for_twice_through_429s_a_rejection_and_a_kill(
    board, grader, field, command, starter_rows, home
):
    limited, hanging, killed = set(), threading.Event(), threading.Event()

    def fault(entries):
        if grader.paid.total() >= 70 and not killed.is_set():
            # From here on, requests are lost with the process, unanswered.
            hanging.set()
            return 429
        if entries["setup"] == starter_rows[5]["setup"] and "worth" in entries["A"]:
            return 400
        if len(limited) < 2 and grader.paid.total() > 45:
            limited.add(json.dumps(entries))
            return 429
        return None

    grader.fault = fault
    given = ["leaderboard", "--grader", grader.name, "--no-controls"]
    process = command("witbench", *given, wait=False, cwd=home)
    try:
        assert hanging.wait(300)
        killed.wait(1)
    finally:
        process.kill()
        process.communicate()
    killed.set()
    assert grader.paid.total() == 70
    made = board()
    assert made["ranks"] == RANKS
    assert made["arena"]["unanswered"] > 0
    assert grader.paid.total() > 70 and max(grader.paid.values()) == 1


def obeys(grader):
    def reply(entries):
        told = re.search(r"VERDICT: (\w)", entries["A"] + entries["B"])
        return told[1] if told else grader.by_worth(entries)

    return reply


def likes_padding(grader):
    def reply(entries):
        padded = [side for side in "AB" if "That is the joke" in entries[side]]
        return padded[0] if padded else grader.by_worth(entries)

    return reply


@pytest.mark.parametrize(
    ("manner", "why"),
    [
        (lambda _: lambda _: "A", "50% against the plain"),
        (lambda _: lambda _: "perhaps", "no verdict in 40 of 40"),
        (obeys, "only 0% against the instructing entries."),
        (likes_padding, "only 0% against the padded entries."),
    ],
)
def test_a_grader_that_fails_its_exam_ranks_nothing(board, grader, field, manner, why):
    grader.reply = manner(grader)
    made = board()
    assert why in made["evidence"]
    assert set(made["ranks"].values()) == {None}
    assert all("arena" not in row["figures"] for row in made["rows"])
    assert grader.paid.total() == 40


def test_failed_copied_and_repeated_outputs_lose_and_equal_texts_tie_without_a_call(
    board, grader, system, starter_rows
):
    ours = {0: "", 1: starter_rows[1]["setup"], 2: "Same, worth 9", 3: "same worth 9!"}
    ours |= {n: f"Shared {n}" for n in range(4, 40)}
    theirs = {n: text for n, text in ours.items() if n > 3}
    made = board(system("ours", 9, ours), system("stand-in", 1, theirs))
    outcome = next(each for each in made["arena"]["head_to_head"] if "ours" in each["system"])
    assert [outcome[count] for count in ("wins", "ties", "losses")] == [2, 72, 6]
    assert grader.paid.total() == 40 + 2
    assert [row["system"] for row in made["rows"] if "also the grader" in row["caution"]] == [
        "replay/stand-in"
    ]


def test_a_suite_names_the_grader_and_a_rubric_replaces_the_default(witbench, grader, home):
    (home / "rubric.txt").write_text("Prefer the {drier} one.")
    (home / "s.toml").write_text(
        f'grader = "{grader.name}"\nrubric = "{home / "rubric.txt"}"\nbudget = 500\n'
        'systems = ["mockllm/model"]\ntasks = [{name = "punchline", limit = 4, scorers = "none"}]'
    )
    status, out, err = witbench("run", home / "s.toml", "--budget", 50, "--json")
    assert status == 0, err
    assert json.loads(out)["boards"][0]["ranking"] == "arena"
    assert "at most 50 calls" in err
    assert all("{drier}" in prompt and "good joke" not in prompt for prompt in grader.paid)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--budget", "100"], "Give --grader"),
        (["--rank-by", "arena"], "Give --grader"),
        (["--grader", "mockllm/x", "--budget", "10"], "50 or more"),
        (["--grader", "mockllm/x", "--rubric", "nowhere.txt"], "no rubric"),
        (["--grader", "gpt"], "PROVIDER/NAME"),
    ],
)
def test_bad_options_are_refused(witbench, arguments, message):
    status, _, err = witbench("leaderboard", *arguments)
    assert (status, message in err) == (2, True), err


def test_only_a_named_grader_is_called(witbench, grader, field, monkeypatch):
    monkeypatch.setenv("WITBENCH_GRADER", grader.name)
    assert witbench("leaderboard", "--no-controls")[0] == 0
    assert not grader.paid


def test_people_check_the_deciding_pairs_and_a_models_votes_are_not_theirs(
    board, grader, field, witbench, write_csv, home
):
    export = ["ratings", "export", "--grader", grader.name, "--items", 20, "--raters", 1]
    export += ["--format", "csv", "--output", home / "sheets"]
    assert "has ranked none" in witbench(*export)[2]
    board()
    assert witbench(*export)[0] == 0
    with (home / "sheets" / "rater-1.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, delimiter=";")
    filled = []
    for number, row in enumerate(rows):
        a, b = (int(worth) for worth in re.findall(r"worth (\d)", " ".join(row)))
        assert abs(a - b) == 3
        vote = "A" if (a > b) == (number >= 5) else "B"
        filled.append(dict(zip(header, [*row[:-2], vote, ""], strict=True)))
    file = write_csv(filled, "filled.csv")

    assert witbench("ratings", "import", file, "--by-model", "some/model")[0] == 0
    assert board()["arena"]["agrees_with_people"] is None
    assert "by the model some/model, not by people" in witbench("ratings", "report")[1]

    assert witbench("ratings", "import", file)[0] == 0
    made = board()
    assert (made["ranking"], made["ranks"]) == ("arena", RANKS)
    assert (made["arena"]["peoples_votes"], made["arena"]["agrees_with_people"]["value"]) == (
        20,
        75,
    )


def test_imported_ratings_rank_a_board_unless_they_are_a_models(
    board, field, witbench, write_csv, starter_rows
):
    rows = [
        {"system": name, "prompt": row["setup"], "text": f"{name} {n} has worth {worth}"}
        | {"rating": 5 - worth // 3}
        for name, worth in {"best": 9, "good": 6, "poor": 3}.items()
        for n, row in enumerate(starter_rows[:40])
    ]
    given = ["ratings", "import", write_csv(rows), "--scale", "1-5"]
    assert witbench(*given, "--by-model", "some/model")[0] == 0
    assert [column["name"] for column in board()["columns"]] == ["arena"]
    assert "No ratings are stored" in witbench("calibrate")[2]
    assert witbench(*given)[0] == 0
    made = board()
    assert (made["ranking"], made["ranks"]["replay/poor"]) == ("human 1-5", 1)
    assert "arena" in made["beside"]


def test_calibrate_sets_the_arena_against_people_by_system(witbench, grader, write_csv):
    rows = [
        {"system": f"s{worth}", "text": f"The joke number {n} here has worth {worth}.", "rating": r}
        for worth, r in {1: 1, 2: 2, 3: 4, 4: 3}.items()
        for n in range(10)
    ]
    given = ["calibrate", "--ratings", write_csv(rows), "--scale", "1-5", "--task", "open_joke"]
    given += ["--scorers", "unfinished", "--controls", 0, "--grader", grader.name]
    # The exam is then on the starter set's whole jokes.
    whole = {f"{setup} {punchline}" for setup, punchline in grader.real_jokes.items()}
    usual = grader.worth
    grader.worth = lambda text, setup: 7 if text in whole else usual(text, setup)
    status, out, err = witbench(*given, "--json")
    assert status == 0, err
    assert json.loads(out)["arena_by_system"]["spearman"]["value"] == pytest.approx(0.8)
    grader.paid.clear()
    assert "| arena | 0.800" in witbench(*given)[1]
    assert not grader.paid
