"""Many verdicts as one polars table, parsed without a Python object for each field."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import polars as pl

from rejudge.store.index import LOOSE

_FIELDS = pl.Schema(
    {
        "format": pl.Int64(),
        "attempt": pl.Int64(),
        "reply": pl.String(),
        "reasoning": pl.String(),
        "finish_reason": pl.String(),
        "model": pl.String(),
        "cost_usd": pl.Float64(),
        "bought_on": pl.String(),
    }
)
_CHUNK_BYTES = 4_000_000  # parsed at a time, so that the JSON is never in memory whole
# An escaped backslash, a whole surrogate pair, or half of one, as in a reply that was cut off inside an emoji.
_SURROGATES = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))")


def build_table(
    names: Sequence[str],
    places: Sequence[int],
    read_packed: Callable[[list[int]], Iterable[bytes]],
    read_loose: Callable[[str], bytes],
) -> pl.DataFrame:
    """Packed verdicts are read in the order in which they lie, and put back in the order of `names`."""
    table = pl.DataFrame({"name": names, "place": places}, {"name": pl.String, "place": pl.UInt32})
    is_loose = pl.col("place") == LOOSE
    packed = table.filter(~is_loose)["place"].unique().sort().to_list()
    lines = chain(read_packed(packed), map(read_loose, table.filter(is_loose)["name"]))
    fields = pl.concat([pl.DataFrame(schema=_FIELDS), *map(_parse, _join(lines))], rechunk=True)
    row = pl.when(is_loose).then(len(packed) + is_loose.cum_sum()).otherwise(pl.col("place").rank("dense")) - 1
    return (
        table.select("name", request=pl.col("name").str.slice(0, 32))
        .hstack(fields[table.select(row).to_series()])
        .with_columns(pl.col("reasoning").fill_null(""))
    )


def _join(pieces: Iterable[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    for piece in pieces:
        chunk += piece
        if len(chunk) > _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)


def _parse(lines: bytes) -> pl.DataFrame:
    if b"\\ud" in lines:  # polars holds UTF-8, which cannot express half a pair
        lines = _SURROGATES.sub(lambda found: rb"\ufffd" if found[1] else found[0], lines)
    return pl.read_ndjson(lines, schema=_FIELDS)
