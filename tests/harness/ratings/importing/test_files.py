import csv

import pytest

from witbench.harness.errors import UserError
from witbench.harness.ratings.importing.files import FileOptions, read_ratings
from witbench.harness.ratings.scales import scale_named


@pytest.fixture
def read(home):
    def run(content, name="anna.csv", **options):
        (home / name).write_text(content, encoding="utf-8")
        return read_ratings(home / name, FileOptions(**options))

    return run


def said(file):
    return sorted((r.text, r.rater, r.value) for r in file.ratings)


@pytest.mark.parametrize(
    ("language", "delimiter", "page", "mean", "alpha"),
    [("en", ";", "cp1252", 2.3836, 0.1253), ("ru", ",", "cp1251", 2.1402, 0.1123)],
)
def test_gold_files_give_the_known_figures_however_excel_saves_them(
    real_data, report, ratings, table, language, delimiter, page, mean, alpha
):
    original = real_data / "cleancomedy" / f"clean_comedy_gold_{language}.csv"
    with original.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, delimiter=delimiter)
    local = [header, *([text, mean.replace(".", ","), *rest] for text, mean, *rest in rows)]
    copies = [
        table("utf8.csv", local, ";", "utf-8-sig"),
        table("plain.csv", local, ";", page),
        table("unicode.txt", local, "\t", "utf-16"),
        table("book.xlsx", [["Jokes"], [], header, *([t, *map(float, n)] for t, *n in rows)]),
    ]
    for path in [original, *copies]:
        found = report(path, "--scale", "1-5")
        assert round(found["systems"][path.stem]["mean"], 4) == mean
        assert round(found["alpha"], 4) == alpha
    lines = ratings("import", original, *copies, "--scale", "1-5").splitlines()
    assert "5,000 new" in lines[0]
    assert all(": 0 new ratings, 5,000 already there" in line for line in lines[1:])


def test_a_column_for_each_rater_passes_over_the_mean_and_blank_cells(read):
    file = read("Text,Score,Rater 1,Rater 2\na,2.5,1,4\nb,3,,3\nc,,N/A,\n")
    assert said(file) == [("a", "rater1", 1), ("a", "rater2", 4), ("b", "rater2", 3)]


def test_a_row_for_each_rating(read):
    (rating,) = read("Annotator;Model;Set-up;Punchline;Rating\nann;m;Why?;So.;2\n").ratings
    assert rating[:5] == ("So.", "Why?", "m", "ann", 2)
    assert rating.key == read("text,score\nWhy? So.,2\n").ratings[0].key


def test_a_file_for_each_rater_has_its_scale_in_the_header(read):
    file = read('joke,"funniness {0,1,2}"\na,0\nb,\nc,Somewhat funny\n')
    assert file.scale.name == "0-2"
    assert said(file) == [("a", "anna", 0), ("c", "anna", 1)]


def test_an_mturk_batch_with_ragged_rows_and_a_rejected_one(read):
    file = read(
        "HITId,WorkerId,AssignmentStatus,Input.text1,Input.text2,Answer.rating1,Answer.rating2,Reject\n"
        "h,W1,Approved,a,b,1,2\nh,W2,Submitted,a,b,3\nh,W3,Rejected,a,b,5,5,x\n"
    )
    assert said(file) == [("a", "W1", 1), ("a", "W2", 3), ("b", "W1", 2)]


def test_means_only(report, table):
    path = table("m.csv", [["text", "mean"], ["a", "2,5"], ["b", "3,25"]], ";")
    found = report(path, "--scale", "1-5")
    assert (found["systems"]["m"]["mean"], found["alpha"]) == (2.875, None)


def test_votes_mean_the_same_whichever_side_a_text_was_on(read):
    file = read(
        "judge,model_a,text_a,model_b,text_b,winner\n"
        "1,x,a,y,b,A\n2,y,b,x,a,right\n3,y,b,x,a,both\n4,x,a,y,b,neither\n5,x,a,y,b,y\n"
    )
    assert {(r.system, r.text, r.rival_system, r.rival) for r in file.ratings} == {tuple("xayb")}
    assert [rating.value for rating in file.ratings] == [1, 1, 0.5, 0.5, 0]


def test_joker_judgements_and_their_success(report, table):
    header = ["RUN_ID", "en", "fr", "NONSENSE", "SENSE_PRESERVATION", "WORDPLAY_FORM"]
    rows = [["0", "yes", "TRUE"], ["oui", "1", "0"], ["no", "no", "yes"], ["no", "yes", ""]]
    found = report(table("j.csv", [header, *(["r", n, n, *row] for n, row in enumerate(rows))]))
    assert found["question"] == "successful"
    assert found["systems"]["r"]["mean"] == pytest.approx(1 / 3)
    assert found["other_questions"]["nonsense"]["systems"]["r"]["mean"] == 0.25


