"""Pooled scores to tests, to the recommendation, to its words."""
