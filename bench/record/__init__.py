"""The study folder, which is the truth."""
