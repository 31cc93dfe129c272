"""Where verdicts and packs lie in the store's folder, and what they are called."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rejudge.errors import StoreError, UnreadableStoreError

NAME = re.compile(r"[0-9a-f]{32}\.[0-9a-f]{16}\.json")
HASH = re.compile(r"[0-9a-f]{32}", re.IGNORECASE)
PACKS = "packs"
PACK_SUFFIX = ".jsonl.zst"


def refuse_broken_link(path: str) -> None:
    """Taken as absent, the verdicts behind it would be bought again."""
    if Path(path).is_symlink() and not Path(path).exists():
        raise UnreadableStoreError(f"{path}: this link leads nowhere. Restore what it leads to, or remove the link.")


def list_folder(folder: str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except FileNotFoundError:
        refuse_broken_link(folder)
        return []
    except OSError as error:  # taken as empty, its verdicts would be bought again
        raise UnreadableStoreError(
            f"{folder}: it cannot be listed ({error.strerror}). Fix that, and run again."
        ) from None


def walk(top: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each folder from `top` down, with the names of its loose verdicts and of its other visible files."""
    folders = [str(top)]
    while folders:
        folder, verdicts, others = folders.pop(), [], []
        for name in sorted(list_folder(folder)):
            if NAME.fullmatch(name):
                verdicts.append(name)
            elif os.path.isdir(inner := f"{folder}/{name}"):  # noqa: PTH112
                folders.append(inner)
            elif not name.startswith("."):
                refuse_broken_link(inner)
                others.append(name)
        yield folder, verdicts, others


def is_batch_folder(folder: Path, top: Path) -> bool:
    """It holds the records of open batches, which are paid for and so are kept with the verdicts."""
    return folder.is_relative_to(top / "batches")


def refuse_name(path: object) -> StoreError:
    return StoreError(
        f"{path}: this is not a verdict's name or a pack's, so it is not used, and was not bought again. "
        "Restore its name, or move it out of the store."
    )


def is_pack(name: str) -> bool:
    return name.endswith(PACK_SUFFIX) and not name.startswith(".")


def split_name(name: str) -> tuple[bytes, bytes]:
    """The hash of the request and the hash of the content."""
    return bytes.fromhex(name[:32]), bytes.fromhex(name[33:49])


def join_name(request: bytes, content: bytes) -> str:
    return f"{request.hex()}.{content.hex()}.json"
