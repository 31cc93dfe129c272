"""Decisions: may one arm replace another, and which is best, on no more items than that takes."""
