"""A real model that cannot judge. Opt in with REJUDGE_TEST_LLAMA_URL, the address of a llama.cpp server."""

import os

import pytest
from support.study import Study

URL = os.environ.get("REJUDGE_TEST_LLAMA_URL")


@pytest.mark.skipif(not URL, reason="set REJUDGE_TEST_LLAMA_URL to a llama.cpp server with SmolLM2")
def test_the_position_control_exposes_smollm2(tmp_path):
    study = Study(tmp_path)
    study.rejudge("init", ".")
    items = study.root / "data/datasets/news/items.jsonl"
    items.write_text("".join(items.read_text().splitlines(keepends=True)[:8]))
    smol = {
        "name": "smol",
        "provider": "llamacpp",
        "model": "smol",
        "family": "smollm",
        "temperature": 0,
        "max_tokens": 40,
    }
    judges = (
        smol | {"price": {"input": 0, "output": 0}},
        {"name": "fake", "provider": "fake", "model": "f", "family": "f"},
    )
    study.scorer(mode="pairwise", judges=judges, protocol={"position_check_fraction": 1}, dataset_id="news", task=None)
    local = {"llamacpp": {"base_url": f"{URL}/v1", "concurrency": 1}}
    study.write(
        "config/config.yaml", {"providers": local, "scorers": "s", "arms": ["careful", "terse"], "unvalidated": True}
    )
    study.snakemake("judged_runs").expect(0, "judge `smol` fails the position check")
    summary = study.summary()
    print(summary["controls"]["position"], summary["judges"]["smol"])
    assert summary["controls"]["position"]["smol"]["held"] <= 0.5 < summary["controls"]["position"]["fake"]["held"]
