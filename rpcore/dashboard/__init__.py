"""Serves the dashboard, and holds its state, its background jobs and its widgets."""
