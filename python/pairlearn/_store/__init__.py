"""Model files and logs."""
