"""Settings, methods, splits, the sweep and its result."""
