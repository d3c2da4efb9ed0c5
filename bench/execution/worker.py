"""The process that runs one job after another."""

import faulthandler
import os
import socket
import sys
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import ray
from threadpoolctl import threadpool_limits

from bench.cluster.environment import prepare_process
from bench.cluster.identity import identity
from bench.execution import Outage
from bench.execution.executor import Executor
from bench.execution.store import cached
from bench.execution.trainable import JobTrainable
from bench.record.entries import Outcome, Pause, to_json
from bench.study.description import Study
from bench.study.splits import Splits
from wtban import plugins
from wtban.backbones.cache import is_cached, keep
from wtban.models import backend

DEVICE_ERRORS = "InternalError", "UnknownError"
WARM_UP_S = 600  # for fetching the data, importing and compiling, which are not the job's fault
GRACE_S = 0.5  # so that the driver's clock, which starts later, has passed the limit too


@dataclass
class WorkerSetup:
    study: Study
    splits: Splits
    data: ray.ObjectRef
    patients: np.ndarray
    store: ray.actor.ActorHandle
    identity: str  # of the driver's code
    time_limit: float
    gpu_share: float
    backbones: dict[str, ray.ObjectRef]  # files for nodes that lack them
    home: str | None  # where Ray's own processes were given a private one


class Worker(JobTrainable):
    def setup(self, config: dict, given: WorkerSetup) -> None:  # type: ignore[override]
        if given.home:
            os.environ["HOME"] = given.home
        prepare_process()
        os.environ.update(backend.ONE_THREAD if given.gpu_share else backend.ONE_CPU_THREAD)
        threadpool_limits(1)
        self.store, self._given = given.store, given

    @cached_property
    def _executor(self) -> Executor:
        """Not in `setup`, where an error would look like the death of a job's worker."""
        given = self._given
        try:
            for name, file in given.backbones.items():
                if not is_cached(name):
                    keep(name, partial(Path.write_bytes, data=ray.get(file)))
            plugins.install(given.study.space.plugins)
            return Executor(given.study, given.splits, ray.get(given.data), given.patients)
        except Exception as error:
            raise Outage(f"Node {socket.gethostname()} cannot take trials: {error}.") from error

    def run_job(self, job: str) -> tuple[str, dict[str, bytes]]:
        if identity() != self._given.identity:  # it joined since the driver last looked
            raise Outage(f"Node {socket.gethostname()} has another version of wtban. Remove it.")
        progress = Pause.model_validate_json(job)
        try:
            self._start_timer(self._given.time_limit + WARM_UP_S)
            restart = partial(self._start_timer, self._given.time_limit)
            cache = partial(cached, self.store, progress.job.key)
            outcome, files = self._executor.run(progress, cache, restart)
        finally:
            faulthandler.cancel_dump_traceback_later()
        if isinstance(outcome, Outcome):
            if self._given.gpu_share and outcome.reason.startswith(DEVICE_ERRORS):
                os._exit(1)  # its CUDA context may be spoilt, so the job goes to a fresh worker
            self._sign(outcome)
        return to_json(outcome), files

    def _start_timer(self, seconds: float) -> None:
        """It needs no interpreter lock, so it also ends a job that is stuck in C code."""
        faulthandler.dump_traceback_later(seconds + GRACE_S, file=2, exit=True)

    def _sign(self, outcome: Outcome) -> None:
        outcome.node, outcome.device = ray.get_runtime_context().get_node_id()[:8], "cpu"
        if self._given.gpu_share and (granted := self.trial_resources):
            outcome.gpu_share = granted.required_resources["GPU"]
            outcome.gpu_ids = os.environ.get("CUDA_VISIBLE_DEVICES", "")
            has_network = outcome.curves or "backbone" in outcome.job.params
            if has_network and "tensorflow" in sys.modules:
                outcome.device = next(iter(backend.gpu_names()), "cpu")
