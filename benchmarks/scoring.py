"""Scoring and statistics against their peers, and the commands that only read logs."""

import os
import random
import shutil
import tempfile
from functools import partial
from pathlib import Path

import inspect_ai
import numpy as np
from inspect_ai.log import read_eval_log, write_eval_log
from sacrebleu import BLEU
from sacrebleu.significance import PairedTest
from timing import main, program
from transformers import pipeline

from witbench.harness import statistics, workspace
from witbench.harness.answers import Answer
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.puns import select_puns
from witbench.harness.measures import SCORERS
from witbench.harness.runs.asking import BATCH
from witbench.scorers import wit
from witbench.scorers.checks.form import CHECKS
from witbench.scorers.joke_model import bare, find_joke_model
from witbench.scorers.joke_model.network import load_merged, shared_network
from witbench.scorers.translation import overlap
from witbench.tasks.punchline import to_items

VERDICTS = (0, 1, 3)


def wit_scorer(scaled):
    """The peer runs the same model on the same words, and none of the checks of form."""
    jokes = select_jokes("colbert", "train").jokes
    items, others = to_items(jokes[: scaled(5000)]), reversed(jokes)
    answers = [Answer(item, joke.punchline) for item, joke in zip(items, others, strict=False)]
    model = find_joke_model(None, "en")
    network = shared_network(model)
    merged, tokenizer = load_merged(model)
    peer = pipeline("text-classification", model=merged, tokenizer=tokenizer)
    texts = [f"{bare(a.item.plain)}{tokenizer.sep_token}{bare(a.text)}" for a in answers]

    def ours():
        network._known.clear()
        for start in range(0, len(answers), BATCH):
            wit.judge(model, answers[start : start + BATCH])

    return None, {"witbench": ours, "pipeline": lambda: peer(texts, batch_size=32) and None}


def bleu_bootstrap(scaled):
    """From texts to a p-value, with as many resamples on both sides."""
    draws, known = random.Random(0), select_puns("starter", None, "fr").puns
    references = [draws.choice(known).references[0] for _ in range(scaled(5000))]
    systems = {
        name: [" ".join(w for w in text.split() if draws.random() < 0.8) for text in references]
        for name in "ab"
    }

    def ours():
        statistics._kept_figures.cache_clear()
        (measure,), metric = SCORERS["bleu"].measures, overlap._metric("bleu")
        rows = [metric._extract_corpus_statistics(s, [references]) for s in systems.values()]
        statistics.paired(measure, *(np.array(each, float) for each in rows))

    def theirs():
        metrics = {"BLEU": BLEU(references=[references])}
        PairedTest(list(systems.items()), metrics, None, "bs", statistics.RESAMPLES)()

    return None, {"witbench": ours, "sacreBLEU": theirs}


def help_text(scaled):
    return None, {"witbench": partial(program, "witbench", "--help")}


def board_of_50(scaled):
    return None, {
        "witbench": partial(program, "witbench", "leaderboard", *_logs(scaled(50)), "--no-controls")
    }


def check(scaled):
    old, new = _logs(2)
    line = ("witbench", "check", new, "--baseline", old)
    return None, {"witbench": partial(program, *line, statuses=VERDICTS)}


def _logs(count):
    """From one real run of 300 items. Each copy differs, or a board would compute it once."""
    if not Path("run").exists():
        inspect_ai.eval("witbench/punchline", "control/reference", log_dir="run", display="none")
    log, paths = read_eval_log(next(Path("run").glob("*.eval"))), []
    shutil.rmtree("copies", ignore_errors=True)
    for number in range(count):
        log.eval.model, draws = f"replay/copy-{number}", random.Random(number)
        for sample in log.samples:
            facts = {name: score.metadata for name, score in sample.scores.items()}
            other = draws.choice(log.samples)
            facts["success"] |= {check.name: draws.random() < 0.7 for check in CHECKS}
            facts["success"]["passed"] = draws.random() < 0.5
            facts["diversity"]["words"] = other.output.completion
            facts["wit"]["passed"] = draws.random() < 0.3
        write_eval_log(log, path := Path(f"copies/{number}.eval").resolve())
        paths.append(path)
    return paths


if __name__ == "__main__":
    os.environ["WITBENCH_DATA"] = str(workspace.corpora())
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["WITBENCH_HOME"] = scratch
        rows = (wit_scorer, bleu_bootstrap, help_text, board_of_50, check)
        main(__doc__, {row.__name__: row for row in rows})
