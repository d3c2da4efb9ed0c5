"""A worker whose trials only sleep. It is light, so that one machine can hold many."""

import json
import random
import time
from typing import Any

from bench.execution.trainable import JobTrainable

CURVES = "loss", "accuracy", "val_loss", "val_balanced_accuracy"


class Sleeper(JobTrainable):
    def setup(self, config: dict, store: Any, seconds: tuple[float, float]) -> None:  # type: ignore[override]
        self.store, self._seconds = store, seconds

    def run_job(self, job: str) -> tuple[str, dict[str, bytes]]:
        """Its outcome is as large as a real one, so the driver has as much to do."""
        read = json.loads(job)["job"]
        rng = random.Random(read["number"])
        time.sleep(spent := rng.uniform(*self._seconds))
        curves = {name: [rng.random() for _ in range(15)] for name in CURVES}
        scores = {"val_balanced_accuracy": rng.random(), "n_features": 100, "curves": curves}
        return json.dumps({"trial": {"job": read, "status": "ok", "spent_s": spent} | scores}), {}
