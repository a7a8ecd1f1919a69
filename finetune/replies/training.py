"""Fits the weights that `harness/answers` ships: `python -m witbench.finetune.replies.training`."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from witbench.finetune.replies.composing import Bare, Composer, capitalised, templates
from witbench.finetune.replies.marked import WRITTEN, Marked, read_marked
from witbench.finetune.training.data import training_jokes
from witbench.finetune.training.job import RecipeSettings
from witbench.harness import workspace
from witbench.harness.answers.reasoning import without_reasoning
from witbench.harness.answers.segments import Segment, segments_of
from witbench.harness.answers.talk import (
    SCALE,
    WEIGHTS,
    Classifier,
    Evidence,
    Features,
    Request,
    stems,
)
from witbench.harness.data.corpora import starter_file
from witbench.harness.items import Kind
from witbench.harness.tables import read_table
from witbench.harness.text import words

FORMAT = 1
REPLIES = 40_000
_COMMON_STEMS = 150
_FORGOTTEN = 0.12
"""The share of the vocabulary that each reply is read without, as if its talk had new words."""
_JOKE_WEIGHT = 2
"""To cut or refuse a joke counts as so many times worse than to keep some talk."""
_REPEATS_OF_WRITTEN = 4
_C = 1.0
_LEAST_WEIGHT = 8
_LIKE_TALK = re.compile(
    r"\b(?:joke|pun|punchline|funny|laugh|sorry|can'?t|won't|hope|here's|sure|help|mean|word)s?\b"
    r"|шут|анекдот|смешн|не могу|извини|прости|конечно|надеюсь|хотите",
    re.IGNORECASE,
)


def bare_answers() -> list[list[Bare]]:
    """Give a group of requests, with their answers, for each kind of answer and source."""

    def rows(path: Path, *columns: str) -> list[list[str]]:
        return [[row[name] for name in columns] for row in read_table(path, columns).rows]

    def corpus(name: str, kind: Kind) -> list[list[str]]:
        jokes = training_jokes(RecipeSettings(name="talk", base="none", data=name), kind).train
        return [[joke.setup, joke.punchline] for joke in jokes]

    written = Path(str(files("witbench.finetune"))) / "wit" / "model_written"
    groups = []
    for pairs in (
        corpus("colbert", Kind.CONTINUATION),
        rows(written / "en/own-jokes.csv", "setup", "text"),
    ):
        pairs = [[setup, _as_a_sentence(text)] for setup, text in pairs]
        groups += [[(Request(Kind.CONTINUATION, setup), text) for setup, text in pairs]]
        groups += [[_whole(f"{setup} {text}") for setup, text in pairs]]
    for pairs in (
        corpus("koziev", Kind.TOPICAL_JOKE),
        corpus("fun", Kind.TOPICAL_JOKE) + rows(written / "ru/own-jokes.csv", "topic", "text"),
    ):
        groups += [[(Request(Kind.TOPICAL_JOKE, topic, "ru"), text) for topic, text in pairs]]
    puns = rows(starter_file("wordplay_train.csv"), "en", "fr")
    return [*groups, [(Request(Kind.TRANSLATION, en, "fr"), fr) for en, fr in puns]]


def _as_a_sentence(text: str) -> str:
    """The corpus has its punchlines in lower case, which would tell them from talk."""
    text = re.sub(r"(?<=[.?!] )\w|\bi\b", lambda found: found[0].upper(), capitalised(text))
    return text + ".!"[len(text) % 3 == 0] * text[-1].isalnum()


def _whole(text: str) -> Bare:
    """Make it the answer to a request for any joke, for one that starts so, or for its topic."""
    opening, topic = " ".join(text.split()[:2]), max(words(text), key=len, default="")
    requests = [Request(Kind.WHOLE_JOKE), Request(Kind.TOPICAL_JOKE, topic)] * 2
    return [*requests, Request(Kind.WHOLE_JOKE, opening)][len(text) % 5], text


def composed(groups: Sequence[Sequence[Bare]], count: int, draw: random.Random) -> Iterator[Marked]:
    answers = [[text for _, text in group] for group in groups]
    hard = [[bare for bare in group if _LIKE_TALK.search(bare[1])] for group in groups]
    for _ in range(count):
        number = draw.randrange(len(groups))
        is_hard = len(hard[number]) > 200 and draw.random() < 0.35
        bare = draw.choice((hard if is_hard else groups)[number])
        composer = Composer(bare, answers[number], answers[2], draw)
        yield composer.refusal() if draw.random() < 0.3 else composer.reply()
    # Jokes that look like talk are rare, so it takes many plain ones to meet enough of them.
    for number, group in enumerate(groups):
        for bare in draw.sample(group, min(len(group), count // 4)):
            yield Composer(bare, answers[number], answers[2], draw).without_talk()


def vocabulary_of(groups: Sequence[Sequence[Bare]]) -> frozenset[str]:
    """Take the stems of all talk, and the commonest of the jokes."""
    talk = (t for language in ("en", "ru", "fr") for ts in templates(language).values() for t in ts)
    known = {stem for template in talk for word in template.split() for stem in stems(word)}
    for group in groups:
        counts = Counter(stem for _, text in group for stem in stems(text))
        known |= {stem for stem, _ in counts.most_common(_COMMON_STEMS)}
    return frozenset(known)


def decisions(example: Marked, vocabulary: frozenset[str]) -> Iterator[tuple[Features, bool]]:
    """Yield each decision that a right reading of the reply makes."""
    segments = segments_of(without_reasoning(example.reply), example.request.opening)
    span = _span(segments, example.answer or "")
    if not segments or not span:
        return
    evidence = Evidence(segments, example.request, vocabulary)
    yield evidence.refusal(), example.answer is None
    if example.answer is not None:
        start, end = span
        for place in range(min(start + 1, len(segments))):
            yield evidence.preamble(place), place < start
        for place in range(start + 1, min(end + 1, len(segments))):
            yield evidence.afterword(start, place, cut_off=example.cut_off), place == end
        if end < len(segments) and not segments[end].line.bullet:
            # Or else a closing remark could pass for the answer, and the answer for a preamble.
            yield evidence.preamble(end), True


def _span(segments: Sequence[Segment], answer: str) -> tuple[int, int] | None:
    """Find the segments that are the answer, unless it starts or ends inside one."""
    if not (wanted := words(answer)):
        return len(segments), len(segments)
    said = [[] if each.is_part_label else words(each.text) for each in segments]
    for start in range(len(segments)):
        found: list[str] = []
        for end in range(start, len(segments) if said[start] else 0):
            if (found := found + said[end]) == wanted:
                return start, end + 1
    return None


def fit(examples: Iterable[Marked], vocabulary: frozenset[str], draw: random.Random) -> Classifier:
    ordered = sorted(vocabulary)
    kept = round(len(ordered) * (1 - _FORGOTTEN))
    partial = [frozenset(draw.sample(ordered, kept)) for _ in range(200)] + [vocabulary] * 100
    labels: list[bool] = []

    def rows() -> Iterator[Features]:
        for example in examples:
            for features, label in decisions(example, draw.choice(partial)):
                labels.append(label)
                yield features

    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(rows())
    is_common = matrix.getnnz(axis=0) >= 4
    model = LogisticRegression(
        C=_C, fit_intercept=False, class_weight={False: _JOKE_WEIGHT}, solver="liblinear", dual=True
    )
    matrix = matrix[:, is_common]
    model.set_params(random_state=0, tol=0.1).fit(matrix, labels)
    # Whole numbers keep the file short.
    rounded = (round(weight * SCALE) for weight in model.coef_[0])
    weights = zip(vectorizer.get_feature_names_out()[is_common], rounded, strict=True)
    return Classifier(vocabulary, {name: w for name, w in weights if abs(w) >= _LEAST_WEIGHT})


def save(model: Classifier, path: Path) -> None:
    stored = {"version": FORMAT, "vocabulary": sorted(model.vocabulary), "weights": model.weights}
    workspace.write_atomically(path, json.dumps(stored, ensure_ascii=False) + "\n")


def main() -> None:
    groups, draw = bare_answers(), random.Random(0)
    written = list(read_marked(WRITTEN / "replies.txt")) * _REPEATS_OF_WRITTEN
    save(fit([*written, *composed(groups, REPLIES, draw)], vocabulary_of(groups), draw), WEIGHTS)


if __name__ == "__main__":
    main()
