"""Connections to SQLite and PostgreSQL, the SQL in which they differ, and migrating."""
