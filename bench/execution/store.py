"""Work that jobs have in common, done once and kept in Ray's object store."""

import asyncio
import pickle
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from typing import Any

import ray
from ray.exceptions import ObjectLostError, RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from bench.execution import Outage


class Store:
    """An actor that knows where each shared value is, and who is computing the missing ones.

    References travel inside lists, or Ray would fetch their values.
    """

    def __init__(self, budget: float) -> None:
        self._budget = budget
        self._values: OrderedDict[str, tuple[list[ray.ObjectRef], int]] = OrderedDict()
        self._claims: dict[str, tuple[str, asyncio.Event]] = {}
        self._attempts: Counter[str] = Counter()
        self._alarms: dict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def get_or_claim(self, key: str, job: str, wait: bool) -> list[ray.ObjectRef] | None:
        """None means that the caller must compute the value, and others will wait for it. An
        empty list means that another job is at it."""
        attempt = self._attempts[job]
        while key in self._claims:
            if not wait:
                return []
            await self._claims[key][1].wait()
        if self._attempts[job] != attempt:  # the caller died while it waited
            return []
        if key not in self._values:
            self._claims[key] = job, asyncio.Event()
            return None
        self._values.move_to_end(key)
        return self._values[key][0]

    async def put(self, key: str, reference: list[ray.ObjectRef], size: int) -> None:
        if size <= self._budget:
            self._values[key] = reference, size
        while sum(size for _, size in self._values.values()) > self._budget:
            self._values.popitem(last=False)
        if key in self._claims:
            self._claims.pop(key)[1].set()

    async def forget(self, key: str) -> None:
        self._values.pop(key, None)

    async def release(self, job: str) -> None:
        """Let others compute what a failed job had claimed."""
        self._attempts[job] += 1
        for key in [key for key, (owner, _) in self._claims.items() if owner == job]:
            self._claims.pop(key)[1].set()

    async def sleep(self, ticket: str) -> None:
        await self._alarms[ticket].wait()
        del self._alarms[ticket]

    async def wake(self, ticket: str) -> None:
        self._alarms[ticket].set()


def start_store(budget: float) -> Any:
    """On the driver's node, which is the one that cannot leave."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    store = ray.remote(Store).options(num_cpus=0, max_concurrency=10_000, scheduling_strategy=here)
    return store.remote(budget)


def cached(store: Any, job: str, key: str, compute: Callable[[], Any], wait: bool = True) -> Any:
    """The value for `key`, computed here only if no other job has it or is at it."""
    try:
        return _get_or_compute(store, job, key, compute, wait)
    except RayError as error:
        raise Outage(
            f"Ray could not hold the work that trials share ({type(error).__name__}). Check that "
            "there is free memory and disk."
        ) from error


def _get_or_compute(store: Any, job: str, key: str, compute: Callable[[], Any], wait: bool) -> Any:
    while (found := ray.get(store.get_or_claim.remote(key, job, wait))) is not None:
        if not found:
            if wait:  # an earlier attempt at this job was released late
                continue
            return None
        try:
            return ray.get(found[0])
        except ObjectLostError:  # it went with the worker that made it
            ray.get(store.forget.remote(key))
    try:
        reference, size = _put(compute())
    except BaseException:
        store.release.remote(job)
        raise
    store.put.remote(key, [reference], size)
    return ray.get(reference)  # the stored copy, so that ours can be freed


def _put(value: Any) -> tuple[ray.ObjectRef, int]:
    buffers: list[pickle.PickleBuffer] = []
    size = len(pickle.dumps(value, protocol=5, buffer_callback=buffers.append))  # copies no array
    return ray.put(value), size + sum(buffer.raw().nbytes for buffer in buffers)
