"""What a worker does with a job, and the work that jobs share."""
