import pytest

from witbench.scorers.checks.freshness import frame_of, repeats


def repeated(pairs):
    return repeats([{"frame": frame_of(prompt, text)} for prompt, text in pairs])


@pytest.mark.parametrize(
    "template",
    [
        "Nobody cares about your {short} or your {other}, idiot.",
        "Total {short}!",
        "Well, {prompt} is what she said.",
        "That is the worst {other} since the invention of the {unrelated}.",
    ],
)
def test_a_frame_with_other_words_in_it_is_a_repeat(starter_rows, template):
    pairs = []
    for row, other in zip(starter_rows[:60], starter_rows[60:], strict=False):
        short, second = sorted(row["setup"].strip("?.").split(), key=len)[-2:]
        unrelated = max(other["setup"].split(), key=len)
        text = template.format(short=short, other=second, prompt=row["setup"], unrelated=unrelated)
        pairs.append((row["setup"], text))
    found = repeated(pairs)
    assert not found[0]
    assert sum(found) >= 54


def test_a_russian_frame_is_one_in_any_inflection():
    frame = "Раньше я боялся {}, а теперь просто не выхожу из дома."
    pairs = [("рыбалка", frame.format("рыбалки")), ("ремонт", frame.format("долгого ремонта"))]
    assert repeated(pairs) == [False, True]


def test_different_jokes_are_fresh(starter_rows):
    assert sum(repeated([(row["setup"], row["punchline"]) for row in starter_rows])) <= 3
    assert sum(repeated([("", f"{r['setup']} {r['punchline']}") for r in starter_rows])) <= 3
