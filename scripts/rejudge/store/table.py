"""Many verdicts as one polars table, parsed without a Python object for each field."""

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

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


def build_table(names: Sequence[str], order: Sequence[int], contents: Iterable[bytes]) -> pl.DataFrame:
    """`order` gives the row that each of `contents` belongs in."""
    fields = pl.concat([pl.DataFrame(schema=_FIELDS), *map(_parse, _join_lines(contents))])
    named = pl.Series("name", names, pl.String)
    return (
        pl.DataFrame([named, named.str.slice(0, 32).alias("request")])
        .hstack(fields[pl.Series(order, dtype=pl.UInt32).arg_sort()])
        .with_columns(pl.col("reasoning").fill_null(""))
    )


def _join_lines(contents: Iterable[bytes]) -> Iterator[bytes]:
    lines, size = [], 0
    for content in contents:
        lines.append(content)
        if (size := size + len(content)) > _CHUNK_BYTES:
            yield b"\n".join(lines)
            lines, size = [], 0
    if lines:
        yield b"\n".join(lines)


def _parse(lines: bytes) -> pl.DataFrame:
    if b"\\ud" in lines:  # polars holds UTF-8, which cannot express half a pair
        lines = _SURROGATES.sub(lambda found: rb"\ufffd" if found[1] else found[0], lines)
    return pl.read_ndjson(lines, schema=_FIELDS)
