"""What Python callers hold."""
