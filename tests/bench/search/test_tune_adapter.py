"""The searcher and the store, in orders of events that real clusters seldom give on demand."""

import asyncio
import json
from unittest.mock import Mock

from bench.execution.store import Store
from bench.search.schedule import Schedule
from bench.search.tune_adapter import ScheduleSearcher
from wtban.data.phantoms import phantoms


def test_a_lost_job_takes_a_standbys_place_when_its_node_is_gone(simulate, tmp_path):
    record = simulate(tmp_path, phantoms(per_class=9).load(16), stop_after=0)
    schedule, store, slots = Schedule(record, 3, None, False, lambda _: None), Mock(), [3]
    searcher = ScheduleSearcher(schedule, store, lambda _: slots[0], 100)
    jobs = {name: searcher.suggest(name)["job"] for name in "abc"}
    for name in "ab":
        outcome = json.dumps({"trial": json.loads(jobs[name]) | {"status": "empty"}})
        searcher.on_trial_complete(name, {"outcome": outcome, "files": []})
        assert searcher.suggest(name * 2) == {"standby": name * 2}
    assert searcher.suggest("d") is None and not store.wake.remote.called
    slots[0] = 1
    searcher.on_trial_complete("c", error=True)
    for standby in "aa", "bb":
        assert searcher.suggest("d") is None is searcher.suggest("d")
        assert store.wake.remote.call_args.args == (standby,)
        searcher.on_trial_complete(standby, {"done": True})
    assert searcher.suggest("d") == {"job": jobs["c"]}


def test_a_job_that_died_while_it_waited_claims_nothing():
    async def events():
        store = Store(100)
        assert await store.get_or_claim("key", "first", True) is None
        waiting = asyncio.create_task(store.get_or_claim("key", "second", True))
        await asyncio.sleep(0)
        await store.release("second")
        await store.release("first")
        await waiting
        return await store.get_or_claim("key", "third", False)

    assert asyncio.run(events()) is None
