"""Storage: the models, the one writer and the reads, alike on SQLite and PostgreSQL."""
