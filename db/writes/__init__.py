"""The writer, and the commands that it runs."""
