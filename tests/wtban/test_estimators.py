import subprocess
import sys

import numpy as np
import pytest
import sklearn
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import wtban
from wtban.data.phantoms import phantoms
from wtban.models.svm import RbfSvm
from wtban.registry import STEPS, chain_of
from wtban.saving import SavedModel
from wtban.selectors.random import RandomSelector
from wtban.trunks.cache import cache_file


@parametrize_with_checks(
    [
        wtban.Standardizer(),
        wtban.BonferroniAnova(),
        wtban.TopKAnova(2),
        wtban.GeneticSelector(2, 4, 2),
        RandomSelector(2),
        wtban.NetworkClassifier(dense1=16, dense2=16, learning_rate=0.01),
        RbfSvm(),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_groups_reach_a_selector_as_metadata():
    data, groups = phantoms(per_class=10).load(32), np.arange(40) // 2
    pipeline = make_pipeline(
        wtban.WaveletFeatures(), wtban.Standardizer(), wtban.TopKAnova(5), RbfSvm()
    )
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline.fit(data.images, data.labels, groups=groups)
    assert pipeline[2].df_within_ == 20 - 4
    assert set(pipeline[:-1].get_feature_names_out()) < set(pipeline[0].get_feature_names_out())


def test_the_svm_separates_rings_with_calibrated_probabilities():
    X = np.random.default_rng(0).normal(size=(900, 2))
    y = np.digitize(np.hypot(*X.T), [0.8, 1.6])
    model = RbfSvm(max_rows=450, random_state=0).fit(X[:600], y[:600])
    accuracy = model.score(X[600:], y[600:])
    assert accuracy > 0.9
    assert model.predict_proba(X[600:]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)


PARAMS = {"extractor": "wavelet", "wavelet": "db2", "level": 2, "scaler": "standard"}
PARAMS |= {"selector": "top_k", "k": 20, "alpha": 1.0, "ga_population": 4, "ga_generations": 1}
PARAMS |= {"ga_crossover": 0.5, "ga_mutation": 0.5, "model": "dense", "dense1": 8, "dense2": 8}
PARAMS |= {"dropout": 0.1, "learning_rate": 0.01, "batch_size": 16, "epochs": 1, "svm_c": 1.0}


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_every_step_survives_saving(step, tmp_path, tiny_trunk):
    data, params = phantoms(per_class=20).load(32), PARAMS | {"backbone": tiny_trunk}
    params |= {"model": "cnn"} if step.role == "layout" else {}
    params[step.role], estimators = step.name, []
    for link in chain_of(params):
        estimators.append(link.build(params, after=estimators))
    pipeline = make_pipeline(*estimators)
    expected = pipeline.fit(data.images, data.labels).predict_proba(data.images)
    SavedModel(params, list(pipeline), data.classes, 32, np.ones((1, 512), bool)).save(tmp_path)
    cache_file(tiny_trunk).unlink()
    assert {file.suffix for file in tmp_path.iterdir()} <= {".json", ".npz", ".npy", ".keras"}
    np.testing.assert_array_equal(wtban.load_model(tmp_path).predict_proba(data.images), expected)


def test_the_methods_load_none_of_the_heavy_libraries():
    script = "import sys, wtban; [getattr(wtban, n) for n in wtban.__all__]; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "wtban.models.network" in loaded
    assert not {"ray", "optuna", "mlflow", "tensorflow", "keras", "bench"} & set(loaded)
