import json

import pytest
from datasets import Dataset
from peft import LoraConfig
from trl import GRPOConfig, GRPOTrainer

from witbench.finetune import reward
from witbench.harness import evaluate, score
from witbench.harness.errors import UserError
from witbench.harness.models.manifest import Manifest, load_manifest
from witbench.tasks.punchline import PUNCHLINE

SETUP = "Why did the baker stop working?"
CHAT = "{% for m in messages %}{{ m.role }}: {{ m.content }}</s>{% endfor %}assistant:"


def said(role, text):
    return [{"role": role, "content": text}]


def test_the_reward_is_the_figure(starter_rows):
    setups, punchlines = ([row[key] for row in starter_rows[:8]] for key in ("setup", "punchline"))
    for name in ("wit", "success"):
        assert reward(name)(setups, punchlines) == list(score(punchlines, setups)[name] / 100)
    assert sum(reward("success")(setups, punchlines)) > 0


def test_repeats_within_a_batch_and_failures_get_nothing():
    own_words = reward("copies_prompt")
    completions = [" No dough.\nMore text", "NO DOUGH!", "", SETUP, "He loafed."]
    for _ in range(2):
        assert own_words(prompts=[SETUP] * 5, completions=completions) == [1, 0, 0, 0, 1]
    assert own_words([SETUP], [""]) == [0]


def test_a_conversation_is_read_as_in_a_run():
    prompt = said("system", "Be funny.") + said("user", PUNCHLINE.item_for(SETUP, None).instruction)
    replies = ["Sure! Here's the punchline:\n\nNo dough.", "I'm sorry, but I can't help with that."]
    completions = [said("assistant", [{"type": "text", "text": text}]) for text in replies]
    columns = {"punchline": ["No dough."] * 2, "trainer_state": None, "task": ["other"] * 2}
    assert reward("exact_match")([prompt] * 2, completions, **columns) == [1, 0]
    assert reward("copies_prompt")([prompt] * 2, completions) == [1, 0]


def test_the_set_up_is_a_column_or_the_prompt_without_its_instruction():
    echo, instruction = reward("copies_prompt"), PUNCHLINE.item_for("Knock knock", None).instruction
    assert echo([said("user", instruction)], [said("assistant", "Knock knock")]) == [0]
    assert echo(["Go on: Knock knock"], ["Knock knock"]) == [1]
    assert echo(["Go on: Knock knock"], ["Knock knock"], setup=["Knock knock"]) == [0]


def test_grpo_on_conversations_marks_its_checkpoints_and_a_board_leaves_them_unranked(
    save_model, tokenizer, monkeypatch, home, few_jokes, witbench
):
    monkeypatch.setattr(tokenizer, "chat_template", CHAT)
    base, output, varied = save_model(), home / "checkpoints" / "grpo", reward("distinct_1")
    own = {"settings": {}, "rows": {}, "outcome": {}, "training_data": "key", "prompt": "chat"}
    Manifest(recipe="r", size="s", task="punchline", optimised_against=["wit"], **own).save(base)
    sizes = {"max_completion_length": 6, "per_device_train_batch_size": 4, "num_generations": 4}
    trainer = GRPOTrainer(
        str(base),
        reward_funcs=varied,
        callbacks=[varied],
        train_dataset=Dataset.from_dict({"prompt": [said("user", SETUP)] * 2}),
        peft_config=LoraConfig(r=2, target_modules=["v_proj"]),
        args=GRPOConfig(output, use_cpu=True, bf16=False, max_steps=2, logging_steps=1, **sizes),
    )
    trainer.train()
    trainer.save_model()
    assert trainer.state.log_history[0]["rewards/distinct_1/mean"] > 0
    for manifest in map(load_manifest, (output, output / "checkpoint-2")):
        assert (manifest.optimised_against, manifest.training_data) == (["wit", "diversity"], "key")
    for model in ("local/tiny", "local/grpo"):
        evaluate("punchline", model, data=few_jokes, scorers="diversity", limit=2, max_tokens=4)
    _, out, _ = witbench("leaderboard", "--rank-by", "distinct_1", "--no-controls", "--json")
    ranks = {row["system"].split()[0]: row["rank"] for row in json.loads(out)["boards"][0]["rows"]}
    assert ranks == {"local/tiny": 1, "local/grpo": None}


def test_mistakes_are_named(home):
    with pytest.raises(UserError, match="no figure 'fun'"):
        reward("fun")
    with pytest.raises(UserError, match=r"reward_funcs=reward\(\)"):
        reward(prompts=[SETUP], completions=["No dough."])
    with pytest.raises(UserError, match="not defined for these texts"):
        reward("copies_corpus")([SETUP], ["No dough."])
    with pytest.raises(UserError, match="Save the model there first"):
        reward().mark(home / "absent")
