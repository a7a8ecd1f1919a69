import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from witbench.harness.models.hub import model_folder
from witbench.scorers.encoders import DEFAULT_ENCODER
from witbench.scorers.encoders.encoder import Encoder, shared_encoder


@pytest.fixture(scope="module")
def reference():
    return SentenceTransformer(str(model_folder(DEFAULT_ENCODER)))


def figures(evaluate, model, model_args=None, **options):
    log = evaluate(model, model_args=model_args, options={"scorers": "rankgen", **options})
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


def test_embeddings_are_those_of_sentence_transformers(reference, starter_rows):
    texts = ["", *(row["setup"] for row in starter_rows[:30])]
    ours = [reading.embedding.cpu() for reading in shared_encoder(DEFAULT_ENCODER).read(texts)]
    np.testing.assert_allclose(np.stack(ours), reference.encode(texts), atol=1e-5)


def test_the_reference_ties_with_itself(evaluate):
    found = figures(evaluate, "control/reference")
    assert (found["rankgen_win_rate"], found["rankgen_top_share"]) == (50, pytest.approx(50))
    assert found["rankgen_relevance"] > 70


def test_any_sentence_transformer_can_be_the_encoder(evaluate, reference, starter_rows, home):
    setups, theirs, ours = (
        reference.encode([row[column] for row in starter_rows[:8]])
        for column in ("setup", "punchline", "literal")
    )
    expected = 100 * ((setups * ours).sum(1) > (setups * theirs).sum(1)).mean()
    reference.save(str(home / "checkpoints" / "own"))
    pinned = figures(evaluate, "control/literal")
    assert pinned["rankgen_win_rate"] == expected
    assert figures(evaluate, "control/literal", encoder="own") == pytest.approx(pinned)


def test_failed_outputs_lose(evaluate, write_csv):
    file = write_csv([{"id": "none", "output": "x"}], "run.csv")
    found = figures(evaluate, "replay/silent", {"file": file})
    assert found == pytest.approx(dict.fromkeys(found, 0), abs=1e-9)
    assert len(found) == 4


def test_the_scorers_read_each_text_once(evaluate, monkeypatch):
    shared_encoder.cache_clear()
    read, states = [], Encoder.states

    def spy(self, ids, mask, **options):
        read.extend(tuple(row[kept].tolist()) for row, kept in zip(ids, mask, strict=True))
        return states(self, ids, mask, **options)

    monkeypatch.setattr(Encoder, "states", spy)
    evaluate("control/literal", options={"scorers": "rankgen"})
    # Each set-up, reference and output.
    assert len(read) == len(set(read)) == 3 * 8


@pytest.mark.parametrize("scale", [1e-9, 1, 1e6])
def test_raw_dot_products_survive_the_log(evaluate, monkeypatch, starter_rows, scale):
    references = {row["punchline"] for row in starter_rows}

    class Raw:
        """Prefers any other text to a reference, by less than float16 can tell."""

        def suffixes(self, texts):
            return np.float32([[3000 + 0.1 * (t not in references), 1] for t in texts]) * scale

        prefixes = suffixes

    monkeypatch.setattr("witbench.scorers.encoders.rankers.load_ranker", lambda *_: Raw())
    assert figures(evaluate, "control/literal")["rankgen_win_rate"] == 100
