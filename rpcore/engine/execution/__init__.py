"""Runs tasks on threads or Dask, with progress and cancelling. It knows nothing of methods."""
