"""Holds the projections, learners and ensembles, and the executors that run them."""
