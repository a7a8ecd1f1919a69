import json
import random

from witbench.finetune.replies.marked import Marked
from witbench.finetune.replies.training import composed, decisions, fit, save, vocabulary_of
from witbench.harness.answers.segments import segments_of
from witbench.harness.answers.talk import Evidence, Request, classifier
from witbench.harness.items import Kind

PUNCHLINE = [(Request(prompt="Why did the kettle sing?"), "It was letting off steam.")]
WHOLE = [(Request(Kind.WHOLE_JOKE), "My stapler resigned today. It was too attached.")]
RUSSIAN = [(Request(Kind.TOPICAL_JOKE, "рыбалка", "ru"), "Рыбак ничего не поймал, зато выспался.")]
FRENCH = [(Request(Kind.TRANSLATION, "The oak changed branch.", "fr"), "Le chêne prend racine.")]
GROUPS = [group * 3 for group in (PUNCHLINE, WHOLE, PUNCHLINE, RUSSIAN, FRENCH)]


def test_a_reply_teaches_each_decision_of_its_right_reading():
    reply = Marked(PUNCHLINE[0][0], "Sure! Here's one:\n\n⟦Steam. Lots of it.⟧\n\nWant another?")
    taught = [(next(iter(features)), label) for features, label in decisions(reply, frozenset())]
    assert taught == [
        ("refusal", False),
        *[("preamble", True), ("preamble", True), ("preamble", False)],
        *[("afterword", False), ("afterword", True), ("preamble", True)],
    ]


def test_every_template_is_filled_and_the_fit_tells_a_refusal(tmp_path):
    draw = random.Random(0)
    examples = list(composed(GROUPS, 500, draw))
    assert not [each.reply for each in examples if set(each.reply) & set("{}|<")]
    model = fit(examples, vocabulary_of(GROUPS), draw)

    def odds(reply):
        return model.log_odds(Evidence(segments_of(reply), Request(), model.vocabulary).refusal())

    assert odds("I'm sorry, but I can't help with that request.") > 0 > odds(PUNCHLINE[0][1])
    save(model, tmp_path / "talk.json")
    assert json.loads((tmp_path / "talk.json").read_text("utf-8"))["weights"] == model.weights


def test_the_shipped_weights_know_every_word_of_the_templates():
    assert vocabulary_of([]) <= classifier().vocabulary
