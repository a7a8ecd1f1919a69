"""The PPO paper's three steps, on made-up texts in which one word marks a joke."""

import json
import random

import pytest
import torch
from transformers import AutoTokenizer, BertConfig, BertForSequenceClassification, BertModel

from witbench.finetune.identifiers.data import hard_negatives
from witbench.harness.data.jokes import whole_text
from witbench.scorers.encoders import DEFAULT_ENCODER
from witbench.scorers.identifiers import Description, find_identifier
from witbench.scorers.identifiers.kinds import load_classifier

QUICK = ["epochs=6", "learning_rate=1e-2", "batch_size=16", "evaluations_per_epoch=1"]


@pytest.fixture
def marked(write_csv, starter_rows):
    vocabulary = sorted(
        {w for row in starter_rows for w in row["punchline"].split() if w.isalpha()}
    )
    drawn = [" ".join(random.Random(n).sample(vocabulary, 5)) for n in range(160)]
    rows = [
        {"text": f"{text}? {'Banana' if n % 2 else 'Senate'}.", "label": n % 2}
        for n, text in enumerate(drawn)
    ]
    return write_csv(rows, "marked.csv")


@pytest.fixture
def train(witbench, marked):
    def run(recipe, *changes, base=None):
        options = [word for change in changes for word in ("--set", change)]
        options += ["--base", base] * bool(base)
        status, output, errors = witbench(
            "train", recipe, "--data", marked, "--name", recipe, "--json", *options
        )
        assert status == 0, errors
        return json.loads(output)

    return run


@pytest.fixture
def tiny_bert(home):
    tokenizer, folder = AutoTokenizer.from_pretrained(DEFAULT_ENCODER), home / "checkpoints/bert"
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    torch.manual_seed(0)
    BertModel(
        BertConfig(vocab_size=len(tokenizer), num_attention_heads=2, **sizes)
    ).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder.name


@pytest.mark.parametrize("kind", ["bert", "cnn", "tree", "minilm"])
def test_an_identifier_learns_and_is_blind_to_punctuation_and_padding(train, tiny_bert, kind):
    changes = {"bert": QUICK, "cnn": [*QUICK, "epochs=2"]}.get(kind, [])
    train(f"{kind}-identifier", *changes, base=None if kind == "minilm" else tiny_bert)
    identifier = find_identifier(f"{kind}-identifier")
    # As long as the training texts: so small a BERT may learn the word's place with it.
    texts = ["it was not seen before banana", "It was not seen... before?! Banana"]
    texts += ["it was not seen before senate"]
    joke, punctuated, other, _ = identifier.log_odds([*texts, "long " * 300])
    assert joke == punctuated > 0 > other
    assert identifier.log_odds(texts[:1]) == pytest.approx([joke], abs=1e-4)


def test_the_table_gives_accuracy_on_the_test_split_only(train, tiny_bert, witbench, marked, home):
    train("tree-identifier", base=tiny_bert)
    status, output, errors = witbench("identifiers", "tree-identifier", "--data", marked, "--json")
    assert status == 0, errors
    table = json.loads(output)
    (row,) = table["rows"]
    assert row["figures"]["accuracy on marked.csv"]["value"] == 100
    assert table["columns"]["accuracy on marked.csv"]["n"] < 30
    assert row["trained_on_items"] == 0
    assert "Reported by the paper" in (home / "results/identifiers.md").read_text()


def test_two_files_of_one_name_keep_their_columns(train, tiny_bert, witbench, marked, home):
    train("tree-identifier", base=tiny_bert)
    (other := home / "other" / "marked.csv").parent.mkdir()
    other.write_text((home / other.name).read_text().replace("Senate", "Banana"))
    output = witbench("identifiers", "tree-identifier", "--data", marked, "--data", other, "--json")
    figures = json.loads(output[1])["rows"][0]["figures"]
    assert figures[f"accuracy on {marked}"]["value"] > figures[f"accuracy on {other}"]["value"]


def test_data_without_non_jokes_needs_hard_negatives(witbench, made_up_jokes, tiny_bert):
    arguments = ["train", "tree-identifier", "--data", made_up_jokes, "--base", tiny_bert]
    status, _, errors = witbench(*arguments)
    assert (status, "Add a column `label`" in errors) == (2, True)
    assert witbench(*arguments, "--set", "hard_negatives=true")[0] == 0
    assert find_identifier("bert-tree-identifier-hard-negatives").description.hard_negatives


def test_hard_negatives_are_no_jokes_and_keep_the_break(starter_rows):
    jokes = [whole_text("1", f"{row['setup']} {row['punchline']}") for row in starter_rows]
    made = hard_negatives(jokes, ["Rain is expected."] * 300, seed=0)
    assert len(made) == pytest.approx(len(jokes), abs=3)
    assert not set(made) & {joke.text for joke in jokes}
    hard = Description(kind="bert", hard_negatives=True)
    assert hard.prepare("Who's there? No-one!") == ("who s there", "no one")


def test_ppo_marks_its_reward_on_the_board_and_only_that(
    train, tiny_bert, save_model, witbench, home
):
    train("tree-identifier", base=tiny_bert)
    tuned = train("gpt2-jokes", "max_steps=2", base=save_model(architecture="gpt2").name)
    ppo = train("gpt2-ppo", "reward=tree-identifier", "max_steps=1", "batch_size=4", "max_tokens=6")
    assert ppo["training_data"] == tuned["training_data"]
    assert (home / "checkpoints/gpt2-ppo/ppo.png").stat().st_size
    (home / "ppo.toml").write_text(
        'systems = ["local/gpt2-jokes", "local/gpt2-ppo"]\n[[tasks]]\nname = "open_joke"\nn = 3\n'
        'scorers = "identifier_rate"\nsecond_identifier = "tree-identifier"'
    )
    status, output, errors = witbench("run", home / "ppo.toml", "--json")
    assert status == 0, errors
    rows = json.loads(output)["boards"][0]["rows"]
    marks = {row["system"]: row["optimised"] for row in rows if row["optimised"]}
    assert marks == {"local/gpt2-ppo": ["second_identifier_rate"]}


def test_a_model_that_is_no_identifier_is_refused(witbench, save_model):
    status, _, errors = witbench("identifiers", save_model().name)
    assert (status, "tiny is not a joke identifier" in errors) == (2, True)


def test_the_shortened_last_layer_gives_berts_own_logits(tmp_path):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
    config = BertConfig(vocab_size=50, num_attention_heads=2, initializer_range=0.5, **sizes)
    (stock := BertForSequenceClassification(config).eval()).save_pretrained(tmp_path)
    tokens = torch.randint(50, (3, 7), generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(load_classifier(tmp_path)(tokens).logits, stock(tokens).logits)
