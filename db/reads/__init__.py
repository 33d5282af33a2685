"""Pages, counts and whole records."""
