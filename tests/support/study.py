"""A project folder under test, and the ways to run the product in it."""

import atexit
import contextlib
import csv
import io
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import yaml
from rejudge.buy.ledger import Ledger
from rejudge.cli.main import main
from rejudge.store.verdicts import Store
from rejudge.workflow import jobs
from rejudge.workflow.compat import Launch
from rejudge.workflow.graph import Graph
from rejudge.workflow.invocation import Invocation
from rejudge.workflow.locks import FILES_LOCK, name_locks

ROOT = Path(__file__).parents[2]
PRICE = {"input": 2, "output": 10}
LUNA = {"name": "luna", "provider": "lab", "model": "gpt-6-luna", "family": "openai", "max_tokens": 400, "price": PRICE}
QWEN = LUNA | {"name": "qwen", "model": "qwen-x", "family": "qwen"}
CLAUDE = LUNA | {"name": "claude", "provider": "lab2", "model": "claude-sonnet-5-6", "family": "anthropic"}
RUBRIC = {"name": "quality", "version": 1, "criterion": "Is it good?", "levels": {n: f"level {n}" for n in range(1, 6)}}


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def text(self):
        return self.stdout + self.stderr

    def expect(self, code, *phrases):
        assert code in (None, self.code) and "Traceback" not in self.text, self.text
        for phrase in phrases:
            assert phrase in self.text, f"{phrase!r} is not in:\n{self.text}"
        return self


def quality(arm, item):
    """Later letters are better, with noise."""
    return min(max(round(1.5 + 0.6 * (ord(arm[0].lower()) % 8 - 1) + random.Random(f"{arm}{item}").gauss(0, 1)), 1), 5)


def noisy(name, mean):
    """Outputs whose quality varies around a mean."""
    return lambda item: f"by {name} on {item} q={min(max(round(random.Random(name + item).gauss(mean, 0.9)), 1), 5)}"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)


def run_jobs(located):
    """Each job of a build whose output is not there, in the order of the rules. Returns whether one failed."""
    build, stages = located.build, located.stages
    table, summary, page = stages.table, stages.summary, [stages.page] if stages.page else []
    manifest = Path(f"data/judging-sets/{build.set_id}.json")
    if not name_locks(stages.purchase):
        steps = [("score_with_code", table, [table, table.with_name(FILES_LOCK)])]
    else:
        steps = [("freeze_set", manifest, [manifest])]
        steps += [("buy_verdicts", lock, [lock]) for lock in name_locks(stages.purchase)]
        steps += [("read_verdicts", table, [table])]
    steps += [("summarise", summary, [table, summary, stages.files])]
    steps += [("render_report", path, [table, summary, path]) for path in page]
    steps = [step for step in steps if not step[1].exists()]
    steps += [] if located.was_published else [("publish", None, [table, summary, *page])]
    return any(
        jobs.main(".", job, build.kind, build.name, str(stages.purchase / f"{n}.log"), *map(str, paths))
        for n, (job, _, paths) in enumerate(steps)
    )


