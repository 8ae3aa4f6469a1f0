"""Runs the published experiments, as settings of the one engine."""
