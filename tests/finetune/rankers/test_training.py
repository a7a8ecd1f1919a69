"""The paper-size recipe, on a tiny T5 in the layout of the published RankGen checkpoints."""

import csv
import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import T5Config, T5EncoderModel

from witbench.finetune.rankers.comparison import estimates
from witbench.finetune.rankers.negatives import Negatives, first_sentence
from witbench.finetune.training import fitting
from witbench.harness.models.hub import model_identity
from witbench.scorers import rankgen_scores
from witbench.scorers.encoders import preferences, rankgen_t5
from witbench.scorers.encoders.preferences import encoder_shares
from witbench.scorers.encoders.rankers import load_ranker
from witbench.systems.engine.engine import Engine
from witbench.systems.rerank import rerank


@pytest.fixture
def published(home, t5_tokenizer, monkeypatch):
    """Pickled weights, remote code and no tokenizer, as on the hub."""
    folder = home / "checkpoints" / "t5"
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=len(t5_tokenizer), feed_forward_proj="gated-gelu", **sizes)
    torch.manual_seed(0)
    encoder, projection = T5EncoderModel(config).eval(), torch.randn(8, 8)
    config.architectures = ["T5EncoderWithProjection"]
    config.auto_map = {"AutoModel": "modeling_rankgen.T5EncoderWithProjection"}
    config.save_pretrained(folder)
    weights = {f"t5_encoder.{name}": weight for name, weight in encoder.state_dict().items()}
    torch.save({**weights, "projection.weight": projection}, folder / "pytorch_model.bin")
    (folder / "modeling_rankgen.py").write_text("raise SystemExit('The remote code ran.')")
    monkeypatch.setattr(rankgen_t5.AutoTokenizer, "from_pretrained", _or(t5_tokenizer))
    return encoder, projection


def _or(t5_tokenizer, load=rankgen_t5.AutoTokenizer.from_pretrained):
    return lambda name, **more: t5_tokenizer if name == rankgen_t5.TOKENIZER else load(name, **more)


@pytest.fixture
def train(witbench, published, save_model, made_up_jokes):
    save_model()

    def run(*changes):
        settings = ["negatives=tiny", "dtype=float32", "epochs=3", *changes]
        options = [word for setting in settings for word in ("--set", setting)]
        return witbench(
            "train", "rankgen", "--base=t5", "--data", made_up_jokes, "--json", *options
        )

    return run


def weights(home, name):
    return load_file(home / "checkpoints" / name / "model.safetensors")


def test_a_published_checkpoint_gives_its_own_vectors(published, t5_tokenizer):
    (encoder, projection), texts = published, ["ha " * 200, "So.", "Why is it so?"]
    ranker = load_ranker("t5", model_identity("t5"))
    for found, marker, limit in ((ranker.prefixes, "pre ", 512), (ranker.suffixes, "suffi ", 128)):
        for text, vector in zip(texts, found(texts), strict=True):
            ids = t5_tokenizer(marker + text, truncation=True, max_length=limit).input_ids
            expected = projection @ encoder(torch.tensor([ids])).last_hidden_state[0, 0]
            np.testing.assert_allclose(vector, expected.detach(), atol=1e-4)


def test_a_trained_ranker_scores_and_reranks(train, published, evaluate, home):
    status, output, errors = train("activation_checkpointing=true")
    assert status == 0, errors
    manifest, trained = json.loads(output), weights(home, "t5-rankgen")
    assert (manifest["settings"]["batch_size"], manifest["outcome"]["steps"]) == (1024, 3)
    assert (home / "checkpoints" / "t5-rankgen" / "loss.png").stat().st_size > 1000
    assert not torch.equal(trained["projection.weight"], published[1])
    assert not torch.equal(trained["t5_encoder.shared.weight"], published[0].shared.weight)
    log = evaluate(
        "local/tiny",
        options={"scorers": "rankgen", "encoder": "t5-rankgen"},
        solver=rerank("t5-rankgen", n=4),
        max_tokens=4,
        limit=3,
    )
    for sample in log.samples:
        (shown,) = (event.data["candidates"] for event in sample.events if event.event == "info")
        score = sample.scores["rankgen"]
        assert score.value == pytest.approx(max(c["score"] for c in shown), abs=1e-2)
        assert f"encoder:{sample.output.metadata['solver_weights']}" in score.metadata["signature"]


@pytest.mark.parametrize(
    ("loss", "rate", "name"),
    [
        ("inbook+generative", 1e-4, "rankgen"),
        ("inbook", 1e-4, "rankgen-inbook"),
        ("generative", 1e-5, "rankgen-generative"),
        ("reward", 1e-6, "rankgen-reward"),
        ("none", 1e-6, "rankgen-none"),
    ],
)
def test_each_loss_has_its_own_rate_and_name(witbench, loss, rate, name):
    def listed(*more):
        found = json.loads(witbench("train", "rankgen", "--list", f"--set=loss={loss}", *more)[1])
        return found["name"], found["learning_rate"]

    assert listed() == (name, rate)
    assert listed("--size=small") == (f"minilm-{name}", rate)
    assert listed("--name=my-rankgen", "--set=learning_rate=0.5") == ("my-rankgen", 0.5)


