"""The Python classes, each beside the stock code for the same job."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bench.speed import stock, stock_transforms
from bench.speed.stock import SIDE
from wtban.data.images import read_images
from wtban.data.listing import Listing
from wtban.features.scaling import Standardizer
from wtban.features.wavelet import WaveletFeatures
from wtban.models.elm import ElmClassifier
from wtban.registry import find_step
from wtban.selectors.mrmr import Mrmr

WIDTH = 1024  # of the table that the models get
ENERGY_IMAGES = 100  # at 256×256; each takes as long as any other
LARGE = 5000  # images; past this the stock GA, SVM and study would take hours
HEAD = {"dense1": 128, "dense2": 64, "dropout": 0.2, "learning_rate": 1e-3, "batch_size": 64}

# Makes the inputs, untimed, and gives (stock, ours).
Case = Callable[[], tuple[Callable[[], object], Callable[[], object]]]


class Components:
    def __init__(self, listing: Listing) -> None:
        self.files = listing.files
        self.y = np.unique([entry.label for entry in listing.entries], return_inverse=True)[1]

    @cached_property
    def images(self) -> np.ndarray:
        return read_images(self.files, SIDE)[0]

    @cached_property
    def X(self) -> np.ndarray:
        return Standardizer(copy=False).fit_transform(WaveletFeatures().fit_transform(self.images))

    def cases(self) -> Iterator[tuple[str, Case]]:
        large = len(self.y) > LARGE
        yield "decoding", self._decoding
        for name in "haar", "db4":
            yield f"wavelet {name}", partial(self._wavelet, name)
        for name in "border", "thumbnail":
            yield name, partial(self._control, name)
        yield "scaler", self._scaler
        yield "bonferroni", partial(self._selector, selector="bonferroni", alpha=0.05)
        yield "top_k", partial(self._selector, selector="top_k", k=WIDTH)
        ga: dict[str, Any] = {
            "ga_population": 10 if large else 25,
            "ga_generations": 2 if large else 12,
        }
        ga |= {"selector": "ga", "ga_operators": "plain", "ga_crossover": 0.7, "ga_mutation": 0.3}
        for k in 64, 512, 4096:
            yield f"ga k={k}", partial(self._selector, k=k, **ga)
        for name in "dense", "cnn":
            yield name, partial(self._network, HEAD | {"model": name, "epochs": 10})
        if not large:
            yield "svm", self._svm
        yield "elm", self._elm
        yield "wavelet energy", partial(self._energy, "wavelet_energy", wavelet="db1", level=4)
        yield "shearlet energy", partial(self._energy, "shearlet_energy")
        yield "fdr", partial(self._selector, selector="fdr", alpha=0.05)
        if find_spec("feature_engine"):
            yield "mrmr", self._mrmr

    def _decoding(self) -> Any:
        return partial(stock.decode, self.files, SIDE), partial(read_images, self.files, SIDE)

    def _wavelet(self, name: str) -> Any:
        ours = partial(WaveletFeatures(name, 2).fit_transform, self.images)
        return partial(stock.wavelet, self.images, name, 2), ours

    def _control(self, name: str) -> Any:
        ours = find_step("extractor", name).build({}).fit_transform
        return partial(getattr(stock, name), self.images), partial(ours, self.images)

    def _scaler(self) -> Any:
        return [partial(kind().fit_transform, self.X) for kind in (StandardScaler, Standardizer)]

    def _selector(self, **params: Any) -> Any:
        # scikit-learn's ANOVA is only right in float64, so both sides get that.
        X = self.X if params["selector"] == "ga" else self.X.astype(np.float64)
        ours = find_step("selector", params["selector"]).build_warm(params)
        return partial(stock.select, X, self.y, params), partial(ours.fit, X, self.y)

    def _network(self, params: dict[str, Any]) -> Any:
        X = self.X[:, :WIDTH].copy()
        ours = find_step("model", params["model"]).build_warm(params)
        stock.train(X[:: len(X) // 8], self.y[:: len(X) // 8], params | {"epochs": 1})  # imports
        return partial(stock.train, X, self.y, params), partial(ours.fit, X, self.y)

    def _elm(self) -> Any:
        X = self.X[:, :98].copy()
        return partial(stock_transforms.elm, X, self.y), partial(ElmClassifier().fit, X, self.y)

    def _energy(self, name: str, **params: Any) -> Any:
        images = read_images(self.files[:ENERGY_IMAGES], 256)[0]
        theirs, ours = (
            getattr(stock_transforms, name),
            find_step("extractor", name).build_warm(params),
        )
        theirs(images[:1]), ours.fit_transform(images[:1])  # each makes its filters once
        return partial(theirs, images), partial(ours.transform, images)

    def _mrmr(self) -> Any:
        X = self.X[:, :WIDTH].astype(np.float64)
        return partial(stock.mrmr, X, self.y, 32), partial(Mrmr(32).fit, X, self.y)

    def _svm(self) -> Any:
        X, ours = self.X[:, :WIDTH].copy(), find_step("model", "svm").build({"svm_c": 10.0})
        return [lambda svm=svm: svm.fit(X, self.y).predict(X) for svm in (SVC(C=10), ours)]
