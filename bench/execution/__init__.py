"""What a worker does with a job, and the work that jobs share."""


class Outage(Exception):
    """The machinery failed, not the job. The study stops, and the job is left to be run again."""
