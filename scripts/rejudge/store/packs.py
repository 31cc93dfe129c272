"""A pack: many verdicts in one Zstandard file of JSON lines, named by its own hash.

The lines are compressed in small blocks, so that one verdict is read without the rest. A last frame, of the kind that
every Zstandard reader skips, holds the verdicts' names and where the blocks start. docs/store.md gives the layout.
"""

import hashlib
import os
import sys
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from struct import Struct
from struct import error as StructError
from typing import BinaryIO, NamedTuple

from rejudge.errors import StoreError
from rejudge.store.layout import split_name

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BYTES = 25_000_000
_BLOCK_BYTES = 32_000  # larger blocks save little space, and slow down the reading of a single verdict

_VERSION = 1
_SKIPPED_FRAME = Struct("<II")  # a magic number, and the size of what follows
_MAGIC = 0x184D2A50
_NAME = Struct("16s8s")
_BLOCK = Struct("<II")  # the row and the byte at which a block ends
_FOOTER = Struct("<III")  # rows, blocks, version


class Block(NamedTuple):
    names: bytes
    frame: bytes


def compress_blocks(verdicts: Iterable[tuple[str, bytes]]) -> Iterator[Block]:
    """From names and contents. A block has a checksum, against damage after its pack was opened."""
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})
    verdicts = (verdict for verdict in verdicts if len(verdict[1]) <= MAX_BYTES // 2)  # so any block fits in a pack
    while True:
        names, lines = bytearray(), bytearray()
        for name, content in verdicts:
            names += _NAME.pack(*split_name(name))
            lines += content + b"\n"
            if len(lines) >= _BLOCK_BYTES:
                break
        if not names:
            return
        yield Block(bytes(names), compressor.compress(lines, compressor.FLUSH_FRAME))


def hash_file(path: str) -> str:
    with FileIO(path) as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()[:32]


class Pack:
    """Opening a pack checks all its bytes against its name. Each verdict was checked when it was packed.

    No file stays open, since a store may have more packs than a process may have files.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self._rows, self._offsets = array("I", [0]), array("I", [0])  # where each block starts, and the last ends
        with self._reading() as handle:
            if handle.read(24) == b"version https://git-lfs.":
                raise StoreError(
                    f"{path}: this is a Git LFS pointer, not the pack itself. Its verdicts were not bought again. "
                    "Run `git lfs pull`."
                )
            if hash_file(path) != Path(path).name[:32]:
                raise ValueError("its content does not match its name")
            handle.seek(-_FOOTER.size, os.SEEK_END)
            rows, blocks, version = _FOOTER.unpack(handle.read())
            if version > _VERSION:
                raise StoreError(f"{path}: it has pack format {version}, from a later rejudge. Upgrade rejudge.")
            handle.seek(-_FOOTER.size - blocks * _BLOCK.size, os.SEEK_END)
            for row, offset in _BLOCK.iter_unpack(handle.read(blocks * _BLOCK.size)):
                self._rows.append(row)
                self._offsets.append(offset)
        self.size: int = rows

    def read_names(self) -> Iterator[tuple[bytes, bytes]]:
        """The two hashes of each verdict's name, by row."""
        with self._reading() as handle:
            handle.seek(self._offsets[-1] + _SKIPPED_FRAME.size)
            return _NAME.iter_unpack(handle.read(self.size * _NAME.size))

    def read_rows(self, rows: Sequence[int]) -> Iterator[bytes]:
        """The verdicts in these ascending rows, several at a time, each with a line end."""
        done = 0
        with self._reading() as handle:
            while done < len(rows):
                block = bisect_right(self._rows, rows[done])
                (start, end), (first, last) = self._rows[block - 1 : block + 1], self._offsets[block - 1 : block + 1]
                content = zstd.decompress(os.pread(handle.fileno(), last - first, first))
                wanted = rows[done : bisect_left(rows, end, done)]
                if len(wanted) < end - start:
                    lines = content.split(b"\n")
                    content = b"".join([lines[row - start] + b"\n" for row in wanted])
                yield content
                done += len(wanted)

    def read_contents(self, rows: Sequence[int]) -> Iterator[bytes]:
        """The same verdicts, one at a time."""
        return (content for lines in self.read_rows(rows) for content in lines.split(b"\n")[:-1])

    @contextmanager
    def _reading(self) -> Iterator[FileIO]:
        try:
            with FileIO(self.path) as handle:
                yield handle
        except (OSError, ValueError, IndexError, StructError, zstd.ZstdError) as error:
            raise StoreError(
                f"{self.path}: this pack is damaged ({error}). It is kept, and its verdicts were not bought again. "
                "Restore it from git or, to pay for them again, move it out of the store."
            ) from None


class PackWriter:
    """Writes a pack into an open file, a block at a time."""

    def __init__(self, handle: BinaryIO) -> None:
        self._handle = handle
        self._names, self._blocks = bytearray(), bytearray()

    def add(self, block: Block) -> bool:
        """Returns False, and writes nothing, if the pack has no room for the block."""
        end = self._handle.tell() + len(block.frame)
        if end + _SKIPPED_FRAME.size + self._measure_index() + len(block.names) + _BLOCK.size > MAX_BYTES:
            return False
        self._handle.write(block.frame)
        self._names += block.names
        self._blocks += _BLOCK.pack(len(self._names) // _NAME.size, end)
        return True

    def finish(self) -> None:
        footer = _FOOTER.pack(len(self._names) // _NAME.size, len(self._blocks) // _BLOCK.size, _VERSION)
        self._handle.writelines([_SKIPPED_FRAME.pack(_MAGIC, self._measure_index()), self._names, self._blocks, footer])

    def _measure_index(self) -> int:
        return len(self._names) + len(self._blocks) + _FOOTER.size
