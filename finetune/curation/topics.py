"""`witbench data topics`."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from witbench.finetune.curation.clusters import find_clusters
from witbench.finetune.curation.inputs import Entry, input_path, main_language, read_input
from witbench.finetune.curation.models import checked_encoder
from witbench.finetune.curation.outputs import jokes_csv, output_path, write_files
from witbench.finetune.curation.topic_table import read_topics, refuse_existing, write_table
from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.items import SUBJECTS, WORDS
from witbench.harness.runs.settings import parse_settings
from witbench.harness.terminal import JsonFlag, tell

Flag = Annotated[bool, Parameter(negative="")]
Report = dict[str, int | str]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Clustering:
    clusters: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 100
    """How many clusters to find."""
    encoder: str | None = None
    """A sentence-transformers model. The default is that of `curate`."""
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0
    """The seed of k-means."""
    model: str | None = None
    """Any Inspect model, to name the topics. Without it, their top words do."""
    model_args: Annotated[list[str] | None, Parameter(name="-M", negative="")] = None
    """An argument of that model, as key=value."""


_DEFAULTS = Clustering()


def topics(
    jokes: Annotated[str, Parameter(name="INPUT")],
    /,
    *,
    table: str,
    clustering: Clustering = _DEFAULTS,
    apply: Flag = False,
    output: str | None = None,
    overwrite: Flag = False,
    as_json: JsonFlag = False,
) -> None:
    """Cluster jokes into a table of topics. Correct it, then give the jokes those with --apply.

    Args:
        jokes: A corpus name, or a file with `text` or with `setup` and `punchline`.
        table: The CSV file of topics. It is never overwritten.
        apply: Read the table, and write the jokes with their topics to --output.
        output: The CSV file of `id`, `topic`, `text` and the input's other columns.
        overwrite: Replace --output if it exists with other content.
    """
    source = input_path(jokes)
    if apply != (output is not None) or (overwrite and not apply):
        raise UserError("--apply needs --output; and --output and --overwrite need --apply.")
    if apply and clustering != _DEFAULTS:
        raise UserError("--apply takes the clusters from the table. Leave out their options.")
    if clustering.model_args and not clustering.model:
        raise UserError("-M does nothing without --model. Add that, or leave this out.")
    entries = [entry for entry in read_input(jokes) if entry.text]
    if output is None:
        report = _propose(entries, output_path(table, [source]), clustering)
    else:
        path = workspace.user_path(table)
        report = _apply(entries, path, output_path(output, [source, path]), overwrite)
    lines = "\n".join(f"{key.replace('_', ' ')}: {value}" for key, value in report.items())
    print(json.dumps(report, indent=1, ensure_ascii=False) if as_json else lines)


def _propose(entries: Sequence[Entry], table: Path, asked: Clustering) -> Report:
    # Here, so that `--help` and `--apply` do without Inspect.
    from witbench.finetune.curation.naming import topic_from_words, topics_from_model
    from witbench.harness.runs.running import opened
    from witbench.harness.runs.suites import SystemSpec

    refuse_existing(table)
    if (language := main_language(entries)) is None:
        raise UserError("The input has no English or Russian text. Check its `text` column.")
    if len(entries) < asked.clusters:
        raise UserError(
            f"{len(entries):,} jokes are too few for {asked.clusters} --clusters. Lower it."
        )
    texts, arguments = [entry.text for entry in entries], parse_settings(asked.model_args)
    system = SystemSpec(model=asked.model, model_args=arguments) if asked.model else None
    with opened(system) if system else nullcontext() as model:
        encoder = checked_encoder(asked.encoder, language, "Name another model with --encoder.")
        vectors = encoder.results(texts, "encoding")
        tell(f"Clustering {len(texts):,} jokes.")
        clusters = find_clusters(texts, vectors, asked.clusters, language, asked.seed)
        replies = topics_from_model(model, clusters, language) if model else [None] * len(clusters)
    named = [
        (reply, str(asked.model)) if reply else (topic_from_words(cluster, language), "words")
        for cluster, reply in zip(clusters, replies, strict=True)
    ]
    write_table(table, entries, clusters, named, f"{encoder.name}@{encoder.weights}")
    report: Report = {"jokes": len(entries), "language": language, "clusters": len(clusters)}
    report["blank_topics"] = sum(not topic for topic, _ in named)
    if system:
        report["unparsable_replies"] = replies.count(None)
    if system and None in replies:
        tell("Where the reply was not a topic, the words name the cluster: see `named_by`.")
    tell("Correct the `topic` column, then give the input and the table with `--apply --output`.")
    return report | {"table": str(table)}


def _apply(entries: Sequence[Entry], table: Path, output: Path, overwrite: bool) -> Report:
    found = zip(entries, read_topics(table, entries), strict=True)
    rows = [(entry, topic) for entry, topic in found if topic]
    if not rows:
        raise UserError(f"Every topic in {table} is blank. Fill in those to keep.")
    kept, named = zip(*rows, strict=True)
    columns = {"id": [e.id for e in kept], "topic": named, "text": [e.text for e in kept]}
    # `topical` would add these to the prompt, and `literal` answers a set-up, not a topic.
    content = jokes_csv(columns, kept, reserved=(*SUBJECTS, *WORDS, "literal"))
    write_files({output: content}, overwrite=overwrite)
    return {
        "jokes": len(rows),
        "dropped": len(entries) - len(rows),
        "topics": len(set(named)),
        "output": str(output),
    }
