"""Lock files: each names what a table was made from, so that the graph can tell whether that is still what there is.

Verdicts cannot be a rule's inputs or outputs: there are too many, and Snakemake deletes outputs before a rerun.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from hashlib import file_digest
from itertools import count
from pathlib import Path

from rejudge.files import write_atomically
from rejudge.hashing import hash_bytes, hash_value
from rejudge.store.verdicts import Store

PLAN = "plan.tsv"
FILES_LOCK = "files.lock"
_MOST_LACKING_BLOCKS = 20_000  # with more, memory would grow with the pass

Blocks = dict[int, dict[str, list[tuple[int, ...]]]]  # by item and check, the columns that each shows


def count_shards(purchase: str) -> int:
    return int(purchase.partition("-")[2])


def name_locks(purchase: Path) -> list[Path]:
    return [purchase / f"verdicts-{shard}.lock" for shard in range(count_shards(purchase.name))]


def find_purchase(pass_folder: Path, holds: Callable[[Path], bool]) -> str | None:
    """The latest of a pass's purchases whose lock `holds`."""
    folders = sorted(pass_folder.glob("*-*/"), key=lambda folder: -folder.stat().st_mtime)
    return next((folder.name for folder in folders if holds(folder)), None)


def name_purchase(pass_folder: Path, shards: int) -> str:
    """The first name under which nothing was built: Snakemake would take what it found there for current."""
    names = (f"{hash_value([pass_folder.name, n], 8)}-{shards}" for n in count())
    return next(name for name in names if all(path.suffix == ".log" for path in (pass_folder / name).glob("*")))


def read_verdict_names(purchase: Path) -> list[str]:
    return [name for lock in name_locks(purchase) for name in lock.read_text().split()]


def has_same_verdicts(names: list[str], store: Store) -> bool:
    """Whether the requests behind these verdicts have neither lost nor gained one."""
    return list(store.list_names(dict.fromkeys([name[:32] for name in names]))) == names


def write_lock(lock: Path, requests: Iterable[str], store: Store) -> bool:
    """Unless a request has no verdict."""

    def list_lines() -> Iterator[bytes]:
        for request in requests:
            if not (names := store.names(request)):
                raise KeyError(request)
            yield ("\n".join(names) + "\n").encode()

    try:
        write_atomically(lock, list_lines())
    except KeyError:
        return False
    write_atomically(lock.with_suffix(".confirmed"), _hash_state(lock, store))
    return True


def holds_verdicts(purchase: Path, store: Store) -> bool:
    return all(lock.is_file() and _holds(lock, store) for lock in name_locks(purchase))


def _holds(lock: Path, store: Store) -> bool:
    """The answer for a large pass takes half a second, so it is kept for as long as the store and the lock stay."""
    confirmed, state = lock.with_suffix(".confirmed"), _hash_state(lock, store)
    if confirmed.is_file() and confirmed.read_text() == state:
        return True
    if holds := has_same_verdicts(lock.read_text().split(), store):
        write_atomically(confirmed, state)
    return holds


def _hash_state(lock: Path, store: Store) -> str:
    with lock.open("rb") as content:
        return f"{store.state} {file_digest(content, 'sha256').hexdigest()}"


def list_file_hashes(root: Path, names: list[str]) -> Iterator[str]:
    """The lines of a code scorer's lock."""
    for name in names:
        yield f"{hash_bytes((root / name).read_bytes()) if (root / name).is_file() else 'absent'} {name}\n"


def holds_files(folder: Path, root: Path) -> bool:
    if not (lock := folder / FILES_LOCK).is_file():
        return False
    lines = lock.read_text("utf-8").splitlines(keepends=True)
    return lines == list(list_file_hashes(root, [line[:-1].partition(" ")[2] for line in lines]))


def read_requests(plan: Path, items: Collection[int] | None = None) -> Iterator[tuple[int, int, str]]:
    """The item, the judge and the hash of each distinct request, from the lines that `score.plans` writes."""
    chosen, seen = {str(item) for item in items or ()}, set()
    with plan.open() as lines:
        for line in lines:
            item, judge, request, is_first, _ = line.split("\t", 4)
            if items is None:
                if is_first == "1":
                    yield int(item), int(judge), request
            elif item in chosen and request and request not in seen:  # its first line may be another item's
                seen.add(request)
                yield int(item), int(judge), request


def find_lacking(plan: Path, store: Store, is_ours: Callable[[int], bool]) -> tuple[Counter[int], Blocks | None]:
    """The missing calls of each judge and, if they are few, their blocks: buying then needs no other block's prompt."""
    blocks: Blocks = defaultdict(dict)
    calls, seen = Counter[int](), set[tuple[str, str]]()
    with plan.open() as lines:
        for line in lines:
            item, judge, request, is_first, check, call, _, shown = line.split("\t")
            if request and request not in store:
                calls.update([int(judge)] if is_first == "1" and is_ours(int(item)) else ())
                if len(seen) < _MOST_LACKING_BLOCKS and (item, call) not in seen:
                    seen.add((item, call))
                    blocks[int(item)].setdefault(check, []).append(tuple(map(int, shown.split(","))))
    return calls, blocks if len(seen) < _MOST_LACKING_BLOCKS else None
