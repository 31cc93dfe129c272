"""Read what users write: config, scorers, datasets, runs and labels."""
