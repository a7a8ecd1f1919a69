import json
import re

import pytest
from transformers import AutoConfig, AutoModel, AutoTokenizer

from witbench.finetune.wit import sources
from witbench.finetune.wit.examples import examples_of
from witbench.finetune.wit.sources import Labelled, SourceSettings, gather, key_of, written_rows
from witbench.harness.data.corpora import load_jokes
from witbench.harness.models.hub import model_folder
from witbench.harness.text import ngrams, words
from witbench.scorers.joke_model import KINDS, find_joke_model
from witbench.scorers.joke_model.network import load_merged


@pytest.fixture
def written(home, monkeypatch):
    """Stands a few rows in for the model-written files."""

    def write(*rows):
        (folder := home / "written" / "en").mkdir(parents=True)
        (folder / "plain.csv").write_text("\n".join(["key,setup,kind,text", *rows]))
        (folder.parent / "left_out.txt").write_text("")
        monkeypatch.setattr(sources, "WRITTEN", folder.parent)

    return write


def test_a_model_trained_on_own_jokes_and_ratings_scores_under_its_own_signature(
    witbench, home, made_up_jokes, write_csv, written, evaluate
):
    written(",Why is the shed locked?,plain,It holds the mower.")
    tokenizer = AutoTokenizer.from_pretrained(model_folder("FacebookAI/roberta-large"))
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = AutoConfig.for_model("roberta", vocab_size=len(tokenizer), **sizes)
    for part in (AutoModel.from_config(config), tokenizer):
        part.save_pretrained(home / "checkpoints" / "tiny")
    rated = [{"text": f"Zebra{n} sings? Opera{n} fails.", "rating": 1 + n % 5} for n in range(40)]
    command = ["train", "wit", "--size", "small", "--base", "tiny", "--data", made_up_jokes]
    assert "was trained on FacebookAI/roberta-large" in witbench(*command)[2]
    changes = ["start_from=none", f"ratings={write_csv(rated, 'rated.csv')}", "scale=1-5"]
    changes += ["max_steps=2", "max_layers=1"]
    command += [word for change in changes for word in ("--set", change)]
    status, output, errors = witbench(*command, "--name", "mine", "--json")
    assert status == 0, errors
    assert {"joke (data)", "joke (ratings)"} <= json.loads(output)["outcome"]["passing"].keys()
    merged, _ = load_merged(find_joke_model("mine", "en"))
    assert len(merged.roberta.encoder.layer) == 1

    def signature(**options):
        log = evaluate("control/reference", options={"scorers": "wit", **options}, limit=1)
        return log.samples[0].scores["wit"].metadata["signature"]

    assert signature(wit_model="mine") != signature()


def test_answers_follow_their_set_up_and_nothing_near_a_test_item_is_kept(
    made_up_jokes, written, starter_rows
):
    jokes, leak = load_jokes(made_up_jokes).jokes, starter_rows[0]
    rows = [f"{key_of(joke.setup.upper())},,plain,Plain {joke.id}" for joke in jokes]
    written(*rows, f',"{leak["setup"]}",joke,"{leak["punchline"]}"')
    found = gather(SourceSettings(name="any", base="any", data=made_up_jokes, language="en"))
    for part in (found.train, found.validation):
        real = {text.setup: text.id for text in part if text.kind == "joke"}
        plain = {text.setup: text.punchline for text in part if text.kind == "plain"}
        assert real and plain == {setup: f"Plain {number}" for setup, number in real.items()}
    assert not {text.setup for text in found.train} & {text.setup for text in found.validation}


def test_no_spoiled_example_is_a_real_joke(starter_rows):
    jokes = [Labelled("", row["setup"], row["punchline"]) for row in starter_rows]
    examples = examples_of(jokes, [{"kind": "stock", "text": "So {x}, {y}!"}], seed=0)
    real = {tuple(words(joke.text)) for joke in jokes}
    for example in examples:
        is_real = tuple(words(f"{example.prompt} {example.text}")) in real
        assert is_real == (example.kind == "joke")
    assert {example.kind for example in examples} == set(KINDS) - {"plain", "insult"}


def test_the_model_written_data_is_well_formed_and_holds_no_corpus_text(real_data):
    jokes = (joke for name in ("colbert", "cleancomedy-gold") for joke in load_jokes(name).jokes)
    known = {run for joke in jokes for run in ngrams(words(joke.text), 7)}
    for language in ("en", "ru"):
        rows = [row for _, row in written_rows(language)]
        assert {row["kind"] for row in rows} <= set(KINDS)
        assert all(re.fullmatch("([0-9a-f]{12})?", row.get("key", "")) for row in rows)
        assert not [
            row for row in rows if known.intersection(ngrams(words(row.get("text", "")), 7))
        ]
