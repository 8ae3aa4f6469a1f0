"""Learners that fit one projection at many dimensions."""
