"""Conditions, cursors and the cached statements that reads and writes share."""
