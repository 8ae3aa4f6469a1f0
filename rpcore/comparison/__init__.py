"""A whole comparison, as every front end runs it: sweeps, checks on them, and the verdict."""
