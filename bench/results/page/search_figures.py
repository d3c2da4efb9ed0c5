"""Figures of the search. Their scores are validation scores."""

import numpy as np

from bench.results.display import shown
from bench.results.page.canvas import GREY, Figure, colour, logarithmic, panels, percent
from bench.results.summary import Results
from bench.results.trials import progress_curve
from bench.study.splits import MAIN
from search_spaces import Range

SCORE = "Validation balanced accuracy"


def progress(results: Results) -> Figure | None:
    figure, (by_trial, by_cost) = panels(2)
    for index, arm in enumerate(results.record.study.arms):
        if trials := results.record.trials(MAIN, arm):
            cost, best = progress_curve(trials)
            numbers, style = np.arange(1, len(trials) + 1), {"color": colour(index)}
            scores = np.array([trial.val_balanced_accuracy for trial in trials], float)
            by_trial.scatter(numbers, scores, s=8, alpha=0.35, linewidths=0, **style)
            by_trial.step(numbers, best, where="post", label=arm, **style)
            by_cost.step(cost, best, ".-", markevery=[-1], where="post", **style)
    by_trial.set(xlabel="Trial of the arm", ylabel=SCORE)
    by_cost.set(xlabel="Seconds charged", ylabel="Best so far")
    percent(by_trial.yaxis)
    percent(by_cost.yaxis)
    if not by_trial.lines:
        return None
    by_trial.legend()
    return figure


def trials_by_cost_and_size(results: Results) -> Figure | None:
    figure, (by_cost, by_size) = panels(2)
    for index, arm in enumerate(results.record.study.arms):
        if trials := [t for t in results.record.trials(MAIN, arm) if t.status == "ok"]:
            scores = [trial.val_balanced_accuracy for trial in trials]
            style = {"color": colour(index), "s": 14, "alpha": 0.7, "linewidths": 0}
            by_cost.scatter([trial.cost_s for trial in trials], scores, label=arm, **style)
            by_size.scatter([trial.n_features for trial in trials], scores, **style)
    if not by_cost.collections:
        return None
    for axes, label in (by_cost, "Seconds per trial"), (by_size, "Features"):
        axes.set(xlabel=label, ylabel=SCORE)
        logarithmic(axes, "x")
        percent(axes.yaxis)
    by_cost.legend()
    return figure


def alpha_against_kept(results: Results) -> Figure | None:
    trials = results.trials
    if "alpha" not in trials:
        return None
    trials = trials[trials["task"] == MAIN].dropna(subset=["alpha", "n_features"])
    if trials.empty:
        return None
    figure, [axes] = panels(1)
    names = "level " + trials["level"].map("{:.0f}".format) if "level" in trials else trials["arm"]
    for name, part in trials.sort_values("alpha").groupby(names):
        axes.plot(np.log10(part["alpha"].astype(float)), part["n_features"], ".-", label=name)
    axes.set(xlabel="log10 of alpha", ylabel="Features kept", ylim=(0, None))
    axes.legend()
    return figure


def effects(results: Results) -> Figure | None:
    if (table := results.tables.get("effects")) is None:
        return None
    study, by_setting = results.record.study, table.groupby("parameter", sort=False)
    figure, all_axes = panels(len(by_setting), height=2.3)
    for axes, (name, part) in zip(all_axes, by_setting, strict=True):
        domains = [study.space.domains(arm)[name] for arm in part["arm"].unique()]
        is_range = all(isinstance(domain, Range) for domain in domains)
        names = list(dict.fromkeys(part["value"]))
        for arm, rows in part.groupby("arm", sort=False):
            x = rows["value"].astype(float) if is_range else rows["value"].map(names.index)
            shade = colour(study.arms.index(arm))
            axes.plot(x, 100 * rows["effect"], ".-", color=shade, label=arm)
            ends = 100 * rows["ci_low"], 100 * rows["ci_high"]
            axes.fill_between(x, *ends, color=shade, alpha=0.12, lw=0)
        axes.axhline(0, color=GREY, lw=0.6)
        axes.set(xlabel=name, ylabel="Effect (points)")
        if not is_range:
            axes.set_xticks(range(len(names)), map(shown, names))
        elif all(getattr(domain, "log", False) for domain in domains):
            logarithmic(axes, "x")
            axes.xaxis.get_major_locator().set_params(numticks=5)
        elif isinstance(names[0], int):
            axes.locator_params("x", integer=True)
    lines = {
        line.get_label(): line for axes in all_axes for line in axes.get_legend_handles_labels()[0]
    }
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=min(len(lines), 5))
    return figure


def training_curves(results: Results) -> Figure | None:
    record, rows = results.record, {}
    for suffix, task in record.study.deciding_tasks.items():
        for index, arm in enumerate(record.study.arms):
            if (best := record.best_trial(task, arm)) and best.curves:
                rows[arm + suffix] = best.curves, colour(index)
    if not rows:
        return None
    figure, all_axes = panels(len(rows), height=2.5)
    for axes, (name, (curves, shade)) in zip(all_axes, rows.items(), strict=True):
        epochs, loss = np.arange(1, len(curves["loss"]) + 1), axes.twinx()
        axes.plot(epochs, curves["accuracy"], ".--", color=shade)
        axes.plot(epochs, curves["val_balanced_accuracy"], ".-", color=shade)
        loss.plot(epochs, curves["loss"], "--", epochs, curves["val_loss"], color=GREY, lw=0.7)
        axes.set(title=name, xlabel="Epoch", ylabel="Accuracy")
        axes.locator_params("x", integer=True)
        loss.set_ylabel("Loss", color=GREY)
        percent(axes.yaxis)
    return figure
