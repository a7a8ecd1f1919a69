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
from sentence_transformers import SentenceTransformer
from timing import main, program

from witbench.harness import statistics, workspace
from witbench.harness.answers import Answer
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.puns import select_puns
from witbench.harness.measures import SCORERS
from witbench.harness.models.hub import model_folder
from witbench.scorers import copying, diversity, rankgen, success
from witbench.scorers.encoders import DEFAULT_ENCODER
from witbench.scorers.encoders.encoder import shared_encoder
from witbench.scorers.encoders.heads import load_heads
from witbench.scorers.translation import overlap
from witbench.tasks.assembly import BATCH
from witbench.tasks.punchline import to_items

VERDICTS = (0, 1, 3)


def default_scorers(scaled):
    """The peer does only the encoding that `success` and `rankgen` need, and none of the rules."""
    jokes = select_jokes("colbert", "train").jokes
    items, others = to_items(jokes[: scaled(5000)]), reversed(jokes)
    answers = [Answer(item, joke.punchline) for item, joke in zip(items, others, strict=False)]
    heads = load_heads(success.built_in_heads())
    peer, encoder = (
        SentenceTransformer(str(model_folder(DEFAULT_ENCODER))),
        shared_encoder(DEFAULT_ENCODER),
    )

    def ours():
        encoder._readings.clear()
        for start in range(0, len(answers), BATCH):
            batch = answers[start : start + BATCH]
            success.judge(heads, batch)
            rankgen._judge(DEFAULT_ENCODER, "", batch)
            for answer in batch:
                copying._facts(answer)
                diversity.sameness(answer)

    def separately():
        setups, outputs = [item.plain for item in items], [answer.text for answer in answers]
        whole = list(map(" ".join, zip(setups, outputs, strict=True)))
        for texts in (setups, outputs, whole, setups, [i.references[0] for i in items], outputs):
            peer.encode(texts, batch_size=128)

    return None, {"witbench": ours, "sentence-transformers": separately}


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
            facts["success"] |= {check: draws.random() < 0.7 for check in success.CHECKS}
            facts["success"]["passed"] = draws.random() < 0.5
            facts["diversity"]["words"] = other.output.completion
            facts["rankgen"]["output"] = other.scores["rankgen"].metadata["reference"]
        write_eval_log(log, path := Path(f"copies/{number}.eval").resolve())
        paths.append(path)
    return paths


if __name__ == "__main__":
    os.environ["WITBENCH_DATA"] = str(workspace.corpora())
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["WITBENCH_HOME"] = scratch
        rows = (default_scorers, bleu_bootstrap, help_text, board_of_50, check)
        main(__doc__, {row.__name__: row for row in rows})
