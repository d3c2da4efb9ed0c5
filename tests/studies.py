"""Looking into studies from outside."""

import re
import time

import numpy as np
import pandas as pd
import psutil

from bench.tracking.tracker import open_client

VARYING = ["features_s", "select_s", "train_s", "node", "gpu_share", "gpu_ids"]


def runs_in(folder):
    client = open_client(f"sqlite:///{folder}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("wtban").experiment_id])
    [parent] = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    return client, parent, [run for run in runs if run is not parent]


def wait_until(condition, process=None, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def lines_in(log):
    """The jobs that have ended."""
    content = log.read_bytes() if log.exists() else b""
    return len(re.findall(rb'^{"(?!pause)\w+":{"job"', content, re.MULTILINE))


def wait_for_trials(log, count, process=None):
    wait_until(lambda: lines_in(log) >= count, process)


def survivors(family, seconds=15):
    return [p for p in psutil.wait_procs(family, seconds)[1] if p.status() != psutil.STATUS_ZOMBIE]


def assert_same_study(ours, theirs, files=("trials.csv", "test_predictions.csv")):
    for name in files:
        tables = (pd.read_csv(folder / name) for folder in (ours, theirs))
        pd.testing.assert_frame_equal(
            *(table.drop(columns=VARYING, errors="ignore") for table in tables), check_exact=True
        )


def no_opinion(X, y):
    """A selector's scores."""
    return np.ones(X.shape[1])
