"""Threads, Dask, progress and cancelling. It knows nothing of methods."""
