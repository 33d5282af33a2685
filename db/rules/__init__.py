"""The pure rules for attempts, updates, reports and erasure: rows go in, and new rows come out."""
