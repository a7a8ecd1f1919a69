"""The puns of SemEval-2017 Task 7, from tokens back to text."""

import re
from pathlib import Path
from xml.etree import ElementTree

from witbench.harness.data.joker_files import Pun

_SPACING = [
    (r"' '|` `", '"'),
    (r"(?<=\w) ' (?=(?:s|t|m|d|re|ve|ll)\b)", "'"),
    (r"(?<=\w) - (?=\w)", "-"),
    (r" (?=[.,;:!?)])|(?<=\() ", ""),
    (r'" ?([^"]*?) ?"', r'"\1"'),
]


def read_semeval(folder: Path) -> list[Pun]:
    """The interpretation is the two lemmas, as in JOKER's `call/call`."""
    puns = []
    for kind in ("homographic", "heterographic"):
        path = folder / f"subtask3-{kind}-test.xml"
        texts = {text.get("id"): text for text in ElementTree.parse(path).getroot()}
        for line in path.with_suffix(".gold").read_text("utf-8").splitlines():
            word_id, *senses = line.split()
            text_id = word_id.rpartition("_")[0]
            tokens = {word.get("id"): word.text or "" for word in texts[text_id]}
            source = untokenised(" ".join(tokens.values()))
            lemmas = "/".join(sense.partition("%")[0].replace("_", " ") for sense in senses)
            puns.append(
                Pun(source, {text_id: source}, location=tokens[word_id], interpretation=lemmas)
            )
    return puns


def untokenised(text: str) -> str:
    for pattern, replacement in _SPACING:
        text = re.sub(pattern, replacement, text)
    return text
