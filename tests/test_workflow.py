"""The build graph as users meet it: their own rules, modules, Snakemake's drawings, and the judgement table."""

import json
import re
import shutil

import polars as pl
import pytest
import rejudge
from support.study import ROOT, RUBRIC, quality

STAGES = ["freeze_set", "buy_verdicts", "read_verdicts", "summarise", "render_report", "publish"]
MODULE = """
import rejudge

module judging:
    snakefile: rejudge.SNAKEFILE
    prefix: "my eval"
    config: {}

use rule * from judging as judging_*

use rule buy_verdicts from judging as judging_buy_verdicts with:
    benchmark: "timed/{kind}.{scorer}.{set_id}.{pass_id}.{purchase}.{shard}.tsv"
    resources: mem_mb=1234

rule mine:
    input: "my eval/data/runs-judged/s/a/scores.jsonl"
    output: "mine.jsonl"
    shell: "cp {input:q} {output}"
"""


def test_a_rule_of_ones_own_gets_current_scores_from_a_module_with_a_prefix(study, server, tmp_path):
    outer = type(study)(tmp_path / "paper")
    inner = study.clone(outer.root / "my eval")
    outer.snakefile = outer.write("Snakefile", MODULE)

    def read_first_score():
        assert outer.snakemake("mine").expect(0, "judge_score")
        return json.loads((outer.root / "mine.jsonl").read_text().splitlines()[0])["judge_score"]

    assert read_first_score() == quality("a", "i000") != 5 and len(list(outer.root.glob("**/timed/*.tsv"))) == 1
    assert not (outer.root / "data").exists() and not (outer.root / ".rejudge").exists()
    outer.snakemake("mine").expect(0, "Nothing to be done")
    inner.arm("a", text=lambda item: f"by a on {item}, this week q=5")
    assert read_first_score() == 5
    inner.rejudge("leaderboard").expect(0, "5.000")


def test_snakemake_draws_the_real_stages_and_changes_no_result(study, server):
    dag = study.snakemake("--dag").stdout
    assert sorted(dag.splitlines()) == sorted(study.snakemake("--dag").stdout.splitlines())
    assert all(stage in dag for stage in STAGES) and server.calls == []
    study.snakemake("judged_runs")
    before, written = study.results(), study.written_at()
    assert "judgements.parquet" in study.snakemake("--summary").stdout
    study.arm("d")
    assert "verdicts-{shard}.lock" in study.snakemake("--filegraph").stdout
    drawn = study.snakemake("--rulegraph", "mermaid-js").stdout
    assert (study.results(), study.written_at()) == (before, written)

    def list_edges(text):
        names = dict(re.findall(r"(id\d+)\[(\w+)\]", text))
        return {(names[one], names[other]) for one, other in re.findall(r"(id\d+) --> (id\d+)", text)}

    assert list_edges(drawn) == list_edges((ROOT / "docs/architecture.md").read_text())


def test_new_ratings_read_no_verdict(study, server, monkeypatch):
    study.build()
    study.rejudge("audit", "--scorer", "s", "--items", 6)
    study.fill_sheet("ann", lambda row: {"quality": 3})
    for path in study.verdict_files():
        path.write_text("not to be read")
    study.build()
    assert study.summary()["audit"]["ratings"] == 18


def test_a_stop_at_the_cap_leaves_the_last_report_marked_and_nothing_to_take_for_current(study, server):
    study.build()
    first = study.results()
    study.arm("d")
    study.build(code=1, max_cost_usd=0.008).expect(1, "max_cost_usd")
    (page,) = study.results().values()
    assert b"This report is out of date" in page and page.endswith(first["s/report.html"][-20_000:])
    study.rejudge("leaderboard", code=1).expect(1, "out of date")
    with pytest.raises(rejudge.RejudgeError, match="stale"):
        rejudge.load_judgements("s", study.root)
    shutil.rmtree(study.root / "data/runs/d-d")
    study.snakemake("judged_runs")
    assert study.results() == first


