"""Reading the files of other systems, one module for each."""
