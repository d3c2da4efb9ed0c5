"""The results in plain sentences."""

import numpy as np

from bench.record.folder import best_first
from bench.results.comparison import balanced_estimate
from bench.results.display import shown, times
from bench.results.pairs import judge
from bench.results.scored import Scored
from bench.search.estimate import duration
from bench.study.controls import MATCHED
from bench.study.description import Study
from bench.study.splitting import OUTER_FOLDS
from wtban.stats.intervals import Estimate
from wtban.stats.paired import Difference, half_width_over_folds
from wtban.steps import Params

OTHER_SIZE = 1.5  # as a ratio of numbers of features
UNTESTED = (
    "The test set has not been scored. Validation scores chose the best trials, so they "
    "overstate performance. Run the study to its end, without --no-test, to score it."
)
NOTHING_LOCKED = (
    "With outer folds, every sample takes part in some search. To compare spaces while a test set "
    "stays unseen, give --test-size."
)


def untested(study: Study) -> list[str]:
    return [UNTESTED, NOTHING_LOCKED] if study.test_sets > 1 else [UNTESTED]


def verdict(scored: Scored, differences: dict[tuple[str, str], Difference]) -> list[str]:
    """On the arms, each at its own best size."""
    if scored.winner is None:
        if scored.whole_search().probabilities is None:
            return ["No trial selected any feature, so there is no winner."]
        return [
            "On all the data, no trial selected any feature, so there is no winner. "
            + performance(scored)
        ]
    arm, rows = scored.winner.job.arm, scored.arms | scored.controls
    rivals = [(a, b) for a, b in differences if a == arm and b in scored.arms]
    sentences = [f"{_choice(scored)} {performance(scored)}"]
    sentences += [_comparison(scored, *pair, differences[pair]) for pair in rivals]
    widths = [rows[name].mean(lambda fit: fit.n_features) for pair in rivals for name in pair]
    if widths and max(widths) > OTHER_SIZE * min(widths):
        sentences.append(
            "These arms differ in size, so their differences are not the methods' alone."
        )
        if (sizes := scored.record.study.space.size_controls) and (
            pair := (sizes.arm, MATCHED)
        ) in differences:
            sentences[-1] += (
                f" With ANOVA at the same size, {_comparison(scored, *pair, differences[pair])}"
            )
    margin = scored.record.study.space.margin
    unsettled = [differences[p] for p in rivals if judge(differences[p], margin) == "inconclusive"]
    return sentences + _with_outer_folds(scored, unsettled)


def _choice(scored: Scored) -> str:
    winner = scored.winner
    assert winner
    tied = [
        trial.job.arm
        for trial in best_first(scored.finalists)
        if (trial.job.task, trial.val_balanced_accuracy)
        == (winner.job.task, winner.val_balanced_accuracy)
    ]
    if len(scored.arms) == 1:
        return f"{winner.job.arm} is the only arm."
    if len(tied) == 1:
        return f"{winner.job.arm} won on validation data."
    return (
        f"{' and '.join(tied)} tied on validation data; {tied[0]} is taken for its earlier trial."
    )


def _comparison(scored: Scored, first: str, second: str, difference: Difference) -> str:
    rows, margin = scored.arms | scored.controls, scored.record.study.space.margin
    claim = {
        "better": f"{first} is better than {second}",
        "worse": f"{first} is worse than {second} on the test data",
        "equivalent": f"{first} and {second} are equivalent within {margin * 100:g} points",
        "inconclusive": f"{first} against {second} is inconclusive",
    }[judge(difference, margin)]
    costs = [rows[name].mean(lambda fit: fit.cost_s) for name in (first, second)]
    widths = [rows[name].mean(lambda fit: fit.n_features) for name in (first, second)]
    value, low, high = (100 * number for number in difference[:3])
    return (
        f"{claim}: {value:+z.1f} points (95% interval {low:+.1f} to {high:+.1f}), with "
        f"{widths[0]:,.0f} features against {widths[1]:,.0f}, at {times(costs[0] / costs[1])} the "
        "cost."
    )


def _with_outer_folds(scored: Scored, unsettled: list[Difference]) -> list[str]:
    record = scored.record
    if not unsettled or scored.nested or "test" in record.study.own_splits:
        return []
    widest = max(unsettled, key=lambda difference: difference.high - difference.low)
    reach = half_width_over_folds(widest, len(scored.labels) / len(record.arrays.labels))
    seconds = (OUTER_FOLDS + 1) * sum(outcome.spent_s for outcome in record.outcomes.values())
    return [
        f"With --outer-folds {OUTER_FOLDS}, intervals of ±{50 * (widest.high - widest.low):.1f} "
        f"points would narrow to about ±{100 * reach:.1f}. That takes about {OUTER_FOLDS + 1} "
        f"times as long: {duration(seconds)} of work, shared among the workers."
    ]


def two_class(scored: Scored) -> str:
    pair = f"On {' against '.join(scored.classes)} alone"
    if scored.winner is None:
        return f"{pair}, no trial selected any feature."
    return f"{pair}, {_choice(scored)} {performance(scored)}"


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
    return ", ".join(f"{name}={shown(value)}" for name, value in params.items())


def _interval(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} (95% interval {estimate.low:.1%} to {estimate.high:.1%})"
