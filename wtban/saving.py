"""A fitted pipeline as a folder of JSON, NumPy, Keras and skops files, with no pickle."""

import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import wtban
from wtban import plugins
from wtban.data.dataset import Samples
from wtban.data.images import read_images, read_masks
from wtban.errors import InputError, listed
from wtban.formats import from_format_1
from wtban.models.backend import use_one_cpu_thread
from wtban.models.base import probabilities
from wtban.pipeline import through
from wtban.privacy import keeps_rows
from wtban.registry import chain_of
from wtban.steps import Kind, Params, Step
from wtban.tiles import in_blocks
from wtban.training.memory import Memory

FORMAT = 2
DESCRIPTION, KEEPS_ROWS = "model.json", "keeps_training_rows"
PRIVATE = (
    "This model keeps training rows, or may do, and samples could be rebuilt from it. Treat model/ "
    "as you treat the data. It is not logged to MLflow."
)
BLOCK = 256  # samples at a time


@dataclass
class SavedModel:
    """Everything from an image file, or a row of a table, to class probabilities."""

    params: Params
    estimators: list[Any]  # fitted, one for each step that `params` names
    classes: list[str]
    image_size: int | None
    memory: Memory  # of the training data
    columns: list[str] | None = None  # of a table
    column_options: dict[str, str] = field(default_factory=dict)  # that the study was given

    @property
    def takes(self) -> Kind:
        return chain_of(self.params)[0].takes[0]

    @property
    def is_private(self) -> bool:
        """Whether training rows might be read from it."""
        return any(map(keeps_rows, chain_of(self.params), self.estimators))

    def predict_proba(self, images: np.ndarray, masks: np.ndarray | None = None) -> np.ndarray:
        """`images` is (n, image_size, image_size), as `read_images` gives them, or a table."""
        takes = self.takes
        if takes == Kind.MASKED and masks is None:
            raise InputError("This model needs a lung mask for each image.")
        *transformers, classifier = self.estimators
        samples = Samples(np.asarray(images, np.float64 if self.columns else np.float32), masks)
        positions = np.arange(len(samples))

        def block(rows: slice) -> np.ndarray:
            values = samples.take(positions[rows], takes)
            return probabilities(classifier, through(transformers, values))

        return in_blocks(block, len(samples), BLOCK)

    def predict(self, model_input: Any, params: object = None) -> pd.DataFrame:
        """`predicted` and `p_<class>` for file paths, (image, mask) pairs of paths, decoded
        images, or a table. MLflow calls this."""
        if self.columns and isinstance(model_input, pd.DataFrame):
            if lacking := [name for name in self.columns if name not in model_input]:
                raise InputError(f"The table lacks the columns {listed(lacking)}.")
            model_input = model_input[self.columns]
        values, masks = np.asarray(model_input), None
        if self.image_size and values.ndim != 3:
            paths = values.reshape(len(values), -1)
            values, _ = read_images(list(map(Path, paths[:, 0])), self.image_size)
            if paths.shape[1] == 2:
                masks = read_masks(list(map(Path, paths[:, 1])), self.image_size)
        return prediction_table(self.predict_proba(values, masks), self.classes)

    def was_trained_on(self, samples: np.ndarray) -> np.ndarray:
        """Whether each is a training sample, or a flipped, rescaled or rounded copy of one."""
        return self.memory.copies.find(samples)

    def differences(self, samples: np.ndarray) -> list[str]:
        """How each is unlike the training data, or "" if it is not."""
        return self.memory.differences(samples, self.columns)

    def save(self, folder: Path) -> None:
        for step, estimator in zip(chain_of(self.params), self.estimators, strict=True):
            _save_step(step, estimator, folder / step.role)
        modules = plugins.modules_named(self.params.values())
        own = {name: source for name in modules if (source := plugins.installed_source(name))}
        for name, source in own.items():
            (folder / f"{name}.py").write_text(source, encoding="utf-8")
        self.memory.save(folder)
        description = {
            "format": FORMAT,
            "wtban": wtban.__version__,
            "params": self.params,
            "classes": self.classes,
            "image_size": self.image_size,
            "columns": self.columns,
            "column_options": self.column_options,
            "plugins": list(own),
            KEEPS_ROWS: self.is_private,
        }
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=1))


