"""Gold answers, retrieved passages and agents' transcripts, from the files to the results."""

import json
import re
from collections import Counter

import polars as pl
import pytest
import rejudge
import yaml
from rejudge.inputs.project import Project
from rejudge.inputs.runs import load_runs, load_samples
from support.criteria import list_criteria, list_fields, reasoned, reply_with
from support.public import DATA, install_nq301, needs_data
from support.study import CLAUDE, LUNA, RUBRIC

TAU_BENCH = DATA / "tau-bench/gpt-4o-airline.json"
PASSES = {"pass_all": [0.42, 0.273333, 0.22, 0.2], "pass_at": [0.42, 0.566667, 0.66, 0.72]}


def propose_scorer(study):
    """What `new-scorer` writes, with the test server's judges."""
    study.rejudge("new-scorer", "--dataset-id", "d", "--scorer", "s")
    proposed = yaml.safe_load((study.root / "data/scorers/s.yaml").read_text())
    study.write("data/scorers/s.yaml", proposed | {"judges": [LUNA, CLAUDE]})


@needs_data
@pytest.mark.long
def test_gpt_4_shown_the_gold_answers_opens_the_gate_on_nq301(empty, server):
    replay = install_nq301(empty)
    server.judge = lambda call: replay(vars(call).update(model="gpt-4") or call)
    empty.configure(lab={"concurrency": 64}, unvalidated=False)
    propose_scorer(empty)
    assert [run["value"] for run in empty.calibrate().values()] == [0.670035] * 2
    assert len(validating := server.take()) == 2 * 1395 and all(list_fields(call) for call in validating)
    empty.build()
    summary = empty.summary()
    assert summary["status"] == "validated" and summary["arms"]["EMDR2"]["mean"] == pytest.approx(200 / 263, abs=1e-6)
    assert len({call.source for call in server.calls}) == 27  # only the noise check is new


@needs_data
def test_tau_bench_is_scored_by_its_rewards_and_they_validate_a_judge_of_its_transcripts(empty, server):
    def list_passes(folder):
        (arm,) = json.loads((empty.root / "data" / folder / "summary.json").read_text())["arms"].values()
        return {key: [arm[key][str(k)] for k in range(1, 5)] for key in PASSES}

    empty.configure(lab={"concurrency": 64}, unvalidated=False, max_cost_usd=100)
    empty.rejudge("import", TAU_BENCH, "--dataset-id", "d")
    empty.write("data/scorers/r.yaml", {"scorer_id": "r", "kind": "code", "dataset_id": "d", "field": "reward"})
    empty.build("rescored_runs")
    assert list_passes("runs-rescored/r") == PASSES

    propose_scorer(empty)
    (run,) = load_runs(Project(empty.root), "d").values()
    rewards = {o.text: o.fields["reward"] for tries in load_samples(run[0]).values() for o in tries}
    server.judge = lambda call: reply_with([rewards[call.shown[0]]])
    assert [run["value"] for run in empty.calibrate().values()] == [1, 1]
    asked = "".join(call.user for call in server.calls if call.api == "openai")
    turns = [turn for trial in json.loads(TAU_BENCH.read_text()) for turn in trial["traj"]]
    made = Counter(
        (c["function"]["name"], c["function"]["arguments"]) for t in turns for c in t.get("tool_calls") or ()
    )
    assert Counter(re.findall(r"tool call \d+: (\w+) #\w{6}\]\n(.*)", asked)) == made and made.total() == 1164
    empty.build().expect(0, "construction")
    assert list_passes("runs-judged/s") == PASSES
    empty.edit("data/scorers/s.yaml", "accept: construction", "accept: people")
    empty.build(code=3)


def test_each_arm_is_judged_against_its_own_passages_and_an_edit_buys_only_its_calls(empty, server):
    def judge(call):
        is_supported = call.shown[0] in dict(list_fields(call))["RETRIEVED PASSAGES"]
        return reply_with([is_supported, True][: len(list_criteria(call))])

    rows = [
        {"id": n, "question": f"Q{n}?", "model": arm, "response": f"fact {n}.", "contexts": [f"{arm} {n}", passage]}
        for n in range(10)
        for arm, passage in (("dense", f"fact {n}."), ("bm25", f"fact {n % 4}."))
    ]
    server.judge = judge
    empty.write("rag.jsonl", rows)
    empty.rejudge("import", "rag.jsonl", "--dataset-id", "d")
    propose_scorer(empty)
    empty.build()
    rates = empty.summary()["slices"]["dimension"]["faithful"]
    assert (rates["dense"]["mean"], rates["bm25"]["mean"], len(server.take())) == (1, 0.4, 2 * 2 * 11)
    (path,) = empty.root.glob("data/runs/*bm25*/outputs.jsonl")
    empty.edit(path, "bm25 7", "fact 7. (edited)")
    empty.snakemake("judged_runs")
    assert len(server.calls) == 2 and all("(edited)" in call.user for call in server.calls)
    assert empty.summary()["arms"]["bm25"]["mean"] == 0.75
    assert "(edited)" in empty.rejudge("inspect", "7", "--scorer", "s").stdout
    assert "(edited)" in (empty.root / "data/runs-judged/s/report.html").read_text()


@pytest.mark.parametrize(
    ("mode", "task", "protocol", "means"),
    [
        ("grade", {"dimensions": ["quality"]}, {}, [3, 2, 4]),
        ("grade", {"rubric": RUBRIC}, {"judges_per_item": 1}, [3, 2, 4]),
        ("checklist", {"criteria": ["From 2", {"text": "From 5", "weight": -1}]}, {}, [1 / 3, 1, 1]),
        ("pick", {"dimensions": ["quality"]}, {}, [1 / 3, 0, 2 / 3]),
        ("pairwise", {"dimensions": ["quality"]}, {"both_orders": True}, [1 / 2, 1 / 6, 5 / 6]),
    ],
)
def test_tries_shown_fields_and_reasons_work_together_in_every_mode(empty, server, mode, task, protocol, means):
    server.judge = reasoned
    empty.dataset(arms="")
    for arm, qualities in {"a": (1, 3, 5), "b": (2,), "c": (4, 4)}.items():
        empty.write(f"data/runs/{arm}/run.yaml", {"dataset_id": "d", "arm": arm})
        tries = [
            {"item_id": item, "sample": n, "messages": [{"role": "assistant", "content": f"{n} q={q}"}], "note": arm}
            for item in empty.item_ids()
            for n, q in enumerate(qualities)
        ]
        empty.write(f"data/runs/{arm}/outputs.jsonl", tries)
    task = task | {"shows": ["note"], "reasons": True}
    empty.scorer(mode=mode, judges=(LUNA, CLAUDE), task=task, protocol=protocol)
    empty.build(batch=mode == "checklist")
    summary = empty.summary()
    assert [summary["arms"][arm]["mean"] for arm in "abc"] == pytest.approx(means, abs=1e-6)
    assert {check["held"] for kind in ("position", "noise") for check in summary["controls"][kind].values()} <= {
        1,
        None,
    }
    table = rejudge.load_judgements("s", empty.root)
    assert table["reason"].null_count() == 0 and table.filter(pl.col("arm") == "a")["sample"].n_unique() == 3
