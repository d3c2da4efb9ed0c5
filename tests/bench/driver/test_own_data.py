"""Patients, sites, given splits, tables, plug-ins, and ranks across studies."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import balanced_accuracy_score

from bench.cli.command import make_console
from bench.prediction.command import predict_files
from bench.record.folder import Record
from bench.report import main as report
from bench.results.page.across import cliques
from bench.results.summary import rebuild, summarise
from search_spaces import load_space
from wtban import InputError, load_model, plugins
from wtban.data.options import DataOptions
from wtban.data.sources import open_data

ROOT = Path(__file__).parents[3]
SVM = {"extractor": "thumbnail", "scaler": "standard", "model": "svm", "svm_c": 10}


@pytest.fixture
def space():
    arms = {"top_k": {"selector": "top_k", "k": 10}, "random": {"selector": "random_k", "k": 2}}
    return {"refit_seeds": 1, "trials": 2, "parameters": dict(SVM), "arms": arms}


def table(n=240, seed=0, **columns):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 12))).add_prefix("f").assign(label=np.arange(n) % 2)
    frame["f3"] += 3 * frame["label"]
    return frame.assign(**columns)


def load(frame, folder, **options):
    frame.to_csv(folder / "table.csv", index=False)
    return open_data(folder / "table.csv", DataOptions(**options)).load()


def test_labels_that_are_random_per_patient_score_chance(simulate, tmp_path):
    rng, rows = np.random.default_rng(0), []
    for patient in range(150):
        anatomy, label = np.kron(rng.random((4, 4)), np.ones((8, 8))), rng.choice(["a", "b"])
        for visit in range(4):
            picture = 25 * anatomy + 230 * rng.random((32, 32)) ** 40
            Image.fromarray(picture.astype(np.float32)).save(
                tmp_path / f"{4 * patient + visit}.tif"
            )
            rows.append((f"{4 * patient + visit}.tif", label, patient))
    manifest, scores = pd.DataFrame(rows, columns=["image", "label", "patient"]), {}
    for name, listed in ("known", manifest), ("unknown", manifest.drop(columns="patient")):
        listed.to_csv(tmp_path / "list.csv")
        data = open_data(tmp_path / "list.csv", DataOptions()).load(32)
        data.images = np.minimum(data.images, 0.2)
        results = summarise(simulate(tmp_path / name, data, outer_folds=3))
        scores[name] = results.comparison.set_index("arm").loc["all_features"]
    assert (
        scores["known"]["ci_low"] < 0.5 < scores["known"]["ci_high"] < scores["unknown"]["ci_low"]
    )


def test_a_given_test_set_is_kept_and_its_patients_stay_out_of_training(simulate, tmp_path):
    frame = table(patient=[f"secret{n}" for n in range(240)], split="train")
    frame.loc[:39, "split"], frame.loc[40:79, "split"] = "TEST", "val"
    frame.loc[100, "patient"] = "secret0"
    frame.iloc[101, :13] = frame.iloc[1, :13]
    results = rebuild(simulate(tmp_path / "study", data := load(frame, tmp_path)))
    splits = pd.read_csv(results.folder / "splits.csv")
    assert splits["split"].value_counts().to_dict() == {"train": 158, "validation": 40, "test": 40}
    assert set(splits.query("split == 'test'")["sample"]) == {f"row {n + 2}" for n in range(40)}
    assert set(pd.read_csv(results.folder / "audit_files.csv").query("kept_out")["sample"]) == {
        "row 102",
        "row 103",
    }
    assert any("2 rows share a patient" in warning for warning in results.warnings)
    files = (file for file in results.folder.rglob("*") if file.is_file())
    assert {file.name for file in files if b"secret" in file.read_bytes()} == {"splits.csv"}
    with pytest.raises(InputError, match="has its own test set"):
        simulate(tmp_path / "other", data, outer_folds=3)
    frame.loc[200, "split"] = "test"
    with pytest.raises(InputError, match="given splits or the subgroups differ"):
        simulate(tmp_path / "study", load(frame, tmp_path))


def test_each_site_is_held_out_and_scores_are_broken_down(simulate, tmp_path):
    frame = table(site=np.repeat(["=A", "B", "C"], 80), sex=["f", "F", "m"] * 80)
    frame.loc[frame["site"] == "C", "label"] = 1
    options = {"hold_out": "site", "by": "sex"}
    results = rebuild(
        simulate(tmp_path / "study", data := load(frame, tmp_path, **options), **options)
    )
    assert data.columns == [f"f{n}" for n in range(12)]
    splits = pd.read_csv(results.folder / "splits.csv").query("task != 'main'")
    splits["site"] = data.subgroups["site"][splits["number"]]
    assert (
        splits.groupby(["task", "site"])["split"].agg(lambda s: (s == "test").mean()).unstack()
        == np.eye(3)
    ).all(axis=None)
    predicted = results.tables["test_predictions"].query("arm == 'top_k'")
    for row in results.tables["subgroups"].query("arm == 'top_k'").itertuples():
        part = predicted[data.subgroups[row.column][predicted["number"]] == row.value]
        expected = (part["label"] == part["predicted"]).groupby(part["label"]).mean().mean()
        assert (row.samples, row.test_balanced_accuracy) == (len(part), pytest.approx(expected))
    assert (
        len(results.tables["subgroups"]) == 2 * (3 + 2)
        and "each site in turn" in results.verdict[0]
    )


def test_gaps_are_filled_from_training_rows_alone(simulate, tmp_path):
    frame = table(split=["test"] * 40 + ["train"] * 200, empty=np.nan)
    frame.loc[:39, "f0"], frame.loc[[0, 50], "f0"] = 1000, np.nan
    simulate(tmp_path / "study", load(frame, tmp_path))
    model = load_model(tmp_path / "study")
    assert model.estimators[0].medians_[[0, -1]].tolist() == pytest.approx(
        [frame["f0"][40:].median(), 0]
    )
    shuffled = frame[40:][frame.columns[::-1]]
    assert (
        balanced_accuracy_score(shuffled["label"].astype(str), model.predict(shuffled)["predicted"])
        > 0.9
    )


def test_selectors_are_ranked_and_constant_scores_are_flagged(simulate, space, tmp_path):
    space["arms"]["mrmr"] = {"selector": "mrmr", "k": 1}
    space["arms"]["flat"] = {"selector": "sklearn.feature_selection.SelectKBest", "selector__k": 3}
    space["arms"]["flat"]["selector__score_func"] = "tests.studies:no_opinion"
    results = summarise(simulate(tmp_path / "study", load(table(), tmp_path), trials=4))
    assert set(results.trials["reason"]) == {""}
    ranking = results.tables["ranking"].set_index("arm")
    assert ranking["size_rank"].to_dict() == {"mrmr": 1, "random": 2, "flat": 3, "top_k": 4}
    assert (
        set(ranking.index[:2]) == {"mrmr", "top_k"} and ranking.loc["mrmr", "stability_rank"] == 1
    )
    assert any("selector of flat gave every feature the same" in w for w in results.warnings)


def test_the_manuals_plug_in_runs_and_travels_with_its_model(command, tmp_path, monkeypatch):
    """From a wheel, in an empty folder."""
    page = (ROOT / "docs" / "spaces.md").read_text()
    (tmp_path / "mine").mkdir()
    for name, code in re.findall(r"```\w+\n# (my_\w+\.\w+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / "mine" / name).write_text(code)
    table().to_csv(tmp_path / "table.csv")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    where = {"cwd": tmp_path, "prefix": ["env", f"PYTHONPATH={tmp_path}/site"]}
    options = "--data", "table.csv", "--space", "mine/my_space.yaml", "--trials", 4, "--workers", 1
    options += "--test-size", 0.2, "--folds", 1
    result = command("bench.run", *options, "--out", "study", **where)
    assert (result.returncode, result.stderr) == (0, "")
    comparison = pd.read_csv(tmp_path / "study" / "comparison.csv", index_col="arm")
    assert comparison.loc["mine", "test_balanced_accuracy"] > 0.8
    assert {file.name for file in (tmp_path / "site" / "search_spaces").glob("*.yaml")} == {
        file.name for file in (ROOT / "search_spaces").glob("*.yaml")
    }

    shutil.rmtree(tmp_path / "mine")
    assert (tmp_path / "study" / "model" / "my_selectors.py").exists()
    table(seed=1).to_csv(tmp_path / "new.csv")
    result = command("bench.predict", "study", "new.csv", **where)
    assert "External test on 240 samples" in result.stdout, result.stderr
    for loaded in sys.modules, plugins._installed:  # the manual's commands may have run here
        monkeypatch.delitem(loaded, "my_selectors", raising=False)
    rebuild(Record(tmp_path / "study"))
    assert "my_selectors" not in sys.modules


def test_a_plug_in_that_cannot_be_imported_is_named(tmp_path):
    (tmp_path / "broken.py").write_text("import nowhere")
    (tmp_path / "s.yaml").write_text("arms: {a: {extractor: thumbnail, model: broken.Model}}")
    with pytest.raises(InputError, match=r"broken\.py cannot be imported.*nowhere"):
        load_space(tmp_path / "s.yaml")


def test_arms_are_ranked_across_studies(simulate, space, tmp_path):
    space["parameters"] |= {"model": "sklearn.svm.LinearSVC"}
    del space["parameters"]["svm_c"]
    space["arms"]["random"]["k"] = 1
    records = [simulate(tmp_path / str(n), load(table(seed=n), tmp_path), seed=n) for n in range(3)]
    report([record.folder for record in records], tmp_path / "ranks")
    ranks = pd.read_csv(tmp_path / "ranks" / "mean_ranks.csv", index_col="arm")
    scores = ranks.drop(columns="mean_rank")
    assert ranks["mean_rank"].tolist() == scores.rank(ascending=False).mean(axis=1).tolist()
    assert scores.iloc[0, 2] == summarise(records[2]).comparison["test_balanced_accuracy"][0]
    assert 'id="critical_difference"' in (tmp_path / "ranks" / "ranks.html").read_text()
    with pytest.raises(InputError, match="have the same data"):
        report([records[0].folder] * 2, tmp_path)
    assert cliques(np.array([1, 1.5, 2.2, 2.4, 5]), 1) == [(0, 1), (1, 3)]


def test_predicting_scores_the_studys_own_target_and_no_other(simulate, space, tmp_path):
    space["parameters"]["scaler"] = "sklearn.feature_selection.VarianceThreshold"
    frame = table().rename(columns={"label": "died"}).assign(label=1)
    record = simulate(tmp_path / "study", load(frame, tmp_path, target="died"), target="died")
    kept = {o.job.arm: len(o.selected) for o in summarise(record).scored.of_kind("finalist")}
    assert kept == {"top_k": 10, "random": 2}
    for columns, has_labels in (frame.columns, True), (frame.columns.drop("died"), False):
        frame[columns].to_csv(tmp_path / "new.csv")
        predict_files(record.folder, [tmp_path / "new.csv"], tmp_path / "p.csv", make_console(True))
        predicted = pd.read_csv(tmp_path / "p.csv")
        assert "label" in predicted if has_labels else "label" not in predicted
        assert not has_labels or predicted["label"].tolist() == frame["died"].tolist()


def test_curves_over_sites_have_true_sizes_and_count_empty_selections(simulate, space, tmp_path):
    space["arms"]["random"] = {"selector": "bonferroni", "alpha": 1e-200}
    frame = table(site=np.repeat(["A", "B", "C"], [160, 40, 40]))
    frame.loc[frame["site"] == "C", "label"] = 1
    data = load(frame, tmp_path, hold_out="site")
    results = rebuild(simulate(tmp_path / "study", data, hold_out="site", train_sizes="999"))
    splits = pd.read_csv(results.folder / "splits.csv").query("task != 'main' and split != 'test'")
    assert splits.groupby("task").size().tolist() == [80] * 3
    runs = results.tables["learning_curve_runs"].query("arm == 'random'")
    assert runs["auc"].tolist() == pytest.approx([0.5, 0.5, np.nan], nan_ok=True)
