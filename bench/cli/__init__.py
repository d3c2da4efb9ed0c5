"""The terminal: options, progress, results and errors."""
