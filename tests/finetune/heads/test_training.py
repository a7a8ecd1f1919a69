import json

import pytest

from witbench.finetune.heads import training
from witbench.finetune.training import negatives


def test_trained_heads_keep_their_budgets_resume_and_can_score(
    witbench, made_up_jokes, evaluate, monkeypatch
):
    monkeypatch.setattr(
        negatives, "plain_answers", lambda _, setups, seed: ["It is."] * len(setups)
    )
    arguments = ["train", "success-heads", "--data", made_up_jokes, "--json"]
    arguments += ["--set", "shuffled_passing=0.3", "--set", "truncated_passing=0.3"]

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(training, "fit_head", interrupt)
        assert witbench(*arguments)[0] == 130
    monkeypatch.setattr(training, "_encode", lambda *_: pytest.fail("the features were saved"))
    status, output, errors = witbench(*arguments)
    assert status == 0, errors
    outcome = json.loads(output)["outcome"]
    assert max(outcome["shuffled_passing"], outcome["halved_passing"]) <= 0.4
    assert outcome["reference_passing"] > outcome["shuffled_passing"]

    def signature(**options):
        log = evaluate("control/reference", options={"scorers": "success", **options}, limit=1)
        return log.samples[0].scores["success"].metadata["signature"]

    assert signature(heads="success-heads") != signature()


def test_an_unfinished_plain_answer_is_left_out(save_model):
    save_model(max_position_embeddings=1024)
    answers = negatives.plain_answers("tiny", [f"Why {n}?" for n in range(12)], seed=0)
    assert len(answers) == 12
    assert "" in answers
