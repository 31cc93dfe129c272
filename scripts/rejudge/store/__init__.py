"""Keep what was paid for."""
