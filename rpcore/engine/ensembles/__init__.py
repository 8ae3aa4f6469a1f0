"""Builds ensembles from projections, a learner and a way to combine."""
