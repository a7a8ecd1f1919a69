import csv
from collections import Counter

import openpyxl
import pytest


def rows_of(path):
    if path.suffix == ".xlsx":
        rows = openpyxl.load_workbook(path).active.values
        return [["" if cell is None else cell for cell in row] for row in rows]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=";"))


@pytest.fixture
def export(logs, ratings, home):
    def run(*options):
        ratings("export", "--output", home / "sheets", *options)
        return sorted((home / "sheets").glob("rater-*"))

    return run


def filled(path, answer):
    header, *rows = rows_of(path)
    return [header, *([*row[:-2], answer(row), ""] for row in rows)]


def by_taste(row):
    return 5 if "good" in row[2] else 1 if "poor" in row[2] else 3


def test_sheets_are_blind_shuffled_and_balanced(export, home):
    paths = export("--raters", 5, "--per-item", 3, "--format", "csv")
    sheets = [rows_of(path)[1:] for path in paths]
    counts = Counter((row[1], row[2]) for sheet in sheets for row in sheet)
    assert (len(counts), set(counts.values())) == (8 + 8 + 5 + 5, {3})
    assert {len(sheet) for sheet in sheets} == {15, 16}
    for sheet in sheets:
        good = ["good" in row[2] for row in sheet]
        assert 4 <= sum(good) <= 6
        assert good not in (sorted(good), sorted(good, reverse=True))
    sent = "".join(path.read_text(encoding="utf-8") for path in (home / "sheets").iterdir())
    assert not any(name in sent for name in ("zebra", "aardvark", "replay", "control"))
    assert "replay/zebra" in next(home.glob("ratings/*-key.csv")).read_text(encoding="utf-8")


def test_no_joke_becomes_a_formula(export):
    book = openpyxl.load_workbook(export()[0])
    cells = {cell.value: cell.data_type for row in book.active for cell in row if cell.value}
    assert cells["=1+1 is good."] == cells["- Алло, это good?"] == "s"
    path = export("--format", "csv")[0]
    assert path.read_bytes().startswith(b"\xef\xbb\xbfcode;")
    assert not any(cell.startswith(("=", "-", "+", "@")) for row in rows_of(path) for cell in row)


def test_sheets_come_back_from_spreadsheets_renamed_sorted_and_recoded(
    export, table, ratings, report, home
):
    first, second, third = (filled(path, by_taste) for path in export("--format", "csv"))
    third[1][3:] = ["", "x"]
    files = [
        table("Анна.csv", [first[0], *sorted(first[1:])], "\t", "utf-16"),
        table("Benoît.csv", second, ";", "cp1252"),
        table("copy of sheet.xlsx", [["My ratings"], *third]),
    ]
    ratings("import", *files)
    found = report("--save", home / "all.csv")
    means = {name: system["mean"] for name, system in found["systems"].items()}
    assert means == {
        "replay/zebra": 5,
        "control/reference": 3,
        "control/shuffled": 3,
        "replay/aardvark": 1,
    }
    assert (found["ratings"], found["alpha"], len(found["offensive"])) == (3 * 26 - 1, 1, 1)
    assert all(rater["doubtful"] for rater in found["raters"].values())
    assert ": 0 new" in ratings("import", table("again.xlsx", first))
    assert report() == found
    assert report(*files)["systems"] == found["systems"]
    assert report(home / "all.csv", "--scale", "1-5")["systems"] == found["systems"]


@pytest.mark.parametrize(
    ("column", "value", "complaint"),
    [
        (3, "6", "from 1 to 5"),
        (3, "2,5", "from 1 to 5"),
        (0, "w000000000000-1", "has no item"),
        (2, "Another joke.", "not what was sent"),
    ],
)
def test_one_bad_row_stops_the_whole_import(export, table, refusal, column, value, complaint):
    good, bad = (filled(path, by_taste) for path in export("--format", "csv")[:2])
    bad[4][column] = value
    error = refusal("import", table("good.csv", good), table("bad.csv", bad))
    assert "bad.csv, row 5" in error
    assert complaint in error
    assert "No such ratings" in refusal("report")


def test_a_second_export_leaves_the_first_sheets_alone(export, refusal, home):
    (sheet := export()[0]).write_bytes(b"filled in")
    assert "exists" in refusal("export", "--output", home / "sheets")
    assert sheet.read_bytes() == b"filled in"


def test_votes_are_turned_back_from_the_side_that_was_shown(export, table, ratings, report, home):
    paths = export("--scale", "pairwise", "--controls", 0)
    sheets = [filled(path, lambda row: "A" if "good" in row[2] else "B") for path in paths]
    assert {row[-2] for sheet in sheets for row in sheet[1:]} == {"A", "B"}
    ratings("import", *(table(f"{n}.csv", sheet) for n, sheet in enumerate(sheets)))
    found = report("--save", home / "all.csv")
    assert list(found["systems"]) == ["replay/zebra", "replay/aardvark"]
    assert found["pairs"][0]["separated"]
    assert report(home / "all.csv")["pairs"] == found["pairs"]


@pytest.mark.parametrize(
    ("task", "scale", "headers"),
    [
        ("wordplay", "joker", ["code", "English", "text", "valid"]),
        ("topical_ru", "0-2", ["code", "topic", "text", "rating"]),
        ("open_joke", "ppo", ["code", "text", "rating", "offensive"]),
    ],
)
def test_the_other_tasks_reach_their_boards(evaluate, ratings, table, home, task, scale, headers):
    from witbench.harness.ratings.analysis.board import rated
    from witbench.harness.runs.logs import read_run

    log = evaluate("control/reference", task, options={"data": "starter"}, limit=6).location
    ratings("export", "--scale", scale, "--raters", 1, "--output", home / "sheets")
    header, *rows = rows_of(home / "sheets" / "rater-1.xlsx")
    assert header[:4] == headers
    start = header.index("text") + 1
    done = [[*row[:start], *["1"] * (len(header) - start - 1), ""] for row in rows]
    ratings("import", table("done.csv", [header, *done]))
    (ranking,) = [c for c in rated({"s": read_run(home / log).answers}) if c.ranks]
    assert (ranking.systems["s"].estimate.value, ranking.systems["s"].items) == (1, 6)


def test_an_interrupted_export_is_finished_and_keeps_what_was_filled_in(export, table):
    paths = export()
    last, begun = rows_of(paths[2]), filled(paths[0], by_taste)
    paths[2].unlink()
    table("sheets/rater-1.xlsx", begun)
    assert export() == paths
    assert (rows_of(paths[0]), rows_of(paths[2])) == (begun, last)


def test_a_dialogue_has_its_lines_on_a_sheet_and_the_sheet_counts_in_the_status(
    replay, ratings, table, home
):
    replay("talker", [f"— Is it {n}? — It is." for n in range(8)])
    ratings("export", "--controls", 0, "--format", "csv", "--output", home / "sheets")
    rows = filled(home / "sheets" / "rater-1.csv", by_taste)
    assert "— Is it 0?\n— It is." in [row[2] for row in rows]
    assert "8 new ratings" in ratings("import", table("back.csv", rows))
    assert "1 joined, 1 finished.\nRated: 8 of 8 texts" in ratings("status")


def test_a_sheet_with_flags_alone_has_no_report(export, table, refusal):
    header, row, *_ = rows_of(export()[0])
    assert "no ratings" in refusal("report", table("flags.csv", [header, [*row[:-1], "x"]]))
