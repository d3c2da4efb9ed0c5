"""The Tune trainable's side of the searcher's protocol. It loads no scientific library."""

from typing import Any

import ray
from ray import tune

from bench.execution import Outage


class JobTrainable(tune.Trainable):
    """A long-lived process. Its config is a `job` as JSON, or a `standby` ticket to wait on."""

    store: Any

    def run_job(self, job: str) -> tuple[str, dict[str, bytes]]:
        """The outcome as JSON, and any model's files."""
        raise NotImplementedError

    def reset_config(self, new_config: dict) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        if ticket := self.config.get("standby"):
            ray.get(self.store.sleep.remote(ticket))
            return {"done": True}
        try:
            outcome, files = self.run_job(self.config["job"])
        except Outage as outage:
            return {"done": True, "outage": str(outage)}
        # As pairs, since Tune flattens dicts.
        return {"done": True, "outcome": outcome, "files": list(files.items())}
