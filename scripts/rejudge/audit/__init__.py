"""A blind audit by people of the very outputs that were judged."""
