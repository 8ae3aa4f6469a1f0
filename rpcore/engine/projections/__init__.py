"""Sources of projections, and the training rows that they learn from."""
