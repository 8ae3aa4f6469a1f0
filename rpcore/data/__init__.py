"""The dataset and its preprocessing; generated and bundled tables."""
