"""A pretrained backbone under a new head. Keras is imported on first use."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Ge
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from wtban.backbones.names import Backbone
from wtban.checks import Count, Dropout, Positive, check_settings
from wtban.features.base import TakesImages, confined
from wtban.features.deep import DeepFeatures, Side
from wtban.features.scaling import Standardizer
from wtban.models.base import Classifier
from wtban.models.epochs import KeptEpoch, Validation, class_numbers, train
from wtban.models.network import NetworkClassifier
from wtban.stats.scores import balanced_weights

HEAD = ("dense1", "dense2", "dropout", "learning_rate", "batch_size", "epochs", "keep_epoch")


class TransferClassifier(TakesImages, Classifier):
    """Takes (n, height, width) images from 0 to 1. `backbone` is as for `DeepFeatures`.

    `fine_tune` is the number of the backbone's last blocks that train, or `"all"`. At 0, and with
    the default `augment`, `schedule` and `head`, the images are embedded once and only the head is
    trained. X may then be the (n, features) output of `frozen_part()`, so that many heads can share
    it. Otherwise the whole network is trained in Keras.
    """

    def __init__(
        self,
        backbone: Backbone = "vgg19",
        fine_tune: Annotated[int, Ge(0)] | Literal["all"] = 0,
        input_size: Side | None = None,
        augment: Literal["none", "shear_zoom_flip", "rotate_shift_flip"] = "none",
        schedule: Literal["constant", "cosine"] = "constant",
        head: Literal["dense", "batch_norm"] = "dense",
        dense1: Count = 128,
        dense2: Count = 64,
        dropout: Dropout = 0.2,
        learning_rate: Positive = 1e-3,
        batch_size: Count = 32,
        epochs: Count = 10,
        keep_epoch: KeptEpoch = "last",
        random_state: int | None = None,
    ) -> None:
        self.backbone = backbone
        self.fine_tune = fine_tune
        self.input_size = input_size
        self.augment = augment
        self.schedule = schedule
        self.head = head
        self.dense1 = dense1
        self.dense2 = dense2
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.keep_epoch = keep_epoch
        self.random_state = random_state

    def frozen_part(self) -> DeepFeatures | None:
        """The extractor whose output is all that training needs, if there is one."""
        if self.fine_tune or (self.augment, self.schedule, self.head) != (
            "none",
            "constant",
            "dense",
        ):
            return None
        return DeepFeatures(self.backbone, self.input_size)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        validation: Validation | None = None,
        prune_below: Sequence[float] = (),
        frozen_part: DeepFeatures | None = None,
    ) -> Self:
        """`validation` and `prune_below` are as for `NetworkClassifier`. If X is embedded already,
        `frozen_part` is the fitted extractor that did it."""
        check_settings(self)
        check_consistent_length(X, y)
        labels = self._number(y)
        self.__dict__.pop("loaded_", None)
        if validation is not None:
            validation = validation[0], class_numbers(validation[1], self.classes_)
        if frozen := self.frozen_part():
            self.embedder_ = frozen_part or frozen.fit(X)
            self.image_shape_ = self.embedder_.image_shape_
            self._fit_head(self._embed(X), labels, validation, prune_below)
        else:
            self._fine_tune(confined(*self._images(X)), labels, validation, prune_below)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        if self.frozen_part():
            return self.head_.predict_proba(self._scale(self._embed(X)))
        from wtban.models import tuning

        images = confined(*self._images(X))
        if hasattr(self, "loaded_"):
            return softmax(tuning.Session(self.loaded_).logits(images), axis=1)
        with tuning.trained(self._design(), self.weights_) as session:
            return softmax(session.logits(images), axis=1)

    def to_keras(self) -> Any:
        """The whole network, from images to probabilities."""
        from wtban.models.architectures import keras, layers
        from wtban.models.tuning import build

        check_is_fitted(self)
        if self.frozen_part():
            scaling = layers.Normalization(mean=self.mean_, variance=self.scale_**2)
            parts = [self.embedder_.to_keras(), scaling, self.head_.to_keras()]
        elif hasattr(self, "loaded_"):
            parts = [self.loaded_, layers.Softmax()]
        else:
            # Augmentation has no part in predicting, and Keras cannot read its shear back.
            parts = [build(self._design()._replace(augment="none")), layers.Softmax()]
            parts[0].set_weights(self.weights_)
        return keras.Sequential([keras.Input(self.image_shape_.tolist()), *parts])

    def load_keras(self, file: Path) -> None:
        """Take a network that was saved from `to_keras()`. It needs no download."""
        from wtban.backbones.networks import load

        first, *_, last = load(file).layers
        if frozen := self.frozen_part():
            self.embedder_ = frozen.fit(np.zeros((1, *self.image_shape_)))
            self.embedder_.loaded_ = first
            self.head_ = self._head()
            self.head_.adopt(last, np.arange(len(self.classes_)))
        else:
            self.loaded_ = first

    def warm_up(self) -> None:
        NetworkClassifier().warm_up()

    def _fit_head(
        self, table: np.ndarray, labels: np.ndarray, validation: Any, prune_below: Sequence[float]
    ) -> None:
        scaler = Standardizer().fit(table)
        self.mean_, self.scale_ = scaler.mean_, scaler.scale_
        held = validation and (self._scale(self._embed(validation[0])), validation[1])
        self.head_ = self._head().fit(self._scale(table), labels, held, prune_below)
        self.history_, self.pruned_ = self.head_.history_, self.head_.pruned_

    def _fine_tune(
        self, images: np.ndarray, labels: np.ndarray, validation: Any, prune_below: Sequence[float]
    ) -> None:
        from wtban.models.tuning import learning_rates, training

        self.image_shape_ = np.array(images.shape[1:])
        held = validation and (confined(*self._images(validation[0])), validation[1])
        rng, row_weights = np.random.default_rng(self.random_state), balanced_weights(labels)
        steps = self.epochs * -(-len(labels) // self.batch_size)
        rates = learning_rates(self.schedule, self.learning_rate, steps)
        with training(self._design(), int(rng.integers(2**30))) as session:

            def run_epoch() -> tuple[float, float]:
                order = rng.permutation(len(labels))
                return session.train_epoch(
                    images, labels, row_weights, order, self.batch_size, rates
                )

            self.weights_, self.history_, self.pruned_ = train(
                session, run_epoch, self.epochs, self.keep_epoch, held, prune_below
            )

    def _embed(self, X: Any) -> np.ndarray:
        return np.asarray(X) if np.ndim(X) == 2 else self.embedder_.transform(X)

    def _scale(self, table: np.ndarray) -> np.ndarray:
        return ((table - self.mean_) / self.scale_).astype(np.float32)

    def _head(self) -> NetworkClassifier:
        settings = {name: getattr(self, name) for name in HEAD}
        return NetworkClassifier("dense", **settings, random_state=self.random_state)

    def _design(self) -> Any:
        from wtban.models.tuning import Design

        blocks = None if self.fine_tune == "all" else int(self.fine_tune)
        pretrained = self.backbone, tuple(self.image_shape_.tolist()), self.input_size, blocks
        head = self.head, int(self.dense1), int(self.dense2), float(self.dropout)
        return Design(*pretrained, self.augment, *head, len(self.classes_))
