"""Holds the sources of projections."""
