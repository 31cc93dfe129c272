"""What rebuilds cost, against the first release in the same run: `python rebuilds.py RELEASED`.

RELEASED is a checkout of that release. The project has 30 arms x 200 items, pairwise, with two judges. The release
buys its 208,800 verdicts, and this version gets a packed copy of them.
"""

import csv
import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from harness import HERE, REJUDGE, count_calls, forget_results, make_project, measure, missed, serving, show


def build(checkout, folder, *more):
    """A checkout's Snakefile runs the package that lies beside it."""
    return measure(
        [sys.executable, "-m", "snakemake", "-s", str(checkout / "Snakefile"), "--cores", "8", *more], folder
    )


def add_arm(folder):
    shutil.copytree(folder / "data/runs/0", new := folder / "data/runs/new")
    (new / "run.yaml").write_text(json.dumps({"dataset_id": "d", "arm": "new"}))
    rows = [json.loads(line) for line in (new / "outputs.jsonl").read_text().splitlines()]
    (new / "outputs.jsonl").write_text("".join(json.dumps(r | {"output": r["output"][::-1]}) + "\n" for r in rows))


def add_ratings(folder):
    measure([*REJUDGE, "audit", "--scorer", "s", "--items", "30"], folder)
    with (folder / "data/audits/s/sheet.csv").open(encoding="utf-8-sig", newline="") as sheet:
        tokens = [row["token"] for row in csv.DictReader(sheet)]
    lines = [f"{token},{1 + number % 2}\n" for number, token in enumerate(tokens)]
    (folder / "data/audits/s/ratings/simulated.csv").write_text("".join(["token,better\n", *lines]))


def copy_code(folder):
    for part in ("scripts", "rules", "schemas", "profiles"):
        shutil.copytree(HERE.parent / part, folder / part)
    shutil.copy(HERE.parent / "Snakefile", folder)
    return folder


def compare(what, before, now, at_most):
    show(f"{what}: the release", before, "s")
    show("  now", now, "s")
    show("  now / the release", now / before, at_most=at_most)


def time_example(checkout, folder):
    for part in ("config", "data"):
        shutil.copytree(checkout / part, folder / part, ignore=shutil.ignore_patterns("runs-*"))
    walls = []
    for _ in range(5):
        forget_results(folder)
        walls.append(build(checkout, folder).wall)
    return statistics.median(walls)


def time_fresh(sides):
    """The median of three for each side. They take turns, since a shared machine's speed drifts."""
    seconds = [[] for _ in sides]
    for _ in range(3):
        for own, side in zip(seconds, sides, strict=True):
            forget_results(side[1])
            own.append(build(*side).cpu)
    return map(statistics.median, seconds)


def main(released, work):
    ours = copy_code(work / "code")
    compare("The example, wall time", time_example(released, work / "a"), time_example(HERE.parent, work / "b"), 1.5)
    with serving() as url:
        build(released, old := make_project(work / "old", url, "pairwise", 30, 200), "--until", "buy_verdicts")
        forget_results(old)
        shutil.copytree(old, new := work / "new")
        measure([*REJUDGE, "pack"], new)
        both = ((released, old), (ours, new, "--config", "pack=true"))
        compare("A rebuild in a fresh clone", *time_fresh(both), 1 / 3)
        compare("A no-op build", *(min(build(*side).cpu for _ in range(5)) for side in both), 1)
        add_arm(old), add_arm(new)
        before = count_calls(url)
        compare("Adding an arm, with its 14,400 calls", *(build(*side).cpu for side in both), 0.5)
        assert count_calls(url) - before == 2 * 14_400 + 40, "beside the arm's calls, only the probe may be bought"
    add_ratings(new)
    show("New audit ratings", build(*both[1]).cpu, "s", 4)
    with (ours / "scripts/rejudge/report/page.py").open("a") as code:
        code.write("# changed\n")
    show("A change to the report's code", build(*both[1]).cpu, "s", 4)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).absolute(), Path(scratch))
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
