"""Likelihoods, priors and posteriors. Nothing here knows a label or a file."""
