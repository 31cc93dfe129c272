"""What each kind of change buys and rebuilds, through real Snakemake."""

import json
import os
import shutil
import signal
import sys
import time

import yaml
from support.study import CLAUDE, LUNA, QWEN, ROOT, wait_for


def test_changes_of_form_buy_and_rebuild_nothing(study, server):
    study.snakemake("judged_runs").expect(0, "16/16 calls done", "unvalidated judge", "judge_score")
    assert len(server.take()) == study.summary()["calls"]["total"] == 16
    written = study.written_at()
    scorer = yaml.safe_load((study.root / "data/scorers/s.yaml").read_text())
    scorer["judges"].reverse()
    study.write(
        "data/scorers/s.yaml", "# a comment\n" + yaml.safe_dump(dict(reversed(scorer.items())), sort_keys=False)
    )
    for table in study.root.glob("data/**/[io]*s.jsonl"):
        table.write_bytes(b"\r\n".join(reversed(table.read_bytes().splitlines())))
    for path in [path for path in study.root.glob("data/**/*") if "runs-judged" not in path.parts]:
        os.utime(path, (time.time() + 100,) * 2)
    study.snakemake("judged_runs", max_cost_usd=3, no_calls="true").expect(0, "Nothing to be done", "judge_score")
    study.snakemake("-n").expect(0, "Nothing to be done", "s: nothing changed")
    assert (server.take(), study.written_at()) == ([], written)


def test_forcing_deleting_and_cloning_give_the_same_bytes_for_nothing(study, server, tmp_path):
    study.configure(lab={"api_key_env": "LAB_KEY"})
    study.scorer(mode="pairwise", judges=(LUNA, CLAUDE))
    study.snakemake("judged_runs", env={"LAB_KEY": "secret-key"})
    first, _ = study.results(), server.take()
    written = study.written_at()
    study.snakemake("judged_runs", "--forceall")
    assert study.results() == first and study.written_at() > written
    study.snakemake("judged_runs", "--delete-all-output")
    assert "s/summary.json" not in study.results()
    study.snakemake("judged_runs")
    assert study.results() == first
    clone = study.clone(tmp_path / "elsewhere")
    for sdk in ("openai", "anthropic", "genai_prices"):
        clone.write(f"blocked/{sdk}.py", "raise ImportError('not needed when all is stored')")
    clone.snakemake("judged_runs", env={"PYTHONPATH": str(clone.root / "blocked"), "TZ": "Asia/Tokyo", "LC_ALL": "C"})
    assert (clone.results(), server.take()) == (first, [])


def test_an_arm_costs_its_own_pairs_and_leaves_no_trace_when_removed(study, server):
    study.scorer(mode="pairwise")
    study.scorer("narrow", arms_match="[ab]")
    study.snakemake("judged_runs")
    first, narrow, _ = study.results(), study.written_at("narrow"), server.take()
    study.arm("d")
    study.snakemake("-n").expect(0, "s: changed: arms added: d.", "narrow: nothing changed")
    study.snakemake("judged_runs")
    calls = server.take()
    assert len(calls) == 3 * (6 + 1 + 1) * 2 and all(any("by d" in text for text in call.shown) for call in calls)
    assert "d" in study.summary()["arms"] and study.written_at("narrow") == narrow
    shutil.rmtree(study.root / "data/runs/d-d")
    study.snakemake("judged_runs")
    assert (study.results(), server.take(), study.written_at("narrow")) == (first, [], narrow)


def test_an_edit_of_the_same_size_and_time_buys_only_the_blocks_that_show_it(study, server):
    study.dataset(arms="abcd")
    study.scorer(protocol={"outputs_per_call": 2})
    study.snakemake("judged_runs")
    before, _ = study.summary(), server.take()
    status = (path := study.root / "data/runs/d-a/outputs.jsonl").stat()
    study.edit(path, "by a on i002", "BY A ON i002")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    study.snakemake("judged_runs")
    calls = server.take()
    assert 2 <= len(calls) <= 6 and all("BY A ON i002" in call.user for call in calls)
    assert study.summary()["set_id"] != before["set_id"]


def test_a_changed_model_buys_that_judge_alone(study, server):
    study.scorer("other", mode="pick")
    study.snakemake("judged_runs")
    other, _ = study.written_at("other"), server.take()
    study.scorer(judges=(LUNA, QWEN | {"model": "qwen-y"}))
    study.snakemake("-n").expect(0, "judges edited: qwen (model)")
    study.snakemake("judged_runs")
    assert [call.model for call in server.take()] == ["qwen-y"] * 8
    assert study.written_at("other") == other and study.summary()["judges"]["qwen"]["model"] == "qwen-y"


