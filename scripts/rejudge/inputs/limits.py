"""How much rejudge accepts. Each limit is far above real use, and checked before the work that it bounds."""

from pathlib import Path

from rejudge.errors import InputError

TABLE_BYTES = 2_000_000_000  # read row by row
JSON_BYTES = 700_000_000  # read whole
ARCHIVE_BYTES = 4_000_000_000  # once unpacked
ROW_CHARACTERS = 100_000_000
TEXT_CHARACTERS = 4_000_000
NAME_CHARACTERS = 1_000
DOCUMENT_BYTES = 1_000_000  # YAML files and prompts
YAML_DEPTH = 20
YAML_NODES = 50_000  # with aliases expanded
ARMS = 500
CALLS = 2_000_000


def check_size(path: Path, limit: int) -> None:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path, or create it.")
    if (size := path.stat().st_size) > limit:
        raise InputError(f"{path}: its {size:,} bytes are over the limit of {limit:,}. Split or shorten it.")
