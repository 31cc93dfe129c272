"""A set of request keys that takes a tenth of the memory of Python's own."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

_BUCKETS = 8192


class KeySet:
    """It keeps a 64-bit hash of each key, so it cannot list them.

    Among a million keys, two are taken for one in about 1 process of 40 million. Python seeds its hashes anew in
    each process, so such a mistake does not come back.
    """

    def __init__(self, keys: Iterable[str] = ()) -> None:
        self._buckets: defaultdict[int, array[int]] = defaultdict(partial(array, "q"))
        self.update(keys)

    def add(self, key: str) -> None:
        self.update((key,))

    def update(self, keys: Iterable[str]) -> None:
        for code in map(hash, keys):
            self._buckets[code % _BUCKETS].append(code)

    def __contains__(self, key: str) -> bool:
        return (code := hash(key)) in self._buckets.get(code % _BUCKETS, ())
