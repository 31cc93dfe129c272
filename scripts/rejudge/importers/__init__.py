"""Turn other tools' files into a dataset, runs and labels."""
