"""A fitted model: predictions, intervals, unusual rows and the ranking of features."""
