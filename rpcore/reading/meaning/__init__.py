"""A table of cells to a dataset: orientation, roles, target, labels, groups, warnings."""
