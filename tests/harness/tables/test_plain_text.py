from witbench.harness.tables.plain_text import as_text


def test_a_wide_table_goes_on_below_and_breaks_no_figure(monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "60")
    figures = [f"{n}.03 (2.21–3.86)" for n in range(4)]
    grid = [["rank", "system", *"abcd"], ["1=", "zebra", *figures], ["1=", "[b]yak", *figures]]
    text = as_text([grid])
    assert max(map(len, text.splitlines())) <= 60
    assert all(text.count(cell) == 2 for cell in [*figures, "zebra", "[b]yak"])
