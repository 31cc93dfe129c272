"""What calibrating costs on many labels, and how fast its page opens: python benchmarks/calibration.py [--outputs N]"""

import argparse
import json
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rejudge.files import dump_lines, dump_yaml, write_atomically

ARMS, JUDGES = 5, 6
PAGE_SECONDS = 2.0


def write_project(root: Path, outputs: int) -> None:
    """A checklist of three criteria with two raters, sources of 2,000 characters and outputs of about 600."""
    chance, ids = random.Random(0), [f"i{number}" for number in range(outputs // ARMS)]

    def invent(words: int) -> str:
        return " ".join(f"w{chance.randrange(1000)}" for _ in range(words))

    judges = [
        {"name": f"j{n}", "provider": "fake", "model": f"m{n}", "family": f"f{n}", "max_tokens": 400}
        for n in range(JUDGES)
    ]
    scorer = {"scorer_id": "s", "kind": "judge", "dataset_id": "d", "mode": "checklist", "judges": judges[:2]}
    scorer["protocol"] = {"noise_check_fraction": 0.1}
    ratings = (
        {"item_id": item, "arm": f"a{arm}", "rater": rater, "dimension": criterion, "score": chance.randrange(2)}
        for item in ids
        for arm in range(ARMS)
        for rater in ("r1", "r2")
        for criterion in (1, 2, 3)
    )
    files = {
        "scorers/s.yaml": dump_yaml(
            scorer | {"candidates": judges[2:], "task": {"criteria": ["One.", "Two.", "Three."]}}
        ),
        "datasets/d/dataset.yaml": dump_yaml({"labelled_by": "model"}),
        "datasets/d/items.jsonl": dump_lines({"item_id": item, "source": invent(400)} for item in ids),
        "datasets/d/ratings.jsonl": dump_lines(ratings),
    }
    for arm in range(ARMS):
        files[f"runs/a{arm}/run.yaml"] = dump_yaml({"dataset_id": "d", "arm": f"a{arm}"})
        files[f"runs/a{arm}/outputs.jsonl"] = dump_lines(
            {"item_id": item, "output": invent(chance.randrange(40, 200))} for item in ids
        )
    for name, content in files.items():
        write_atomically(root / "data" / name, content)


def calibrate(root: Path) -> tuple[float, Path]:
    """CPU seconds, and the page."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "rejudge", "calibrate", "--json"]
    page = json.loads(subprocess.run(command, cwd=root, check=True, stdout=subprocess.PIPE).stdout)["page"]
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, root / page


def open_page(path: Path) -> tuple[float, float]:
    """Seconds until the first case is on the page: of wall time, and of the CPU of the browser's tab."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context(offline=True).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")
        start = time.monotonic()
        page.goto(path.as_uri())
        page.wait_for_selector("article")
        waited, metrics = time.monotonic() - start, session.send("Performance.getMetrics")["metrics"]
    return waited, next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outputs", type=int, default=5000)
    outputs = parser.parse_args().outputs
    with tempfile.TemporaryDirectory() as folder:
        write_project(root := Path(folder), outputs)
        seconds, page = calibrate(root)
        opened, busy = open_page(page)
        print(f"{outputs:,} outputs and {JUDGES} fake judges: {seconds:.1f} s of CPU, with the calls")
        print(f"The page has {page.stat().st_size / 1e6:.1f} MB.")
        print(f"It opens in {opened:.2f} s (target {PAGE_SECONDS:g}), with {busy:.2f} s of CPU.")
    return int(opened > PAGE_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
