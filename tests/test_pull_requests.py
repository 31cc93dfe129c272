"""The documented GitHub Actions job, as a team would use it: each pull request is judged in a fresh clone."""

import os
import re
import sys
from pathlib import Path

import yaml
from support.study import ROOT, Study, noisy

IDENTITY = "-c user.name=test -c user.email=test@example.org"
# The change, its outputs' mean quality, and the exit code of the check. Production has 3.5.
PULL_REQUESTS = [
    ("short-context", 2.6, 4),
    ("new-model", 4.4, 0),
    ("better-prompt", 3.9, 0),
    ("cheaper-model", 3.6, 0),
    ("refactor", None, 0),  # the very same outputs
]


def shell(study, script, **env):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    return study.finish(study.spawn(["bash", "-ec", script], {"PATH": path, **env}))


def test_the_job_finds_the_regression_and_keeps_what_it_bought(empty, server, tmp_path, long):
    declared, job = map(
        yaml.safe_load, re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/decisions.md").read_text(), re.S)
    )
    steps = [step["run"] for step in job["jobs"]["judge"]["steps"] if "run" in step and step["name"] != "Install"]
    empty.rejudge("init", ".", "--empty")
    empty.configure(unvalidated=False, pack=True)
    empty.labelled()
    empty.dataset(items=200, arms=())
    empty.arm("production", text=(production := noisy("production", 3.5)))
    empty.scorer(validation={"dataset_id": "gold"}, **declared)
    empty.calibrate()
    shell(
        empty, f"git init -qb main && git add . && git {IDENTITY} commit -qm baseline && git clone -q --bare . ../hub"
    ).expect(0)

    def run_job(branch, name):
        server.take()
        shell(empty, f"git clone -qb {branch} ../hub ../{name}").expect(0)
        clone = Study(tmp_path / name, server)
        *before, check = (shell(clone, step, GITHUB_STEP_SUMMARY="summary.md") for step in steps)
        assert all(result.expect(0) for result in before)
        assert shell(clone, "git status --porcelain").stdout.split() == ["??", "junit.xml", "??", "summary.md"]
        print(branch, len(server.calls), "calls:", check.stdout)
        return check.code, len(server.calls), (clone.root / "summary.md").read_text()

    for branch, mean, code in PULL_REQUESTS if long else PULL_REQUESTS[:1]:
        shell(empty, f"git checkout -qb {branch} main").expect(0)
        empty.arm("candidate", text=noisy(branch, mean) if mean else production, run=branch)
        shell(empty, f"git add . && git {IDENTITY} commit -qm {branch} && git push -q ../hub {branch}").expect(0)
        found, calls, comment = run_job(branch, branch)
        assert found == code and 0 < calls < 480 and ("worse: `candidate` is worse" in comment) == (code == 4)
        if code:
            assert run_job(branch, "again") == (code, 0, comment)
