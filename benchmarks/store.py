"""What a large store costs, loose and packed: python benchmarks/store.py [--verdicts N] [--git]"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from rejudge.hashing import hash_value
from rejudge.store.packing import pack_store
from rejudge.store.verdicts import Store, Verdict

FULL_SIZE = 208_800
TARGETS = {"open and list_names": 0.25, "read_table": 1.2}  # CPU seconds at the full size, with imports
INDEX_BYTES = 50  # a verdict
READER = """
import sys, time
from pathlib import Path
requests = Path(sys.argv[2]).read_text().split()
start = time.process_time()
from rejudge.store.verdicts import Store
store = Store(Path(sys.argv[1]))
names = list(store.list_names(requests))
listed = time.process_time()
assert store.read_table(names).height == len(requests)
print(listed - start, time.process_time() - listed)
"""


def fill(folder: Path, count: int) -> list[str]:
    """Verdicts of the size of a pairwise pass's."""
    store, chance, requests = Store(folder), random.Random(0), []
    rates = {"cache_read": 0.2, "cache_write": 2.0, "input": 2.0, "output": 10.0}
    for number in range(count):
        model, tokens = f"judge-{number % 2}", chance.randrange(300, 900)
        asked = {"provider": "lab", "model": model, "max_tokens": 400, "temperature": None, "reasoning": None}
        asked |= {"prompt": hash_value(number // 2, 32), "repeat": 0}
        usage = {"cache_read": 0, "cache_write": 0, "input": tokens, "output": 4}
        reply, cost = json.dumps({"better": chance.randint(1, 2)}), (tokens * 2 + 40) / 1e6
        requests.append(hash_value(asked, 32))
        verdict = Verdict(asked, 1, reply, "stop", model, usage, rates, cost, False, "", None, "2027-01-02", "0" * 16)
        store.write(requests[-1], verdict)
    return requests


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def time_child(*command: str | Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run(*command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def describe_git(folder: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        run("git", "init", "--bare", f"{scratch}/origin")
        git = ("git", "--git-dir", f"{scratch}/origin", "--work-tree", str(folder), "-c", "gc.auto=0")
        add = time_child(*git, "add", "-A")
        run(*git, "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org", "commit", "-qm", "Verdicts")
        clone = time_child("git", "clone", "-q", f"file://{scratch}/origin", f"{scratch}/clone")
    return f"{run('du', '-sm', folder).split()[0]} MB on disk, git add {add:.1f} s, clone {clone:.1f} s of CPU"


def measure_index(folder: Path) -> int:
    tracemalloc.start()
    store = Store(folder)
    assert any(store)  # the names are entered at the first lookup
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verdicts", type=int, default=FULL_SIZE)
    parser.add_argument("--git", action="store_true", help="also time git, which takes minutes on loose verdicts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, listing = Path(scratch, "store"), Path(scratch, "requests")
        listing.write_text("\n".join(fill(folder, arguments.verdicts)))
        if arguments.git:
            print("loose:", describe_git(folder), flush=True)
        start = time.process_time()
        pack_store(folder)
        print(f"packing: {time.process_time() - start:.1f} s of CPU")
        if arguments.git:
            print("packed:", describe_git(folder))
        trials = [map(float, run(sys.executable, "-c", READER, folder, listing).split()) for _ in range(3)]
        found = dict(zip(TARGETS, map(min, zip(*trials, strict=True)), strict=True))
        index = measure_index(folder) / arguments.verdicts
    for work, seconds in found.items():
        print(f"{work}: {seconds:.2f} s of CPU (target {TARGETS[work]})")
    print(f"index: {index:.0f} bytes a verdict (target {INDEX_BYTES})")
    is_met = index <= INDEX_BYTES and all(found[work] <= TARGETS[work] for work in TARGETS)
    return int(arguments.verdicts == FULL_SIZE and not is_met)


if __name__ == "__main__":
    sys.exit(main())
