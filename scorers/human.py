"""People's stored ratings of each output, copied into its log."""

import math
from statistics import fmean
from typing import Any

from inspect_ai.scorer import Metric, SampleScore, Scorer, Value, metric, scorer

from witbench.harness.answers import Answer
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import plain_errors, rescorable
from witbench.harness.measures import SCORERS, ScorerDefinition
from witbench.harness.ratings.scales import FUNNINESS, SUCCESSFUL, scale_named
from witbench.scorers.wrapper import in_batches

VERSION = 1


@metric(scores="unreduced")
def mean_rating() -> Metric:
    """Failed outputs count as the worst, in their share of the whole run."""

    def compute(scores: list[SampleScore]) -> Value:
        facts = [sample.score.metadata or {} for sample in scores]
        rated = [each["mean"] for each in facts if each.get("ratings")]
        failed = [each["mean"] for each in facts if each.get("failed")]
        mean = (
            (fmean(rated) * (len(facts) - len(failed)) + sum(failed)) / len(facts)
            if rated
            else math.nan
        )
        return {"human_mean": mean, "human_outputs": len(rated)}

    return compute


@rescorable
@scorer(metrics=[mean_rating()])
def human(scale: str | None = None, question: str | None = None) -> Scorer:
    """The mean rating of exactly this output, on the ratings' own scale.

    Args:
        scale: Needed only where ratings on several are stored.
        question: The default is funniness, or `successful` of JOKER's judgements.
    """
    from witbench.harness.ratings.analysis.board import keys_of, pools

    with plain_errors():
        found = {
            kind: pool
            for kind, pool in pools().items()
            if kind[1] in ([question] if question else [FUNNINESS, SUCCESSFUL])
            and (not scale or kind[0] == scale_named(str(scale)).name)
        }
        if not found:
            raise UserError("No such ratings are stored. Add them with `witbench ratings import`.")
        if len(found) > 1:
            scales = ", ".join(name for name, _ in found)
            raise UserError(f"Ratings on {scales} are stored. Choose with -S scale=NAME.")
    (scale_name, asked), pool = found.popitem()
    worst = scale_named(scale_name).worst(asked)

    def facts(answer: Answer) -> dict[str, Any]:
        if answer.failure:
            return {"value": {"mean": worst}, "mean": worst, "failed": True}
        values = [
            1 - rating.value if rating.rival_key == key else rating.value
            for key in keys_of(answer)
            for rating in pool.ratings.get(key, [])
        ]
        if not values:
            # A bare NaN would hide the output from the metric, which needs the run's size.
            return {"value": {"mean": math.nan}, "explanation": "Nobody has rated this text."}
        return {"value": {"mean": fmean(values)}, "mean": fmean(values), "ratings": values}

    signature = f"human:{VERSION} scale:{scale_name} question:{asked}"
    return in_batches(lambda answers: [facts(answer) for answer in answers], signature)


# It has no measures: boards read the store itself, which knows the raters and is never behind.
SCORERS["human"] = ScorerDefinition(human, ())
