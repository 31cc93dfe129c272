"""Turn verdicts, or a code metric, into a score for each arm on each item."""
