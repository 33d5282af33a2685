"""The change feed and its live watchers."""
