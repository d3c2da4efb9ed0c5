"""Tables of test scores."""

import numpy as np
import pandas as pd

from bench.record.entries import STAGES, Refit
from bench.record.folder import Record
from bench.results.scored import Row, Scored
from bench.results.trials import seconds
from wtban.saving import prediction_table
from wtban.stats.intervals import Estimate
from wtban.stats.metrics import OVERALL, Key, calibration_error, threshold_for_specificity

SCORES = ["test_accuracy", "test_balanced_accuracy", "ci_low", "ci_high", "test_auc"]
COLUMNS = ["arm", "role", "n_features", "train_accuracy", *SCORES, "epochs"]
COLUMNS += [f"{stage}_s" for stage in STAGES]


def comparison_tables(scored: Scored) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The headline rows, and every metric of each."""
    headlines, details = [], []
    for role, rows in ("arm", scored.arms), ("control", scored.controls):
        for name, row in rows.items():
            headline = {"arm": name + scored.suffix, "role": role} | _costs(row)
            if row.probabilities is not None:
                estimates = scored.bootstrap.estimates(row.probabilities)
                values = [
                    estimates["accuracy", OVERALL].value,
                    *estimates["balanced_accuracy", OVERALL],
                    estimates["auc", OVERALL].value,
                ]
                headline |= dict(zip(SCORES, values, strict=True))
                if row.outcomes[0].job.shuffle_labels and len(row.probabilities) == 1:
                    # An interval would omit the shuffle's luck.
                    del headline["ci_low"], headline["ci_high"]
                table = metrics_table(estimates, scored.classes)
                error = np.mean([calibration_error(scored.labels, p) for p in row.probabilities])
                table.loc[len(table)] = ["overall", "calibration_error", error, np.nan, np.nan]
                details.append(table.assign(arm=name + scored.suffix)[["arm", *table.columns]])
            headlines.append(headline)
    metrics = pd.concat(details, ignore_index=True) if details else pd.DataFrame()
    return _headlines(headlines), metrics


def untested_comparison(record: Record) -> pd.DataFrame:
    """The size and cost of each arm's best trial, with the test scores blank."""
    rows = {}
    for suffix, task in record.study.deciding_tasks.items():
        for arm in record.study.arms:
            best = record.best_trial(task, arm)
            rows[arm + suffix] = Row([Refit(**dict(best))] if best else [], None)
    return _headlines([{"arm": arm, "role": "arm"} | _costs(row) for arm, row in rows.items()])


def metrics_table(estimates: dict[Key, Estimate], classes: list[str]) -> pd.DataFrame:
    rows = [
        ("overall" if label == OVERALL else classes[label], metric, *estimate)
        for (metric, label), estimate in sorted(estimates.items(), key=lambda item: item[0][1])
    ]
    return pd.DataFrame(rows, columns=["class", "metric", "value", "ci_low", "ci_high"])


def balanced_estimate(scored: Scored, row: Row) -> Estimate:
    if row.probabilities is None:
        return Estimate(np.nan, np.nan, np.nan)
    estimates = scored.bootstrap.estimates(row.probabilities, ranking=False)
    return estimates["balanced_accuracy", OVERALL]


def operating_point_table(scored: Scored) -> pd.DataFrame:
    """Test sensitivity and specificity, at the threshold that gave each arm's best trial the
    space's specificity on validation data."""
    record, rows = scored.record, []
    study = record.study
    for arm, found in scored.by_arm("threshold").items():
        tasks = {outcome.job.task for outcome in found}
        finalists = [outcome for outcome in scored.arms[arm].outcomes if outcome.job.task in tasks]
        probabilities = scored.row(finalists).probabilities
        if probabilities is None or any(outcome.status != "ok" for outcome in found):
            continue
        positive = study.classes.index(str(study.protocol.positive))
        thresholds = np.full(len(scored.labels), np.inf)  # a fold with no model calls none
        for outcome in found:
            task = outcome.job.task
            negative = record.arrays.labels[record.arrays.validation[task]] != positive
            scores = np.array(outcome.probabilities)[negative, positive]
            cut = threshold_for_specificity(scores, study.space.specificity)
            thresholds[scored.tested_in(task)] = cut
        called = np.where(probabilities[..., positive] > thresholds, positive, 1 - positive)
        rates = scored.bootstrap.estimates(np.eye(2)[called], ranking=False)
        for name in "sensitivity", "specificity":
            rows.append((arm, thresholds[thresholds < np.inf].mean(), name, *rates[name, positive]))
    return pd.DataFrame(rows, columns=["arm", "threshold", "metric", "value", "ci_low", "ci_high"])


def predictions_table(scored: Scored) -> pd.DataFrame:
    classes, tables = scored.classes, []
    for outcome in scored.of_kind("finalist") + scored.of_kind("control"):
        if outcome.probabilities:
            job, tested = outcome.job, scored.tested_in(outcome.job.task)
            samples, labels = scored.samples[tested], np.array(classes)[scored.labels[tested]]
            arm = job.arm + scored.suffix
            where = {"number": samples, "task": job.task, "arm": arm, "seed": job.number}
            table = prediction_table(np.array(outcome.probabilities), classes)
            tables.append(pd.DataFrame(where | {"label": labels}).join(table))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _costs(row: Row) -> dict[str, float]:
    return {
        "n_features": np.round(row.mean(lambda fit: fit.n_features)),
        "train_accuracy": row.mean(lambda fit: fit.train_accuracy),
        "epochs": np.round(row.mean(lambda fit: fit.epochs_run)),
    } | pd.DataFrame(map(seconds, row.outcomes)).mean().to_dict()


def _headlines(rows: list[dict]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=COLUMNS).astype({"n_features": "Int64", "epochs": "Int64"})
