"""Time and memory against the amount of agent transcripts: python benchmarks/transcripts.py [--items N]

It judges 10 arms x N items x 4 tries of 20 KB with a checklist and two judges, and then a tenth of the items.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from harness import SNAKEMAKE, Cost, count_calls, forget_results, make_project, measure, missed, serving, show
from harness import write_text as write

ARMS, TRIES, STEPS = 10, 4, 12


def write_transcript(seeded: random.Random) -> list[dict]:
    """About 20 KB as the judge reads it, mostly the results of tool calls."""
    messages: list[dict] = []
    for step in range(STEPS):
        call = {"id": f"c{step}", "function": {"name": "look_up", "arguments": json.dumps({"q": write(seeded, 60)})}}
        messages.append({"role": "assistant", "content": write(seeded, 200), "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{step}", "content": write(seeded, 1330)})
    return messages


def make_agents(folder: Path, url: str, items: int) -> float:
    """Returns the megabytes of outputs."""
    make_project(folder, url, "checklist", ARMS, items)
    path, seeded = folder / "data/scorers/s.yaml", random.Random(items)
    asked = {"task": {"criteria": ["The task was completed."]}, "protocol": {"noise_check_fraction": 0.1}}
    path.write_text(json.dumps(json.loads(path.read_text()) | asked))
    for path in (paths := sorted(folder.glob("data/runs/*/outputs.jsonl"))):
        with path.open("w") as file:
            for item in range(items):
                for sample in range(TRIES):
                    print(
                        json.dumps({"item_id": item, "sample": sample, "messages": write_transcript(seeded)}), file=file
                    )
    return sum(path.stat().st_size for path in paths) / 1e6


def measure_size(items: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as top, serving() as url:
        megabytes = make_agents(folder := Path(top) / "agents", url, items)
        costs = {"first build": measure([*SNAKEMAKE, "judged_runs"], folder)}
        calls = count_calls(url)
        costs["no-op build"] = measure([*SNAKEMAKE, "judged_runs"], folder)
        forget_results(folder)
        costs["rebuild from the verdicts"] = measure([*SNAKEMAKE, "judged_runs"], folder)
        assert count_calls(url) == calls
    print(f"{items:,} items: {megabytes:,.0f} MB of outputs, {calls:,} calls")
    for name, cost in costs.items():
        show(f"{name}: CPU", cost.cpu, "s")
        show(f"{name}: the largest process", cost.megabytes, "MB")
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=500)
    items = parser.parse_args().items
    small, large = measure_size(items // 10), measure_size(items)
    for name in large:
        show(f"{name}, with ten times the data: CPU", large[name].cpu / small[name].cpu, "x", at_most=10)
        show(f"{name}, with ten times the data: memory", large[name].megabytes / small[name].megabytes, "x", at_most=10)
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
