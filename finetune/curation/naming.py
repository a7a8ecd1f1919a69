"""A cluster's topic, from its words alone or from a model."""

import re
import tempfile
from collections.abc import Sequence

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, Model, ModelOutput

from witbench.finetune.curation.clusters import Cluster
from witbench.finetune.curation.inputs import LANGUAGE_NAMES, language_of
from witbench.harness.answers.reasoning import without_reasoning
from witbench.harness.answers.replies import read_reply
from witbench.harness.answers.talk import Request
from witbench.harness.runs.asking import HOSTED_RETRIES, ask
from witbench.harness.runs.running import as_user_error, raise_if_failed
from witbench.harness.runs.systems import provider_of
from witbench.harness.text import words

MAX_TOPIC_WORDS = 6
PROMPT = """\
These words are typical of a group of jokes: {words}.

Some of the jokes:
{examples}

Name the subject that the group shares, in {language}, as a noun phrase of one to four words \
that can follow "{lead_in}". Reply with the phrase alone."""

_LEAD_INS = {"en": "Write a joke on the topic:", "ru": "Напиши шутку на тему:"}
_AND = {"en": " and ", "ru": " и "}
_LABEL = re.compile(r"^[^:]*\b(?:topic|subject|тем[ау])\W*:", re.IGNORECASE)
_MARKS = " .*\"'«»“”`"
_PHRASE = re.compile(r"\w[\w ,'’-]*")


def topic_from_words(cluster: Cluster, language: str) -> str:
    return _AND[language].join(cluster.words[:2])


def topics_from_model(model: Model, clusters: Sequence[Cluster], language: str) -> list[str | None]:
    """Ask a model to name each cluster. A reply that is not a topic gives None."""
    samples = [Sample(_prompt(cluster, language), id=n) for n, cluster in enumerate(clusters, 1)]
    config = GenerateConfig(temperature=0, max_retries=HOSTED_RETRIES)
    if provider_of(str(model)) in ("local", "hf"):
        # A hosted reasoning model would spend so low a limit before it answers.
        config.max_tokens = 48
    with tempfile.TemporaryDirectory() as folder, as_user_error():
        (log,) = inspect_ai.eval(
            inspect_ai.Task(samples, solver=ask(), config=config),
            model=model,
            log_dir=folder,
            log_realtime=False,
            display="none",
        )
        raise_if_failed(log)
        outputs = {sample.id: sample.output for sample in log.samples or []}
    return [read_topic(outputs[n], language) for n in range(1, len(clusters) + 1)]


def read_topic(output: ModelOutput, language: str) -> str | None:
    if output.error or not output.choices or output.stop_reason not in ("stop", "unknown"):
        return None
    reply = without_reasoning(output.completion)
    text = read_reply(reply, Request(), is_one_line=True).text
    topic = _LABEL.sub("", text).strip(_MARKS)
    is_phrase = _PHRASE.fullmatch(topic) and len(words(topic)) <= MAX_TOPIC_WORDS
    return topic if is_phrase and language_of(topic) == language else None


def _prompt(cluster: Cluster, language: str) -> str:
    return PROMPT.format(
        words=", ".join(cluster.words),
        examples="\n".join(f"* {example}" for example in cluster.examples),
        language=LANGUAGE_NAMES[language],
        lead_in=_LEAD_INS[language],
    )
