"""The server: transports, access, limits and background jobs."""
