"""The names of all verdicts in 28 bytes each, where a dict of strings takes 370, and where each verdict lies."""

from binascii import crc32, unhexlify
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from struct import Struct
from threading import Lock

from rejudge.store.layout import join_name, split_name
from rejudge.store.packs import Pack

LOOSE = 0xFFFFFFFF  # the place of a verdict that is in no pack

_ENTRY = Struct("<16s8sI")  # the two hashes of a name, and the verdict's place among all packed ones
_SIZE = _ENTRY.size
_MASK = 2**14 - 1  # more buckets cost more to set up; fewer are slower to search


class Index:
    """A hash table whose buckets are entries joined into one string of bytes.

    A name may have several entries, and the last counts. A pack's names are entered at the first lookup.
    """

    def __init__(self, only: Collection[str] | None) -> None:
        self._only = None if only is None else set(map(split_name, only))
        self._buckets = [b""] * (_MASK + 1)
        self._packs: list[Pack] = []
        self._starts = [0]  # the place of each pack's first verdict, and of the next pack's
        self._waiting: list[Pack] = []
        self._changing = Lock()

    def add_loose(self, name: str) -> None:
        hashes = request, content = split_name(name)
        if self._only is None or hashes in self._only:
            with self._changing:
                at = self._buckets[bucket := crc32(request) & _MASK].find(request + content)
                if at < 0 or at % _SIZE:
                    self._buckets[bucket] += _ENTRY.pack(request, content, LOOSE)

    def add_pack(self, pack: Pack) -> None:
        self._waiting.append(pack)

    def _enter_packs(self) -> None:
        buckets, encode, only = self._buckets, _ENTRY.pack, self._only
        with self._changing:
            while self._waiting:
                pack, start = self._waiting[0], self._starts[-1]
                entries = enumerate(pack.read_names(), start)
                self._packs.append(pack)
                self._starts.append(start + pack.size)
                for place, (request, content) in entries:
                    if only is None or (request, content) in only:
                        buckets[crc32(request) & _MASK] += encode(request, content, place)
                del self._waiting[0]  # only now, so that another thread waits rather than miss a verdict

    def find_place(self, name: str) -> int:
        """`LOOSE` for an unknown name too: its file may have been written since the last scan."""
        if self._waiting:
            self._enter_packs()
        key = unhexlify(name[:32] + name[33:49])
        bucket = self._buckets[crc32(key[:16]) & _MASK]
        at = bucket.rfind(key)
        while at > 0 and at % _SIZE:  # the bytes of two neighbours spell it
            at = bucket.rfind(key, 0, at + len(key) - 1)
        return LOOSE if at < 0 else _ENTRY.unpack_from(bucket, at)[2]

    def find_rows(self, places: Sequence[int]) -> Iterator[tuple[Pack, list[int]]]:
        """Ascending places as packs, each with its rows."""
        done = 0
        while done < len(places):
            number = bisect_right(self._starts, places[done]) - 1
            start, end = self._starts[number], bisect_left(places, self._starts[number + 1])
            yield self._packs[number], [place - start for place in places[done:end]]
            done = end

    def names(self, request: str) -> tuple[str, ...]:
        if self._waiting:
            self._enter_packs()
        key = unhexlify(request)
        bucket = self._buckets[crc32(key) & _MASK]
        if (at := bucket.find(key)) < 0:
            return ()
        if not at % _SIZE and bucket.find(key, at + _SIZE) < 0:  # the usual case, met once a call
            return (f"{request}.{bucket[at + 16 : at + 24].hex()}.json",)
        contents = {content for owner, content, _ in _ENTRY.iter_unpack(bucket) if owner == key}
        return tuple(join_name(key, content) for content in sorted(contents))

    def requests(self) -> Iterator[str]:
        """In an order that depends on the requests alone."""
        self._enter_packs()
        for bucket in self._buckets:
            yield from sorted({request.hex() for request, _, _ in _ENTRY.iter_unpack(bucket)})
