"""The `import` command's two phases, checking and storing. `sources` has the reader for each system's records."""
