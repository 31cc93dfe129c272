"""Python's garbage collector, in processes that are ours to tune: never in a program that imports rejudge."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """By default, up to a quarter of a process goes into scanning objects that are still in use, at its exit too."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