def test_changed_code_rebuilds_the_results_for_nothing(study, server, tmp_path):
    checkout = tmp_path / "checkout"
    for part in ("scripts", "rules", "schemas", "profiles"):
        shutil.copytree(ROOT / part, checkout / part)
    study.snakefile = shutil.copy(ROOT / "Snakefile", checkout)
    study.snakemake("judged_runs")
    before, _ = study.summary()["arms"]["a"], server.take()
    study.edit(checkout / "scripts/rejudge/stats/intervals.py", "ALPHA = 0.05", "ALPHA = 0.4")
    study.snakemake("judged_runs")
    assert server.take() == [] and study.summary()["arms"]["a"]["ci"] != before["ci"]


def test_a_deleted_verdict_is_named_and_then_bought_alone(study, server):
    study.build()
    first, _ = study.results(), server.take()
    (verdict := study.verdict_files()[3]).unlink()
    study.snakemake("judged_runs", code=1, no_calls="true").expect(
        1, "1 verdicts are missing", verdict.name[:32], "item i0"
    )
    assert server.take() == []
    study.snakemake("judged_runs")
    assert len(server.take()) == 1 and study.results() == first


def test_results_that_were_tampered_with_are_rebuilt_even_from_the_future(study):
    study.build()
    first = study.results()
    study.write("data/runs-judged/s/summary.json", json.dumps({"stale": True}))
    study.write("data/runs-judged/s/gone/run.yaml", "arm: gone")
    for path in (study.root / "data/runs-judged/s").iterdir():
        os.utime(path, (time.time() + 1000,) * 2)
    study.snakemake("data/runs-judged/s/summary.json")
    assert study.results() == first


def test_the_same_command_resumes_after_a_kill(study, server, tmp_path):
    study.dataset(items=30)
    study.configure(lab={"concurrency": 4})
    clean = study.clone(tmp_path / "clean")
    server.delay = 0.02
    process = study.start("judged_runs")
    wait_for(lambda: len(server.calls) >= 30)
    os.killpg(process.pid, signal.SIGKILL)
    study.finish(process)
    study.snakemake("judged_runs")
    assert 72 <= len(server.take()) <= 72 + 4
    assert study.stored_cost() + study.ledger_cost() >= server.bill
    clean.build()
    assert study.results() == clean.results()


def test_the_preview_ends_with_the_table_and_needs_no_key(study, server):
    study.configure(lab={"api_key_env": "UNSET_KEY"}, max_cost_usd=0.005)
    table = study.snakemake("-n").stdout.split("This was a dry-run")[1]
    rows = [line.split() for line in table.splitlines()]
    assert ["s", "luna", "8", "0", "8"] in [row[:5] for row in rows] and ["total", "16", "0", "16"] in [
        r[:4] for r in rows
    ]
    assert "WARNING: the cap max_cost_usd = $0.0050 will stop this pass" in table
    assert server.calls == [] and not (study.root / "data/judging-sets").exists()


def test_the_gate_exits_3_and_false_does_not_open_it(study, server):
    study.snakemake("judged_runs", code=3, unvalidated="false").expect(3, "judge `luna`", "no validation run")
    study.snakemake("judged_runs", code=2, arms="007").expect(2, "Write it as a list")
    assert server.calls == []


def test_judge_score_passes_its_flags_to_the_workflow(study, server):
    study.configure(unvalidated=False)
    study.arm("1.10")
    study.launch("judge-score", "--scorer", "s", code=3)
    flags = ["judge-score", "--dataset-id", "d", "--scorer", "s", "--unvalidated", "--arms", "1.10", "b"]
    study.launch(*flags, "--dry-run").expect(0, "to buy")
    study.launch(*flags, "--no-calls", code=1)
    assert server.calls == []
    study.launch(*flags).expect(0, "unvalidated judge", "95% interval")
    assert sorted(study.summary()["arms"]) == ["1.10", "b"]


def test_shards_on_a_cluster_executor_give_the_same_results(study, server, tmp_path):
    alone = study.clone(tmp_path / "alone")
    alone.build()
    server.take()
    submit = study.write("submit", '#!/bin/sh\nsh "$1" >> cluster.log 2>&1 &\necho $!\n')
    submit.chmod(0o755)
    cluster = ["--executor", "cluster-generic", "--cluster-generic-submit-cmd", "./submit", "--jobs", "3"]
    path = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}  # noqa: PTH120
    study.snakemake("judged_runs", *cluster, "--seconds-between-status-checks", "1", env=path, shards=3).expect(
        0, "(shard 2)"
    )
    assert len(server.take()) == 16 and study.results() == alone.results()


def test_snakemake_s_own_report_and_lint(study):
    study.snakemake("judged_runs")
    study.snakemake("--report", "all.html")
    assert "Judged runs" in (study.root / "all.html").read_text()
    lints = study.snakemake("--lint", code=None).text
    assert "No log directive" not in lints and "Mixed rules and functions" not in lints
