import pytest
from hypothesis import given
from hypothesis import strategies as st

from witbench.harness.text import first_half, ngrams, normalise, one_line, printable, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It’s  2-for_1, isn't it?!", ["its", "2", "for", "1", "isnt", "it"]),
        ("CAFE\u0301 ﬁn", ["café", "fin"]),
        ("— Ещё ДОМА…", ["ещё", "дома"]),
        ("我的iPhone坏了。", ["我", "的", "iphone", "坏", "了"]),
        ("मेरी बिल्ली।", ["मेरी", "बिल्ली"]),
        ("?! 🙂", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@given(st.lists(st.text("abéœжё7", min_size=1)), st.text(" \n\u00a0,.!—«", min_size=1))
def test_case_punctuation_and_spacing_do_not_matter(parts, gap):
    assert normalise(gap + gap.join(parts).upper()) == " ".join(parts)


def test_one_line():
    assert one_line(" A,\r\n\tb  c ") == "A, b c"


def test_ngrams():
    assert ngrams(["a", "b", "c"], 2) == [("a", "b"), ("b", "c")]
    assert ngrams(["a"], 3) == []


@pytest.mark.parametrize(("text", "half"), [("a b c d e", "a b"), ("Tired.", "Tir"), ("", "")])
def test_first_half(text, half):
    assert first_half(text) == half


def test_printable_keeps_layout_and_letters_but_no_terminal_codes():
    assert printable("é\t\n\x1b[2J\r\x9b") == "é\t\n\ufffd[2J\ufffd\ufffd"
