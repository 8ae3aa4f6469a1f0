"""Holds the learners, which fit one projection at many dimensions."""
