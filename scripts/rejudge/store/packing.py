"""Folding loose verdicts into packs.

A pack is whole and on the disk before any of its loose files is removed, so a kill loses nothing and other processes
may go on buying and reading. Packs are never rewritten or joined: git could take that for a rename, and two branches
that each did it would conflict.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from rejudge.errors import StoreError
from rejudge.store.layout import PACK_SUFFIX, PACKS, walk
from rejudge.store.packs import Block, PackWriter, compress_blocks, hash_file
from rejudge.store.verdicts import Store, decode, read_loose


class Packing(NamedTuple):
    packs: list[Path]  # the new ones
    verdicts: int  # loose files removed, those that were in a pack already included
    problems: list[str]  # why a file was left loose


def pack_store(folder: Path) -> Packing:
    """A damaged verdict stays loose, where a build that needs it and `rejudge validate` report it."""
    if not any(_list_loose(folder)):
        return Packing([], 0, [])
    try:
        with _one_at_a_time(folder):
            store, problems = Store(folder), list[str]()
            packs = _write_packs(folder / PACKS, compress_blocks(_read_unpacked(store, problems)))
            store.scan()  # reads the new packs back, so only what a reader finds there is removed
            return Packing(packs, _remove_packed(store), problems)
    except OSError as error:
        raise StoreError(
            f"{folder}: it cannot be packed ({error.strerror}). No verdict was lost. "
            "Free some space or make the folder writable, then run `rejudge pack`."
        ) from None


def _list_loose(folder: Path) -> Iterator[tuple[str, str]]:
    """Names and paths. What a link leads to outside the store is someone else's, and is left alone."""
    top = folder.resolve()
    for inner, names, _ in walk(folder):
        if names and Path(inner).resolve().is_relative_to(top):
            yield from ((name, f"{inner}/{name}") for name in names)


@contextmanager
def _open_folder(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _one_at_a_time(folder: Path) -> Iterator[None]:
    """Where a lock does not reach other machines, two processes may pack a verdict twice, which only takes space."""
    with _open_folder(folder) as descriptor:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            for left_by_a_kill in (folder / PACKS).glob(".*.tmp"):
                left_by_a_kill.unlink()
        yield


def _read_unpacked(store: Store, problems: list[str]) -> Iterator[tuple[str, bytes]]:
    for name, path in _list_loose(store.folder):
        try:
            if not store.is_packed(name) and (content := read_loose(path)) is not None:
                decode(name, content, path)
                yield name, content
        except StoreError as error:
            problems.append(str(error))


def _write_packs(folder: Path, blocks: Iterator[Block]) -> list[Path]:
    packs, block = [], next(blocks, None)
    while block:
        folder.mkdir(exist_ok=True)
        temporary = folder / f".{os.urandom(8).hex()}.tmp"
        try:
            with temporary.open("wb") as handle:
                writer = PackWriter(handle)
                while block and writer.add(block):
                    block = next(blocks, None)
                writer.finish()
                handle.flush()
                os.fsync(handle)
            with suppress(FileNotFoundError):  # another machine is packing, and took it for what a kill left
                packs.append(temporary.replace(folder / f"{hash_file(str(temporary))}{PACK_SUFFIX}"))
        finally:
            temporary.unlink(missing_ok=True)
    return packs


def _remove_packed(store: Store) -> int:
    for folder in (store.folder / PACKS, store.folder):  # else a power cut could keep the removals and not the packs
        with suppress(OSError), _open_folder(folder) as descriptor:
            os.fsync(descriptor)
    removed = 0
    for name, path in _list_loose(store.folder):
        if store.is_packed(name):
            with suppress(FileNotFoundError):
                os.unlink(path)  # noqa: PTH108
                removed += 1
    for folder in store.folder.glob("[0-9a-f][0-9a-f]"):
        with suppress(OSError):
            folder.rmdir()
    return removed
