import hashlib

import pytest

from witbench.harness.data.catalogue import Corpus
from witbench.harness.data.corpora import load_jokes, load_labelled
from witbench.harness.data.jokes import long_and_distinct, two_parts, whole_text
from witbench.harness.data.reading import whole_jokes
from witbench.harness.errors import UserError
from witbench.harness.items import Kind


def texts(found):
    return [[each.text for each in part] for part in (found.jokes, found.others)]


def test_the_short_jokes_layout(tmp_path, monkeypatch):
    (tmp_path / "train.tsv").write_text('0,1,a,"Why, though? ""Because."""\r\n1,0,a,Rain is due.\n')
    (tmp_path / "dev.tsv").write_text("0,1,a,A pun, unquoted\n\n")
    monkeypatch.setenv("WITBENCH_DATA", str(tmp_path.parent))
    train, dev = (
        f"sha256:{hashlib.sha256((tmp_path / name).read_bytes()).hexdigest()}"
        for name in ("train.tsv", "dev.tsv")
    )
    file = f"{tmp_path.name}/train.tsv"
    found = whole_jokes(Corpus("toy", "", "", file, "", train, siblings=(("dev.tsv", dev),)))
    assert texts(found) == [['Why, though? "Because."', "A pun, unquoted"], ["Rain is due."]]
    (tmp_path / "dev.tsv").write_text("0,1,a,A pun\nand its end\n")
    with pytest.raises(UserError, match="row 2 is not `index,label,a,text`"):
        whole_jokes(tmp_path / "dev.tsv")


def test_labels_are_read_in_any_usual_form_or_refused(write_csv):
    rows = [{"Text": "a b", "Humor": "TRUE"}, {"Text": "42", "Humor": "-1.0"}]
    assert texts(load_labelled(write_csv(rows))) == [["a b"], ["42"]]
    unlabelled = load_labelled(write_csv([*rows, {"Text": "c", "Humor": ""}]))
    assert (texts(unlabelled), unlabelled.skipped) == ([["a b"], ["42"]], ["3"])
    with pytest.raises(UserError, match="row 3 has the humor 'maybe'"):
        load_labelled(write_csv([*rows, {"Text": "c", "Humor": "maybe"}]))


def test_the_papers_filter_drops_short_and_repeated_texts():
    given = ["Too short", "Long enough!", "long enough", "And another"]
    kept = long_and_distinct(whole_text(str(n), text) for n, text in enumerate(given))
    assert [each.id for each in kept] == ["1", "3"]


def test_a_text_without_a_break_is_halved():
    assert two_parts("Why so? No idea at all") == ("Why so?", "No idea at all")
    assert two_parts("one two three") == ("one two", "three")


def test_a_joke_has_the_same_split_whole_as_divided(real_data):
    whole = {joke.id: joke.key for joke in load_jokes("colbert", Kind.WHOLE_JOKE).jokes}
    assert all(whole.get(joke.id, joke.key) == joke.key for joke in load_jokes("colbert").jokes)
    assert len(whole) > 19_000
