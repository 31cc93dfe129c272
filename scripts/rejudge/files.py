"""Writing files: atomically, and as the same bytes on every machine."""

import fcntl
import json
import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rejudge.hashing import hash_value

_PACKAGE = Path(__file__).parent
# Holds the Snakefile, rules, schemas and example: inside the package in a wheel, above it in a checkout.
BUNDLE = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]

SNAKEFILE = str(BUNDLE / "Snakefile")

_RESERVED = re.compile(
    r"(summary|origin)\.json|report\.html|files\.lock|.*\.parquet|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE
)


def write_atomically(path: Path | str, content: bytes | str | Iterator[bytes], *, durably: bool = False) -> None:
    """After a kill the file is whole or as it was; with `durably`, after a power cut too."""
    folder = os.path.dirname(path) or "."
    temporary = f"{folder}/.{os.urandom(8).hex()}.tmp"
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    try:
        with open(temporary, "wb") as handle:
            content = content.encode(errors="backslashreplace") if isinstance(content, str) else content
            handle.writelines([content] if isinstance(content, bytes) else content)
            if durably:
                handle.flush()
                os.fsync(handle)
        os.replace(temporary, path)
    except BaseException as error:
        Path(temporary).unlink(missing_ok=True)
        if isinstance(error, OSError):
            error.filename = str(path)  # a full disk names no file
        raise


def write_folder(folder: Path, files: Mapping[str, str]) -> None:
    """Make a folder of derived files hold these and nothing else."""
    for name, content in files.items():
        write_atomically(folder / name, content)
    remove_others(folder, {folder / name for name in files})


def remove_others(folder: Path, kept: Collection[Path]) -> None:
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_dir() and not path.is_symlink():
            if not any(path.iterdir()):
                path.rmdir()
        elif path not in kept:
            path.unlink()


@contextmanager
def lock(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock that dies with its process. Yields False if it is taken and `wait` is off."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        except BlockingIOError:
            held = False
        yield held


def round_floats(value: Any) -> Any:
    """Floats to six decimals, and what is undefined to None, at any depth."""
    if isinstance(value, float):
        # Rounding twice keeps a last-bit difference between machines from deciding a half.
        return round(round(float(value), 10), 6) + 0.0 if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: round_floats(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [round_floats(inner) for inner in value]
    return value


def dump_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def dump_lines(rows: Iterable[object]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    return "".join(encode(row) + "\n" for row in rows)


def dump_yaml(value: object) -> str:
    import yaml

    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True)


def slug(name: str) -> str:
    """What any file system can hold of a name."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", name)[:60].strip(".-") or "arm"


def name_folders(arms: Iterable[str]) -> dict[str, str]:
    """A folder per arm: its own name where that is safe, otherwise a slug and a hash."""
    names = list(arms)
    alike = Counter(name.casefold() for name in names)
    return {
        name: name
        if slug(name) == name and alike[name.casefold()] == 1 and not _RESERVED.fullmatch(name)
        else f"{slug(name).replace('.', '-')}~{hash_value(name, 8)}"
        for name in names
    }
