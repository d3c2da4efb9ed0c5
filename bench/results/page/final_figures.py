"""Figures of the finalists and controls. Their scores are test scores."""

import numpy as np
from sklearn.metrics import confusion_matrix, roc_curve

from bench.results.curves import METRICS
from bench.results.display import heading
from bench.results.equal_k import NAMES
from bench.results.page.canvas import GREY, Figure, colour, panels, percent
from bench.results.selections import density_map
from bench.results.summary import Results
from bench.study.equal_k import RANDOM
from wtban.stats.metrics import reliability

SCORE = "Test balanced accuracy"
MOST_LABELLED_CLASSES = 10


def intervals(results: Results) -> Figure | None:
    table = results.comparison.dropna(subset="test_balanced_accuracy")
    if table.empty:
        return None
    arms = results.record.study.arms
    shades = {arm + p.suffix: colour(n) for p in results.panels for n, arm in enumerate(arms)}
    chance = {name + p.suffix: p.chance for p in results.panels for name in p.arms | p.controls}
    figure, (scores, costs) = panels(2, height=1 + 0.26 * len(table))
    for place, row in enumerate(table.itertuples()):
        shade = shades.get(row.arm, GREY)
        scores.plot([chance[row.arm]] * 2, [place - 0.5, place + 0.5], ":", color=GREY)
        scores.plot([row.ci_low, row.ci_high], [place, place], color=shade)
        scores.plot(row.test_balanced_accuracy, place, "o", color=shade)
        bar = costs.barh(place, row.features_s + row.select_s + row.train_s, 0.6, color=shade)
        costs.bar_label(bar, [f" {row.n_features:,} features"], color=GREY)
    limits = len(table) - 0.5, -0.5
    scores.set(xlabel=f"{SCORE} (dotted: chance)", ylim=limits)
    scores.set_yticks(range(len(table)), table["arm"])
    costs.set(xlabel="Seconds per fit", ylim=limits, yticks=[])
    costs.margins(x=0.3)
    percent(scores.xaxis)
    return figure


def equal_k(results: Results) -> Figure | None:
    if "equal_k" not in results.tables:
        return None
    table, arms = results.tables["equal_k"], results.record.study.arms
    figure, (scores, differences, costs) = panels(3)
    others = iter(range(len(arms), len(arms) + table["selector"].nunique()))
    for selector, part in table.groupby("selector", sort=False):
        place = arms.index(selector) if selector in arms else next(others)
        k, shade = part["k"], GREY if selector == RANDOM else colour(place)
        line, band = (
            {"color": shade, "marker": "o", "ms": 4},
            {"color": shade, "alpha": 0.12, "lw": 0},
        )
        label = NAMES.get(selector, selector).removeprefix("the ")
        scores.plot(k, part["test_balanced_accuracy"], label=label, **line)
        scores.fill_between(k, part["ci_low"], part["ci_high"], **band)
        differences.plot(k, 100 * part["difference"].fillna(0), **line)
        differences.fill_between(
            k, 100 * part["difference_low"], 100 * part["difference_high"], **band
        )
        costs.plot(k, part["select_s"], **line)
    labels = SCORE, "Difference from ANOVA (points)", "Seconds to select"
    sizes = sorted(set(table["k"]))
    for axes, label in zip((scores, differences, costs), labels, strict=True):
        axes.set(xlabel="Features", ylabel=label, xscale="log")
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
    percent(scores.yaxis)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def learning_curves(results: Results) -> Figure | None:
    if (runs := results.tables.get("learning_curve_runs")) is None:
        return None
    figure, (*all_axes, key) = panels(len(METRICS) + 1)
    sizes = sorted(runs["size"].unique())
    for axes, metric in zip(all_axes, METRICS, strict=True):
        for arm, part in runs.groupby("arm", sort=False):
            mean, sd = (part.groupby("size")[metric].agg(name) for name in ("mean", "std"))
            shade = colour(results.record.study.arms.index(arm))
            axes.plot(mean.index, mean, ".-", color=shade, label=arm)
            axes.fill_between(
                mean.index, mean - sd, (mean + sd).clip(upper=1), color=shade, alpha=0.12, lw=0
            )
        axes.set(xlabel="Training and validation size", title=heading(metric), xscale="log")
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
    key.legend(*all_axes[0].get_legend_handles_labels(), loc="center")
    key.set_axis_off()
    return figure