def prediction_table(probabilities: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes])
    table.insert(0, "predicted", np.array(classes)[probabilities.argmax(axis=1)])
    return table


def model_folder(folder: str | Path) -> Path:
    """A study folder's `model/`, given either folder."""
    for candidate in Path(folder), Path(folder) / "model":
        if (candidate / DESCRIPTION).is_file():
            return candidate
    raise InputError(
        f"{folder} holds no saved model. Give a study folder or its model/ folder; "
        "a study saves its winner unless it is run with --no-test or --replay."
    )


def load_model(folder: str | Path) -> SavedModel:
    """Open a study folder's `model/`, given either folder."""
    folder = model_folder(folder)
    try:
        return _load(folder)
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"The model in {folder} is damaged ({error}). Copy it again, or delete it and "
            "run the study's command to refit it."
        ) from None


def saved_params(folder: Path) -> Params | None:
    """Of the model in this folder, if there is a readable one."""
    with suppress(OSError, ValueError, KeyError):
        return _params(json.loads((folder / DESCRIPTION).read_bytes()))
    return None


def is_private(folder: Path) -> bool:
    """`SavedModel.is_private` of the model in this folder, without running any of its code."""
    description = json.loads((folder / DESCRIPTION).read_bytes())
    if KEEPS_ROWS in description:
        return description[KEEPS_ROWS]
    steps = chain_of(description["params"])  # format 1, which did not look into plug-ins
    return any(step.name == "svm" or plugins.is_import_path(step.name) for step in steps)


def _params(description: dict[str, Any]) -> Params:
    params = description["params"]
    return from_format_1(params) if description["format"] == 1 else params


def _load(folder: Path) -> SavedModel:
    description = json.loads((folder / DESCRIPTION).read_bytes())
    if description["format"] > FORMAT:
        raise InputError(f"{folder} was written by a later release of wtban. Upgrade to open it.")
    files = (folder / f"{name}.py" for name in description["plugins"])
    plugins.install({file.stem: file.read_text(encoding="utf-8") for file in files})
    params, estimators = _params(description), list[Any]()
    for step in chain_of(params):
        estimators.append(_load_step(step, params, estimators, folder / step.role))
    memory = Memory.load(folder, bool(description["columns"]), description["format"])
    classes, image_size = description["classes"], description["image_size"]
    columns = description["columns"], description["column_options"]
    return SavedModel(params, estimators, classes, image_size, memory, *columns)


def _save_step(step: Step, estimator: Any, stem: Path) -> None:
    if not step.is_ours:
        import skops.io

        return skops.io.dump(
            estimator, stem.with_suffix(".skops"), compression=zipfile.ZIP_DEFLATED
        )
    fitted = {
        name: value
        for name, value in vars(estimator).items()
        if name.endswith("_") and isinstance(value, np.ndarray | np.generic | int | float)
    }
    np.savez_compressed(stem.with_suffix(".npz"), allow_pickle=False, **fitted)
    if hasattr(estimator, "to_keras"):
        estimator.to_keras().save(stem.with_suffix(".keras"))


def _load_step(step: Step, params: Params, before: list[Any], stem: Path) -> Any:
    if not step.is_ours:
        import skops.io

        file = stem.with_suffix(".skops")
        # A model that names a plug-in runs its code anyway. Others get scikit-learn's types only.
        types = skops.io.get_untrusted_types(file=file)
        is_plugin = plugins.is_import_path(step.name)
        return skops.io.load(
            file, [name for name in types if is_plugin or name.startswith("sklearn.")]
        )
    estimator = step.build(params, after=before)
    with np.load(stem.with_suffix(".npz")) as fitted:
        for name, value in fitted.items():
            setattr(estimator, name, value if value.ndim else value.item())
    if hasattr(estimator, "load_keras"):
        estimator.load_keras(stem.with_suffix(".keras"))
    return estimator


def _load_pyfunc(folder: str) -> SavedModel:
    """MLflow looks for this name."""
    use_one_cpu_thread()  # as in the study, so that the same image gets the same numbers
    return load_model(folder)
