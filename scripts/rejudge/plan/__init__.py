"""Decide what is asked: the judging set, its blocks, and the request of every call. Nothing here has an effect."""
