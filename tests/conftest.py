import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from bench.cluster.environment import prepare_mlflow, prepare_ray
from wtban.backbones.cache import keep
from wtban.data.phantoms import phantoms
from wtban.models.backend import use_one_cpu_thread

prepare_ray()
prepare_mlflow()
use_one_cpu_thread()
settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("long") and not config.getoption("-m"):
            item.add_marker(pytest.mark.skip(reason="run with: pytest -m long"))
        if "finished" in item.fixturenames:  # so that one process makes that study
            item.add_marker(pytest.mark.xdist_group("finished"))


@pytest.fixture(scope="session")
def write_images():
    """Write phantoms as class folders; `names` renames the four classes or the first few."""

    def write(root, per_class=12, names=("a", "b", "c"), side=64, seed=0):
        data = phantoms(per_class=per_class, seed=seed).load(side)
        for label, name in enumerate(names):
            (root / name).mkdir(parents=True)
            for number, image in enumerate(data.images[data.labels == label]):
                picture = Image.fromarray(np.round(255 * image).astype(np.uint8))
                picture.save(root / name / f"patient{label}x{number:03}.png")
        return root

    return write


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no real X-rays beside the checkout")
    return folder


@pytest.fixture(scope="session")
def tiny_backbone_file(tmp_path_factory):
    """A converted backbone of three blocks, with random weights."""
    from wtban.models.architectures import keras, layers

    x = colour = keras.Input((None, None, 3))
    for block, filters in enumerate([4, 8, 12]):
        seeded = keras.initializers.HeNormal(block)
        x = layers.Conv2D(filters, 3, 2, "same", kernel_initializer=seeded, name=f"conv{block}")(x)
        x = layers.ReLU()(layers.BatchNormalization()(x))
    grey = keras.Input((None, None, 1))
    body = keras.Model(colour, x, name="body")
    file = tmp_path_factory.mktemp("backbone") / "tiny.keras"
    keras.Model(grey, body(layers.Concatenate()([grey] * 3)), name="trunk").save(file)
    return file


@pytest.fixture
def tiny_backbone(tiny_backbone_file, tmp_path_factory, monkeypatch):
    """Its name, in a cache that has nothing else."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    keep(name := "vgg16@" + "0" * 16, lambda file: shutil.copy(tiny_backbone_file, file))
    return name


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr("wtban.selectors.ranking.TREES", 3)
    monkeypatch.setattr("wtban.selectors.wrappers.BORUTA_TREES", 10)


@pytest.fixture(scope="session")
def user_environment(tmp_path_factory):
    """An empty home, and none of the variables under which libraries go quiet by themselves."""
    ours = ("RAY_", "MLFLOW_", "PYTEST_", "TF_", "KERAS_", "XDG_", "MPL", "CI", "GITHUB_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"HOME": str(tmp_path_factory.mktemp("home")), "COLUMNS": "120"}


@pytest.fixture(scope="session")
def command(user_environment):
    def run(module, *arguments, cwd, prefix=(), wait=True):
        line = [*prefix, sys.executable, "-m", module, *map(str, arguments)]
        options = {"cwd": cwd, "env": user_environment, "text": True}
        if wait:
            return subprocess.run(line, capture_output=True, timeout=300, **options)
        return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)

    return run
