"""The best bundle that keeps a set of rules."""
