"""Looking for users' files. `Path.glob` and `is_file` take what they cannot read for absent; these refuse it."""

import os
from fnmatch import fnmatchcase
from pathlib import Path

from rejudge.errors import InputError


def is_present(path: Path) -> bool:
    """False only where nothing stands. A dangling link, at the path or on the way to it, is refused."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        nearest = next((place for place in (path, *path.parents) if os.path.lexists(place)), None)
        if nearest and not nearest.exists():
            raise InputError(
                f"{nearest}: it is a link to {nearest.readlink()}, which does not exist. "
                "Restore what it points to, or remove the link."
            ) from None
        return False
    except OSError as error:
        raise describe_unreadable(path, error) from None
    return True


def list_folder(folder: Path, pattern: str = "*") -> list[Path]:
    """The entries that match and are not hidden, in order of name. A folder that does not exist has none."""
    if not is_present(folder):
        return []
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise describe_unreadable(folder, error) from None
    return [path for path in paths if path.name[0] != "." and fnmatchcase(path.name, pattern) and is_present(path)]


def describe_unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path}: it cannot be read ({error.strerror}). Check what stands there, and its permissions.")
