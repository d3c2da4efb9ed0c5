"""The Tune trainable: a long-lived process that runs one job after another."""

import os
from dataclasses import dataclass
from functools import partial
from typing import Any

import ray
from ray import tune
from threadpoolctl import threadpool_limits

from bench.execution import Executor, Inputs
from bench.jobs import Job
from bench.outage import Outage
from bench.startup import prepare_process
from bench.store import share
from wtban.models.backend import use_one_cpu_thread


@dataclass
class Context:
    inputs: Inputs
    images: ray.ObjectRef
    store: Any
    home: str  # Ray's own processes were given a private one


class Worker(tune.Trainable):
    """Its config is a `job` as JSON, or a `standby` ticket to wait on."""

    def setup(self, config: dict, context: Context) -> None:  # type: ignore[override]
        os.environ["HOME"] = context.home
        prepare_process()
        use_one_cpu_thread()
        threadpool_limits(1)
        self._store = context.store
        self._executor = Executor(context.inputs, ray.get(context.images))

    def reset_config(self, new_config: dict) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        if ticket := self.config.get("standby"):
            ray.get(self._store.sleep.remote(ticket))
            return {"done": True}
        job = Job.model_validate_json(self.config["job"])
        try:
            outcome, files = self._executor.run(job, partial(share, self._store, job.key))
        except Outage as outage:
            return {"done": True, "outage": str(outage)}
        outcome.node = ray.get_runtime_context().get_node_id()[:8]
        # Tune would flatten a dict.
        return {"done": True, "outcome": outcome.model_dump_json(), "files": list(files.items())}
