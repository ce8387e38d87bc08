"""A study as a list of events, and the log that keeps it."""
