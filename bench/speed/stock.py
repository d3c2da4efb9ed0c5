"""Each step as the stock libraries' manuals would have it. It is the yardstick: do not tune it."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pywt
from deap import algorithms, base, creator, tools
from PIL import Image
from sklearn.feature_selection import SelectFdr, SelectFwe, SelectKBest
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split

SIDE = 128  # of the images

creator.create("StockFitness", base.Fitness, weights=(1.0,))
creator.create("StockSubset", set, fitness=creator.StockFitness)


def decode(files: Sequence[Path], side: int) -> np.ndarray:
    images = np.empty((len(files), side, side), np.float32)
    for image, file in zip(images, files, strict=True):
        with Image.open(file) as picture:
            image[:] = np.asarray(
                picture.convert("L").resize((side, side), Image.Resampling.BILINEAR)
            )
        image /= image.max()
    return images


def wavelet(images: np.ndarray, name: str, level: int) -> np.ndarray:
    bands = pywt.wavedec2(images, name, "periodization", level)
    return pywt.coeffs_to_array(bands, axes=(-2, -1))[0].reshape(len(images), -1)


def border(images: np.ndarray) -> np.ndarray:
    return images[:, np.pad(np.zeros((116, 116), bool), 6, constant_values=True)]


def thumbnail(images: np.ndarray) -> np.ndarray:
    return images.reshape(-1, 8, 16, 8, 16).mean(axis=(2, 4)).reshape(len(images), -1)


def select(X: np.ndarray, y: np.ndarray, params: dict[str, Any]) -> np.ndarray:
    if params["selector"] == "ga":
        return _genetic(X, y, params)
    fixed_k = params["selector"] == "top_k"
    by_alpha = SelectFdr if params["selector"] == "fdr" else SelectFwe
    selector = SelectKBest(k=params["k"]) if fixed_k else by_alpha(alpha=params["alpha"])
    return selector.fit(X, y).get_support(indices=True)


def mrmr(X: np.ndarray, y: np.ndarray, k: int) -> np.ndarray:
    from feature_engine.selection import MRMR

    return MRMR(method="FCQ", max_features=k).fit(X, y).get_support(indices=True)


def train(X: np.ndarray, y: np.ndarray, params: dict[str, Any]) -> Any:
    from wtban.models.architectures import build_network, keras

    keras.backend.clear_session()
    head = params["dense1"], params["dense2"], params["dropout"]
    network = build_network(X.shape[1], int(y.max()) + 1, params["model"], *head, seed=0)
    network.compile(
        keras.optimizers.Adam(params["learning_rate"]), "sparse_categorical_crossentropy"
    )
    network.fit(X, y, params["batch_size"], params["epochs"], verbose=0)
    return network


def _genetic(X: np.ndarray, y: np.ndarray, params: dict[str, Any]) -> np.ndarray:
    k, everything = params["k"], range(X.shape[1])
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, stratify=y, random_state=0)

    def evaluate(subset: set[int]) -> tuple[float]:
        columns = sorted(subset)
        predicted = RidgeClassifier(k).fit(X_fit[:, columns], y_fit).predict(X_held[:, columns])
        return (balanced_accuracy_score(y_held, predicted),)

    def mate(a: set[int], b: set[int]) -> tuple[set[int], set[int]]:
        swapped = a ^ b
        to_a = set(random.sample(list(swapped), len(swapped) // 2))
        return creator.StockSubset(a & b | to_a), creator.StockSubset(a & b | swapped - to_a)

    def mutate(subset: set[int]) -> tuple[set[int]]:
        mutant = creator.StockSubset(random.sample(list(subset), k - max(1, k // 20)))
        while len(mutant) < k:
            mutant.add(random.choice(everything))
        return (mutant,)

    toolbox, best = base.Toolbox(), tools.HallOfFame(1)
    for operator in evaluate, mate, mutate:
        toolbox.register(operator.__name__, operator)
    toolbox.register("select", tools.selTournament, tournsize=3)
    random.seed(0)
    first = [random.sample(everything, k) for _ in range(params["ga_population"])]
    settings = params["ga_crossover"], params["ga_mutation"], params["ga_generations"]
    population = list(map(creator.StockSubset, first))
    algorithms.eaSimple(population, toolbox, *settings, halloffame=best, verbose=False)
    return np.array(sorted(best[0]))
