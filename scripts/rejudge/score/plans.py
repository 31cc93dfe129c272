"""A pass's calls as lines of text. Working out their requests is the dear part of planning, so it is done once."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from rejudge.files import write_atomically
from rejudge.plan.passes import Pass

# `shown` lists columns of the judging set. A block that needs no call has no `request`.
FIELDS = ("item", "judge", "request", "is_first", "check", "call", "size", "shown")


def list_lines(plan: Pass, chosen: Iterable[int] | None = None) -> Iterator[bytes]:
    """A line for each block and judge, item by item."""
    items = plan.judging_set.items
    sources, shared = Counter(item.source for item in items), set[str]()
    for item in range(len(items)) if chosen is None else chosen:
        lines, seen = [], shared if sources[items[item].source] > 1 else set()  # other items cannot ask the same
        for call, block in enumerate(plan.blocks(item)):
            size = block.requests[0].prompt.size if block.requests else 0
            rest = f"{block.check}\t{call}\t{size}\t{','.join(map(str, block.arms))}\n"
            for judge, request in zip(block.judges, block.requests, strict=False):
                key = request.key
                lines.append(f"{item}\t{judge}\t{key}\t{'0' if key in seen else '1'}\t{rest}")
                seen.add(key)
            if block.known:
                lines += [f"{item}\t{judge}\t\t0\t{rest}" for judge in block.judges]
        yield "".join(lines).encode()


def write_plan(plan: Pass, path: Path) -> None:
    write_atomically(path, list_lines(plan))
