"""The options of `witbench data curate`, whose defaults are CleanComedy's."""

from dataclasses import dataclass, fields
from typing import Annotated

from cyclopts import Parameter, validators

from witbench.finetune.curation.inputs import Language
from witbench.harness.errors import UserError
from witbench.scorers.encoders.classifiers import TOXIC_FROM

SIMILARITIES = {"en": 0.7, "ru": 0.923}
# CleanComedy put Russian to the English model too. Its author's multilingual one stands in.
ZERO_SHOT_MODELS = {
    "en": "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
    "ru": "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
}

_OPTIONS_OF = {
    "language": (),
    "length": ("min_length", "max_length"),
    "split": (),
    "exact": (),
    "semantic": ("encoder", "similarity"),
    "toxicity": ("toxicity_model", "toxicity_threshold"),
    "sensitive": ("sensitive_model", "sensitive_labels"),
}
_POSITIVE = Parameter(validator=validators.Number(gte=1))
_FRACTION = Parameter(validator=validators.Number(gt=0, lte=1))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options:
    language: Language = "en"
    skip: Annotated[tuple[str, ...], Parameter(negative="")] = ()
    """Steps to turn off, with commas: language, length, split, exact, semantic, toxicity,
    sensitive."""
    limit: Annotated[int | None, _POSITIVE] = None
    """Put only a sample of this many jokes to the models."""
    seed: int = 0
    """The seed of the sample that --limit draws."""
    min_length: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 30
    """Drop jokes of fewer characters."""
    max_length: Annotated[int, _POSITIVE] = 150
    """Drop jokes of more characters."""
    encoder: str | None = None
    """The sentence-transformers model that finds semantic duplicates."""
    similarity: Annotated[float | None, _FRACTION] = None
    """The cosine of a duplicate: 0.7 for English and 0.923 for Russian."""
    toxicity_model: str | None = None
    """A classifier with a label `toxic`, in place of Detoxify's."""
    toxicity_threshold: Annotated[float, _FRACTION] = TOXIC_FROM
    """The toxicity from which a joke is dropped."""
    sensitive_model: str | None = None
    """The entailment model that finds sensitive topics."""
    sensitive_labels: str = "politics,racist,offending,drugs,alcohol"
    """The topics to drop, with commas."""

    @property
    def skipped(self) -> list[str]:
        return listed(",".join(self.skip))

    @property
    def splits_jokes(self) -> bool:
        return self.language == "en" and "split" not in self.skipped

    def check(self) -> None:
        changed = {f.name for f in fields(self) if getattr(self, f.name) != f.default}
        for step in self.skipped:
            if step not in _OPTIONS_OF:
                raise UserError(
                    f"There is no step {step!r}. Skip any of: {', '.join(_OPTIONS_OF)}."
                )
            if unused := changed.intersection(_OPTIONS_OF[step]):
                option = min(unused).replace("_", "-")
                raise UserError(f"--{option} does nothing with `--skip {step}`. Leave one out.")
        if "seed" in changed and self.limit is None:
            raise UserError("--seed does nothing without --limit. Add that, or leave this out.")
        if self.min_length > self.max_length:
            raise UserError(f"--min-length is over --max-length ({self.max_length}). Change one.")


def listed(names: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, names.split(",")))))
