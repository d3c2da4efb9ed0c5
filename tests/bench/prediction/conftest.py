import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from bench.prediction.command import predict_files
from wtban import InputError
from wtban.data.options import DataOptions
from wtban.data.sources import open_data


@pytest.fixture
def space():
    parameters = {"extractor": "thumbnail", "scaler": "standard", "model": "decision_tree"}
    arms = {"top_k": {"selector": "top_k", "k": 10}}
    return {"refit_seeds": 1, "trials": 1, "image_size": 64, "parameters": parameters, "arms": arms}


@pytest.fixture
def visits():
    """Rows of 80 people, numbered from `first`. Another seed gives other visits of the same."""

    def make(seed=0, first=1001, each=3):
        people = np.random.default_rng(first).normal(size=(80, 30))
        who = np.repeat(np.arange(80), each)
        values = people[who] + np.random.default_rng(seed).normal(size=(len(who), 30)) / 3
        return pd.DataFrame(values).add_prefix("f").assign(patient=first + who, label=who % 2)

    return make


@pytest.fixture
def study(simulate, tmp_path):
    """The record of a study of a data frame, or of a folder of images."""

    def run(data):
        if isinstance(data, pd.DataFrame):
            data.to_csv(data := tmp_path / "table.csv", index=False)
        return simulate(tmp_path / "study", open_data(data, DataOptions()).load(64), test_size=0.2)

    return run


@pytest.fixture
def predict(tmp_path):
    def run(model, data, **options):
        if isinstance(data, pd.DataFrame):
            data.to_csv(data := tmp_path / "new.csv", index=False)
        console, error = Console(file=io.StringIO(), soft_wrap=True, markup=False), None
        try:
            predict_files(model, [data], tmp_path / "p.csv", console, DataOptions(**options))
        except InputError as raised:
            error = str(raised)
        table = pd.read_csv(tmp_path / "p.csv", keep_default_na=False)
        return SimpleNamespace(table=table, said=console.file.getvalue(), error=error)

    return run
