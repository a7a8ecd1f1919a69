import asyncio

import pytest
import torch
from inspect_ai.model import get_model

from witbench.harness.inspect_glue import load_plugins
from witbench.harness.items import Item
from witbench.harness.ratings.grading.grader import ask_grader
from witbench.harness.ratings.grading.prompts import prompt_for

load_plugins()
ITEM = Item(id="1", task="punchline", position=0, parts={"setup": "Why?"}, plain="", instruction="")


@pytest.mark.parametrize("architecture", ["mistral", "bloom"])
def test_a_local_graders_verdict_is_the_one_that_the_model_finds_likeliest(
    save_model, tiny_model, tokenizer, starter_rows, architecture
):
    sizes = {"architecture": architecture, "max_position_embeddings": 512}
    save_model(**sizes)
    model, texts = tiny_model(**sizes), [row["punchline"] for row in starter_rows[:8]]

    def likeliest(text):
        asked = tokenizer(prompt_for(ITEM, text, "other")).input_ids
        replies = {
            verdict: tokenizer(f"VERDICT: {verdict}", add_special_tokens=False).input_ids
            for verdict in ("A", "B", "TIE")
        }
        fork = next(
            n for n, ids in enumerate(zip(*replies.values(), strict=False)) if len({*ids}) > 1
        )
        with torch.no_grad():
            logits = model(torch.tensor([asked + replies["A"][:fork]])).logits[0, -1]
        return max(replies, key=lambda verdict: logits[replies[verdict][fork]])

    async def verdicts():
        grader = get_model("local/tiny", memoize=False, dtype="float32")
        asked = (ask_grader(grader, ITEM, text, "other") for text in [*texts, "long " * 600])
        return await asyncio.gather(*asked)

    assert asyncio.run(verdicts()) == [*map(likeliest, texts), None]
