"""The engine (projections, a learner, a way to combine) and its estimators."""
