"""The `tasktrail` command."""
