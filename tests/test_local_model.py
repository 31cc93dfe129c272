"""Real models on local servers. Opt in with the servers' addresses; docs/providers.md says how."""

import csv
import json
import os

import pytest
from support.public import DATA, needs_data, read_lines
from support.study import Study

URL = os.environ.get("REJUDGE_TEST_LLAMA_URL")
OLLAMA = os.environ.get("REJUDGE_TEST_OLLAMA_URL")
LOCAL = {"temperature": 0, "price": {"input": 0, "output": 0}}
FAKE = {"name": "fake", "provider": "fake", "model": "f", "family": "f"}


@pytest.mark.skipif(not URL, reason="set REJUDGE_TEST_LLAMA_URL to a llama.cpp server with SmolLM2")
def test_the_position_control_exposes_smollm2(tmp_path):
    study = Study(tmp_path)
    study.rejudge("init", ".")
    items = study.root / "data/datasets/news/items.jsonl"
    items.write_text("".join(items.read_text().splitlines(keepends=True)[:8]))
    smol = LOCAL | {"name": "smol", "provider": "llamacpp", "model": "smol", "family": "smollm", "max_tokens": 40}
    judges = (smol, FAKE)
    study.scorer(mode="pairwise", judges=judges, protocol={"position_check_fraction": 1}, dataset_id="news", task=None)
    local = {"llamacpp": {"base_url": f"{URL}/v1", "concurrency": 1}}
    study.write(
        "config/config.yaml", {"providers": local, "scorers": "s", "arms": ["careful", "terse"], "unvalidated": True}
    )
    study.snakemake("judged_runs").expect(0, "judge `smol` fails the position check")
    summary = study.summary()
    print(summary["controls"]["position"], summary["judges"]["smol"])
    assert summary["controls"]["position"]["smol"]["held"] <= 0.5 < summary["controls"]["position"]["fake"]["held"]


def write_nq301(study, questions=30, arms=("EMDR2", "DPR")):
    """The first question comes with so many others that its prompt is longer than Ollama's default context."""
    items = read_lines("nq301/items.jsonl")
    filler = " ".join(f"{item['source']}?" for item in items[questions:] * 2)[:19_000]
    items = items[:questions]
    items[0]["source"] += f"\n\nOther questions of this quiz, which are not to be answered: {filler}"
    ids = {item["item_id"] for item in items}
    study.write("data/datasets/d/items.jsonl", items)
    study.write("data/datasets/d/dataset.yaml", {"labelled_by": "people"})
    header, *rows = csv.reader((DATA / "nq301/ratings.csv").open())
    study.write("data/datasets/d/ratings.csv", [header, *(row for row in rows if row[0] in ids and row[1] in arms)])
    outputs = {(row["arm"], row["item_id"]): row["output"] for row in read_lines("nq301/outputs.jsonl")}
    outputs |= {(arm, items[0]["item_id"]): outputs[arms[0], items[0]["item_id"]] for arm in arms}  # one slow call
    for arm in arms:
        study.arm(arm, text=lambda item, arm=arm: outputs[arm, item])


@needs_data
@pytest.mark.skipif(not OLLAMA, reason="set REJUDGE_TEST_OLLAMA_URL to an Ollama server with the model `granite`")
def test_granite_on_ollama_reads_whole_prompts_and_beats_chance(tmp_path):
    study = Study(tmp_path)
    write_nq301(study)
    levels = {0: "The answer differs from every gold answer.", 1: "The answer means the same as a gold answer."}
    rubric = {"name": "correct", "version": 1, "criterion": "Is the answer correct?", "levels": levels}
    granite = LOCAL | {"name": "granite", "provider": "ollama", "model": "granite", "family": "ibm", "max_tokens": 300}
    study.scorer(
        judges=(granite, FAKE),
        task={"rubric": rubric, "reasons": True, "shows": {"references": "GOLD ANSWERS"}},
        protocol={"position_check_fraction": 0, "noise_check_fraction": 0.03},
        validation={"dataset_id": "d"},
    )
    local = {"ollama": {"base_url": OLLAMA, "concurrency": 1, "timeout_seconds": 7200}}
    study.write("config/config.yaml", {"providers": local, "unvalidated": True})
    print(study.rejudge("doctor").text, study.build().text, sep="\n")
    verdicts = [json.loads(path.read_text()) for path in study.verdict_files()]
    verdicts = [verdict for verdict in verdicts if verdict["asked"]["provider"] == "ollama"]
    assert max(verdict["usage"]["input"] for verdict in verdicts) > 4096
    assert not any("(empty)" in verdict["reply"] for verdict in verdicts)
    assert study.summary()["calls"]["unparsed"] == 0
    measured = json.loads(study.launch("calibrate", "--json", code=None).stdout)["judges"]["granite"]
    print(measured)
    assert measured["value"] > 0
