"""Measure a judge against people, and refuse one that has not earned the right to score."""
