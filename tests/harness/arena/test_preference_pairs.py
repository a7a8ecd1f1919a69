import json


def test_a_graders_votes_become_pairs_without_its_exam(board, grader, field, witbench, home):
    board(field["best"], field["poor"], "--budget", 70)
    path = home / "pairs.jsonl"
    status, _, errors = witbench("ratings", "pairs", "--grader", grader.name, "--output", path)
    assert status == 0, errors
    rows = list(map(json.loads, path.read_bytes().splitlines()))
    assert 0 < len(rows) <= 30
    for row in rows:
        assert (row["chosen"].split()[0], row["rejected"].split()[0]) == ("best", "poor")
        assert row["prompt"] in grader.real_jokes and row["judged_by"] == grader.name
