"""Starting or joining Ray, quietly, and so that SIGTERM still stops us cleanly."""

import logging
import signal
import threading
import warnings
from typing import Any

from wtban.errors import InputError


def refuse_a_running_ray() -> None:
    import ray

    if ray.is_initialized():
        raise InputError("Ray is running in this process already. Call ray.shutdown() first.")


def init_ray(address: str, **arguments: Any) -> None:
    import ray

    ours = signal.getsignal(signal.SIGTERM)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="ray")
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL, **arguments)
    finally:
        # Ray's C++ side takes SIGTERM for a crash: it prints a stack, and sets an alarm that
        # aborts the process three seconds into our cleaning up.
        if threading.current_thread() is threading.main_thread() and hasattr(signal, "alarm"):
            handler = ours if callable(ours) else signal.getsignal(signal.SIGTERM)
            signal.signal(signal.SIGTERM, handler)
            if signal.getsignal(signal.SIGALRM) == signal.SIG_DFL:  # or the alarm is the user's
                signal.alarm(0)
