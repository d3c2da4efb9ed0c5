"""Kept apart from the jobs, so that the store's process loads no scientific library."""


class Outage(Exception):
    """The machinery failed, not the job. The study stops, and the job is left to be run again."""
