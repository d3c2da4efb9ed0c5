"""Stopping cleanly on SIGTERM, once Ray has started."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_rays_crash_handler() -> Iterator[None]:
    """Wrap `ray.init`. Its C++ side takes SIGTERM for a crash: it prints a stack, and sets an
    alarm that aborts the process three seconds into our cleaning up."""
    ours = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread() and hasattr(signal, "alarm"):
            signal.signal(
                signal.SIGTERM, ours if callable(ours) else signal.getsignal(signal.SIGTERM)
            )
            if signal.getsignal(signal.SIGALRM) == signal.SIG_DFL:  # or the alarm is the user's
                signal.alarm(0)