def test_columns_that_cannot_be_inferred_are_asked_for_and_honoured(read):
    content = "Witz,Anna,Boris\na,1,2\n"
    with pytest.raises(UserError, match="--text-column"):
        read(content)
    options = {"text_column": "Witz", "rating_column": "Anna,Boris"}
    assert said(read(content, **options)) == [("a", "anna", 1), ("a", "boris", 2)]
    with pytest.raises(UserError, match="Quelle"):
        read(content, system_column="Quelle", **options)


def test_every_faulty_row_is_named_as_a_spreadsheet_counts_it(read):
    with pytest.raises(UserError) as error:
        read("Title\ntext,rater,rating\na,x,6\n\nb,x,2\nb,x,3\nc,x,lol\n,x,1\nd,,1\n", scale="1-5")
    rows = [line.split("row ")[1].split(":")[0] for line in str(error.value).splitlines()]
    assert sorted(rows) == ["3", "6", "7", "8", "9"]
    assert "differently in row 5" in str(error.value)


def test_one_text_under_two_ids_or_from_unnamed_people_is_no_conflict(read):
    assert len(read("id,text,rating\n1,a,1\n2,a,2\n2,a,2\n").ratings) == 2
    assert len({r.rater for r in read("text,rating\na,1\na,2\n", anonymous=True).ratings}) == 2


def test_a_misspelt_system_or_a_summary_row_is_refused(read):
    with pytest.raises(UserError, match="row 3: 'Base' is elsewhere spelt 'base'"):
        read("system,text,rating\nbase,a,1\nBase,b,2\n")
    with pytest.raises(UserError, match="row 4: this row sums up"):
        read("text,rating\na,1\nb,2\nAverage,1.5\n")


def test_scales():
    assert scale_named("1..5") is scale_named("1-5")
    assert scale_named("-3..3").value_of("−2") == -2
    assert scale_named("0-2").value_of("3") is None
    for bad in ("5-1", "0-1000", "likert"):
        with pytest.raises(UserError):
            scale_named(bad)


def test_the_output_is_what_was_rated_and_not_the_reference_beside_it(read):
    file = read("setup,punchline,Output,rating\nWhy?,The real one.,NA,2\nHow?,Another.,42,3\n")
    assert said(file) == [("42", "anna", 3), ("NA", "anna", 2)]
    assert file.columns == "ratings from rating; texts from Output; prompts from setup"


def test_columns_beside_the_raters_are_not_taken_for_raters(read):
    twins = "text,annotator1,score1,annotator2,score2\na,1,5,2,4\n"
    with pytest.raises(UserError, match="`annotator1` and `score1`"):
        read(twins)
    assert [r.value for r in read(twins, rating_column="score1,score2").ratings] == [5, 4]
    lettered = read("text,scores,Rater A,Rater S,Rater T\na,9,1,2,3\n")
    assert [rating.value for rating in lettered.ratings] == [1, 2, 3]
    two_texts = read("id,text_a,score_a,text_b,score_b\n1,x,1,y,2\n")
    assert said(two_texts) == [("x", "anna", 1), ("y", "anna", 2)]


def test_a_last_punchline_may_read_like_a_summary(read):
    assert len(read("setup,punchline,rating\nWhat is an average bully?,Mean.,2\n").ratings) == 1


def test_rows_without_texts_or_ids_are_not_those_of_another_file(report, table):
    header = ["system", "rater", "rating"]
    files = [table(f"{n}.csv", [header, ["m", "ann", 2], ["m", "ann", 3 + n]]) for n in range(2)]
    assert report(*files, "--scale", "1-5")["systems"]["m"]["mean"] == 2.75


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"text_column": "line", "rating_column": "line"},
        {"text_column": "Input.line1,Input.line2", "rating_column": "Answer.line1,Answer.line2"},
    ],
)
def test_an_mturk_answer_may_have_the_name_of_its_input(read, options):
    batch = "WorkerId,Answer.line1,Input.line1,Input.line2,Answer.line2\nW1,1,a,b,2\n"
    assert said(read(batch, **options)) == [("a", "W1", 1), ("b", "W1", 2)]


def test_mturk_texts_are_the_inputs_and_ratings_the_answers(read):
    batch = "WorkerId,Answer.rating,Input.text,Input.rating,Answer.text\nW1,2,a,5,mine\n"
    assert said(read(batch)) == [("a", "W1", 2)]
    assert said(read(batch, text_column="Answer.text")) == [("mine", "W1", 2)]
    with pytest.raises(UserError, match="--text-column"):
        read("line\n1\n", text_column="line", rating_column="line")
