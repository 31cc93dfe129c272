"""Measure rejudge against its speed targets, beside curator and a bare SDK loop.

    python benchmarks/run.py [--curator PYTHON] [SECTION ...]

It runs in a network namespace that has only loopback, because curator's defaults reach out. That needs Linux,
`unshare` and `ip`. PYTHON is the interpreter of an environment with bespokelabs-curator.
"""

import argparse
import csv
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import (
    HERE,
    REJUDGE,
    SNAKEMAKE,
    count_calls,
    forget_results,
    make_project,
    measure,
    missed,
    serving,
    show,
    write_text,
)

BUILD = [*SNAKEMAKE, "judged_runs"]


def time_client(name, url, count, folder, python=sys.executable, fresh=True):
    if fresh:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    env = {}
    if name == "curator":
        tokenizers = next(Path(python).parents[1].glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"))
        env = {
            "TELEMETRY_ENABLED": "false",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "TIKTOKEN_CACHE_DIR": str(tokenizers),
        }
        env |= {"CURATOR_CACHE_DIR": str(folder), "HF_HOME": str(folder)}
    return measure([python, str(HERE / "clients.py"), name, f"{url}/v1", str(count)], folder, **env)


def calls(work, options):
    """CPU per extra call: (CPU at 2,016 calls - CPU at a handful) / the difference, the median of five."""

    def per_call(run):
        return statistics.median(
            (big.cpu - small.cpu) / extra * 1000 for big, small, extra in (run() for _ in range(5))
        )

    def ours(api):
        big = measure(BUILD, make_project(work / "big", url, "pairwise", 8, 30, api))
        return big, measure(BUILD, make_project(work / "small", url, "pairwise", 2, 2, api)), 2016 - 8

    def theirs(name, python=sys.executable):
        return *(time_client(name, url, count, work / f"{name}{count}", python) for count in (2016, 8)), 2016 - 8

    with serving() as url:
        show("CPU per call, bare openai loop", bare := per_call(lambda: theirs("bare")), "ms")
        show("CPU per call, Python API", per_call(lambda: theirs("api")), "ms")
        show("CPU per call, rejudge through openai", openai := per_call(lambda: ours("openai")), "ms")
        show("CPU per call, rejudge through anthropic", anthropic := per_call(lambda: ours("anthropic")), "ms")
        show("  openai path / bare loop", openai / bare)
        show("  anthropic path / openai path", anthropic / openai, at_most=1.2)
        forget_results(work / "big")
        show("Rebuilding from 2,016 stored verdicts", rebuild := measure(BUILD, work / "big").wall, "s")
        if options.curator:
            show("CPU per call, curator", curator := per_call(lambda: theirs("curator", options.curator)), "ms")
            show("  openai path / curator", openai / curator, at_most=0.5)
            before = count_calls(url)
            rerun = time_client("curator", url, 2016, work / "curator2016", options.curator, fresh=False).wall
            assert count_calls(url) - before < 5, "curator's cache missed"
            show("Cached rerun of curator", rerun, "s")
            show("  rebuild / cached rerun", rebuild / rerun, at_most=1)


def latency(work, options):
    with serving(0.2) as url:
        wall = measure(BUILD, make_project(work / "p", url, "pairwise", 8, 300)).wall
        show("20,160 calls at 200 ms, 64 at once: wall / ideal", wall / (count_calls(url) * 0.2 / 64), at_most=1.15)


def scale(work, options):
    """30 arms, all pairs, two judges: 20,880 calls on 20 items, and 208,800 on 200."""
    (work / "empty").mkdir()
    (work / "empty/Snakefile").touch()
    empty = min(measure([sys.executable, "-m", "snakemake", "--cores", "8"], work / "empty").wall for _ in range(3))
    costs = []
    with serving() as url:
        for items in (20, 200):
            folder = make_project(work / "p", url, "pairwise", 30, items)
            preview = measure([*BUILD, "-n"], folder)
            buying = measure([*BUILD, "--until", "buy_verdicts", "--config", "pack=true"], folder)
            forget_results(folder)
            costs.append((preview, buying, measure(BUILD, folder)))
    show("Preview of 208,800 calls to buy", preview.wall, "s", 10)
    show("Rebuilding from 208,800 stored verdicts", costs[1][2].wall, "s", 40)
    show("  its memory", costs[1][2].megabytes, "MB", 1000)
    show("Empty Snakefile", empty, "s")
    for name, command in (("No-op build", BUILD), ("No-op preview", [*BUILD, "-n"])):
        show(
            f"{name} on 208,800 verdicts, over that",
            min(measure(command, folder).wall for _ in range(3)) - empty,
            "s",
            1,
        )
    for name, small, large in zip(("preview", "buying", "rebuild"), *costs, strict=True):
        show(f"Ten times the items: {name} time", large.wall / small.wall, "x", 11)
    for count, (_, buying, _) in zip(("20,880", "208,800"), costs, strict=True):
        show(f"Memory while buying {count} calls", buying.megabytes, "MB")
    show("  ten times the calls", costs[1][1].megabytes / costs[0][1].megabytes, "x", 1.2)
    show("Its report", (report := folder / "data/runs-judged/s/report.html").stat().st_size / 1e6, "MB", 20)
    time_opening(report)


def time_opening(report):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.monotonic()
        page.goto(report.as_uri())
        page.wait_for_selector("#figure .exports")
        show("  opening it in Chromium", time.monotonic() - started, "s", 2)


def time_commands(folder, size):
    for command in (
        "leaderboard --scorer s",
        "leaderboard --scorer s --by judge --robustness",
        "pair-test arm-0 arm-1 --scorer s",
        "family-test arm-0 --against * --scorer s",
        "inspect 1 --scorer s",
        "audit --scorer s --items 10",
        "compare arm-0 --against arm-1 --scorer s --margin 4 --stop-early",
        "history arm-0 --scorer s",
        "check --scorer r",
        "rescore",
        "pack",
        "validate",
        "doctor",
    ):
        show(
            f"{size}: rejudge {command.replace(' --scorer s', '')}",
            measure([*REJUDGE, *command.split()], folder).wall,
            "s",
        )


def time_explain(folder, size):
    """With fake judges, since it needs reasons and the server gives none."""
    scorer = json.loads((path := folder / "data/scorers/s.yaml").read_text())
    scorer["task"]["reasons"] = True
    fakes = [judge | {"provider": "fake"} for judge in scorer["judges"]]
    path.write_text(json.dumps(scorer | {"judges": fakes, "validation": None}))
    measure([*REJUDGE, "judge-score"], folder)
    show(f"{size}: rejudge explain arm-0", measure([*REJUDGE, "explain", "arm-0", "--scorer", "s"], folder).wall, "s")


def commands(work, options):
    with serving() as url:
        for arms, items in ((6, 40), (30, 2000)):
            for mode in ("pick", "grade"):
                folder = make_project(work / "p", url, mode, arms, items, rated=True)
                show(f"{arms} x {items:,}: judge-score, {mode}", measure([*REJUDGE, "judge-score"], folder).wall, "s")
            show(f"{arms} x {items:,}: calibrate", measure([*REJUDGE, "calibrate", "--scorer", "s"], folder).wall, "s")
            show(f"{arms} x {items:,}: best", measure([*REJUDGE, "best", "--scorer", "s"], folder).wall, "s")
            time_commands(folder, f"{arms} x {items:,}")
            time_explain(folder, f"{arms} x {items:,}")


def importing(work, options):
    seeded = random.Random(1)
    with (work / "outputs.csv").open("w") as table:
        writer = csv.writer(table)
        writer.writerow(("item_id", "source", "arm", "output"))
        for item in range(5000):
            source, text = write_text(seeded, 1000), write_text(seeded, 1000)
            writer.writerows((item, source, f"arm-{arm}", f"{arm} {text}") for arm in range(100))
    cost = measure([*REJUDGE, "import", "outputs.csv", "--dataset-id", "d"], work)
    show("Importing 100 arms x 5,000 items of 1 KB", cost.wall, "s", 30)
    show("  its memory", cost.megabytes, "MB", 2000)
    show(
        "import rejudge", min(measure([sys.executable, "-c", "import rejudge"], work).wall for _ in range(3)), "s", 0.2
    )


def strengths(work, options):
    import evalica
    import numpy as np
    from rejudge.stats.bradley_terry import estimate_strengths
    from rejudge.stats.wins import Wins

    seeded = np.random.RandomState(1)
    seen = seeded.normal(0, 0.6, 30) + seeded.normal(size=(200, 30))
    one, other = np.triu_indices(30, 1)
    first = seen[:, one] - seen[:, other] + seeded.normal(0, 0.7, (200, 435)) > 0
    wins = np.zeros((200, 30, 30))
    wins[:, one, other], wins[:, other, one] = first, ~first
    games = Wins(*np.nonzero(wins), wins[np.nonzero(wins)], 200, 30)
    estimate_strengths(games, np.arange(200), 2)  # leave the imports out
    started = time.monotonic()
    fitted = estimate_strengths(games, np.arange(200))
    show("1,000 Bradley-Terry resamples of 30 arms x 200 items", ours := time.monotonic() - started, "s", 0.5)
    games = (
        np.tile(one, 200).tolist(),
        np.tile(other, 200).tolist(),
        [evalica.Winner.X if x else evalica.Winner.Y for x in first.flat],
    )
    started = time.monotonic()
    theirs = evalica.bootstrap(evalica.bradley_terry, *games, n_resamples=1000, bootstrap_method="percentile")
    show("  evalica", elapsed := time.monotonic() - started, "s")
    show("  ours / evalica", ours / elapsed, at_most=0.02)
    logs = np.log(theirs.result.scores.sort_index().to_numpy())
    show("  largest difference between the two fits", np.abs(logs - logs.mean() - fitted.values).max(), at_most=0.001)


SECTIONS = {section.__name__: section for section in (calls, latency, scale, commands, importing, strengths)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--curator", metavar="PYTHON", type=lambda path: str(Path(path).absolute()))
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        # A process for each section, so that one's memory does not count in the next.
        isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        command = [
            *isolated,
            sys.executable,
            __file__,
            "--inside",
            *(["--curator", options.curator] if options.curator else []),
        ]
        sys.exit(max([subprocess.call([*command, name]) for name in options.sections or SECTIONS]))
    with tempfile.TemporaryDirectory() as folder:
        SECTIONS[options.sections[0]](Path(folder), options)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
