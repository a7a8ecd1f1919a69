import json
import random
import zipfile
from pathlib import Path

import py3langid
import pytest
import sacrebleu
from inspect_ai.model import ModelOutput
from sentence_transformers import SentenceTransformer

from witbench.harness.data.joker_files import Pun
from witbench.harness.data.languages import LANGUAGES
from witbench.harness.data.puns import select_puns
from witbench.harness.models.hub import model_folder
from witbench.scorers.encoders import MULTILINGUAL_ENCODER
from witbench.scorers.translation.pun_location import holds_pun_word
from witbench.scorers.translation.untranslated import is_untranslated
from witbench.tasks.wordplay import to_items

PUNS = select_puns("starter", None, "fr").puns[:12]
QUICK = "bleu,chrf,exact_match,pun_location,untranslated"


def figures(log):
    return {name: m.value for score in log.results.scores for name, m in score.metrics.items()}


@pytest.fixture
def ragged(write_csv):
    """One to three references a pun, as in JOKER's training file."""
    references = [[*p.references, "Autre chose, là."][: 1 + n % 3] for n, p in enumerate(PUNS)]
    rows = [
        {"id": f"pun_{n}_{k}", "en": pun.source, "fr": text, "location_fr": pun.pun_words[0]}
        for n, pun in enumerate(PUNS)
        for k, text in enumerate(references[n])
    ]
    return write_csv(rows, "ragged.csv"), references


def sloppy(messages, *_):
    """Drops words from a reference. Some items are refused and some empty."""
    cue = messages[-1].metadata["witbench"]
    place = cue["item"]["position"]
    draws = random.Random(100 * place + cue["epoch"])
    text = " ".join(word for word in PUNS[place].references[0].split() if draws.random() < 0.85)
    reason = "content_filter" if place == 3 else "stop"
    return ModelOutput.from_content("mockllm", "" if place == 5 else text, stop_reason=reason)


def test_bleu_and_chrf_are_sacrebleus_with_epochs_and_failures(translate, ragged, witbench):
    data, references = ragged
    options = {"data": data, "scorers": "bleu,chrf"}
    log = translate(
        "mockllm/model", model_args={"custom_outputs": sloppy}, options=options, epochs=2
    )
    places = [sample.metadata["witbench"]["position"] for sample in log.samples]
    outputs = [
        "" if n == 3 else s.output.completion for n, s in zip(places, log.samples, strict=True)
    ]
    streams = [[[*references[n], None, None][k] for n in places] for k in range(3)]
    (board,) = json.loads(witbench("leaderboard", "--no-controls", "--json")[1])["boards"]
    for column, metric in zip(board["columns"], (sacrebleu.BLEU(), sacrebleu.CHRF()), strict=True):
        expected = pytest.approx(metric.corpus_score(outputs, streams).score)
        shown = board["rows"][0]["figures"][column["name"]]
        assert (figures(log)[column["name"]], shown["value"]) == (expected, expected)
        assert 0 < shown["low"] < shown["value"] < shown["high"] < 100
        assert str(metric.get_signature()) in column["signature"]
    assert board["rows"][0]["failures"] == {"refusal": 2, "empty": 2}


@pytest.mark.parametrize("year", [2022, 2025])
def test_an_exported_run_replays_to_the_same_scores(translate, ragged, witbench, year):
    options = {"data": ragged[0], "scorers": QUICK}
    log = translate("mockllm/model", model_args={"custom_outputs": sloppy}, options=options)
    status, shown, remarks = witbench(
        "export", "joker", log.location, "--year", year, "--team", "UT"
    )
    assert (status, "2 items failed" in remarks) == (0, True)
    path = shown.strip()
    listed = zipfile.Path(path, "prediction.json") if year == 2025 else Path(path)
    rows = json.loads(listed.read_bytes())
    keys = ["RUN_ID", "MANUAL", "id"] if year == 2022 else ["run_id", "manual", "id_en"]
    assert list(rows[0]) == [*keys, "en", "fr"]
    assert rows[0][keys[0]] == f"UT_task_{3 if year == 2022 else 2}_model"
    assert len({row[keys[2]] for row in rows}) == len(rows) == 24
    replayed = translate("replay/again", model_args={"file": path}, options=options)
    assert figures(replayed) == figures(log)
    assert 0 < figures(log)["pun_location"] < 100


def test_export_asks_for_an_epoch_and_keeps_other_files(translate, evaluate, witbench, home):
    log = translate("control/echo", limit=2, epochs=2).location
    assert "--epoch" in witbench("export", "joker", log)[2]
    (home / "mine.zip").write_text("mine")
    assert witbench("export", "joker", log, "--epoch", 2, "-o", home / "mine.zip")[0] == 2
    assert (home / "mine.zip").read_text() == "mine"
    assert "run of punchline" in witbench("export", "joker", evaluate("control/echo").location)[2]


def test_a_run_file_for_other_data_is_refused(translate, write_csv):
    file = write_csv([{"id": "w001", "en": "Another pun.", "fr": "Un autre."}], "run.csv")
    log = translate("replay/other", model_args={"file": file}, limit=1)
    assert "another English text" in log.error.message


def test_a_file_without_references_gets_a_board_without_ranks(translate, write_csv, witbench):
    data = write_csv([{"id": pun.id, "en": pun.source} for pun in PUNS], "test.csv")
    found = figures(translate("control/echo", options={"data": data, "scorers": None}))
    assert found == pytest.approx({"similarity": 100, "untranslated": 100})
    status, shown, _ = witbench("leaderboard")
    assert (status, "nothing ranks" in shown, "control/constant" in shown) == (0, True, True)
    log = translate("control/echo", options={"data": data, "scorers": "bleu"})
    assert "needs references" in log.error.message


def test_similarity_is_the_cosine_of_sentence_transformers(translate):
    model = SentenceTransformer(str(model_folder(MULTILINGUAL_ENCODER)))
    sides = [[pun.source for pun in PUNS], [pun.references[0] for pun in PUNS]]
    expected = 100 * model.similarity_pairwise(*map(model.encode, sides)).mean().item()
    found = figures(translate("control/reference", options={"scorers": None}, limit=12))
    assert found["similarity"] == pytest.approx(expected, abs=0.01)
    assert (found["bleu"], found["pun_location"], found["untranslated"]) == (100, 100, 0)


@pytest.mark.parametrize(
    ("text", "held"),
    [
        ("Il jette l’Ancre !", True),
        ("Il faut ancrer.", False),
        ("Un coup de main.", True),
        ("", False),
    ],
)
def test_pun_words_are_whole_words(text, held):
    assert holds_pun_word(text, ["ancre", "coup de main", "?"]) == held


def test_english_is_untranslated_even_when_reworded():
    assert is_untranslated("Bakers knead money.", "The people who bake bread want cash.", "fr")
    assert not is_untranslated("Bakers knead money.", "Les boulangers ont besoin de blé.", "fr")


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_constant_control_speaks_the_target_language(language):
    (item,) = to_items([Pun("A pun.", {"1": "A pun."})], language)
    assert py3langid.classify(item.decoys["constant"])[0] == language
