"""The installed product, outside the checkout, and the documented commands."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from support.study import ROOT, Study


def run(*command, **options):
    subprocess.run([str(part) for part in command], check=True, capture_output=True, **options)


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path):
    """A shell in an environment of its own. It borrows the dependencies, but not the editable rejudge."""
    environment, source = tmp_path / "env", tmp_path / "source"
    venv.create(environment)
    packages = next(environment.glob("lib/*/site-packages"))
    (packages / "zz-dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = environment / "bin/python"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".git", ".venv", "__pycache__", ".*_cache", "tests"))
    if request.param == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=source)
        target = next(source.glob("dist/*.whl"))
    else:
        for step in (["init"], ["add", "."], ["commit", "-m", "all"]):
            run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *step, cwd=source)
        target = f"git+{source.as_uri()}"
    run(python, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", target)
    shutil.rmtree(source)
    study = Study(tmp_path / "a folder")
    study.write(environment / "bin/snakemake", f'#!/bin/sh\nexec "{python}" -m snakemake "$@"\n').chmod(0o755)
    path = {"PATH": f"{environment / 'bin'}:{os.environ['PATH']}"}
    study.shell = lambda script: study.finish(study.spawn(["bash", "-ec", script], path)).expect(0)
    assert str(packages) in study.shell("python -c 'import rejudge; print(rejudge.SNAKEFILE)'").stdout
    return study


def test_a_new_project_builds_the_example_from_its_verdicts(installed):
    installed.write("new one/.gitignore", "mine\n")
    installed.shell("rejudge init 'new one'").expect(0, "Kept 1")
    assert (installed.root / "new one/.gitignore").read_text() == "mine\n"
    preview = installed.shell("cd 'new one' && snakemake -n").stdout
    assert re.search(r"total +1,632 +1,632 +0 ", preview)
    installed.shell("cd 'new one' && snakemake judged_runs --cores 8 --config scorers=news-pick").expect(
        0, "news-pick (unvalidated judge"
    )
    assert len(list(installed.root.glob("new one/data/runs-judged/*/report.html"))) == 1


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
def test_the_guide_runs_and_the_workflow_loads_as_a_module(installed):
    guide = (ROOT / "docs/guide.md").read_text()
    installed.shell("\n".join(re.findall(r"```sh\n(.*?)```", guide, re.S))).expect(0, "arms added: medium")
    installed.write("my eval/larger.smk", re.search(r"```snakemake\n(.*?)```", guide, re.S)[1])
    installed.shell("cd 'my eval' && rm -r data/runs-judged && snakemake -s larger.smk paper --cores 2")
    assert sorted(json.loads((installed.root / "my eval/ranking.json").read_text())["arms"]) == [
        "large",
        "medium",
        "small",
    ]


def test_the_readme_shows_what_the_example_prints(tmp_path):
    study = Study(tmp_path)
    study.rejudge("init", ".")
    printed = study.snakemake("judged_runs", no_calls="true").stdout
    assert re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1] in printed
    assert len(list(study.root.glob("data/runs-judged/*/report.html"))) == 3
    assert "news-pick/report.html" in (study.root / "data/runs-judged/index.html").read_text()
    study.rejudge("validate")
