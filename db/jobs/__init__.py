"""The database steps of the background jobs."""
