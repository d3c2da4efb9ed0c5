import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.class_weight import compute_sample_weight

from wtban import NetworkClassifier
from wtban.models import graph
from wtban.models.architectures import build_network, initial_weights, keras
from wtban.models.convolutions import Convolutions

CONVOLUTIONS = Convolutions()


def table(n, width, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n, p=[0.6, 0.3, 0.1])
    return (rng.normal(size=(n, width)) + np.eye(3, width)[y] * 2).astype(np.float32), y


@pytest.fixture(params=[[], ["a card"]], ids=["cpu's graph", "gpu's graph"])
def either_graph(request, monkeypatch):
    monkeypatch.setattr(graph.backend, "gpu_names", lambda: request.param)


@pytest.mark.parametrize(
    ("kind", "width"),
    [("dense", 20), ("mlp", 9), ("cnn", 1), ("cnn", 43), ("cnn", 90), ("cnn", 200)],
)
def test_the_graph_trains_the_same_weights_as_keras_fit(kind, width, monkeypatch):
    monkeypatch.setattr(graph, "FEED_BYTES", 3000)  # several feeds to an epoch
    X, y = table(70, width)
    weights = compute_sample_weight("balanced", y)
    network = build_network(width, 3, kind, 12, 8, dropout=0.0, seed=0)
    with graph.session(kind, network.get_weights()) as session:
        losses = [
            session.train_epoch(X, y, weights, np.arange(70), 16, 3e-3, 0.0, 0)[0] for _ in range(3)
        ]
        ours = session.weights()
    network.compile(keras.optimizers.Adam(3e-3), "sparse_categorical_crossentropy")
    history = network.fit(X, y, 16, 3, sample_weight=weights, shuffle=False, verbose=0).history
    np.testing.assert_allclose(losses, history["loss"], 1e-4)
    for mine, theirs in zip(ours, network.get_weights(), strict=True):
        np.testing.assert_allclose(mine, theirs, atol=2e-5)


@pytest.mark.parametrize("width", [2, 5, 17, 2400, 2500, 2601, 5000])
def test_the_convolutions_gradients_are_tensorflows(width, either_graph):
    """Over many steps, a rounding that flips one ReLU would make large networks drift apart."""
    X, y = table(16, width)
    network = build_network(width, 3, "cnn", 12, 8, dropout=0.0, seed=0)
    network.set_weights([weights + 0.01 for weights in network.get_weights()])
    with graph.session("cnn", network.get_weights()) as session:
        session.train_epoch(X, y, np.ones(16), np.arange(16), 16, 1e-3, 0.0, 0)
        ours = [momentum.numpy() / (1 - graph.BETA1) for momentum in session._graph._momenta]
    with graph.tf.GradientTape() as tape:
        loss = keras.losses.SparseCategoricalCrossentropy()(y, network(X))
    for mine, theirs in zip(ours, tape.gradient(loss, network.trainable_weights), strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-4 * np.abs(theirs).max())


@given(st.integers(1, 700), st.integers(1, 3), st.sampled_from([-0.5, 0, 0.5]))
def test_the_compiled_convolutions_are_tensorflows_at_any_width(width, n, bias):
    """One object meets every size, so nothing may be left over from the last."""
    rng = np.random.default_rng(width)
    shapes = (n, width), (3, 3, 1, 16), (16,), (3, 3, 16, 32), (32,)
    # Sums of eighths are exact, so ties in a pool and zeros at a ReLU are the same on both sides.
    X, *weights = (np.float32(rng.integers(-2, 3, shape) / 8) for shape in shapes)
    weights[3] += bias
    tensors = list(map(graph.tf.constant, weights))
    with graph.tf.GradientTape() as tape:
        tape.watch(tensors)
        expected = graph._plain_convolutions(X, *tensors)
    np.testing.assert_array_equal(CONVOLUTIONS.forward(X, *weights), expected)
    upstream = np.float32(rng.integers(-2, 3, expected.shape))
    gradients = tape.gradient(expected, tensors, graph.tf.constant(upstream))
    for mine, theirs in zip(CONVOLUTIONS.backward(upstream), gradients, strict=True):
        np.testing.assert_array_equal(mine, theirs)


