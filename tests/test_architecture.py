"""Imports point against the flow, and format 1 replays."""

import json
import re
import shutil

from support.study import ROOT, Study


def test_a_folder_imports_only_those_before_it():
    order = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text().split("## The code")[1], re.M)
    package = ROOT / "scripts/rejudge"
    assert sorted(order) == sorted(path.parent.name for path in package.glob("*/__init__.py"))
    for place, folder in enumerate(order):
        for path in (package / folder).rglob("*.py"):
            source = path.read_text()
            assert not set(re.findall(r"from rejudge\.(\w+)", source)) & set(order[place + 1 :]), path
            assert path.parent.name == "providers" or not re.search(
                r"import (openai|anthropic|aiohttp|httpx2)\b", source
            ), path


def test_the_committed_store_of_format_1_replays_with_no_call(tmp_path):
    """This pins every prompt, hash, order, block and control. If it fails, change the code, never the store."""
    study = Study(shutil.copytree(ROOT / "tests/format-1", tmp_path / "old"))
    sets = sorted(study.root.glob("data/judging-sets/*"))
    study.snakemake("judged_runs", no_calls="true")
    for scorer, expected in json.loads((study.root / "expected.json").read_text()).items():
        summary = study.summary(scorer)
        means = {arm: found["mean"] for arm, found in summary["arms"].items()}
        assert {key: summary[key] for key in ("set_id", "status", "calls", "cost_usd")} | {"means": means} == expected
    assert study.summary("grade")["status"] == "validated" and study.summary("grade")["audit"]["ratings"] == 6
    assert sorted(study.root.glob("data/judging-sets/*")) == sets
    study.rejudge("validate")
