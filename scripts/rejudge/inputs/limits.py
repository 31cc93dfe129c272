"""How much rejudge accepts. Each limit is far above real use, and checked before the work that it bounds."""

from pathlib import Path

from rejudge.errors import InputError
from rejudge.inputs.folders import is_present

TABLE_BYTES = 2_000_000_000  # read row by row
JSON_BYTES = 700_000_000  # read whole
WORKBOOK_BYTES = 200_000_000  # unpacked, JSON_BYTES
ARCHIVE_BYTES = 4_000_000_000  # once unpacked
ROW_CHARACTERS = 100_000_000
TEXT_CHARACTERS = 4_000_000
NAME_CHARACTERS = 1_000
DOCUMENT_BYTES = 1_000_000  # YAML files and prompts
YAML_DEPTH = 20
YAML_NODES = 50_000  # with aliases expanded
ARMS = 500
TURNS = 10_000  # messages in one conversation
CRITERIA = 200  # of one item
SAMPLES = 1_024  # tries of one item by one arm
CALLS = 2_000_000


def check_size(path: Path, limit: int) -> None:
    if not is_present(path):
        raise InputError(f"{path}: there is no such file. Check the path, or create it.")
    if not path.is_file():
        raise InputError(f"{path}: it is not a file. Name a file, or put one in its place.")
    if (size := path.stat().st_size) > limit:
        raise InputError(f"{path}: its {size:,} bytes are over the limit of {limit:,}. Split or shorten it.")
