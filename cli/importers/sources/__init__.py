"""One reader for each system whose files can be imported."""
