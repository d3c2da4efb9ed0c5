"""Training the small networks in a TensorFlow graph that is traced once per process.

`keras.Model.fit` spends most of its time on tracing and on Python between batches. This graph
works on variables of unknown shape, so it serves every size of network. A test holds its weights
to those of `fit`.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np

from wtban.models import backend
from wtban.models.buffers import Buffer

backend.configure()

import tensorflow as tf  # noqa: E402

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-7  # Keras's Adam
FEED_BYTES = 2**23
# Predictions are made in batches of exactly this size, so that a row's rounding does not depend
# on how many rows come with it.
PREDICT_BATCH = 64

_lock = threading.RLock()


class Session:
    """One network, loaded into the shared graph."""

    def __init__(self, graph: "_Graph", weights: Sequence[np.ndarray]) -> None:
        self._graph = graph
        self._buffer = Buffer(np.float32)
        self._steps = 0
        graph.load(*weights)

    def weights(self) -> list[np.ndarray]:
        return [variable.numpy() for variable in self._graph.weights]

    def train_epoch(
        self,
        X: np.ndarray,
        labels: np.ndarray,
        row_weights: np.ndarray,
        order: np.ndarray,
        batch_size: int,
        learning_rate: float,
        dropout: float,
        seed: int,
    ) -> tuple[float, float]:
        """Take Adam steps over the rows in `order`; give the mean loss and the accuracy."""
        batch_size = min(batch_size, len(order))
        capacity = batch_size * max(1, FEED_BYTES // (batch_size * X[0].nbytes))
        totals = np.zeros(2)
        for start in range(0, len(order), capacity):
            rows = order[start : start + capacity]
            totals += self._graph.train(
                self._feed(X, rows),
                tf.constant(labels[rows], tf.int32),
                tf.constant(row_weights[rows], tf.float32),
                tf.constant(np.array([batch_size, self._steps, seed], np.int32)),
                tf.constant(np.array([learning_rate, dropout], np.float32)),
            ).numpy()
            self._steps += -(-len(rows) // batch_size)
        return totals[0] / len(order), totals[1] / len(order)

    def logits(self, X: np.ndarray) -> np.ndarray:
        batches = [
            self._graph.predict(self._feed(X, np.arange(start, start + PREDICT_BATCH))).numpy()
            for start in range(0, len(X), PREDICT_BATCH)
        ]
        if not np.isfinite(logits := np.concatenate(batches)[: len(X)]).all():
            raise FloatingPointError("The network's outputs are not finite")
        return logits.astype(np.float64)

    def _feed(self, X: np.ndarray, rows: np.ndarray) -> tf.Tensor:
        """These rows, until the next call overwrites them. Past the end, the last is repeated."""
        filled = X.take(rows, axis=0, out=self._buffer.shaped((len(rows), X.shape[1])), mode="clip")
        return tf.experimental.dlpack.from_dlpack(filled.__dlpack__())


@contextmanager
def session(architecture: str, weights: Sequence[np.ndarray]) -> Iterator[Session]:
    """`weights` are those of `build_network`, in Keras's order."""
    with _lock:
        yield Session(_graph(architecture, on_gpu=bool(backend.gpu_names())), weights)


def _plain_convolutions(rows: tf.Tensor, *weights: tf.Tensor) -> tf.Tensor:
    n, width = tf.unstack(tf.shape(rows))
    side = tf.cast(tf.math.ceil(tf.sqrt(tf.cast(width, tf.float64))), tf.int32)
    x = tf.reshape(tf.pad(rows, [[0, 0], [0, side * side - width]]), [n, side, side, 1])
    for kernel, bias in weights[:2], weights[2:]:
        x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 2, "SAME"), bias))
    return tf.reshape(tf.nn.max_pool2d(x, 2, 2, "SAME"), [n, -1])


