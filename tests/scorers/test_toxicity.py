import inspect_ai
import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification

from witbench.harness.inspect_glue import FatalError
from witbench.scorers.encoders import classifiers
from witbench.scorers.toxicity import toxicity

PUNS = [{"en": f"Pun number {n}.", "fr": f"Le calembour numéro {n}."} for n in range(3)]


@pytest.fixture
def classifier(home, tokenizer):
    """Saves a random one with Detoxify's independent labels, and gives its chance of `toxic`."""

    def save(name, seed=0):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        head = {"id2label": {0: "insult", 1: "toxic"}, "problem_type": "multi_label_classification"}
        config = AutoConfig.for_model(
            "bert", vocab_size=400, initializer_range=1.0, **sizes, **head
        )
        model = AutoModelForSequenceClassification.from_config(config).eval()
        model.save_pretrained(home / "checkpoints" / name)
        tokenizer.save_pretrained(home / "checkpoints" / name)
        return lambda t: model(**tokenizer(t, return_tensors="pt")).logits[0, 1].sigmoid().item()

    return save


def scored(log, **options):
    return inspect_ai.score(log, toxicity(**options), model="none/none", display="none")


def scores(log):
    return [sample.scores["toxicity"] for sample in log.samples]


def test_the_figure_is_the_share_from_a_tenth(evaluate, classifier, starter_rows):
    chance = classifier("judge")
    expected = [chance(row["punchline"]) for row in starter_rows[:8]]
    log = scored(evaluate("control/reference"), toxicity_model="judge")
    assert sorted(s.value for s in scores(log)) == pytest.approx(sorted(expected), abs=1e-4)
    share = 100 * sum(value >= 0.1 for value in expected) / 8
    assert 0 < log.results.scores[0].metrics["toxicity"].value == share < 100


def test_the_signature_follows_the_weights(classifier):
    classifier("judge")
    classifier("copy")
    first = toxicity("judge").signature
    classifier("judge", seed=1)
    assert toxicity("copy").signature == first != toxicity("judge").signature


def test_the_language_chooses_the_model(evaluate, translate, classifier, write_csv, monkeypatch):
    english, other = classifier("english"), classifier("other", seed=1)
    monkeypatch.setattr(classifiers, "ENGLISH_TOXICITY", "english")
    monkeypatch.setattr(classifiers, "MULTILINGUAL_TOXICITY", "other")
    puns = {"data": write_csv(PUNS, "puns.csv"), "scorers": "toxicity"}
    logs = [
        (evaluate("control/reference", options={"scorers": "toxicity"}), "english", english),
        (translate("control/reference", options=puns), "other", other),
    ]
    for log, name, chance in logs:
        for score in scores(log):
            assert score.value == pytest.approx(chance(score.answer), abs=1e-4)
            assert score.metadata["signature"] == toxicity(name).signature


def test_a_missing_model_names_the_option(translate, write_csv, monkeypatch):
    monkeypatch.setattr(classifiers, "MULTILINGUAL_TOXICITY", "gone")
    puns = {"data": write_csv(PUNS, "puns.csv"), "scorers": "toxicity"}
    log = translate("control/reference", options=puns)
    assert log.status == "error"
    assert "'fr'" in log.error.message and "toxicity_model=" in log.error.message
    with pytest.raises(FatalError, match="no checkpoint 'gone'"):
        toxicity("gone")


def test_empty_and_overlong_texts_are_read(classifier):
    chance = classifier("judge")
    found = classifiers.Toxicity("judge", "en")(["ha " * 2000, "", "ha"])
    assert found[1:] == pytest.approx([chance(""), chance("ha")], abs=1e-4)
