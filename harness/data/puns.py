"""Puns by corpus name or by paths, and their splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.data.catalogue import CORPORA
from witbench.harness.data.corpora import STARTER, data_file, starter_file
from witbench.harness.data.downloads import fetch
from witbench.harness.data.joker_files import Pun, PunFiles, read_puns
from witbench.harness.data.semeval import read_semeval
from witbench.harness.data.splits import check_split, split_of
from witbench.harness.errors import UserError
from witbench.harness.items import Kind
from witbench.harness.tables.headers import file_of

SEMEVAL = "semeval2017"
_STARTER_FILES = {STARTER: "wordplay.csv", "starter-train": "wordplay_train.csv"}


@dataclass(frozen=True)
class PunSelection:
    puns: list[Pun]
    left_out: dict[str, list[str]]
    label: str
    sources: list[str]
    """The corpus's name, or the files' full paths."""


def select_puns(
    data: str | Sequence[str], split: str | None, language: str, *, whole: bool = False
) -> PunSelection:
    """Select what `-T data=` and `-T split=` name. Untranslated puns stay only if all are so.

    A corpus gives its test split by default, and every split with `whole`.
    """
    check_split(split)
    sources = pun_sources(data)
    found, label = load_puns(sources, language), " + ".join(Path(s).name for s in sources)
    label += " (model-written)" * (sources[0] in _STARTER_FILES)
    puns, left_out = found.puns, dict(found.left_out)
    if any(pun.references for pun in puns):
        left_out["have no translation"] = [pun.id for pun in puns if not pun.references]
        puns = [pun for pun in puns if pun.references]
    if split := split or ("test" if sources == [SEMEVAL] and not whole else None):
        label += f" {split}"
        if not (puns := puns_in_split(puns, split, sources)):
            raise UserError(f"There are no puns in {label}. Leave out `split`.")
    return PunSelection(puns, left_out, label, sources)


def pun_sources(data: str | Sequence[str]) -> list[str]:
    """One name, or any number of files: as a list, or with commas between them."""
    names = [str(name) for name in data] if isinstance(data, list | tuple) else [str(data)]
    if names[0] == "joker":
        raise UserError(
            "JOKER's data may not be passed on, so witbench has none. Give your own copies, "
            "translations and annotations, as FIRST,SECOND."
        )
    if len(names) == 1 and names[0] in (*_STARTER_FILES, SEMEVAL):
        return names
    whole = ",".join(names)
    listed = [whole] if _is_one_file(whole) else whole.split(",")
    return [str(data_file(name.strip(), Kind.TRANSLATION)) for name in listed]


def _is_one_file(name: str) -> bool:
    """A comma may be part of a file's name, but after a named column it starts the next file."""
    return "," not in name.partition("::")[2] and file_of(workspace.user_path(name)).is_file()


def load_puns(sources: Sequence[str], language: str) -> PunFiles:
    if sources[0] == SEMEVAL:
        return PunFiles(read_semeval(fetch(CORPORA[SEMEVAL]).parent))
    if sources[0] not in _STARTER_FILES:
        return read_puns([Path(source) for source in sources], language)
    found = read_puns([starter_file(_STARTER_FILES[sources[0]])], "fr")
    if language == "fr":
        return found
    return PunFiles(
        [Pun(p.source, p.rows, [], [], p.location, p.interpretation) for p in found.puns]
    )


def puns_in_split(puns: Sequence[Pun], split: str, sources: Sequence[str]) -> list[Pun]:
    if sources[0] == STARTER:
        return list(puns) if split == "test" else []
    return [pun for pun in puns if split_of(pun.source) == split]
