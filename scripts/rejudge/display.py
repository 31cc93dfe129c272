"""Showing users' text in a terminal or a spreadsheet, where it has to stay text."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _fit_stdout(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str) -> None:
    """Print a result."""
    print(_fit_stdout(escape_controls(text)), flush=True)


def say_json(value: object) -> None:
    """In ASCII, so it is both exact and safe for a terminal."""
    print(json.dumps(value, indent=2, allow_nan=False))


def say_exactly(text: str) -> None:
    """Print data as it is, unless a terminal would act on it."""
    sys.stdout.write(_fit_stdout(escape_controls(text) if sys.stdout.isatty() else text))


def tell(text: str) -> None:
    """Print a remark or an error. A closed terminal must not stop a job that has replies in flight."""
    with suppress(OSError):
        print(escape_controls(text), file=sys.stderr, flush=True)


def format_table(headers: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> str:
    """`align` has an `l` or an `r` per column."""
    from tabulate import tabulate

    cells = [[escape_controls(re.sub(r"[\t\n]", " ", str(cell))) for cell in row] for row in rows]
    sides = ["left" if side == "l" else "right" for side in align]
    return tabulate(cells, headers, disable_numparse=True, colalign=sides if cells else None)


def is_formula(cell: object) -> bool:
    """Whether a spreadsheet might run it."""
    return isinstance(cell, str) and bool(re.match(r"\s*[=+\-@]|[\t\r]", cell))


def format_csv(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [f"'{cell}" if is_formula(cell) else cell for cell in row] for row in (headers, *rows)
    )
    return buffer.getvalue()


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def format_usd(amount: float) -> str:
    return f"${amount:,.2f}" if amount == 0 or amount >= 1 else f"${amount:.4f}" if amount >= 1e-3 else f"${amount:.6f}"


def format_number(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def format_interval(ends: Sequence[float | None] | None, digits: int = 3) -> str:
    """An end that is None is open: the data do not bound it."""
    low, high = ends or (None, None)
    if low is None:
        return "-" if high is None else f"up to {format_number(high, digits)}"
    return f"from {format_number(low, digits)}" if high is None else f"{low:.{digits}f} to {high:.{digits}f}"


def format_rank(rank: Sequence[int]) -> str:
    return str(rank[0]) if rank[0] == rank[1] else f"{rank[0]}-{rank[1]}"
