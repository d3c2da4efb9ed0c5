"""Tables and sentences that are derived from the record alone."""
