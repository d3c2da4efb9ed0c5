"""Learning curves, masks, and the two later papers' pipelines."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import f1_score, recall_score, roc_auc_score

from bench.cli.command import make_console
from bench.prediction.command import predict_files
from bench.results.summary import rebuild, summarise
from bench.study.options import Protocol
from bench.study.splitting import make_splits
from search_spaces import load_space
from wtban import InputError, RadiomicsFeatures, TransferClassifier
from wtban.data.phantoms import phantoms
from wtban.features.regions import Region
from wtban.features.thumbnail import Thumbnail

RADIOMICS = {"region": "lungs", "extractor": "radiomics", "scaler": "standard", "selector": "top_k"}


@pytest.fixture(scope="module")
def data():
    return phantoms(["normal", "nodule"], per_class=40).load(32, "required")


@pytest.mark.parametrize("outer_folds", [None, 4])
def test_subsets_are_nested_stratified_and_apart_from_the_test_set(outer_folds):
    data = phantoms(per_class=100).load(16)
    data.labels = np.minimum(data.labels, 2)
    data.classes = data.classes[:3]
    protocol = Protocol(outer_folds=outer_folds, test_size=None if outer_folds else 0.2)
    tasks = [*make_splits(data, protocol, load_space("radiomics")).values()]
    first = [t for t in tasks if t.task.test_set == tasks[0].task.test_set and not t.task.repeat]
    assert [task.task.size for task in first] == [300 if outer_folds else 340, 248, 100, 48, 24]
    assert len(tasks) == (4 * 5 + 1 if outer_folds else 5 * 5)
    for larger, smaller in pairwise(first):
        assert set(smaller.development) < set(larger.development)
        assert abs(len(smaller.development) - smaller.task.size) <= 2
        assert np.mean(data.labels[smaller.development] == 2) == pytest.approx(0.52, abs=0.04)
    assert not any(set(task.development) & set(task.test) for task in tasks)
    if not outer_folds:
        assert {tuple(np.bincount(data.labels[task.test])) for task in tasks} == {(20, 20, 20)}


def test_a_learning_curve_scores_each_trials_own_model(
    simulate, space, data, tiny_backbone, tmp_path, monkeypatch
):
    tuned = {"model": "transfer", "backbone": tiny_backbone, "fine_tune": 1, "keep_epoch": "best"}
    tuned |= {"dense1": 8, "dropout": 0, "learning_rate": 0.01, "batch_size": 16, "epochs": 2}
    space.clear()
    space["arms"] = {"tree": RADIOMICS | {"k": [2, 9], "model": "decision_tree"}, "tuned": tuned}
    fits, fit = [], TransferClassifier._fine_tune
    monkeypatch.setattr(TransferClassifier, "_fine_tune", lambda *a: (fits.append(1), fit(*a)))
    extracted, extract = [], RadiomicsFeatures._extract_within
    monkeypatch.setattr(
        RadiomicsFeatures,
        "_extract_within",
        lambda s, x, m: (extracted.append(len(x)), extract(s, x, m))[1],
    )
    results = rebuild(simulate(tmp_path, data, trials=3, folds=2, train_sizes="16,9999"))
    assert len(fits) - (results.scored.winner.job.arm == "tuned") == 4  # and the shuffled control
    assert sum(count for count in extracted if count > 1) == 80

    runs = results.tables["learning_curve_runs"]
    assert runs.groupby(["arm", "size"]).size().to_dict() == {
        (arm, size): 2 for arm in ("tree", "tuned") for size in (16, 64)
    }
    predicted = results.tables["test_predictions"].query("arm == 'tuned' and task == 'main'")
    truth, called = (predicted[column] == "nodule" for column in ("label", "predicted"))
    assert runs.query("arm == 'tuned' and task == 'main'").iloc[0, 3:].tolist() == pytest.approx(
        [
            f1_score(truth, called),
            roc_auc_score(truth, predicted["p_nodule"]),
            np.mean(truth == called),
            recall_score(truth, called),
            recall_score(~truth, ~called),
        ]
    )
    headline = results.comparison.set_index("arm")["test_accuracy"]
    assert headline["tree"] == pytest.approx(
        runs.query("arm == 'tree' and size == 64")["accuracy"].mean()
    )
    assert "outside_lungs" in headline and len(results.tables["rank_tests"]) == 15
    assert set(results.tables["top_features"]["feature"]) < set(
        RadiomicsFeatures().get_feature_names_out()
    )
    assert 'id="learning_curves"' in (tmp_path / "report.html").read_text()


def test_any_extractor_can_be_confined(data):
    masked = np.stack([data.images, data.masks], axis=1)
    inside, outside, whole = (
        Thumbnail(32).fit_transform(Region(part).transform(masked))
        for part in ("lungs", "outside_lungs", "whole")
    )
    np.testing.assert_allclose(inside, (data.images * data.masks).reshape(80, -1))
    np.testing.assert_allclose(inside + outside, whole)


def test_a_radiomics_model_predicts_from_a_manifest_with_masks(simulate, space, data, tmp_path):
    space.clear()
    space |= {"image_size": 32, "refit_seeds": 1}
    space["arms"] = {"forest": RADIOMICS | {"k": 5, "model": "random_forest"}}
    results = summarise(simulate(tmp_path / "study", data, trials=1))
    expected = results.tables["test_predictions"].query("arm == 'forest'")
    for number in expected["number"]:
        Image.fromarray(data.images[number]).save(tmp_path / f"{number:02}.tif")
        Image.fromarray(data.masks[number]).save(tmp_path / f"{number:02}m.png")
    rows = [f"{number:02}.tif;{number:02}m.png" for number in expected["number"]]
    (tmp_path / "new.csv").write_text("\n".join(["Image;Mask", *rows]))
    arguments = tmp_path / "p.csv", make_console(quiet=True)
    predict_files(tmp_path / "study", [tmp_path / "new.csv"], *arguments)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "p.csv")["p_nodule"], expected["p_nodule"])
    with pytest.raises(InputError, match="needs lung masks"):
        predict_files(tmp_path / "study", [next(tmp_path.glob("*.tif"))], *arguments)


def test_the_multiresolution_space_gives_its_three_tables(
    simulate, space, data, tiny_backbone, tmp_path
):
    space.clear()
    space |= load_space("multiresolution").model_dump(exclude={"without_gpu"})
    space |= {"image_size": 32, "outer_folds": 2, "refit_seeds": 1}
    for arm in "deep_svm", "deep_fine_tuned":
        space["arms"][arm] |= {"backbone": tiny_backbone, "input_size": 32}
    space["arms"]["deep_fine_tuned"] |= {"fine_tune": 0, "augment": "none"}
    tables = summarise(simulate(tmp_path, data, trials=5)).tables
    assert tables["trials"]["n_features"][:9].tolist() == [24] * 3 + [30] * 3 + [98] * 3
    (hits, misses), (alarms, rejections) = tables["table_2"].iloc[:2, 2:].to_numpy()
    assert hits + misses == alarms + rejections == 40
    assert tables["table_1"].iloc[0, 1:].tolist() == pytest.approx(
        [(hits + rejections) / 80, hits / 40, rejections / 40, hits / (hits + alarms)]
    )
    assert len(tables["table_3"].dropna()) == 6
