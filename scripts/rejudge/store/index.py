"""The names of all verdicts, in 28 bytes each. A dict of strings takes 370, and a buyer's memory would grow with it."""

from collections.abc import Iterable, Iterator
from struct import Struct

from rejudge.store.layout import split_name

LOOSE = 0xFFFFFFFF  # the place of a verdict that is in no pack

_ENTRY = Struct("<16s8sI")  # the two hashes of a name, and the verdict's place among all packed ones
_SIZE = _ENTRY.size
_MASK = 2**14 - 1  # more buckets cost more to set up; fewer are slower to search


class Index:
    """A hash table whose buckets are entries joined into one string of bytes. One thread at a time may add."""

    def __init__(self) -> None:
        self._buckets = [b""] * (_MASK + 1)

    def extend(self, entries: Iterable[tuple[int, tuple[bytes, bytes]]]) -> None:
        """Add places with their names' hashes. A name may be known already, and then its last place counts."""
        buckets, encode = self._buckets, _ENTRY.pack
        for place, (request, content) in entries:
            buckets[hash(request) & _MASK] += encode(request, content, place)

    def add_loose(self, name: str) -> bool:
        """Returns whether the name is new."""
        if is_new := name not in self.names(name[:32]):
            request, content = split_name(name)
            self._buckets[hash(request) & _MASK] += _ENTRY.pack(request, content, LOOSE)
        return is_new

    def find_place(self, name: str) -> int:
        """`LOOSE` for an unknown name too: its file may have been written since the last scan."""
        key = bytes.fromhex(name[:32] + name[33:49])
        bucket = self._buckets[hash(key[:16]) & _MASK]
        at = bucket.rfind(key)
        while at > 0 and at % _SIZE:  # the bytes of two neighbours spell it
            at = bucket.rfind(key, 0, at + len(key) - 1)
        return LOOSE if at < 0 else _ENTRY.unpack_from(bucket, at)[2]

    def names(self, request: str) -> tuple[str, ...]:
        key = bytes.fromhex(request)
        bucket = self._buckets[hash(key) & _MASK]
        before, found, after = bucket.partition(key)
        if not found:
            return ()
        if key not in after and not len(before) % _SIZE:  # the usual case, which every build meets once a call
            return (f"{request}.{after[:8].hex()}.json",)
        contents = {content for owner, content, _ in _ENTRY.iter_unpack(bucket) if owner == key}
        return tuple(f"{request}.{content.hex()}.json" for content in sorted(contents))

    def requests(self) -> Iterator[str]:
        """In no particular order."""
        for bucket in self._buckets:
            yield from {request.hex() for request, _, _ in _ENTRY.iter_unpack(bucket)}
