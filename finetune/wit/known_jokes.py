"""Rebuild the hashes behind `recited`, with `python -m witbench.finetune.wit.known_jokes`."""

import numpy as np
from safetensors.numpy import save

from witbench.harness import workspace
from witbench.harness.data.catalogue import CORPORA
from witbench.harness.data.columns import TEXT
from witbench.harness.data.downloads import fetch
from witbench.harness.data.reading import read_rows
from witbench.harness.data.semeval import read_semeval
from witbench.scorers.recited import KNOWN_JOKES, joke_hash

_CORPORA = ("colbert", "puns", "cleancomedy-gold", "koziev", "fun", "cleancomedy-gold-ru")


def known_hashes() -> list[int]:
    rows = [row for name in _CORPORA for row in read_rows(CORPORA[name], TEXT)]
    jokes = [row.cells["text"] for row in rows if row.is_joke]
    jokes += [pun.source for pun in read_semeval(fetch(CORPORA["semeval2017"]).parent)]
    return sorted({found for joke in jokes if (found := joke_hash(joke)) is not None})


if __name__ == "__main__":
    workspace.write_atomically(KNOWN_JOKES, save({"hashes": np.array(known_hashes(), np.uint32)}))
