import pytest
from markdown_it import MarkdownIt

from witbench.harness.tables.writing import Heading, as_csv, as_json, as_markdown, as_text, table


def test_a_wide_table_goes_on_below_and_breaks_no_figure(monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "60")
    figures = [f"{n}.03 (2.21–3.86)" for n in range(4)]
    grid = [["rank", "system", *"abcd"], ["1=", "zebra", *figures], ["1=", "[b]yak", *figures]]
    text = as_text([table(grid[1:], grid[0])])
    assert max(map(len, text.splitlines())) <= 60
    assert all(text.count(cell) == 2 for cell in [*figures, "zebra", "[b]yak"])


def test_csv_keeps_whole_numbers_beside_gaps_and_runs_no_formula():
    rows = [{"text": "=1+1", "rank": 1, "value": -2.0}, {"text": "-Да,\n-нет", "value": 1 / 3}]
    expected = "\ufefftext,rank,value\n'=1+1,1,-2.00\n\"'-Да,\n-нет\",,0.33\n"
    assert as_csv(table(rows)) == expected


def test_a_table_keeps_its_header_without_rows_and_with_a_name_twice():
    assert as_csv(table([], ["a", "b"]), ";") == "\ufeffa;b\n"
    assert as_csv(table([["@x", 2]], ["a", "a"])) == "\ufeffa,a\n'@x,2\n"


def test_no_block_is_read_as_markdown():
    text = "<b>|\x1b\n*"
    written = as_markdown([Heading(text), text, [text], table([[text]], [text])])
    assert written.count("\\<b\\>\\|\ufffd \\*") == 5


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("By `wit`: `a_ -T b=<c>|*`.", "By <code>wit</code>: <code>a_ -T b=&lt;c&gt;|*</code>."),
        ("Don`t <b> won`t", "Don`t &lt;b&gt; won`t"),
        ("``<b> \\`<i>`", "``&lt;b&gt; \\<code>&lt;i&gt;</code>"),
    ],
)
def test_a_sentence_keeps_its_code_and_no_other_markup(text, shown):
    assert MarkdownIt().render(as_markdown([text, [text]])).count(shown) == 2


def test_half_of_an_emoji_breaks_no_format():
    blocks = [half := "Ha \ud83d", table([[half]], ["text"])]
    written = as_text(blocks) + as_markdown(blocks) + as_csv(blocks[1]) + as_json({"text": half})
    assert written.count("Ha \ufffd") == 6
