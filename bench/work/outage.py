"""Kept apart from the jobs, so that the store's process loads no scientific library."""


class Outage(Exception):
    """The machinery failed, not the job. The study stops, and the job is left to be run again."""


# How the reason begins when a job failed for a cause that may pass.
TIMED_OUT, WORKER_DIED, OUT_OF_MEMORY = "It met the time limit", "Its worker died", "Out of memory"
