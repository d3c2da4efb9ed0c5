import pickle

import numpy as np
import pytest

from wtban import DeepFeatures, TransferClassifier
from wtban.backbones import networks
from wtban.backbones.cache import cache_file
from wtban.models import tuning


def stripes(n=48, seed=0):
    """Upright or level, which a random backbone can tell apart."""
    y, wave = np.arange(n) % 2, np.tile(np.arange(32) % 4 < 2, (32, 1))
    noise = np.random.default_rng(seed).random((n, 32, 32))
    return (0.7 * np.array([wave, wave.T])[y] + 0.3 * noise).astype(np.float32), y


def kernels(network):
    body = network.get_layer("embedder").get_layer("trunk").get_layer("body")
    return [body.get_layer(f"conv{block}").kernel.numpy() for block in range(3)]


def test_a_frozen_model_is_the_same_on_images_on_embeddings_and_in_keras(tiny_backbone):
    (X, y), (new, truth) = stripes(), stripes(seed=1)
    model = TransferClassifier(tiny_backbone, epochs=20, random_state=0)
    expected = model.fit(X, y).predict_proba(new)
    assert model.score(new, truth) == 1
    np.testing.assert_allclose(model.to_keras()(new), expected, atol=1e-4)
    frozen = model.frozen_part().fit(X)
    model.fit(frozen.transform(X), y, frozen_part=frozen)
    np.testing.assert_array_equal(model.predict_proba(new), expected)


def test_an_embedding_does_not_depend_on_the_other_images(tiny_backbone):
    X, _ = stripes(21)
    features = DeepFeatures(tiny_backbone, input_size=48).fit(X)
    np.testing.assert_allclose(features.transform(X[7:8])[0], features.transform(X)[7], atol=1e-6)


@pytest.mark.parametrize(("blocks", "trains"), [(1, [0, 0, 1]), (2, [0, 1, 1]), (None, [1, 1, 1])])
def test_the_last_blocks_are_unfrozen(tiny_backbone, blocks, trains):
    embedder = networks.build_embedder(tiny_backbone, (32, 32), None)
    networks.unfreeze(embedder, blocks)
    paths = " ".join(weight.path for weight in embedder.trainable_weights)
    assert [f"conv{block}" in paths for block in range(3)] == trains
    assert "batch_normalization" not in paths


@pytest.mark.parametrize(
    ("augment", "head"), [("shear_zoom_flip", "batch_norm"), ("rotate_shift_flip", "dense")]
)
def test_fine_tuning_learns_repeats_itself_and_is_saved_whole(
    tiny_backbone, tmp_path, augment, head
):
    (X, y), (new, truth) = stripes(), stripes(seed=1)

    def fitted(seed):
        settings = {"learning_rate": 0.01, "batch_size": 8, "epochs": 6, "schedule": "cosine"}
        model = TransferClassifier(tiny_backbone, 1, augment=augment, head=head, **settings)
        return model.set_params(random_state=seed).fit(X, y, validation=(new, truth))

    first, other, again = fitted(0), fitted(1), pickle.loads(pickle.dumps(fitted(0)))
    expected = first.predict_proba(new)
    assert first.score(new, truth) == pytest.approx(first.history_["val_balanced_accuracy"][-1])
    assert first.score(new, truth) > 0.9
    np.testing.assert_array_equal(again.predict_proba(new), expected)
    assert (other.predict_proba(new) != expected).any()
    pretrained, tuned = kernels(tuning.build(first._design())), kernels(first.to_keras().layers[0])
    assert [(a == b).all() for a, b in zip(pretrained, tuned, strict=True)] == [True, True, False]

    first.to_keras().save(tmp_path / "model.keras")
    cache_file(tiny_backbone).unlink()
    del again.weights_
    again.load_keras(tmp_path / "model.keras")
    np.testing.assert_array_equal(again.predict_proba(new), expected)


@pytest.mark.parametrize(("policy", "units"), [("mixed_float16", 9), ("mixed_bfloat16", 10)])
def test_a_large_backbone_on_a_gpu_runs_in_mixed_precision(
    tiny_backbone, tmp_path, monkeypatch, policy, units
):
    """The same layers, on the CPU."""
    X, y = stripes()
    exact = networks.predict(networks.build_embedder(tiny_backbone, (32, 32), None), X)
    monkeypatch.setattr(networks, "gpu_precision", lambda: policy)
    embedder = networks.build_embedder(tiny_backbone, (32, 32), None)
    assert networks.choose_precision(embedder) == "float32"
    monkeypatch.setattr(networks, "LARGE", 0)
    assert networks.choose_precision(embedder) == policy
    assert 0 < np.abs(networks.predict(embedder, X) - exact).max() < 0.03
    embedder.save(tmp_path / "saved.keras")
    np.testing.assert_array_equal(
        networks.predict(networks.load(tmp_path / "saved.keras"), X), exact
    )
    model = TransferClassifier(tiny_backbone, "all", dense1=units, learning_rate=0.01, batch_size=8)
    assert model.set_params(epochs=5, random_state=0).fit(X, y).score(X, y) > 0.9
    assert {weights.dtype.name for weights in model.weights_} == {"float32"}
