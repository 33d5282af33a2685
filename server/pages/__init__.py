"""The routes other than the API."""
