"""The steps that need a model."""

import pytest
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoConfig, AutoModelForSequenceClassification

from witbench.finetune.curation.models import checked
from witbench.harness.errors import UserError
from witbench.harness.models.hub import model_folder
from witbench.scorers.encoders import DEFAULT_ENCODER


@pytest.fixture
def only(witbench, home):
    def run(steps, *arguments):
        skip = ",".join({"semantic", "toxicity", "sensitive"} - set(steps.split(",")))
        return witbench("data", "curate", *arguments, "--output", home / "out.csv", "--skip", skip)

    return run


@pytest.fixture
def classifier(home, tokenizer):
    """Saves a random one, and gives its logits for a text or a pair."""

    def save(name, labels, seed=0):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        names = {"id2label": dict(enumerate(labels))}
        names["label2id"] = {label: n for n, label in enumerate(labels)}
        config = AutoConfig.for_model(
            "bert", vocab_size=400, initializer_range=1.0, **sizes, **names
        )
        model = AutoModelForSequenceClassification.from_config(config).eval()
        model.save_pretrained(home / "checkpoints" / name)
        tokenizer.save_pretrained(home / "checkpoints" / name)
        return lambda *text: model(**tokenizer(*text, return_tensors="pt")).logits[0].detach()

    return save


@pytest.fixture
def jokes(starter_rows):
    texts = [f"{row['setup']} {row['punchline']}" for row in starter_rows]
    return [text for text in texts if "?" in text[:60] and 30 <= len(text) <= 150][:20]


def test_a_retelling_goes_and_names_its_original(only, write_jokes, rows_of):
    texts = [
        "Why did the ladder retire? It had reached the top.",
        "My kettle joined a choir. It only knows one note.",
        "Why has the old ladder retired? Because it got to the top.",
    ]
    assert only("semantic", write_jokes(texts), "--encoder", DEFAULT_ENCODER)[0] == 0
    vectors = SentenceTransformer(str(model_folder(DEFAULT_ENCODER))).encode(texts)
    reason = f"duplicate of 1 (cosine {vectors[0] @ vectors[2]:.3f})"
    assert [(row["id"], row["reason"]) for row in rows_of("out.dropped.csv")] == [("3", reason)]


def test_toxic_jokes_go_by_the_weights_of_the_day(only, classifier, jokes, write_jokes, rows_of):
    options = ["--toxicity-model", "judge", "--overwrite", "--toxicity-threshold"]
    for seed in (0, 1):
        logits = classifier("judge", ["neutral", "toxic"], seed)
        chances = {text: float(logits(text).softmax(0)[1]) for text in jokes}
        threshold = sum(sorted(chances.values())[9:11]) / 2
        only("toxicity", write_jokes(jokes), *options, threshold)
        assert [r["text"] for r in rows_of("out.csv")] == [
            t for t in jokes if chances[t] < threshold
        ]


def test_a_joke_stays_if_neutral_is_likeliest(only, classifier, jokes, write_jokes, rows_of):
    logits = classifier("nli", ["contradiction", "entailment", "neutral"])
    labels = ["neutral", "tax", "weather"]
    expected = {}
    for text in jokes:
        shares = torch.stack([logits(text, f"This example is {x}.")[1] for x in labels]).softmax(0)
        if shares.argmax():
            expected[text] = labels[shares.argmax()], pytest.approx(float(shares.max()), abs=1e-3)
    assert 0 < len(expected) < len(jokes)
    options = ["--sensitive-model", "nli", "--sensitive-labels", "tax, weather"]
    only("sensitive", write_jokes(jokes), *options)
    reasons = {row["text"]: row["reason"].split() for row in rows_of("out.dropped.csv")}
    assert {text: (label, float(n[1:-1])) for text, (label, n) in reasons.items()} == expected


def test_every_bad_model_is_named_before_any_work(only, classifier, jokes, write_jokes, home):
    classifier("mood", ["sad", "glad"])
    models = ["--encoder", DEFAULT_ENCODER, "--toxicity-model", "gone", "--sensitive-model", "mood"]
    status, _, error = only("semantic,toxicity,sensitive", write_jokes(jokes), *models)
    assert status == 2
    for part in ("--toxicity-model", "--skip toxicity", "`entailment`", "--skip sensitive"):
        assert part in error
    assert not (home / ".curation_cache").exists()


def test_a_model_without_a_trained_head_is_refused(only, jokes, write_jokes):
    _, _, error = only("toxicity", write_jokes(jokes), "--toxicity-model", DEFAULT_ENCODER)
    assert "not a trained classifier" in error


def test_a_model_that_cannot_do_its_job_is_refused(only, save_model, jokes, write_jokes):
    (save_model() / "tokenizer_config.json").write_text('{"tokenizer_class": "TokenizersBackend"}')
    assert "padding token" in only("semantic", write_jokes(jokes), "--encoder", "tiny")[2]
    broken = checked("tiny", lambda: lambda _: [[torch.nan]], job="any", chunk=1, remedy="")
    with pytest.raises(UserError, match="not numbers"):
        broken.results(jokes[:1], "measuring")


def test_english_models_are_refused_for_russian(only, classifier, write_jokes):
    classifier("judge", ["neutral", "toxic"])
    file = write_jokes(["Чайник записался в хор, но знает только одну ноту."])
    models = ["--encoder", DEFAULT_ENCODER, "--toxicity-model", "judge"]
    _, _, error = only("semantic,toxicity", file, "--language", "ru", *models)
    assert error.count("does not read Russian") == 2


def test_a_killed_step_loses_one_chunk_at_most(home):
    (home / "checkpoints" / "any").mkdir(parents=True)
    texts, calls = ["aaaaa", "a", "aaa", "aa", "aaaa", "a"], []

    def lengths(chunk):
        calls.append(chunk)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return [[len(text), 0.5] for text in chunk]

    def results():
        model = checked("any", lambda: lengths, job="lengths", chunk=2, remedy="")
        return model.results(texts, "measuring").tolist()

    with pytest.raises(KeyboardInterrupt):
        results()
    assert results() == results() == [[len(text), 0.5] for text in texts]
    assert calls == [["a", "aa"], ["aaa", "aaaa"], ["aaa", "aaaa"], ["aaaaa"]]
