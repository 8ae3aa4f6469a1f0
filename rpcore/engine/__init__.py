"""Projections, learners, ensembles, and the executors that run them."""
