from itertools import combinations

import pytest

NAMES = ["ann", "bob", "cyd", "dee", "eve"]
SCALE = "--scale=1-5"


@pytest.fixture
def shares(table):
    """Five files, with rows numbered from 0. Each of ten texts has two raters, who agree."""

    def write(column):
        pairs = list(enumerate(combinations(NAMES, 2)))
        texts = {name: [text for text, pair in pairs if name in pair] for name in NAMES}
        header = ["id", column, "rating"]
        return [
            table(
                f"{name}.csv", [header, *([n, f"a line {t}", 1 + t % 5] for n, t in enumerate(its))]
            )
            for name, its in texts.items()
        ]

    return write


def figures(found):
    return [(s["items"], s["raters"], s["mean"]) for s in found["systems"].values()], found["alpha"]


def test_raters_shares_of_one_pool_are_one_system(shares, ratings, report):
    files = shares("text")
    assert figures(report(*files, SCALE)) == ([(10, 5, 3)], 1)
    ratings("import", *files, SCALE)
    assert ratings("import", *files, SCALE).count(": 0 new") == 5
    assert figures(report()) == ([(10, 5, 3)], 1)


def test_ids_beside_different_texts_do_not_join_files(shares, refusal, report):
    files = shares("headline")
    assert "--text-column 'headline'" in refusal("report", *files, SCALE)
    assert figures(report(*files, SCALE, "--text-column=headline")) == ([(10, 5, 3)], 1)


def test_ids_join_files_whose_other_cells_are_the_raters_own(table, report):
    files = [
        table(
            f"{name}.csv", [["id", "rating", "comment"], [1, 2, f"{name} says so"], [2, 4, "no no"]]
        )
        for name in NAMES[:2]
    ]
    assert figures(report(*files, SCALE)) == ([(2, 2, 3)], 1)
    assert list(report(*files, SCALE, "--files-are=systems")["systems"]) == NAMES[:2]


def test_files_with_nothing_in_common_are_asked_about(table, ratings, refusal, report):
    files = [
        table(f"{n}.csv", [["text", "rating"], [f"{n} 1", 2], [f"{n} 2", 4]]) for n in NAMES[:2]
    ]
    assert "--files-are" in refusal("report", *files, SCALE)
    assert list(report(*files, SCALE, "--files-are=systems")["systems"]) == NAMES[:2]
    ratings("import", files[0], SCALE)
    assert "--files-are" in refusal("import", files[1], SCALE)
    ratings("import", files[1], SCALE, "--files-are=raters")
    assert figures(report())[0] == [(4, 2, 3)]


@pytest.mark.parametrize("column", ["setup", "rater"])
def test_files_with_the_same_prompts_or_raters_are_systems(table, report, column):
    files = [
        table(f"{name}.csv", [[column, "text", "rating"], ["x", name, 2], ["y", name, 4]])
        for name in ("base", "tuned")
    ]
    assert list(report(*files, SCALE)["systems"]) == ["base", "tuned"]
