"""Archives, stored names and migrations: the only code that knows a file format."""
