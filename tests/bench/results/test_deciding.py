"""A study that decides: equal sizes, effects, small data, and what it says when nothing is
learnt."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from bench.results.equal_k import _paragraph
from bench.results.summary import rebuild, summarise
from bench.study.equal_k import equal_k_pipelines
from bench.study.options import Protocol
from bench.study.splitting import make_splits
from search_spaces import Space
from wtban import InputError
from wtban.data.dataset import Dataset
from wtban.data.phantoms import phantoms

GA = {"ga_population": 6, "ga_generations": 4, "ga_crossover": 0.7, "ga_mutation": 0.5}


@pytest.fixture
def space():
    shared = {"extractor": "wavelet", "wavelet": "haar", "level": 1, "scaler": "standard"}
    arms = {"top_k": {"selector": "top_k", "k": 20}, "random": {"selector": "random_k", "k": 2}}
    shared |= {"model": "svm", "svm_c": 10}
    return {"refit_seeds": 1, "trials": 2, "image_size": 16, "parameters": shared, "arms": arms}


def table(n=200, width=30, signal=2.0, seed=0):
    """Only f0 and f1 tell of the class."""
    values, labels = np.random.default_rng(seed).normal(size=(n, width)), np.arange(n) % 2
    values[:, :2] += signal * labels[:, None]
    rows, columns = list(map(str, range(n))), [f"f{number}" for number in range(width)]
    return Dataset(
        values, labels, ["a", "b"], rows, np.arange(n), np.arange(n), rows, columns=columns
    )


def test_the_ga_wins_where_anova_takes_copies_of_one_feature(simulate, space, tmp_path):
    data = table(n=900, width=40, signal=0)
    data.images[:, :4] += 1.3 * data.labels[:, None]
    data.images[:, 0] += 0.4 * data.labels
    data.images[:, 4:10] = data.images[:, :1] + 0.01 * data.images[:, 4:10]
    space["arms"] = {"ga": {"selector": "ga", "k": 4} | GA}
    space["size_controls"] = {"arm": "ga", "equal_k": [4, 6, 30]}
    results = summarise(simulate(tmp_path, data, trials=1, test_size=0.5))
    rows = results.tables["equal_k"].set_index(["selector", "k"])
    assert rows["verdict"]["ga"].tolist()[:2] == ["better", "better"]
    scores = rows["test_balanced_accuracy"]
    np.testing.assert_allclose(rows["difference"]["ga"], scores["ga"] - scores["top_k"])
    pattern = r"Up to 6 features, the GA is better than ANOVA, by .* At 30 features, .* told apart"
    assert re.match(pattern, results.verdict[0])


def test_each_selector_chooses_its_level_as_a_trial_would_score_it(simulate, space, tmp_path):
    space["parameters"]["level"] = [1, 2, 3]
    space["arms"]["top_k"]["k"], space["arms"]["random"]["k"] = 6, 100
    space["size_controls"] = {"arm": "random", "equal_k": [6]}
    results = summarise(simulate(tmp_path, phantoms(per_class=40).load(16), trials=6))
    trials = results.trials.query("arm == 'top_k'").sort_values("level")
    best = trials["level"][trials["val_balanced_accuracy"].idxmax()]
    assert trials["val_balanced_accuracy"].nunique() > 1
    assert results.tables["equal_k"].set_index("selector")["level"]["top_k"] == str(best)


def test_the_verdict_follows_the_sizes():
    verdicts = ["better", "better", "inconclusive", "equivalent", "worse"]
    rows = {"verdict": verdicts, "difference": [0.1, 0.04, 0.01, 0, -0.03], "ratio": 3.0}
    rows = pd.DataFrame(rows, [8, 16, 32, 64, 1024])
    rows["difference_low"] = rows["difference"] - 0.015
    rows["difference_high"] = rows["difference"] + 0.015
    assert _paragraph("ga", rows) == (
        "Up to 16 features, the GA is better than ANOVA, by 4.0 to 10.0 points, at 3.0 times the "
        "selection time. From 32 to 64 features, the GA and ANOVA cannot be told apart. At 1,024 "
        "features, the GA is worse than ANOVA, by 3.0 points, at 3.0 times the selection time."
    )
    rows.loc[64, ["difference", "difference_low", "difference_high"]] = 0.01, 0.004, 0.016
    assert "At 64 features, the GA and ANOVA differ by 1.0 points, too" in _paragraph("ga", rows)


def test_advice_names_the_value_that_matters_and_features_are_each_arms_own(
    simulate, space, tmp_path
):
    space["arms"]["random"] |= {"k": [1, 30], "svm_c": {"low": 1, "high": 1.01}}
    space["arms"]["top_k"]["k"] = 2
    results = rebuild(simulate(tmp_path, table(), trials=17, sampler="random"))
    assert re.match(r"For random, use k 30 \([^)]*\)\. ", results.advice["random"])
    effects = pd.read_csv(tmp_path / "tables" / "effects.csv").query("parameter == 'k'")
    means = results.trials.query("arm == 'random'").groupby("k")["val_balanced_accuracy"].mean()
    assert np.ptp(effects["effect"]) == pytest.approx(np.ptp(means), abs=0.03)
    kept = results.tables["selected_features"].groupby("arm")
    assert kept.get_group("top_k").set_index("feature")["chosen"].to_dict() == {"f0": 1, "f1": 1}
    assert len(kept.get_group("random")) == 30 and kept.get_group("random")["f"].isna().all()


def test_no_settings_run_twice_and_a_small_space_is_gone_through(simulate, space, tmp_path):
    space["arms"]["top_k"]["k"], space["arms"]["random"]["k"] = (
        [4, 16],
        {"low": 1, "high": 14, "log": True},
    )
    simulate(tmp_path, table(), trials=99, test=False, workers=3, stop_after=9)
    trials = summarise(simulate(tmp_path, table(), trials=99, test=False)).trials
    assert trials.groupby("arm")["k"].agg(sorted).to_dict() == {
        "top_k": [4, 16],
        "random": list(range(1, 15)),
    }


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.integers(0, 40))
def test_trials_are_shared_equally_as_far_as_the_arms_have_settings(sizes, spare):
    fixed = {"extractor": "thumbnail", "selector": "top_k", "model": "svm", "svm_c": 1}
    arms = {f"a{n}": {"k": {"low": 1, "high": size}} for n, size in enumerate(sizes)}
    trials = len(sizes) + spare
    counts = np.array([*Space(parameters=fixed, arms=arms).trials_per_arm(trials).values()])
    assert (
        counts.sum() == min(trials, sum(sizes)) and (counts >= 1).all() and (counts <= sizes).all()
    )
    assert (counts[counts < sizes] >= counts.max() - 1).all()


@pytest.mark.parametrize(
    ("n", "options", "tasks", "folds"),
    [
        (1000, {}, 1, 1),
        (998, {}, 6, 1),
        (300, {}, 6, 3),
        (200, {}, 6, 3),
        (200, {"test_size": 0.2}, 1, 3),
        (12, {}, 1, 1),
    ],
)
def test_small_data_gets_folds(space, n, options, tasks, folds):
    splits = make_splits(table(n), Protocol(**options), Space(**space))
    assert (len(splits), {len(split.folds) for split in splits.values()}) == (tasks, {folds})


def test_folds_give_way_where_a_few_patients_have_most_of_the_rows(space):
    tasks = set()
    for seed in range(40):
        sizes = np.minimum(200, 1 + np.random.default_rng(seed).pareto(0.8, 30)).astype(int)
        groups = np.repeat(np.arange(30), sizes)
        data = replace(table(len(groups), 2), labels=groups % 2, groups=groups)
        asked = data, Protocol(seed=seed), Space(**space)
        try:
            make_splits(*asked, may_fold=False)
        except InputError:
            continue
        tasks.add(len(splits := make_splits(*asked)))
        tested = [split.test for split in splits.values() if len(split.test)]
        assert [set(data.labels[rows]) for rows in tested] == [{0, 1}] * max(1, len(splits) - 1)
    assert tasks == {1, 6}


def test_a_search_that_selects_nothing_still_has_controls_and_a_report(simulate, space, tmp_path):
    """The two sites cancel out, so only a search on one of them finds a feature."""
    data = table(120, signal=0)
    data.subgroups = {"site": np.arange(120) // 60}
    data.images[:, 0] += 9 * (data.labels - 0.5) * (data.subgroups["site"] - 0.5)
    space["arms"] = {"strict": {"selector": "bonferroni", "alpha": 1e-6}}
    results = rebuild(simulate(tmp_path / "sites", data, hold_out="site", trials=1))
    assert re.match(r"On all the data, no trial .* Tested on each site", results.verdict[0])
    best = [results.record.best_trial(f"fold_{n}", "strict").val_balanced_accuracy for n in (1, 2)]
    test = results.comparison["test_balanced_accuracy"][0]
    assert f"folds scored {np.mean(best):.1%} on validation data, and {test:.1%}" in str(
        results.warnings
    )
    space["arms"]["strict"]["alpha"] = 1e-200
    rows = summarise(simulate(tmp_path / "none", table(signal=9), trials=1)).comparison
    assert rows.set_index("arm")["test_balanced_accuracy"]["untuned"] == 1


def test_the_search_table_gives_the_score_of_the_trial_that_it_names(simulate, space, tmp_path):
    space["arms"] = {"top_k": {"selector": "top_k", "k": {"low": 1, "high": 30}}}
    results = summarise(simulate(tmp_path, table(signal=1), trials=8, test=False))
    [row], scores = results.tables["search"].itertuples(), results.trials["val_balanced_accuracy"]
    assert row.best_validation == scores[row.best_trial] < scores.max()


def test_a_plain_ga_is_not_compared_with_itself(space):
    space["arms"] = {"ga": {"selector": "ga", "k": 4, "ga_operators": "plain"} | GA}
    space["size_controls"] = {"arm": "ga", "equal_k": [4]}
    pipelines = equal_k_pipelines(Space(**space), {"ga": {"selector": "ga"}})
    assert [name for name, _ in pipelines] == ["top_k", "ga", "random_k"]


def test_outer_folds_give_one_figure_for_each_quantity(simulate, space, tmp_path):
    space["arms"]["none"] = {"selector": "bonferroni", "alpha": 1e-200}
    results = summarise(simulate(tmp_path, table(100, signal=1), trials=3, by_default=True))
    rows, pairs = results.comparison.set_index("arm"), results.tables["pairs"]
    scores = rows["test_balanced_accuracy"]
    assert pairs["difference"].tolist() == pytest.approx(
        scores[pairs["first"]].to_numpy() - scores[pairs["second"]].to_numpy()
    )
    assert ((pairs["p_holm"] < 0.05) == pairs["verdict"].isin(["better", "worse"])).all()
    folds = results.tables["test_predictions"].query("arm == 'top_k'").groupby("task")
    aucs = [roc_auc_score(fold["label"], fold["p_b"]) for _, fold in folds]
    assert len(aucs) == 5 and rows["test_auc"]["top_k"] == pytest.approx(np.mean(aucs))
    assert rows["ci_low"]["shuffled_labels"] < 0.5 < rows["ci_high"]["shuffled_labels"]
    assert any("none selected nothing in any outer fold" in text for text in results.warnings)


def test_noise_is_called_noise_and_outer_folds_are_offered(simulate, space, tmp_path):
    results = summarise(simulate(tmp_path, table(signal=0)))
    assert results.warnings[0].startswith("Nothing is shown to be learnt")
    assert re.match(r"With --outer-folds 5, intervals of ±.* min of work", results.verdict[-1])


def test_a_tie_is_called_a_tie(simulate, space, tmp_path):
    space["arms"]["random"]["k"] = 30
    results = summarise(simulate(tmp_path, table(signal=9)))
    assert results.verdict[0].startswith("top_k and random tied on validation data")
