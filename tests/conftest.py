from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from bench.offline import prepare_mlflow, prepare_ray
from wtban.data.phantoms import phantoms
from wtban.models.backend import use_one_cpu_thread

prepare_ray()
prepare_mlflow()
use_one_cpu_thread()
settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("-m"):
        for item in items:
            if "long" in item.keywords:
                item.add_marker(pytest.mark.skip(reason="run with: pytest -m long"))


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
