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
from wtban.models.feed import PATCH, Feed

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

    def __init__(self, graph: "_Graph", width: int, weights: Sequence[np.ndarray]) -> None:
        self._graph, self._width = graph, width
        self._predict_feed = Feed(width, graph.convolutional, PREDICT_BATCH, budget=0)
        self._train_feed: Feed | None = None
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
        if self._train_feed is None:
            self._train_feed = Feed(self._width, self._graph.convolutional, batch_size, FEED_BYTES)
        feed = self._train_feed
        totals = np.zeros(2)
        for start in range(0, len(order), feed.capacity):
            rows = order[start : start + feed.capacity]
            totals += self._graph.train(
                _borrow(feed.fill(X, rows)),
                tf.constant(labels[rows], tf.int32),
                tf.constant(row_weights[rows], tf.float32),
                tf.constant(np.array([batch_size, self._steps, seed], np.int32)),
                tf.constant(np.array([learning_rate, dropout], np.float32)),
            ).numpy()
            self._steps += -(-len(rows) // batch_size)
        return totals[0] / len(order), totals[1] / len(order)

    def logits(self, X: np.ndarray) -> np.ndarray:
        feed, batches = self._predict_feed, []
        for start in range(0, len(X), PREDICT_BATCH):
            filled = feed.fill(X, np.arange(start, min(start + PREDICT_BATCH, len(X))))
            batches.append(self._graph.predict(_borrow(feed.buffer)).numpy()[: len(filled)])
        if not np.isfinite(logits := np.concatenate(batches)).all():
            raise FloatingPointError("The network's outputs are not finite")
        return logits.astype(np.float64)


@contextmanager
def session(architecture: str, width: int, weights: Sequence[np.ndarray]) -> Iterator[Session]:
    """`weights` are those of `build_network`, in Keras's order."""
    with _lock:
        yield Session(_graph(architecture), width, weights)


def _borrow(array: np.ndarray) -> tf.Tensor:
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


@tf.custom_gradient
def _strided_convolution(x: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable]:
    """3×3 with stride 2, on a square of even side.

    oneDNN is slow at the gradient for `x`. Its even rows and its odd rows are each a plain
    convolution, which gives two neighbouring pixels at once.
    """

    def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        shape = tf.shape(kernel)
        padded = tf.pad(kernel, [[0, 1], [0, 1], [0, 0], [0, 0]])
        # Each tap becomes a step back and a parity, down and across.
        taps = tf.reverse(tf.reshape(padded, [2, 2, 2, -1, shape[3]]), [0, 2])
        even, odd = tf.unstack(tf.transpose(taps, [1, 0, 2, 4, 3]), 2)
        rows = [
            tf.nn.conv2d(upstream, even, 1, [[0, 0], [1, 0], [1, 0], [0, 0]]),
            tf.nn.conv2d(upstream, odd[1:], 1, [[0, 0], [0, 0], [1, 0], [0, 0]]),
        ]
        for_kernel = tf.raw_ops.Conv2DBackpropFilter(
            input=x, filter_sizes=shape, out_backprop=upstream, strides=[1, 2, 2, 1], padding="SAME"
        )
        return tf.reshape(tf.concat(rows, axis=2), tf.shape(x)), for_kernel

    return tf.nn.conv2d(x, kernel, 2, "SAME"), gradients


class _Graph:
    def __init__(self, architecture: str) -> None:
        self.convolutional = convolutional = architecture == "cnn"
        self._dropped_layer = 0 if architecture == "mlp" else 1  # of the hidden dense layers
        ranks = [4, 1] * 2 * convolutional + [2, 1] * 3
        self.weights, self._momenta, self._velocities = (
            [tf.Variable(tf.zeros([0] * rank), shape=[None] * rank) for rank in ranks]
            for _ in range(3)
        )

        def traced(function: object, *specs: tf.TensorSpec) -> tf.types.experimental.Callable:
            return tf.function(function, autograph=False).get_concrete_function(*specs)

        inputs = tf.TensorSpec([None, None, None, PATCH] if convolutional else [None, None])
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
        if self.convolutional:
            kernel1, bias1, kernel2, bias2, *weights = weights
            shape = tf.shape(x)
            first = tf.concat([tf.reshape(kernel1, [PATCH - 1, -1]), bias1[None]], axis=0)
            x = tf.nn.relu(tf.reshape(x, [-1, PATCH]) @ first)
            x = tf.reshape(x, [shape[0], shape[1], shape[2], -1])
            # Bias and ReLU commute with the maximum, and after it there is a quarter as much.
            x = tf.nn.max_pool2d(_strided_convolution(x, kernel2), 2, 2, "SAME")
            x = tf.reshape(tf.nn.relu(tf.nn.bias_add(x, bias2)), [shape[0], -1])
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
