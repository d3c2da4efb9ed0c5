"""The results in plain sentences."""

import numpy as np
import pandas as pd

from bench.results.comparison import balanced_estimate
from bench.results.scored import Scored
from wtban.stats.intervals import Estimate
from wtban.steps import Params

UNTESTED = (
    "The test set has not been scored. Validation scores chose the best trials, so they "
    "overstate performance. Run the study to its end, without --no-test, to score it."
)


def verdict(scored: Scored, pairs: pd.DataFrame) -> list[str]:
    if scored.winner is None:
        return ["No trial selected any feature, so there is no winner."]
    arm, margin = scored.winner.job.arm, scored.record.study.space.margin
    sentences = [f"{arm} won on validation data. {performance(scored)}"]
    for pair in pairs[(pairs["first"] == arm) & pairs["second"].isin(scored.arms)].itertuples():
        claim = {
            "better": f"{arm} is better than {pair.second}",
            "worse": f"{arm} is worse than {pair.second} on the test data",
            "equivalent": f"{arm} and {pair.second} are equivalent within {margin * 100:g} points",
            "inconclusive": f"{arm} against {pair.second} is inconclusive",
        }[pair.verdict]
        ratio = f"{pair.cost_ratio:.2f}" if pair.cost_ratio < 10 else f"{pair.cost_ratio:.0f}"
        sentences.append(
            f"{claim}: {pair.difference * 100:+.1f} points (95% interval {pair.ci_low * 100:+.1f} "
            f"to {pair.ci_high * 100:+.1f}), at {ratio} times the cost."
        )
    return sentences


def two_class(scored: Scored) -> str:
    pair = f"On {' against '.join(scored.classes)} alone"
    if scored.winner is None:
        return f"{pair}, no trial selected any feature."
    return f"{pair}, {scored.winner.job.arm} won on validation data. {performance(scored)}"


def performance(scored: Scored) -> str:
    estimate = balanced_estimate(scored, scored.whole_search())
    if np.isnan(estimate.value):
        return "Its refits gave no test score."
    if scored.nested:
        column = scored.record.study.protocol.hold_out
        how = (
            f"Tested on each {column} in turn"
            if column
            else f"Nested in {len(scored.tests)} outer folds"
        )
        return f"{how}, the whole search has a balanced accuracy of {_interval(estimate)}."
    tested = f"{len(scored.labels)} test {scored.record.study.noun}"
    return f"Its balanced accuracy on {tested} is {_interval(estimate)}."


def describe_params(params: Params) -> str:
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in params.items()
    )


def _interval(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} (95% interval {estimate.low:.1%} to {estimate.high:.1%})"
