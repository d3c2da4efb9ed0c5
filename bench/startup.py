"""Settings for the processes that are ours alone: the commands and the workers."""

import gc

from wtban.caches import redirect_matplotlib


def prepare_process() -> None:
    redirect_matplotlib()
    gc.set_threshold(50_000)  # at the default of 700, collecting slows every large import
