"""Validation, labels, text, files and progress: what every other layer uses."""
