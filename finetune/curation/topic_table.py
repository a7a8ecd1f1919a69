"""The table of topics that a user corrects, and the file of members that it points to."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from witbench.finetune.curation.clusters import EXAMPLES, Cluster
from witbench.finetune.curation.inputs import Entry
from witbench.finetune.curation.outputs import as_csv
from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.tables import Row, read_table
from witbench.harness.text import normalise, one_line

_HEADER = ["cluster", "topic", "size", "words", *(f"example{n + 1}" for n in range(EXAMPLES))]
_HEADER += ["named_by", "members"]


class Members(BaseModel):
    """The jokes of each cluster. They are stored, since k-means can differ between machines."""

    format_version: Literal[1] = 1
    jokes: str
    """A hash of the ids and texts that were clustered."""
    encoder: str
    clusters: dict[str, list[int]]

    @property
    def file_name(self) -> str:
        """The name is a hash of the content, so a renamed table still finds its own members."""
        return f"clusters-{digest(self.model_dump())}.json"


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise UserError(
            f"{path} exists and may hold your corrections, so it is never overwritten. "
            "Use it with `--apply --output FILE`, or give another --table."
        )


def write_table(
    path: Path,
    entries: Sequence[Entry],
    clusters: Sequence[Cluster],
    topics: Sequence[tuple[str, str]],
    encoder: str,
) -> None:
    """`topics` has each cluster's topic and what named it."""
    # With a letter in front, a spreadsheet leaves the name as it is.
    named = {f"c{number:03}": cluster for number, cluster in enumerate(clusters, 1)}
    places = {name: cluster.members for name, cluster in named.items()}
    members = Members(jokes=_fingerprint(entries), encoder=encoder, clusters=places)
    rows = []
    for (name, cluster), (topic, named_by) in zip(named.items(), topics, strict=True):
        examples = (cluster.examples + [""] * EXAMPLES)[:EXAMPLES]
        about = [str(len(cluster.members)), ", ".join(cluster.words), *examples]
        rows.append([name, topic, *about, named_by, members.file_name])
    refuse_existing(path)
    workspace.write_atomically(path.with_name(members.file_name), members.model_dump_json())
    workspace.write_atomically(path, as_csv(_HEADER, rows))


def read_topics(path: Path, entries: Sequence[Entry]) -> list[str]:
    """The topic of each joke; blank where its cluster was dropped."""
    rows = read_table(path, ("cluster", "topic", "members")).rows
    members = _read_members(path, rows)
    if members.jokes != _fingerprint(entries):
        raise UserError(
            f"{path} was made from other jokes than this input holds now. Give the input as it "
            "was, or make a new table."
        )
    _check_clusters(path, [row["cluster"].lower() for row in rows], members)
    topics = [""] * len(entries)
    spellings = {"": ""}
    for row in sorted(rows, key=lambda row: row["cluster"].lower()):
        topic = spellings.setdefault(normalise(row["topic"]), one_line(row["topic"]))
        for place in members.clusters[row["cluster"].lower()]:
            topics[place] = topic
    return topics


def _fingerprint(entries: Sequence[Entry]) -> str:
    return digest([[entry.id, entry.text] for entry in entries])


def _read_members(table: Path, rows: Sequence[Row]) -> Members:
    name, *others = {row["members"].lower() for row in rows} - {""} or {""}
    if others or not re.fullmatch(r"clusters-[0-9a-f]{12}\.json", name):
        raise UserError(f"{table}: the `members` column was changed. Put it back as it was.")
    path = table.with_name(name)
    if not path.is_file():
        raise UserError(f"{name} was written with {table.name}. Put it in {table.parent}.")
    try:
        members = Members.model_validate_json(path.read_bytes())
    except ValidationError:
        members = None
    if members is None or members.file_name != name:
        raise UserError(f"{path} is damaged, or from a newer witbench. Make a new table.")
    return members


def _check_clusters(path: Path, names: Sequence[str], members: Members) -> None:
    if unknown := set(names) - members.clusters.keys():
        raise UserError(f"{path}: there is no cluster {min(unknown)!r}. Change only the topics.")
    for name in members.clusters:
        if (count := names.count(name)) != 1:
            raise UserError(
                f"{path} has {count} rows for cluster {name}. Keep one row for each; to drop a "
                "cluster, leave its topic blank."
            )