def test_results_say_whether_they_are_current_without_the_scratch_folder(study):
    study.build(arms=["a", "b"])
    shutil.rmtree(study.root / ".rejudge")
    study.rejudge("leaderboard")
    study.arm("b", text=lambda item: "changed")
    study.rejudge("leaderboard", code=1).expect(1, "is stale")


def test_a_code_scorer_is_rerun_when_a_file_that_it_uses_changes(study):
    study.write(
        "data/scorers/s.yaml", {"scorer_id": "s", "kind": "code", "dataset_id": "d", "function": "scorers/own.py:score"}
    )
    study.write("data/scorers/own.py", "def score(output, item):\n    import helper\n    return helper.weigh()\n")
    study.write("data/scorers/helper.py", "def weigh():\n    return 1 * int(open('weight.txt').read())\n")
    study.write("weight.txt", "2")
    study.snakemake("rescored_runs").expect(0, "2.000")
    study.edit("data/scorers/helper.py", "1 *", "3 *")
    study.rejudge("leaderboard", code=1).expect(1, "is stale")
    study.snakemake("rescored_runs").expect(0, "6.000")
    study.rejudge("leaderboard")
    study.write("weight.txt", "5")
    study.rejudge("leaderboard", code=1).expect(1, "is stale")


def test_old_stages_are_removed(study):
    for week in range(5):
        study.arm("a", text=lambda item, week=week: f"week {week} q=3")
        study.build()
    assert len(list(study.root.glob(".rejudge/judged/s/*/*/plan.tsv"))) == 3


@pytest.mark.parametrize("mode", ["grade", "pairwise", "pick", "rubric"])
def test_the_table_has_a_row_per_judge_call_output_and_criterion(study, server, mode):
    study.scorer(**{"task": {"rubric": RUBRIC}} if mode == "rubric" else {"mode": mode})
    truthful = server.judge
    study.dataset(items=20)
    server.judge = lambda call: "no" if call.source.endswith(" 7") and call.model == "qwen-x" else truthful(call)
    study.build()
    table = rejudge.load_judgements("s", study.root)
    documented = re.findall(r"^\| `(\w+)` \| (\w+)", (ROOT / "docs/table.md").read_text().split("\n## ")[1], re.M)
    assert documented == [(name, str(kind)) for name, kind in table.schema.items()]
    assert table.height == sum(len(call.shown) for call in server.calls) and table["request"].n_unique() == len(
        server.calls
    )
    assert table.filter(pl.col("value").is_null())["item_id", "judge", "cause"].unique().rows() == [
        ("i007", "qwen", "not JSON")
    ]
    assert table["opponent"].is_not_null().all() == (mode == "pairwise") == table["opponent"].is_not_null().any()
    assert set(table["reason"].drop_nulls()) == ({"It fits."} if mode == "rubric" else set())
    scored = table.filter(pl.col("item_id") != "i007", check="main").group_by("arm").agg(pl.col("value").mean())
    assert dict(scored.rows()) == pytest.approx(
        {arm: f["mean"] for arm, f in study.summary()["arms"].items()}, abs=1e-6
    )


def test_a_failed_try_is_not_left_out_silently(study, server):
    rows = [{"item_id": item, "sample": n, "output": f"try {n} q=5"} for item in study.item_ids() for n in (0, 1)]
    study.write("data/runs/d-a/outputs.jsonl", [rows[0] | {"output": None}, *rows[1:]])
    study.build(code=2).expect(2, "'a' is missing an output for item_id i000")
    study.scorer(missing="skip_item")
    study.build()
    assert "missing_outputs" in study.summary()["arms"]["a"]["flags"]


def test_a_store_behind_a_dangling_link_is_bad_input(study, server):
    (study.root / "data/judge-verdicts").symlink_to("unmounted")
    study.build(code=2).expect(2, "data/judge-verdicts")
    assert server.calls == []