def test_training_stops_early_and_resumes_to_the_same_weights(train, home, monkeypatch):
    def interrupt(self, args, state, control, **_):
        if state.global_step == outcome["steps"]:
            raise KeyboardInterrupt

    wild = ("loss=inbook", "learning_rate=0.5", "epochs=40", "patience=2")
    outcome = json.loads(train(*wild)[1])["outcome"]
    assert outcome["steps"] == outcome["best_step"] + 2 < 40
    with monkeypatch.context() as patch:
        patch.setattr(fitting._Progress, "on_step_end", interrupt)
        assert train(*wild, "name=resumed")[0] == 130
    _, output, errors = train(*wild, "name=resumed")
    assert "Resuming from step" in errors
    assert json.loads(output)["outcome"] == outcome
    torch.testing.assert_close(weights(home, "resumed"), weights(home, "t5-rankgen-inbook"))


def test_bad_settings_are_refused(train, home):
    assert "'inbook', 'generative'" in train("loss=hinge")[2]
    assert "no checkpoint 'absent'" in train("negatives=absent")[2]
    assert "frozen" in train("frozen_encoder=true", "activation_checkpointing=true")[2]
    (home / "checkpoints" / "t5" / "pytorch_model.bin").write_bytes(b"PK broken")
    assert "Cannot load the encoder t5" in train()[2]


def test_negatives_are_written_once_for_each_model_and_seed(save_model, monkeypatch):
    save_model()
    asked, generate = [], Engine.generate
    monkeypatch.setattr(Engine, "generate", lambda e, r, d: asked.extend(r) or generate(e, r, d))
    first = Negatives("tiny").for_setups(["Why?", "How so?"])
    assert Negatives("tiny").for_setups(["How so?", "Who?", "Why?"])[::2] == first[::-1]
    assert len(asked) == 3
    assert Negatives("tiny", seed=1).for_setups(["Why?"]) != first[:1]
    save_model(seed=1)
    assert Negatives("tiny").for_setups(["Why?"]) != first[:1]
    assert first_sentence('\n "It is 3.5 feet. And') == "It is 3.5 feet."


def test_the_table_holds_the_papers_figures(train, witbench, made_up_jokes, home):
    train("loss=reward", "max_steps=1")
    options = ("--data", made_up_jokes, "--negatives=tiny", "--name=four", "--json")
    table = json.loads(witbench("rankers", "t5", "t5-rankgen-reward", *options)[1])
    with open(made_up_jokes) as file:  # noqa: PTH123
        setups, punchlines = zip(*list(csv.reader(file))[1:], strict=True)
    ranker = load_ranker("t5", model_identity("t5"))
    a, b = (
        ranker.prefixes(setups) @ ranker.suffixes(texts).T
        for texts in (punchlines, Negatives("tiny").for_setups(setups))
    )
    untrained, trained = table["rows"]
    found = {name: figure["value"] for name, figure in untrained["figures"].items()}
    assert found == pytest.approx(rankgen_scores(a, b), abs=0.1)
    assert (table["n"], untrained["loss"], trained["loss"]) == (120, None, "reward")
    measured, reported = (home / "results" / "four.md").read_text().split("## Reported")
    assert "Not held out: t5-rankgen-reward" in measured
    assert "| 99.27 |" in reported
    assert len((home / "results" / "four.csv").read_text().splitlines()) == 1 + 2 * 4
    assert witbench("rankers", "--negatives=tiny")[0] == 2


def test_some_rows_at_a_time_give_the_figures_of_the_whole_matrices(monkeypatch):
    monkeypatch.setattr(preferences, "_CELLS_AT_ONCE", 300)
    mostly_ties = np.random.default_rng(0).integers(4, size=(40, 80)).astype(float)
    found = {k: 100 * v.mean() for k, v in encoder_shares(mostly_ties.__getitem__, 40).items()}
    assert found == pytest.approx(rankgen_scores(*np.hsplit(mostly_ties, 2)))


def test_the_intervals_match_the_spread_of_fresh_samples():
    def matrices(seed):
        setups, noise, unfunny = np.random.default_rng(seed).normal(size=(3, 100, 4))
        return (setups + 1) @ (setups + 2 * noise + 0.5).T, (setups + 1) @ (2 * unfunny).T

    fresh = [rankgen_scores(*matrices(seed)) for seed in range(200)]
    for name, figure in estimates(encoder_shares(np.hstack(matrices(0)).__getitem__, 100)).items():
        assert figure.value == pytest.approx(fresh[0][name])
        spread = np.std([figures[name] for figures in fresh])
        assert figure.high - figure.low == pytest.approx(2 * 1.96 * spread, rel=0.3)
