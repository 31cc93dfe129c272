"""Checking every file in the store, and every verdict in every pack."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rejudge.errors import StoreError
from rejudge.store.layout import NAME, is_batch_folder, is_pack, join_name, refuse_name, walk
from rejudge.store.packs import Pack
from rejudge.store.verdicts import decode, read_loose


class StoreCheck(NamedTuple):
    verdicts: int
    packs: int
    problems: list[str]


def check_store(top: Path) -> StoreCheck:
    verdicts, packs, problems = set[str](), 0, []
    for folder, names, others in walk(top):
        packs += sum(map(is_pack, others))
        for name in (*names, *others):
            try:
                verdicts.update(_check_file(Path(folder, name), top))
            except StoreError as error:
                problems.append(str(error))
    return StoreCheck(len(verdicts), packs, problems)


def _check_file(path: Path, top: Path) -> Iterator[str]:
    """Yields the names of the verdicts in it."""
    if NAME.fullmatch(path.name):
        yield path.name
        if (content := read_loose(str(path))) is not None:
            decode(path.name, content, str(path))
    elif is_pack(path.name):
        pack = Pack(str(path))
        for hashes, content in zip(pack.read_names(), pack.read_contents(range(pack.size)), strict=True):
            yield (name := join_name(*hashes))
            decode(name, content, f"{pack.path}#{name}")
    elif not is_batch_folder(path.parent, top):
        raise refuse_name(path)
