import pytest
from inspect_ai.model import get_model

from witbench.harness.inspect_glue import FatalError


def test_each_control_gives_what_its_name_says(outputs, starter_rows):
    rows = starter_rows[:8]
    punchlines = [row["punchline"] for row in rows]
    assert outputs("control/reference") == punchlines
    assert outputs("control/echo") == [row["setup"] for row in rows]
    assert outputs("control/literal") == [row["literal"] for row in rows]
    assert len(set(outputs("control/constant"))) == 1
    halves = [text.split()[: len(text.split()) // 2] for text in punchlines]
    assert [text.split() for text in outputs("control/truncated")] == halves
    shuffled = outputs("control/shuffled")
    assert sorted(shuffled) == sorted(punchlines)
    assert all(ours != own for ours, own in zip(shuffled, punchlines, strict=True))


def test_literal_needs_data_with_literal_answers(evaluate, write_csv):
    data = write_csv([{"setup": "Why so?", "punchline": "Just so."}], "bare.csv")
    assert "no answer for" in evaluate("control/literal", options={"data": data}).error.message


def test_an_unknown_control_lists_the_others():
    with pytest.raises(FatalError, match="reference, shuffled"):
        get_model("control/random")
