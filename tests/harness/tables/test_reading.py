import csv
import io
import json
import re
import unicodedata
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from witbench.harness.errors import UserError
from witbench.harness.tables import grids, read_table, reading
from witbench.harness.tables.text_files import read_text

LAYOUTS = [("setup", "punchline"), ("text",)]
JOKES = {
    "en": [["Why did the café shut?", 'No grounds, "sadly".'], ["It’s late; go.", "One\nmore."]],
    "fr": [["Où dort le boulanger ?", "À côté du four, bien sûr."], ["Et le cœur ?", "Ça va."]],
    "ru": [["Почему кот спит на столе?", "Диван занят, как всегда."], ["— Ты где?", "— Ещё дома."]],
}


def delimited(grid, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(grid)
    return text.getvalue()


def workbook(*grids):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for grid in grids:
        sheet = book.create_sheet()
        for row in grid:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def with_sheet_changed(content, change):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return changed.getvalue()


def records(grid):
    return [dict(zip(grid[0], row, strict=True)) for row in grid[1:]]


def read(folder, content, name="jokes.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(folder / name, *LAYOUTS).rows


SAVED_AS = {
    "plain.csv": lambda grid: delimited(grid, lineterminator="\n"),
    "crlf.csv": lambda grid: delimited(grid, lineterminator="\n").replace("\n", "\r\n"),
    "cr.csv": lambda grid: delimited(grid, lineterminator="\n").replace("\n", "\r"),
    "semicolons.csv": lambda grid: delimited(grid, delimiter=";"),
    "sep.csv": lambda grid: "sep=;\r\n" + delimited(grid, delimiter=";"),
    "pipes.txt": lambda grid: delimited(grid, delimiter="|"),
    "bom.csv": lambda grid: delimited(grid, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf16.txt": lambda grid: delimited(grid, delimiter="\t").encode("utf-16"),
    "capitals.CSV": lambda grid: delimited([[f" {key.upper()}" for key in grid[0]], *grid[1:]]),
    "titled.csv": lambda grid: delimited([["My jokes, 2024"], [], *grid]),
    "gaps.csv": lambda grid: delimited([*grid[:2], [], [""] * len(grid[0]), *grid[2:], []]),
    "joined.csv": lambda grid: "".join(f"\ufeff{delimited([grid[0], row])}" for row in grid[1:]),
    "list.json": lambda grid: json.dumps(records(grid), indent=2),
    "lines.jsonl": lambda grid: "\r\n\r\n".join(map(json.dumps, records(grid))).encode("utf-16"),
    "book.xlsx": lambda grid: workbook([["Notes"]], [["My jokes"], [], *grid, [None]]),
}


@pytest.fixture(params=["parts", "whole"])
def grid(request, language):
    if request.param == "parts":
        return [["setup", "punchline"], *JOKES[language]]
    return [["text"], *([" ".join(joke)] for joke in JOKES[language])]


@pytest.mark.parametrize("name", SAVED_AS)
@pytest.mark.parametrize("language", JOKES)
def test_every_way_of_saving_gives_the_same_rows(home, grid, name):
    assert read(home, SAVED_AS[name](grid), name) == records(grid)


@pytest.mark.parametrize(
    ("language", "encoding"),
    [(language, page) for language in ("en", "fr") for page in ("cp1252", "mac-roman")]
    + [("ru", page) for page in ("cp1251", "mac-cyrillic", "koi8-r", "cp866")],
)
def test_a_code_page_is_read_and_named_once(home, grid, encoding, caplog):
    # The older Russian code pages have no dash.
    grid = [[cell.replace("—", "-") for cell in row] for row in grid]
    content = delimited(grid, delimiter=";").encode(encoding)
    assert read(home, content) == read(home, content) == records(grid)
    (said,) = caplog.messages
    assert content.decode(re.search(r"was read as (\S+)\.", said)[1]) == content.decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("word", ["café", "naïve", "it’s", "“so”", "£5", "well…"])
def test_a_short_file_with_one_special_character(home, word, encoding):
    joke = f"A man said {word} once. Nobody laughed."
    assert read(home, f"text\n{joke}\n".encode(encoding)) == [{"text": joke}]


@pytest.mark.parametrize("lines", [3, 200, 20_000])
@pytest.mark.parametrize("word", ["à la", "½", "é", "voilà"])
def test_one_accent_at_the_end_of_an_english_file(home, word, lines):
    jokes = ["Nobody laughed at it."] * lines + [f"A man said {word} once."]
    content = "\n".join(["text", *jokes]).encode("cp1252")
    assert read(home, content) == [{"text": joke} for joke in jokes]


@pytest.mark.parametrize("joke", ["Ha ¯\\_(ツ)_/¯", "Ha a\u200bb", "Ha —…—"])
def test_valid_utf8_is_never_read_as_a_code_page(home, joke):
    assert read(home, f"text\n{joke}") == [{"text": joke}]


cells = st.text(' ,;|"\t\nab', max_size=8).map(lambda inner: f"a{inner}b")


@given(rows=st.lists(st.tuples(cells, cells), min_size=1), delimiter=st.sampled_from(",;|\t"))
def test_what_csv_writes_is_read_back(tmp_path_factory, rows, delimiter):
    grid = [["setup", "punchline"], *rows]
    content = delimited(grid, delimiter=delimiter)
    assert read(tmp_path_factory.getbasetemp(), content) == records(grid)


texts = st.text(st.characters(categories=["L", "N", "P", "Zs"], max_codepoint=0x4FF), max_size=12)


@given(st.lists(st.tuples(texts, texts), min_size=1), st.sampled_from(list(SAVED_AS)))
def test_any_text_survives_any_way_of_saving(tmp_path_factory, rows, name):
    cells = [[unicodedata.normalize("NFC", f"a{text}b") for text in row] for row in rows]
    grid = [["setup", "punchline"], *cells]
    assert read(tmp_path_factory.getbasetemp(), SAVED_AS[name](grid), name) == records(grid)


@pytest.mark.parametrize(
    "jokes",
    [
        ["One, two; three | four"],
        ['"Hello," he said.', 'A 6" nail.'],
        ["I tried calls, text, and pigeons.", "None came back."],
        ["NA", "null", "007", "1.50"],
    ],
)
def test_unquoted_lines_of_one_column_stay_as_typed(home, jokes):
    assert read(home, "\n".join(["text", *jokes])) == [{"text": joke} for joke in jokes]


@pytest.mark.parametrize(
    ("name", "content", "row"),
    [
        ("a.csv", 'Set-up, Punch_Line\nA, "b, c"', {"setup": "A", "punchline": "b, c"}),
        ("a.csv", "setup,punchline\nA", {"setup": "A", "punchline": ""}),
        ("a.csv", "text\nUn cafe\u0301 au lait", {"text": "Un café au lait"}),
        ("a.json", '{"id": 7.0, "text": NaN, "x": null}', {"id": "7", "text": "", "x": ""}),
        ("a.json", r'{"text": "Ha \ud83d"}', {"text": "Ha \ufffd"}),
        ("a.csv", "id,text\n7.0,A", {"id": "7", "text": "A"}),
        ("a.csv", "```csv\ntext\nA\n```", {"text": "A"}),
        ("a.xlsx", workbook([["id", "text"], [7, "A_x000D_\nb"]]), {"id": "7", "text": "A\nb"}),
    ],
    ids=["spaces", "short", "accent", "json", "half emoji", "pandas id", "fence", "excel"],
)
def test_cells_are_tidy_text(home, name, content, row):
    assert read(home, content, name) == [row]


def test_the_earlier_layout_wins(home):
    (home / "a.csv").write_text("text,punchline,setup\nA b,b,A")
    assert read_table(home / "a.csv", *LAYOUTS).layout == ("setup", "punchline")


BOOK = workbook([["text"], ["A joke"]])
REFUSED = {
    "empty.csv": (" \n", "is empty"),
    "header.csv": ("setup,punchline\n,\n", "no rows"),
    "columns.csv": ("question,answer\nA,b", "`setup` and `punchline`, or `text`.*question"),
    "twice.csv": ("text,Text\nA,b", "two `text` columns"),
    "commas.csv": ("setup,punchline\nA,b\nA, then,b", "row 3: more cells.*Quote"),
    "open.csv": ('setup,punchline\nA,b\nA,"b\nA,b', "row 3.*double quotes"),
    "cut.csv": ('text\n"A,\nb"\n"A, cut sho', "row 3.*double quotes"),
    "mixed.csv": ('text\n"A ""b"" c"\n"A," said b', "row 3.*double quotes"),
    "formula.csv": ("text\nA\n#NAME?", "row 3.*#NAME.*as text"),
    "workbook.csv": (BOOK, "UTF-8"),
    "unmarked.csv": ("text\nA joke".encode("utf-16-le"), "UTF-8"),
    "halved.csv": ("text\nКот спит на столе".encode()[:-1], "UTF-8 only in part"),
    "glued.csv": ("text\nUn café\n".encode() + "Un thé\n".encode("cp1252"), "UTF-8 only in part"),
    "long.csv": (f"setup,punchline\nA,{'b' * 140_000}", "row 2.*131,072 characters. Shorten"),
    "long.tsv": (f"text\nA\n{'b' * 140_000}", "row 3.*131,072 characters. Shorten"),
    "cut.json": ('[{"text": "A"},', "cut short"),
    "old.xls": ("x", "CSV or XLSX"),
    "text.xlsx": ("text\nA joke", "not an XLSX"),
    "damaged.xlsx": (with_sheet_changed(BOOK, lambda xml: xml[:-30]), "not an XLSX"),
    "sheets.xlsx": (workbook([["text"], ["A"]], [["text"], ["b"]]), "Keep one"),
    "columns.xlsx": (workbook([[], ["joke"]]), "starts with 'joke'"),
    "broken.jsonl": ('{"text": "A"}\n{"text": }', "line 2"),
    "strings.json": ('["A joke"]', "list of objects"),
    "nested.json": ('[{"text": ["A", "b"]}]', "`text` holds a list"),
    "columns.json": ('[{"joke": "A"}]', "starts with 'joke'"),
    "none.json": ("[]", "no records"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(home, name):
    content, cause = REFUSED[name]
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        read(home, content, name)


def test_missing_unreadable_and_oversized_files(home, monkeypatch):
    with pytest.raises(UserError, match="no file"):
        read_table(home / "absent.csv", *LAYOUTS)
    with pytest.raises(UserError, match="Cannot read"):
        read_text(home)
    monkeypatch.setattr(reading, "MAX_BYTES", 5)
    with pytest.raises(UserError, match="over the limit"):
        read(home, "text\nA joke")


@pytest.mark.parametrize("name", ["plain.csv", "list.json", "lines.jsonl", "book.xlsx"])
def test_too_many_rows_are_refused_before_the_rest_is_read(home, monkeypatch, name):
    monkeypatch.setattr(grids, "MAX_ROWS", 5)
    assert len(read(home, SAVED_AS[name]([["text"], *[["A joke"]] * 4]), name)) == 4
    content = SAVED_AS[name]([["text"], *[["A joke"]] * 9])
    with pytest.raises(UserError, match="over the limit of 5 rows"):
        read(home, content + '\n"broken' if isinstance(content, str) else content, name)