def _compiled_convolutions() -> Callable[..., tf.Tensor]:
    from wtban.models.convolutions import Convolutions

    kernels = Convolutions()

    @tf.custom_gradient
    def convolve(rows: tf.Tensor, *weights: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        def gradients(upstream: tf.Tensor) -> list[tf.Tensor | None]:
            return [None, *tf.numpy_function(kernels.backward, [upstream], [tf.float32] * 4)]

        pooled = tf.numpy_function(kernels.forward, [rows, *weights], tf.float32)
        pooled.set_shape([None, None])
        return pooled, gradients

    return convolve


class _Graph:
    def __init__(self, architecture: str, on_gpu: bool) -> None:
        self._convolve = None
        if convolutional := architecture == "cnn":
            self._convolve = _plain_convolutions if on_gpu else _compiled_convolutions()
        self._dropped_layer = 0 if architecture == "mlp" else 1  # of the hidden dense layers
        ranks = [4, 1] * 2 * convolutional + [2, 1] * 3
        self.weights, self._momenta, self._velocities = (
            [tf.Variable(tf.zeros([0] * rank), shape=[None] * rank) for rank in ranks]
            for _ in range(3)
        )

        def traced(function: object, *specs: tf.TensorSpec) -> tf.types.experimental.Callable:
            return tf.function(function, autograph=False).get_concrete_function(*specs)

        inputs = tf.TensorSpec([None, None])
        self.load = traced(self._load, *(tf.TensorSpec([None] * rank) for rank in ranks))
        self.predict = traced(lambda x: self._forward(x, self.weights), inputs)
        self.train = traced(
            self._train,
            inputs,
            tf.TensorSpec([None], tf.int32),
            tf.TensorSpec([None]),
            tf.TensorSpec([3], tf.int32),
            tf.TensorSpec([2]),
        )

    def _load(self, *values: tf.Tensor) -> None:
        for index, value in enumerate(values):
            self.weights[index].assign(value)
            self._momenta[index].assign(tf.zeros_like(value))
            self._velocities[index].assign(tf.zeros_like(value))

    def _forward(
        self, x: tf.Tensor, weights: list[tf.Tensor], dropout_mask: tf.Tensor | None = None
    ) -> tf.Tensor:
        if self._convolve:
            x, weights = self._convolve(x, *weights[:4]), weights[4:]
        for layer in range(2):
            x = tf.nn.relu(tf.nn.bias_add(x @ weights[2 * layer], weights[2 * layer + 1]))
            if dropout_mask is not None and layer == self._dropped_layer:
                x *= dropout_mask
        return tf.nn.bias_add(x @ weights[4], weights[5])

    def _train(
        self,
        inputs: tf.Tensor,
        labels: tf.Tensor,
        row_weights: tf.Tensor,
        counters: tf.Tensor,
        rates: tf.Tensor,
    ) -> tf.Tensor:
        batch_size, steps_before, seed = tf.unstack(counters)
        learning_rate, dropout = tf.unstack(rates)
        n = tf.size(labels)
        units = tf.size(self.weights[2 * self._dropped_layer - 5])
        draws = tf.random.stateless_uniform([n, units], tf.stack([seed, steps_before]))
        dropout_masks = tf.cast(draws >= dropout, tf.float32) / (1 - dropout)

        def step(start: tf.Tensor, totals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            rows = slice(start, start + batch_size)
            weights = [variable.read_value() for variable in self.weights]
            truth = labels[rows]
            logits = self._forward(inputs[rows], weights, dropout_masks[rows])
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(truth, logits)
            loss = tf.reduce_sum(losses * row_weights[rows])
            gradients = tf.gradients(loss, weights, 1 / tf.cast(tf.size(truth), tf.float32))
            number = tf.cast(steps_before + start // batch_size + 1, tf.float32)
            with tf.control_dependencies(gradients):  # or updating would copy the weights
                self._adam(gradients, number, learning_rate)
            right = tf.cast(tf.argmax(logits, 1, tf.int32) == truth, tf.float32)
            return start + batch_size, totals + tf.stack([loss, tf.reduce_sum(right)])

        loop = tf.while_loop(lambda start, _: start < n, step, (0, tf.zeros(2)), None, 1)
        return loop[1]

    def _adam(self, gradients: list[tf.Tensor], step: tf.Tensor, learning_rate: tf.Tensor) -> None:
        beta1_power, beta2_power = BETA1**step, BETA2**step
        for index, gradient in enumerate(gradients):
            tf.raw_ops.ResourceApplyAdam(
                var=self.weights[index].handle,
                m=self._momenta[index].handle,
                v=self._velocities[index].handle,
                beta1_power=beta1_power,
                beta2_power=beta2_power,
                lr=learning_rate,
                beta1=BETA1,
                beta2=BETA2,
                epsilon=EPSILON,
                grad=gradient,
            )


_graph = cache(_Graph)
