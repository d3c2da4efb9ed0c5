"""A list of trials on stock Ray Tune and MLflow, in a process of its own.

Arguments: the data folder, a JSON list of parameters, and a study's splits.csv. It writes its
scores to study/trials.csv.
"""

import json
import sys
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

from bench.cluster.environment import prepare_mlflow
from bench.cluster.local import local_ray
from bench.results.export import write_csv
from bench.speed import stock


def trial(config: dict, images: list[np.ndarray], labels: list[np.ndarray]) -> dict[str, Any]:
    params = config["params"]
    train, validation = (stock.wavelet(part, params["wavelet"], params["level"]) for part in images)
    scaler = StandardScaler().fit(train)
    train, validation = scaler.transform(train), scaler.transform(validation)
    if not len(columns := stock.select(train, labels[0], params)):
        return {"val_balanced_accuracy": np.nan}
    network = stock.train(train[:, columns], labels[0], params)
    predicted = network.predict(validation[:, columns], verbose=0).argmax(axis=1)
    return {"val_balanced_accuracy": balanced_accuracy_score(labels[1], predicted)}


def main(data: Path, trials: Path, splits: Path) -> None:
    table = pd.read_csv(splits)
    table["label"] = pd.factorize(table["label"])[0]
    parts = [table[table["split"] == name] for name in ("train", "validation")]
    images = [stock.decode([data / name for name in part["sample"]], stock.SIDE) for part in parts]
    prepare_mlflow()
    scratch = Path.cwd()
    with local_ray(joblib.cpu_count(), 2e8 + 2 * sum(part.nbytes for part in images)):
        from ray import tune
        from ray.air.integrations.mlflow import MLflowLoggerCallback

        logger = MLflowLoggerCallback(f"sqlite:///{scratch}/mlflow.db", experiment_name="stock")
        labels = [part["label"].to_numpy() for part in parts]
        results = tune.Tuner(
            tune.with_parameters(trial, images=images, labels=labels),
            param_space={"params": tune.grid_search(json.loads(trials.read_text()))},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(storage_path=str(scratch), verbose=0, callbacks=[logger]),
        ).fit()
    if results.errors:
        raise results.errors[0]
    write_csv(results.get_dataframe(), scratch / "study/trials.csv")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
