import resource

import pytest

LONG = [["system", "text", "rater", "rating"], ["m", "Été ?", "ann", 2], ["m", "Жук", "ann", 5]]
ONE_RATER = [["text", "rating"], *([f"joke {n}", 1 + n % 5] for n in range(30))]


def test_importing_again_changes_nothing_even_from_a_resaved_copy(ratings, report, table):
    ratings("import", table("a.csv", LONG), "--scale", "1-5")
    before = report()
    copies = [
        table("a.csv", LONG),
        table("sorted.xlsx", [LONG[0], *LONG[:0:-1]]),
        table("western.csv", LONG, ";", "cp1252"),
    ]
    assert ratings("import", *copies, "--scale", "1-5").count(": 0 new") == 3
    assert report() == before


def test_a_rater_whose_name_a_spreadsheet_changed_is_still_one(ratings, table):
    rows = [["text", "rater", "rating"], ["a", "007", 1], ["a", "Zoé", 2]]
    ratings("import", table("a.csv", rows), "--scale", "1-5")
    copy = table("b.csv", [rows[0], ["a", 7, 1], rows[2]], ";", "cp1251")
    assert ": 0 new" in ratings("import", copy, "--scale", "1-5")


def test_a_renamed_and_longer_file_is_given_to_its_rater_by_name(ratings, report, table):
    said = ratings("import", table("anna.csv", ONE_RATER[:26]), "--scale", "1-5")
    assert "raters from the file's name" in said
    said = ratings("import", table("final (1).xlsx", ONE_RATER), "--scale=1-5", "--rater-name=anna")
    assert "5 new ratings, 25 already there" in said
    other = [ONE_RATER[0], *([text, 3] for text, _ in ONE_RATER[1:])]
    ratings("import", table("boris.csv", other), "--scale", "1-5")
    found = report()
    assert {name: r["ratings"] for name, r in found["raters"].items()} == {"anna": 30, "boris": 30}
    assert [system["ratings"] for system in found["systems"].values()] == [60]


@pytest.mark.parametrize("rows", [6, 31])
def test_two_people_may_agree_on_every_text(report, table, rows):
    files = [table(name, ONE_RATER[:rows]) for name in ("anna.csv", "boris.csv")]
    assert report(*files, "--scale", "1-5")["alpha"] == 1


def test_a_conflict_stores_nothing_unless_it_is_a_correction(ratings, refusal, report, table):
    ratings("import", table("a.csv", LONG), "--scale", "1-5")
    files = [
        table("new.csv", [LONG[0], ["m", "new", "bob", 1]]),
        table("b.csv", [LONG[0], LONG[1], ["m", "Жук", "ann", 3]]),
    ]
    error = refusal("import", *files, "--scale", "1-5")
    assert "b.csv, row 3" in error
    assert "a.csv, row 3" in error
    assert report()["ratings"] == 2
    ratings("import", *files, "--scale", "1-5", "--replace")
    assert report()["systems"]["m"]["mean"] == 2


def test_bad_input_and_reports_make_no_store(home, refusal, report, table):
    assert "row 3" in refusal("import", table("a.csv", LONG), "--scale", "0-2")
    assert "--scale" in refusal("import", home / "a.csv")
    assert "No such ratings" in refusal("report")
    report(home / "a.csv", "--scale", "1-5")
    assert not (home / "ratings").exists()


def test_a_damaged_store_is_named_and_left_alone(home, refusal):
    (home / "ratings").mkdir()
    (store := home / "ratings" / "ratings.sqlite").write_text("not a database" * 20)
    assert "ratings.sqlite" in refusal("report")
    assert store.read_text() == "not a database" * 20


def test_ids_alone_bind_through_the_log_that_was_rated(
    logs, ratings, refusal, report, table, starter_rows, home
):
    rows = [["system", "id", "rating"], ["aardvark", starter_rows[1]["id"], 4]]
    options = ["--scale", "1-5", *(f"--log={log}" for log in logs.glob("*.eval"))]
    assert "--log" in refusal("import", table("ids.csv", rows), "--scale", "1-5")
    unknown = table("bad.csv", [*rows, ["zebra", "nowhere", 1]])
    assert "row 3" in refusal("import", unknown, *options)
    ratings("import", home / "ids.csv", *options)
    assert list(report("--save", home / "all.csv")["systems"]) == ["replay/aardvark"]
    assert "A poor line, number 1." in (home / "all.csv").read_text(encoding="utf-8")


def test_an_excluded_rater_is_left_out_until_it_is_undone(ratings, refusal, report, table):
    ratings("import", table("a.csv", [*LONG, ["m", "Жук", "bob", 1]]), "--scale=1-5", "--study=s")
    assert "nobody" in refusal("exclude", "nobody", "--study", "s")
    ratings("exclude", "bob", "--study", "s")
    assert report()["systems"]["m"]["mean"] == 3.5
    ratings("exclude", "bob", "--study", "s", "--undo")
    assert report()["systems"]["m"]["mean"] == pytest.approx(2.5)


def test_a_longer_file_may_repeat_a_stored_text_under_an_earlier_id(ratings, report, table):
    header, rows = ["id", "text", "rater", "rating"], [[n, "Again.", "ann", n] for n in (1, 2, 3)]
    for some, new in [(rows[1:2], 1), (rows, 2), (rows[2:], 0)]:
        assert f": {new} new" in ratings("import", table("a.csv", [header, *some]), "--scale=1-5")
    assert (report()["ratings"], report()["systems"]["a"]["mean"]) == (3, 2)


def test_a_whole_copy_mends_one_that_lost_its_letters(ratings, report, table, home):
    ratings("import", table("western.csv", LONG, ";", "cp1252"), "--scale=1-5")
    said = ratings("import", table("whole.xlsx", LONG), "--scale=1-5")
    assert "0 new ratings, 1 replaced, 1 already there" in said
    assert report("--save", home / "all.csv")["ratings"] == 2
    assert "Жук" in (home / "all.csv").read_text(encoding="utf-8")


def test_a_file_that_cannot_be_read_is_not_passed_over_in_a_folder(refusal, table, home):
    table("anna.csv", ONE_RATER)
    (home / "boris.ods").write_bytes(b"PK")
    assert "boris.ods" in refusal("import", home, "--scale=1-5")


def test_a_full_disk_leaves_the_store_as_it_was(ratings, refusal, report, table):
    ratings("import", table("a.csv", LONG), "--scale=1-5")
    before = report()
    large = table("b.csv", [LONG[0], *(["m", f"{n} " * 100, "bob", 3] for n in range(500))])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        error = refusal("import", large, "--scale=1-5")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "free space" in error
    assert report() == before
