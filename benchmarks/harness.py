"""Timing whole processes on generated projects."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).absolute().parent
SNAKEMAKE = [sys.executable, "-m", "snakemake", "-s", str(HERE.parent / "Snakefile"), "--cores", "8"]
REJUDGE = [sys.executable, "-m", "rejudge"]
missed: list[str] = []
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode, as the peers here do


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float  # of the largest process


def measure(command: list[str], folder: Path, **env: str) -> Cost:
    with tempfile.TemporaryFile() as log:
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=os.environ | env)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()[-3000:]}")
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def show(what: str, value: float, unit: str = "", at_most: float | None = None) -> None:
    verdict = "" if at_most is None else f"target {at_most:,.3g}: {'met' if value <= at_most else 'MISSED'}"
    print(f"{what:<72}{value:>10,.3f} {unit:<3} {verdict}", flush=True)
    if "MISSED" in verdict:
        missed.append(what)


@contextmanager
def serving(latency: float = 0) -> Iterator[str]:
    with subprocess.Popen(
        [sys.executable, HERE / "server.py", str(latency)], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


def count_calls(url: str) -> int:
    return int(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/count").read())


def write_text(seeded: random.Random, size: int) -> str:
    words = [f"{seeded.getrandbits(20):x}" for _ in range(20)]
    return " ".join(seeded.choices(words, k=size // 5))[: seeded.randint(size * 9 // 10, size * 11 // 10)]


def make_project(
    folder: Path, url: str, mode: str, arms: int, items: int, api: str = "openai", rated: bool = False
) -> Path:
    """A pairwise call comes to about 3 KB: instructions, a source of 1,200 bytes and two outputs of 500."""
    shutil.rmtree(folder, ignore_errors=True)
    seeded = random.Random(arms * items)
    price = {"input": 0.01, "output": 0.01}
    judges = [
        {"name": name, "provider": "lab", "model": name, "family": name, "price": price} for name in ("one", "two")
    ]
    protocol = {
        "position_check_fraction": 0.1,
        "noise_check_fraction": 0.1,
        "outputs_per_call": 30 if mode == "pick" else 16,
    }
    scorer = {
        "scorer_id": "s",
        "kind": "judge",
        "dataset_id": "d",
        "mode": mode,
        "judges": judges,
        "protocol": protocol,
    }
    provider = {"api": api, "base_url": f"{url}/v1" if api == "openai" else url, "concurrency": 64}
    files = {
        "config/config.yaml": [{"providers": {"lab": provider}, "unvalidated": True, "max_cost_usd": 1000}],
        "data/scorers/s.yaml": [
            scorer | {"task": {"dimensions": ["quality"]}, "validation": {"dataset_id": "d"} if rated else None}
        ],
        "data/scorers/r.yaml": [
            {"scorer_id": "r", "kind": "code", "dataset_id": "d", "metric": "rouge1", "thresholds": [{"minimum": 0}]}
        ],
        "data/datasets/d/items.jsonl": [
            {"item_id": n, "source": write_text(seeded, 1200), "references": [write_text(seeded, 500)]}
            for n in range(items)
        ],
    }
    for arm in range(arms):
        files[f"data/runs/{arm}/run.yaml"] = [{"dataset_id": "d", "arm": f"arm-{arm}"}]
        files[f"data/runs/{arm}/outputs.jsonl"] = [
            {"item_id": n, "output": write_text(seeded, 500)} for n in range(items)
        ]
    if rated:
        files["data/datasets/d/dataset.yaml"] = [{"labelled_by": "construction"}]
        files["data/datasets/d/ratings.jsonl"] = [
            {"item_id": n, "arm": f"arm-{arm}", "rater": rater, "dimension": "quality", "score": seeded.randint(1, 5)}
            for n in range(items)
            for arm in range(arms)
            for rater in "abc"
        ]
    for name, rows in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def forget_results(folder: Path) -> None:
    for name in (".snakemake", ".rejudge", "data/runs-judged"):
        shutil.rmtree(folder / name, ignore_errors=True)
