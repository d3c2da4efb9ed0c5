"""A Ray cluster that is running already. Its nodes are checked as they join."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from bench.cluster import gpus
from bench.cluster.identity import identity
from bench.cluster.memory import GB, Footprint, plan_memory
from bench.cluster.pool import Allotment, Pool
from bench.cluster.starting import init_ray, refuse_a_running_ray
from wtban.errors import InputError, listed

LOOK_EVERY_S = 1
PATIENCE_S = 120  # for a node to answer


@contextmanager
def joined(address: str, gpu_share: float | None) -> Iterator["Cluster"]:
    refuse_a_running_ray()
    _check_reachable(address)
    try:
        try:
            init_ray(address)
        except (RayError, OSError, RuntimeError, ValueError) as error:
            raise InputError(
                f"Cannot join the cluster at {address}: {' '.join(str(error).split())[:300]} "
                "Run this on one of its nodes, with its token in RAY_AUTH_TOKEN."
            ) from None
        yield Cluster(gpu_share)
    finally:
        ray.shutdown()


class Cluster(Pool):
    def __init__(self, gpu_share: float | None) -> None:
        self._nodes: dict[str, dict[str, Any]] = {}  # that are alive and fit
        self._asked: dict[str, ray.ObjectRef] = {}
        self._looked = 0.0
        self._look(wait=True)
        self.gpus = 0 if gpu_share == 0 else int(self._total("GPU"))
        self.notices = []
        if self.gpus:
            with_cards = [key for key, node in self._nodes.items() if node["Resources"].get("GPU")]
            answers = {key: _ask(key, _count_gpus) for key in with_cards}
            for key in (key for key, count in answers.items() if not ray.get(count)):
                self.gpus *= bool(gpu_share)
                problem = f"TensorFlow cannot use the GPUs of {_name(self._nodes[key])}"
                whose = "its" if gpu_share else "all"
                self.notices.append(f"{problem}, so {whose} trials run on CPUs. {gpus.FIX}")
        elif gpu_share:
            raise InputError("The cluster has no GPUs. Leave out --gpus-per-trial.")

    def cpus(self) -> int:
        return max(1, int(self._total("CPU")))

    def allot(
        self, footprint: Footprint, workers: int | None, cache_gb: float, gpu_share: float
    ) -> Allotment:
        plan_memory(footprint, 1, cache_gb)  # the driver decodes the images
        self._needs = {"cpu": 1, "gpu": gpu_share, "memory": int(footprint.worker)}
        self._most = workers
        if not self._nodes:
            self.notices.append("No node has CPUs yet. Trials start when one joins.")
        elif not self._room():
            raise InputError(
                f"No node has the {footprint.worker / GB:.1f} GB of memory that a trial needs. "
                "Add a larger one, or use --per-class or a smaller image_size."
            )
        stores = [node["Resources"]["object_store_memory"] for node in self._nodes.values()]
        cache = min([cache_gb * GB, *(max(footprint.table, store / 2) for store in stores)])
        return Allotment(self.slots(False), cache, gpu_share, self._needs)

    def slots(self, thorough: bool) -> int:
        """At least one, which waits for a node, and which an autoscaler sees."""
        if thorough or time.monotonic() > self._looked + LOOK_EVERY_S:
            self._look(wait=thorough)
        room = max(1, self._room())
        return min(room, self._most or room)

    def _room(self) -> int:
        def on(has: dict[str, float]) -> float:
            cards = gpus.slots_on(has.get("GPU", 0), self._needs["gpu"])
            return min(int(has["CPU"]), has.get("memory", 0) // self._needs["memory"], cards)

        return int(sum(on(node["Resources"]) for node in self._nodes.values()))

    def _total(self, resource: str) -> float:
        return sum(node["Resources"].get(resource, 0) for node in self._nodes.values())

    def _look(self, wait: bool) -> None:
        alive = {n["NodeID"]: n for n in ray.nodes() if n["Alive"] and n["Resources"].get("CPU")}
        new = [key for key in alive if key not in self._nodes]
        self._asked = {key: self._asked.get(key) or _ask(key, _identify()) for key in new}
        self._nodes = {key: node for key, node in alive.items() if key not in new}
        asked = list(self._asked.values())
        ready, _ = ray.wait(asked, num_returns=len(asked), timeout=PATIENCE_S * wait)
        unfit = []
        for key in [key for key, answer in self._asked.items() if answer in ready]:
            with suppress(RayError):  # it is leaving; if not, it is asked again
                if (theirs := ray.get(self._asked.pop(key))) == identity():
                    self._nodes[key] = alive[key]
                else:
                    unfit.append(f"{_name(alive[key])} has {theirs}")
        self._looked = time.monotonic()
        if unfit:
            raise InputError(
                f"Every node needs wtban {identity()}, but {listed(unfit)}. Install it there, or "
                "stop that node, and run the same command."
            )


def _check_reachable(address: str) -> None:
    """Ray would try a wrong address for minutes."""
    if address == "auto":
        return
    try:
        place = urlsplit(f"//{address}")
        if place.path or not place.port:
            raise ValueError("it should be HOST:PORT of the head, or auto")
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(f"There is no Ray cluster at --address {address}: {error}.") from None


def _ask(node: str, question: Callable[[], Any]) -> ray.ObjectRef:
    there: Any = NodeAffinitySchedulingStrategy(node, soft=False)
    return ray.remote(num_cpus=0, max_calls=1, scheduling_strategy=there)(question).remote()


def _identify() -> Callable[[], str]:
    def question() -> str:  # nested, so that Ray sends its code and not its import path
        try:
            from bench.cluster.identity import identity
        except ImportError as error:
            return f"no wtban ({error})"
        return identity()

    return question


def _count_gpus() -> int:
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)  # Ray may hide them from a task that asks for none
    return gpus.usable_gpus()


def _name(node: dict[str, Any]) -> str:
    return f"node {node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
