"""Files and data frames to datasets."""