class Study:
    def __init__(self, root, server=None):
        self.root, self.server = Path(root), server
        self.root.mkdir(parents=True, exist_ok=True)
        self.snakefile = ROOT / "Snakefile"

    # Writing files

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".jsonl" and isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        elif path.suffix == ".csv" and isinstance(content, list):
            csv.writer(buffer := io.StringIO()).writerows(content)
            content = buffer.getvalue()
        elif not isinstance(content, str | bytes):
            content = json.dumps(content) if path.suffix == ".json" else yaml.safe_dump(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        return self.write(name, text.replace(old, new))

    def configure(self, lab=(), **settings):
        providers = {
            "lab": {"api": "openai", "base_url": f"{self.server.url}/v1", **dict(lab)},
            "lab2": {"api": "anthropic", "base_url": self.server.url, **dict(lab)},
        }
        self.write("config/config.yaml", {"providers": providers, "unvalidated": True} | settings)

    def dataset(self, items=6, arms="abc", name="d", padding="", **described):
        rows = [{"item_id": f"i{n:03}", "source": f"{name} source {n}{padding}"} for n in range(items)]
        self.write(f"data/datasets/{name}/items.jsonl", rows)
        for arm in arms:
            self.arm(arm, name, **described)

    def item_ids(self, dataset="d"):
        return [json.loads(line)["item_id"] for line in (self.root / f"data/datasets/{dataset}/items.jsonl").open()]

    def arm(self, arm, dataset="d", text=None, run=None, **described):
        text = text or (lambda item: f"by {arm} on {item} q={quality(arm, item)}")
        folder = f"data/runs/{run or f'{dataset}-{arm}'}"
        self.write(f"{folder}/run.yaml", {"dataset_id": dataset, "arm": arm} | described)
        self.write(
            f"{folder}/outputs.jsonl", [{"item_id": item, "output": text(item)} for item in self.item_ids(dataset)]
        )

    def labelled(self, items=40, arms="abcd", name="gold", by="people", dimension="quality"):
        """A dataset whose simulated raters give each output the quality that it states."""
        self.dataset(items, arms, name)
        self.write(f"data/datasets/{name}/dataset.yaml", {"labelled_by": by})
        rows = [
            (i, arm, r, dimension, quality(arm, i)) for i in self.item_ids(name) for arm in arms for r in ("r1", "r2")
        ]
        self.write(f"data/datasets/{name}/ratings.csv", [("item_id", "arm", "rater", "dimension", "score"), *rows])

    def scorer(self, name="s", mode="grade", judges=(LUNA, QWEN), protocol=(), **more):
        scorer = {
            "scorer_id": name,
            "kind": "judge",
            "dataset_id": "d",
            "mode": mode,
            "judges": [dict(j) for j in judges],
        }
        scorer["task"] = {"dimensions": ["quality"]}
        scorer["protocol"] = {"position_check_fraction": 0.1, "noise_check_fraction": 0.1, **dict(protocol)}
        return self.write(f"data/scorers/{name}.yaml", {k: v for k, v in (scorer | more).items() if v is not None})

    def read_sheet(self, name="s"):
        return list(
            csv.DictReader((self.root / f"data/audits/{name}/sheet.csv").open(encoding="utf-8-sig", newline=""))
        )

    def fill_sheet(self, rater, rate, name="s"):
        """Simulated ratings: `rate(row)` gives the cells to fill in."""
        rows = [row | rate(row) for row in self.read_sheet(name)]
        return self.write(f"data/audits/{name}/ratings/{rater}.csv", [list(rows[0]), *(row.values() for row in rows)])

    def clone(self, where):
        """What git would carry."""
        shutil.copytree(self.root, where, ignore=shutil.ignore_patterns(".snakemake", ".rejudge", "runs-judged"))
        return Study(where, self.server)

    # Running

    def start(self, *arguments, env=(), limit_file_bytes=None, **settings):
        config = ["--config", *(f"{key}={value}" for key, value in settings.items())] if settings else []
        command = [sys.executable, "-m", "snakemake", "-s", str(self.snakefile), "--cores", "8", *arguments, *config]
        limit = ["sh", "-c", f'ulimit -f {limit_file_bytes // 512}; exec "$@"', "sh"] if limit_file_bytes else []
        return self.spawn([*limit, *command], env)

    def spawn(self, command, env=()):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.root, env=os.environ | dict(env), start_new_session=True, **pipes)

    @staticmethod
    def finish(process):
        try:
            stdout, stderr = process.communicate(timeout=200)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        return Result(process.returncode, stdout, stderr)

    def snakemake(self, *arguments, code=0, env=(), **settings):
        """Real Snakemake."""
        return self.finish(self.start(*arguments, env=env, **settings)).expect(code)

    def launch(self, *arguments, code=0):
        """The command line, as a process."""
        return self.finish(self.spawn([sys.executable, "-m", "rejudge", *arguments])).expect(code)

    def rejudge(self, *arguments, code=0):
        """The command line, in this process."""
        return self._capture(lambda: main([str(argument) for argument in arguments])).expect(code)

    def build(self, target="judged_runs", code=0, preview=False, **settings):
        """The rules' own functions and jobs in this process, for tests of what they do rather than of when."""

        def run():
            graph = Graph(settings, Path(), lambda: Launch(preview, not preview))
            invocation = graph.invocation
            atexit.unregister(Invocation.close)
            try:
                getattr(graph, target)(None)
                return max((int(run_jobs(found)) for found in invocation.located.values() if not preview), default=0)
            except SystemExit:
                invocation.located.clear()
                raise
            finally:
                invocation.close()

        return self._capture(run).expect(code)

    def _capture(self, function):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.chdir(self.root), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                code = function()
            except SystemExit as stop:
                code = stop.code
        return Result(code, out.getvalue(), err.getvalue())

    def calibrate(self, name="s"):
        """Validate a scorer's judges, put the runs into it, and return them by judge."""
        self.build("validation_runs", scorers=name)
        block = yaml.safe_load((self.root / f".rejudge/calibrated/{name}/validation.yaml").read_text())["validation"]
        scorer = yaml.safe_load((self.root / f"data/scorers/{name}.yaml").read_text())
        self.write(f"data/scorers/{name}.yaml", scorer | {"validation": scorer["validation"] | block})
        folder = self.root / "data/validations"
        return {
            judge: json.loads((folder / run["run_id"] / "run.json").read_text()) for judge, run in block["runs"].items()
        }

    # Looking

    def summary(self, name="s"):
        return json.loads((self.root / f"data/runs-judged/{name}/summary.json").read_text())

    def results(self, name=""):
        top = self.root / "data/runs-judged" / name
        return {str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()}

    def written_at(self, name="s"):
        return (self.root / f"data/runs-judged/{name}/summary.json").stat().st_mtime_ns

    def verdict_files(self):
        return sorted((self.root / "data/judge-verdicts").rglob("*.json"))

    def stored_cost(self):
        return sum(json.loads(path.read_text())["cost_usd"] for path in self.verdict_files())

    def ledger_cost(self):
        ledger = Ledger(self.root / ".rejudge", Store(self.root / "data/judge-verdicts")).replay()
        return sum(ledger.lost.values()) + sum(hold.usd for hold in ledger.holds.values())
