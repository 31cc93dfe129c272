"""Content hashes and seeded choices. Stored verdicts are addressed through these, so they never change."""

import json
from fractions import Fraction
from hashlib import sha256
from math import ceil

_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False).encode


def canonical(value: object) -> bytes:
    """Serialise to JSON with sorted keys, no spaces and ASCII only."""
    return _encode(value).encode()


def hash_bytes(content: bytes, digits: int = 16) -> str:
    return sha256(content).hexdigest()[:digits]


def hash_value(value: object, digits: int = 16) -> str:
    return hash_bytes(canonical(value), digits)


def draw(seed: int, *names: str) -> bytes:
    """A random-looking sort key that depends on the seed and the names alone."""
    return sha256("\0".join((str(seed), *names)).encode()).digest()


def count_share(fraction: float, total: int) -> int:
    """ceil(fraction x total) in exact arithmetic: as floats, 0.1 x 30 rounds up to 4."""
    return ceil(Fraction(str(fraction)) * total)
