"""What our processes set before they import Ray or MLflow, which would contact outside
addresses."""

import gc
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from wtban.caches import redirect_matplotlib
from wtban.errors import InputError

LOOPBACK_ONLY = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # despite its name, it works on Linux
QUIET_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` packs up the working folder
}


def prepare_process() -> None:
    """For those that are ours alone: the commands and the workers."""
    redirect_matplotlib()
    gc.set_threshold(50_000)  # at the default of 700, collecting slows every large import


def prepare_ray() -> None:
    """For a Ray of our own."""
    if "ray" in sys.modules and os.environ.get(LOOPBACK_ONLY) != "0":
        raise InputError(
            "Ray is imported already, and would listen on every network interface. Restart "
            f"Python, and run the study first or set {LOOPBACK_ONLY}=0 before importing Ray."
        )
    os.environ.update(QUIET_RAY | {LOOPBACK_ONLY: "0", "RAY_AUTH_MODE": "token"})
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))  # or Ray writes one to ~/.ray


def prepare_ray_for_cluster() -> None:
    """Its addresses and its token are the user's."""
    os.environ.update(QUIET_RAY)
    if os.environ.keys() & {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"}:
        os.environ.setdefault("RAY_AUTH_MODE", "token")


def prepare_mlflow() -> None:
    os.environ.update(
        MLFLOW_DISABLE_TELEMETRY="true",
        MLFLOW_MODEL_CATALOG_URI="",
        MLFLOW_UV_AUTO_DETECT="false",  # or the working folder's lock file goes into the model
    )
    # The tracker retries by itself; MLflow's own retries would hold it up for minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")


@contextmanager
def environment(**values: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
