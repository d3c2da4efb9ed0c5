import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import wtban
from wtban.backbones.cache import cache_file
from wtban.data.dataset import Samples
from wtban.data.phantoms import phantoms
from wtban.features.imputing import MedianImputer
from wtban.models.svm import RbfSvm
from wtban.registry import STEPS, chain_of
from wtban.saving import SavedModel
from wtban.selectors.random import RandomSelector
from wtban.training.memory import Memory


@parametrize_with_checks(
    [
        wtban.Standardizer(),
        wtban.BonferroniAnova(),
        wtban.TopKAnova(2),
        wtban.GeneticSelector(2, 4, 2),
        wtban.GeneticSelector(2, 4, 2, operators="plain"),
        wtban.GeneticSelector(2, 4, 1, fitness="neighbours"),
        wtban.ForwardSelector(2),
        RandomSelector(2),
        MedianImputer(),
        wtban.FdrAnova(),
        wtban.Mrmr(2),
        wtban.MutualInformation(2),
        wtban.ReliefF(2),
        wtban.ExtraTrees(2),
        wtban.L1Selector(),
        wtban.RidgeRfe(2),
        wtban.Boruta(rounds=2),
        wtban.NetworkClassifier(dense1=16, dense2=16, learning_rate=0.01),
        RbfSvm(),
    ]
)
def test_scikit_learns_checks(estimator, check, few_trees):
    check(estimator)


OF_IMAGES = ["WaveletFeatures", "WaveletEnergy", "ShearletEnergy", "ContourletEnergy"]
OF_IMAGES += ["RadiomicsFeatures", "DeepFeatures", "TransferClassifier", "Reconstructed", "Packed"]


@pytest.mark.parametrize("name", OF_IMAGES)
def test_estimators_of_images_pass_the_checks_that_need_no_table(name, tiny_backbone):
    """scikit-learn's other checks feed in tables, or expect them back."""
    estimator, data = getattr(wtban, name)(), phantoms(per_class=3).load(32)
    settings = {"backbone": tiny_backbone, "selection": make_pipeline(wtban.WaveletFeatures())}
    settings |= {"random_state": 0}
    estimator.set_params(**{k: v for k, v in settings.items() if k in estimator.get_params()})
    for check in (
        "no_attributes_set_in_init",
        "get_params_invariance",
        "set_params",
        "estimator_cloneable",
        "estimator_repr",
        "parameters_default_constructible",
        "do_not_raise_errors_in_init_or_set_params",
        "mixin_order",
        "valid_tag_types",
    ):
        getattr(estimator_checks, f"check_{check}")(name, clone(estimator))
    X = data.images.reshape(12, -1) if name == "Packed" else data.images
    X.flags.writeable = False
    method = "transform" if hasattr(estimator, "transform") else "predict_proba"
    with pytest.raises(NotFittedError):
        getattr(estimator, method)(X)
    assert estimator.fit(X, data.labels) is estimator
    whole = getattr(estimator, method)(X)
    np.testing.assert_allclose(
        getattr(pickle.loads(pickle.dumps(estimator)), method)(X[5:7]), whole[5:7], 1e-4, 1e-6
    )
    with pytest.raises(ValueError, match="NaN"):
        getattr(estimator, method)(X * np.nan)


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
PARAMS |= {
    "l1_c": 1.0,
    "boruta_rounds": 12,
    "elm_neurons": 9,
    "elm_c": 1.0,
    "elm_activation": "relu",
}


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_every_step_survives_saving(step, tmp_path, tiny_backbone, few_trees):
    data, params = phantoms(per_class=20).load(32, "required"), PARAMS | {"backbone": tiny_backbone}
    params |= {"extractor": "thumbnail"} if step.role == "selector" else {}
    params |= {"region": "lungs"} if step.name == "radiomics" else {}
    params |= {"model": "decision_tree"} if step.role in ("region", "extractor") else {}
    columns = list("abcdefgh") if step.name == "columns" else None
    samples = Samples(data.images[:, 9, :8].astype(float) if columns else data.images, data.masks)
    params |= {"model": "cnn"} if step.role == "layout" else {}
    params[step.role], estimators = step.name, []
    for link in chain_of(params):
        estimators.append(link.build(params, after=estimators))
    pipeline = make_pipeline(*estimators)
    X = samples.take(np.arange(80), chain_of(params)[0].takes[0])
    expected = pipeline.fit(X, data.labels).predict_proba(X)
    memory = Memory.of(samples.images, np.arange(80))
    SavedModel(params, list(pipeline), data.classes, 32, memory, columns).save(tmp_path)
    cache_file(tiny_backbone).unlink()
    assert {file.suffix for file in tmp_path.iterdir()} <= {
        ".json",
        ".npz",
        ".npy",
        ".keras",
        ".skops",
    }
    loaded = wtban.load_model(tmp_path)
    np.testing.assert_array_equal(loaded.predict_proba(samples.images, samples.masks), expected)


def test_the_methods_load_none_of_the_heavy_libraries():
    script = "import sys, wtban; [getattr(wtban, n) for n in wtban.__all__]; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "wtban.models.network" in loaded
    assert not {"ray", "optuna", "mlflow", "tensorflow", "keras", "bench"} & set(loaded)