@pytest.mark.parametrize(("kind", "width"), [("dense", 5), ("mlp", 5), ("cnn", 64), ("cnn", 65)])
def test_training_starts_from_the_weights_that_keras_would_draw(kind, width):
    expected = build_network(width, 3, kind, 12, 8, dropout=0.1, seed=7).get_weights()
    for mine, theirs in zip(initial_weights(width, 3, kind, 12, 8, 7), expected, strict=True):
        np.testing.assert_array_equal(mine, theirs, strict=True)


@pytest.mark.parametrize("kind", ["dense", "mlp"])
def test_dropout_drops_its_share_and_rescales_the_rest(kind):
    """One hidden unit that is always 1 decides the class, so the loss reveals the mask."""
    weights = [[[0]], [1], [[1]], [0], [[0, 1]], [0, 0]]
    ones, n = np.ones((20_000, 1), np.float32), 20_000
    with graph.session(kind, [np.array(w, np.float32) for w in weights]) as session:
        loss, right = session.train_epoch(
            ones, np.ones(n, int), np.ones(n), np.arange(n), 500, 0, 0.3, 0
        )
    assert right == pytest.approx(0.7, abs=0.01)
    assert loss == pytest.approx((1 - right) * np.log(2) + right * np.log1p(np.exp(-1 / 0.7)), 1e-4)


@pytest.mark.parametrize("architecture", ["dense", "cnn"])
def test_predictions_are_those_of_keras_whatever_comes_with_them(architecture):
    X, y = table(150, 300)
    model = NetworkClassifier(architecture, epochs=3, random_state=0).fit(X, y)
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities, model.to_keras()(X), atol=1e-5)
    np.testing.assert_array_equal(model.predict_proba(X[37:42]), probabilities[37:42])
    NetworkClassifier(architecture, dense1=7, epochs=1).fit(X[:, :9], y)  # shares the graph
    again = NetworkClassifier(architecture, epochs=3, random_state=0).fit(X, y)
    np.testing.assert_array_equal(again.predict_proba(X), probabilities)


def test_floors_stop_training_without_changing_it():
    (X, y), validation = table(200, 10), table(100, 10, seed=1)

    def fit(prune_below):
        return NetworkClassifier(epochs=5, random_state=0).fit(X, y, validation, prune_below)

    full, stopped = fit([]), fit([0, 1.1, 1.1, 1.1, 1.1])
    assert (full.pruned_, stopped.pruned_) == (False, True)
    assert stopped.history_ == {name: curve[:2] for name, curve in full.history_.items()}
    assert not fit([0, 0, 0, 0, 1.1]).pruned_


@pytest.mark.parametrize("architecture", ["dense", "cnn"])
def test_a_loss_that_is_not_finite_is_an_error(architecture):
    with pytest.raises(FloatingPointError, match="The loss is"):
        NetworkClassifier(architecture, learning_rate=1e30).fit(*table(100, 10))


def test_the_best_epochs_weights_are_kept():
    (X, y), held = table(40, 60), table(60, 60, seed=1)
    settings = {"learning_rate": 0.03, "random_state": 0}
    kept = NetworkClassifier(epochs=12, keep_epoch="best", **settings).fit(X, y, held)
    merits = zip(
        kept.history_["val_balanced_accuracy"], -np.array(kept.history_["val_loss"]), strict=True
    )
    best = 1 + max(enumerate(merits), key=lambda pair: pair[1])[0]
    assert best < 12
    stopped = NetworkClassifier(epochs=best, **settings).fit(X, y)
    np.testing.assert_array_equal(kept.predict_proba(X), stopped.predict_proba(X))
