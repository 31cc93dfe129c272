"""Statistics: arrays in, results out. Nothing here reads a file or knows what a judge is."""
