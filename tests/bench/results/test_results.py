"""Controls, comparisons and the verdict."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from bench.results.export import latex, markdown, write_csv
from bench.results.pairs import judge, paired_differences
from bench.results.scored import last_scored
from bench.results.summary import rebuild, summarise
from wtban import load_model
from wtban.data.phantoms import phantoms
from wtban.stats.paired import Difference


def test_the_comparison_follows_from_the_predictions(simulate, tmp_path):
    data = phantoms(per_class=100).load(32)
    results = rebuild(simulate(tmp_path, data, trials=6))
    table = pd.read_csv(tmp_path / "comparison.csv", index_col="arm")
    controls = [
        "all_features",
        "untuned",
        "matched_k",
        "random_k",
        "shuffled_labels",
        "border_only",
        "thumbnail",
    ]
    assert list(table.index) == ["bonferroni", "top_k", "ga", *controls]
    assert table["n_features"][["ga", "matched_k", "random_k"]].nunique() == 1
    assert table["n_features"]["all_features"] == 32 * 32
    for arm, rows in pd.read_csv(tmp_path / "test_predictions.csv").groupby("arm"):
        seeds = [part for _, part in rows.groupby("seed")]
        score = np.mean([balanced_accuracy_score(s["label"], s["predicted"]) for s in seeds])
        aucs = [roc_auc_score(s["label"], s.filter(regex="^p_"), multi_class="ovr") for s in seeds]
        assert table.loc[arm, "test_balanced_accuracy"] == pytest.approx(score)
        assert table.loc[arm, "test_auc"] == pytest.approx(np.mean(aucs))
        assert table.loc[arm, "ci_low"] < score < table.loc[arm, "ci_high"]
    best = results.trials.query("status == 'ok'").set_index("arm")["val_balanced_accuracy"].idxmax()
    assert results.verdict[0].startswith("At 16 features, the GA")
    [sentence] = [s for s in results.verdict if s.startswith(f"{best} won on validation")]
    low, high = table.loc[best, ["ci_low", "ci_high"]]
    assert f"(95% interval {low:.1%} to {high:.1%})" in sentence
    assert load_model(tmp_path).params["selector"] == best
    assert results.tables["equal_k"]["selector"].tolist() == ["top_k", "ga", "plain_ga", "random_k"]
    quality = results.tables["selectors"].set_index("arm")
    assert quality["on_findings"]["bonferroni"] > 3 * quality["on_findings_by_chance"]["bonferroni"]
    assert quality["stability"]["bonferroni"] > max(0.3, quality["stability"]["ga"])
    assert not any("Shortcut" in warning for warning in results.warnings)


def test_a_class_that_shows_in_the_border_is_the_first_warning(simulate, tmp_path):
    data = phantoms(per_class=40).load(32)
    data.images[:, 0] = data.labels[:, None] / 4
    results = summarise(simulate(tmp_path, data, trials=3))
    assert results.warnings[0].startswith("Shortcut: the image border alone scores")


def test_outer_folds_test_every_image_once_and_the_model_sees_them_all(simulate, space, tmp_path):
    del space["size_controls"]
    data = phantoms(["nodule", "normal"], per_class=45).load(32)
    results = rebuild(simulate(tmp_path, data, trials=3, outer_folds=3, positive="NODULE"))
    assert results.trials["trial"].tolist() == list(range(12))
    for _, rows in results.tables["test_predictions"].groupby(["arm", "seed"]):
        assert rows["number"].is_unique
    assert len(results.tables["test_predictions"].query("arm == 'ga' and seed == 0")) == 90
    assert load_model(tmp_path).was_trained_on(data.images).all()
    assert "Nested in 3 outer folds" in (tmp_path / "model" / "README.md").read_text()
    assert len(results.tables["pairs"]) >= 3
    assert set(results.tables["operating_point"]["metric"]) == {"sensitivity", "specificity"}


def test_an_outer_fold_with_no_selection_counts_as_chance(simulate, space, tmp_path):
    space["arms"] = {"top_k": space["arms"]["top_k"]}
    del space["size_controls"]
    record = simulate(tmp_path, phantoms(per_class=30).load(32), trials=1, outer_folds=3)
    for outcome in record.outcomes.values():
        if (outcome.job.kind, outcome.job.task) == ("finalist", "fold_2"):
            outcome.status, outcome.probabilities = "empty", []
    results = summarise(record)
    rows = results.tables["test_predictions"].query("arm == 'top_k'")
    others = balanced_accuracy_score(rows["label"], rows["predicted"])
    score = results.comparison["test_balanced_accuracy"][0]
    assert score == pytest.approx((2 * others + 0.25) / 3)
    assert any("nothing in 1 outer fold" in warning for warning in results.warnings)


def test_the_operating_point_is_fixed_on_validation_data(simulate, space, tmp_path):
    space["arms"] = {"top_k": space["arms"]["top_k"]}
    del space["size_controls"]
    data = phantoms(["consolidation", "normal"], per_class=150).load(32)
    results = summarise(simulate(tmp_path, data, trials=1, positive="consolidation"))
    table, record = results.tables["operating_point"].set_index("metric"), results.record
    threshold = table["threshold"].iloc[0]
    [rerun] = results.scored.of_kind("threshold")
    assert rerun.val_balanced_accuracy == record.trials()[0].val_balanced_accuracy
    negatives = np.array(rerun.probabilities)[data.labels[record.arrays.validation["main"]] == 1, 0]
    assert 0.9 <= np.mean(negatives <= threshold) < 0.9 + 1 / len(negatives)
    rows = results.tables["test_predictions"].query("arm == 'top_k' and label == 'consolidation'")
    assert table["value"]["sensitivity"] == pytest.approx(
        (rows["p_consolidation"] > threshold).mean()
    )


def test_a_winner_is_flagged_only_at_edges_that_could_move(simulate, space, tmp_path):
    space["parameters"] |= {"level": 1, "dropout": 0.1, "learning_rate": 0.01}
    space["arms"] = {"top_k": {"selector": "top_k", "k": {"low": 20, "high": 21}}}
    del space["size_controls"]
    results = summarise(simulate(tmp_path, phantoms(per_class=10).load(32), trials=1))
    assert f"edge of its search range (k={results.trials['k'][0]})" in results.warnings[-1]


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.001, 0.09, "better"),
        (-0.09, -0.01, "worse"),
        (-0.001, 0.09, "inconclusive"),
        (-0.015, 0.019, "equivalent"),
        (-0.015, 0.021, "inconclusive"),
    ],
)
def test_verdicts(low, high, expected):
    assert judge(Difference((low + high) / 2, low, high, 0, 0, 0, 0), margin=0.02) == expected


@pytest.mark.long
def test_arms_that_differ_only_in_seed_are_rarely_called_different(simulate, space, tmp_path):
    space["parameters"] |= {"level": 2, "model": "dense", "dense1": 32, "learning_rate": 3e-3}
    del space["size_controls"], space["parameters"]["dropout"]
    space["refit_seeds"] = 3
    # Seeds derive from settings, so these changes, too small to matter, reseed both steps.
    ga = space["arms"]["ga"] | {"k": 64}
    space["arms"] = {
        "a": ga | {"dropout": 0.2},
        "b": ga | {"dropout": 0.2 + 1e-12, "ga_mutation": 0.3 + 1e-12},
    }
    verdicts = []
    for seed in range(200):
        data = phantoms(per_class=100, seed=seed).load(32)
        record = simulate(tmp_path / str(seed), data, trials=2, seed=seed)
        verdicts.append(
            judge(next(iter(paired_differences(last_scored(record)[0]).values())), 0.02)
        )
    print(pd.Series(verdicts).value_counts())
    assert np.isin(verdicts, ["better", "worse"]).mean() <= 0.06


def test_whole_numbers_with_gaps_stay_whole(tmp_path):
    write_csv(pd.DataFrame({"k": [32, None], "n": [1, 2]}, dtype=object), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "k,n\n32,1\n,2\n"


def test_text_stays_text_in_every_format(tmp_path):
    table = pd.DataFrame({"=h": ["=1+1", "@x", "<b>x|_y", "[a]50%"], "n": [-1, 2, 3, 4]})
    write_csv(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[:3] == ["'=h,n", "'=1+1,-1", "'@x,2"]
    assert r"| \<b\>x\|\_y | 3 |" in markdown(table)
    assert r"$<$b$>$x$|$\_y & 3 \\" + "\n" + r"{}[a]50\% & 4" in latex(table)
