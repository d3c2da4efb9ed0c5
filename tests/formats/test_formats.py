"""Each numbered folder is a study of phantoms in that stored format. Never write one again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bench import record
from bench.report import rebuild
from wtban import load_model


@pytest.mark.parametrize("number", range(1, record.FORMAT + 1))
def test_a_stored_study_and_its_model_open_whole(number, tmp_path):
    stored = Path(__file__).with_name(str(number))
    results = rebuild(record.Record(shutil.copytree(stored, tmp_path / "study")))
    before = pd.read_csv(stored / "comparison.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(results.folder / "comparison.csv")[before.columns], before
    )
    predicted = pd.read_csv(stored / "test_predictions.csv")
    expected = predicted[predicted["arm"] == results.scored.winner.job.arm].filter(regex="^p_")
    images = np.load(stored / "test_images.npy")
    np.testing.assert_allclose(load_model(stored).predict_proba(images), expected, atol=1e-5)
