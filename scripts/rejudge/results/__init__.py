"""From scores to findings: the ranking, its controls and its tests."""
