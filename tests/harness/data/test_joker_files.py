import json

import pytest

from witbench.harness.data.puns import select_puns
from witbench.harness.data.semeval import untokenised
from witbench.harness.errors import UserError

CLOCK, BAKER = 'The clock is "ticked" off.\nAgain.', "Bakers knead money."
FRENCH = ["L'horloge est remontée.", "Elle a l'heure de déplaire.", "Il est dans le pétrin."]
SOURCES = [CLOCK, CLOCK, BAKER]


@pytest.fixture
def save(home, write_csv):
    def write(name, columns, *rows):
        records = [dict(zip(columns.split(), row, strict=True)) for row in rows]
        if name.endswith(".json"):
            (home / name).write_text(json.dumps(records))
            return str(home / name)
        return write_csv(records, name)

    return write


def read(*files, language="fr"):
    return select_puns(list(files), None, language)


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_2022_groups_references_and_joins_task_1(save, suffix):
    ids = ["pun_1_1", "pun_1_2", "pun_2_1"]
    task3 = save(f"3.{suffix}", "id en fr", *zip(ids, SOURCES, FRENCH, strict=True))
    note = ("hom_9", "the clock is ticked off . again", "ticked", "tick/tick")
    task1 = save(f"1.{suffix}", "ID WORDPLAY TARGET_WORD DISAMBIGUATION", note)
    clock, baker = read(task3, task1).puns
    assert clock.rows == {"pun_1_1": CLOCK, "pun_1_2": CLOCK}
    assert (clock.references, baker.references) == (FRENCH[:2], FRENCH[2:])
    assert (clock.location, clock.interpretation, baker.location) == ("ticked", "tick/tick", "")
    assert select_puns(f"{task1},{task3}", None, "fr").puns == [clock, baker]


def test_2023_joins_by_id_and_finds_french_pun_words(save):
    files = [
        save("en.json", "id_en text_en", ("en_1", CLOCK), ("en_2", BAKER), ("en_3", "Alone.")),
        save(
            "fr.json", "id_en text_fr", ("en_1", FRENCH[0]), ("en_2", FRENCH[2]), ("en_9", "Qui ?")
        ),
        save("texts.json", "id text", ("a", BAKER), ("b", FRENCH[2])),
        save(
            "where.json",
            "id location interpretation",
            ("a", "knead", "knead/need"),
            ("b", "pétrin", ""),
        ),
    ]
    found = read(*files)
    clock, baker = found.puns
    assert (clock.references, clock.pun_words) == (FRENCH[:1], [])
    assert (baker.location, baker.pun_words) == ("knead", ["pétrin"])
    assert found.left_out == {"have no English text": ["en_9"], "have no translation": ["en_3"]}


def test_a_test_file_has_no_references(save):
    found = read(save("test.csv", "id en", ("p_1", CLOCK), ("p_2", BAKER)))
    assert [(pun.id, pun.references) for pun in found.puns] == [("p_1", []), ("p_2", [])]


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [
        ("id en", [("1", CLOCK), ("1", BAKER)], "two different texts"),
        ("id en", [("1", CLOCK), ("", BAKER)], "row 2 has no id"),
        ("en es", [(CLOCK, "Reloj.")], "Set language=es"),
        ("id_en text_fr", [("1", FRENCH[0])], "no English text"),
        ("id english", [("1", CLOCK)], "needs a JOKER layout"),
    ],
)
def test_bad_files_name_the_cause(save, columns, rows, message):
    with pytest.raises(UserError, match=message):
        read(save("bad.csv", columns, *rows))


def test_the_starter_sets_are_whole_and_apart():
    test, train = read("starter").puns, read("starter-train").puns
    assert (len(test), len(train), len({pun.source for pun in test + train})) == (150, 250, 400)
    for pun in test + train:
        assert pun.location in pun.source
        assert len(pun.references) >= 2
        assert pun.pun_words
        assert "/" in pun.interpretation


def test_semeval_is_read_whole(real_data):
    puns = select_puns("semeval2017", None, "fr", whole=True).puns
    assert len(puns) == 2396
    assert all(pun.location in pun.source and "/" in pun.interpretation for pun in puns)


def test_tokens_become_text():
    tokens = "' ' It ' s half - done , ' ' Ann said ( twice ) ."
    assert untokenised(tokens) == '"It\'s half-done," Ann said (twice).'
