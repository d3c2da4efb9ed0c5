"""A fitted pipeline as a folder of JSON, NumPy and Keras files. Nothing in it is a pickle."""

import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import wtban
from wtban.data.duplicates import matches_a_sketch, sketch
from wtban.data.images import read_images
from wtban.errors import InputError
from wtban.models.backend import use_one_cpu_thread
from wtban.registry import chain_of
from wtban.steps import Params

FORMAT = 1
DESCRIPTION, SKETCHES = "model.json", "trained_on.npy"
BLOCK = 256  # images at a time


@dataclass
class SavedModel:
    """Everything from an image file to class probabilities."""

    params: Params
    estimators: list[Any]  # fitted, one for each step that `params` names
    classes: list[str]
    image_size: int
    trained_on: np.ndarray  # a sketch of each training picture

    def predict_proba(self, images: np.ndarray) -> np.ndarray:
        """`images` is (n, image_size, image_size), as `read_images` gives them."""
        *transformers, classifier = self.estimators
        blocks = []
        for start in range(0, len(images), BLOCK):
            values = np.asarray(images[start : start + BLOCK], np.float32)
            for transformer in transformers:
                values = transformer.transform(values)
            blocks.append(classifier.predict_proba(values))
        return np.concatenate(blocks)

    def predict(self, model_input: Any, params: object = None) -> pd.DataFrame:
        """`predicted` and `p_<class>` for file paths or decoded images. MLflow calls this."""
        images = np.asarray(model_input)
        if images.ndim != 3:
            images, _ = read_images([Path(file) for file in images.ravel()], self.image_size)
        return prediction_table(self.predict_proba(images), self.classes)

    def was_trained_on(self, images: np.ndarray) -> np.ndarray:
        """Whether each is a training image, or a rescaled or re-encoded copy of one."""
        return matches_a_sketch(np.array([sketch(image) for image in images]), self.trained_on)

    def save(self, folder: Path) -> None:
        for step, estimator in zip(chain_of(self.params), self.estimators, strict=True):
            fitted = {
                name: value
                for name, value in vars(estimator).items()
                if name.endswith("_") and isinstance(value, np.ndarray | np.generic | int | float)
            }
            np.savez_compressed(folder / f"{step.role}.npz", allow_pickle=False, **fitted)
            if hasattr(estimator, "to_keras"):
                estimator.to_keras().save(folder / f"{step.role}.keras")
        np.save(folder / SKETCHES, np.unique(np.packbits(self.trained_on, axis=1), axis=0))
        description = {
            "format": FORMAT,
            "wtban": wtban.__version__,
            "params": self.params,
            "classes": self.classes,
            "image_size": self.image_size,
        }
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=1))


def prediction_table(probabilities: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes])
    table.insert(0, "predicted", np.array(classes)[probabilities.argmax(axis=1)])
    return table


def load_model(folder: str | Path) -> SavedModel:
    """Open a study folder's `model/`, given either folder."""
    folders = [f for f in (Path(folder), Path(folder) / "model") if (f / DESCRIPTION).is_file()]
    if not folders:
        raise InputError(
            f"{folder} holds no saved model. Give a study folder or its model/ folder; "
            "a study saves its winner unless it is run with --no-test or --replay."
        )
    try:
        return _load(folders[0])
    except InputError:
        raise
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"The model in {folders[0]} is damaged ({error}). Copy it again, or delete it and "
            "run the study's command to refit it."
        ) from None


def saved_params(folder: Path) -> Params | None:
    """Of the model in this folder, if there is a readable one."""
    with suppress(OSError, ValueError, KeyError):
        return json.loads((folder / DESCRIPTION).read_bytes())["params"]
    return None


def _load(folder: Path) -> SavedModel:
    description = json.loads((folder / DESCRIPTION).read_bytes())
    if description["format"] > FORMAT:
        raise InputError(f"{folder} was written by a later release of wtban. Upgrade to open it.")
    params, estimators = description["params"], list[Any]()
    for step in chain_of(params):
        estimator = step.build(params, after=estimators)
        with np.load(folder / f"{step.role}.npz") as fitted:
            for name, value in fitted.items():
                setattr(estimator, name, value if value.ndim else value.item())
        if hasattr(estimator, "load_keras"):
            estimator.load_keras(folder / f"{step.role}.keras")
        estimators.append(estimator)
    trained_on = np.unpackbits(np.load(folder / SKETCHES), axis=1)
    classes, image_size = description["classes"], description["image_size"]
    return SavedModel(params, estimators, classes, image_size, trained_on)


def _load_pyfunc(folder: str) -> SavedModel:
    """MLflow looks for this name."""
    use_one_cpu_thread()  # as in the study, so that the same image gets the same numbers
    return load_model(folder)
