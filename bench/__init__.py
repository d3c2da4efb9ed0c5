"""The harness: studies, tracking and reports."""

from typing import Any

__all__ = ["run_study"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` stays quick.
    if name not in __all__:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    from bench.driver.running import run_study

    return run_study