def confusion(results: Results) -> Figure | None:
    if not (arms := _predictions(results)):
        return None
    figure, all_axes = panels(len(arms), height=3.4)
    for axes, (arm, (labels, probabilities, classes)) in zip(all_axes, arms.items(), strict=True):
        shares = confusion_matrix(labels, probabilities.argmax(axis=1), normalize="true")
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        axes.set(title=arm, xlabel="Predicted", ylabel="True")
        if len(classes) <= MOST_LABELLED_CLASSES:
            axes.set_xticks(range(len(classes)), classes, rotation=30, ha="right")
            axes.set_yticks(range(len(classes)), classes)
            for (row, column), share in np.ndenumerate(shares):
                shade = "white" if share > 0.6 else "black"
                axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=shade)
    return figure


def roc(results: Results) -> Figure | None:
    if not (arms := _predictions(results)):
        return None
    figure, all_axes = panels(len(arms))
    for axes, (arm, (labels, probabilities, classes)) in zip(all_axes, arms.items(), strict=True):
        lines = [
            axes.plot(*roc_curve(labels == label, probabilities[:, label])[:2])[0]
            for label in range(len(classes))
        ]
        axes.plot([0, 1], [0, 1], ":", color=GREY)
        axes.set(title=arm, xlabel="1 − specificity", ylabel="Sensitivity")
        if len(classes) <= MOST_LABELLED_CLASSES:
            axes.legend(lines, classes, loc="lower right")
    return figure


def calibration(results: Results) -> Figure | None:
    if not (arms := _predictions(results)):
        return None
    figure, [axes] = panels(1)
    for index, arm in enumerate(results.record.study.arms):
        if arm not in arms:
            continue
        confidence, accuracy, share = reliability(*arms[arm][:2]).T
        shade = colour(index)
        axes.plot(confidence, accuracy, color=shade, label=arm, linewidth=1)
        axes.scatter(confidence, accuracy, 4 + 120 * share, shade)
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.set(xlabel="Confidence", ylabel="Accuracy")
    axes.legend()
    return figure


def locations(results: Results) -> Figure | None:
    if not (traced := [s for s in results.selections if s.features is not None]):
        return None
    arrays = results.record.arrays
    figure, all_axes = panels(len(traced), height=3.4)
    for axes, selection in zip(all_axes, traced, strict=True):
        density = density_map(selection.features, len(arrays.mean_image))
        overlay = np.dstack(
            [np.full((*density.shape, 3), (1, 0.35, 0)), 0.65 * density / density.max()]
        )
        axes.imshow(arrays.mean_image, cmap="gray", interpolation="none")
        axes.imshow(overlay, interpolation="none")
        if arrays.findings is not None:
            axes.contour(arrays.findings, [0.5], colors="#56e0ff", linewidths=1)
        axes.set_title(selection.arm)
        axes.set_axis_off()
    return figure


def bands(results: Results) -> Figure | None:
    traced = {s.arm: s.features for s in results.selections if s.features is not None}
    if not traced:
        return None
    figure, all_axes = panels(len(traced), height=2.4)
    for axes, (arm, features) in zip(all_axes, traced.items(), strict=True):
        coarse_first = features.sort_values(["size", "band"], ascending=[False, True])
        shares = coarse_first.groupby("band", sort=False)["kept"].mean()
        axes.bar(shares.index, shares, color=colour(results.record.study.arms.index(arm)))
        axes.set(title=arm, ylabel="Cache of the band kept")
        axes.tick_params("x", labelsize=7)
        percent(axes.yaxis)
    return figure


def _predictions(results: Results) -> dict[str, tuple[np.ndarray, np.ndarray, list[str]]]:
    """Each arm's labels, probabilities and classes, with its seeds one after another."""
    return {
        arm + scored.suffix: (np.tile(scored.labels, len(p)), np.concatenate(p), scored.classes)
        for scored in results.panels
        for arm, row in scored.arms.items()
        if (p := row.probabilities) is not None
    }
