"""Storage: the models, the writer and the reads, which behave the same on SQLite and PostgreSQL."""
