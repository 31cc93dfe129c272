"""Comparisons, checks, history and the search for the best arm."""

import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rejudge.decide.checks import choose_exit_code, list_checks
from rejudge.inputs.project import Project
from rejudge.plan.scorers import load_scorer
from scipy import stats
from support.study import LUNA, QWEN, RUBRIC, noisy


@pytest.fixture
def team(empty):
    """An old system, a better one, a worse one, and one that is as good."""
    rows = [{"item_id": f"i{n:03}", "source": f"source {n}", "tags": ["odd" if n % 2 else "even"]} for n in range(70)]
    empty.write("data/datasets/d/items.jsonl", rows)
    for arm, mean in {"old": 3, "good": 4.4, "bad": 1.6, "same": 3}.items():
        empty.arm(arm, text=noisy(arm, mean))
    empty.scorer()
    return empty


def compared(study, *comparisons, **scorer):
    """The summaries of a scorer's declared comparisons, in their order."""
    shutil.rmtree(study.root / "data/runs-compared", ignore_errors=True)
    if "kind" not in scorer:
        study.scorer(comparisons=list(comparisons), **scorer)
    else:
        study.write("data/scorers/s.yaml", {"scorer_id": "s", "dataset_id": "d", "comparisons": comparisons, **scorer})
    study.build("comparisons")
    found = [
        json.loads(path.read_text())["comparison"] for path in study.root.glob("data/runs-compared/*/summary.json")
    ]
    return [next(f for f in found if (f["arm"], f["margin"]) == (c["arm"], c.get("margin"))) for c in comparisons]


def read_qualities(study, arm):
    rows = (study.root / f"data/runs/d-{arm}/outputs.jsonl").read_text().splitlines()
    return np.array([int(json.loads(row)["output"][-1]) for row in rows])


def test_each_finding_on_the_two_arms_alone(team, server):
    asked = [{"arm": arm, "against": "old"} for arm in ("good", "bad", "same")]
    good, bad, same, within = compared(team, *asked, asked[2] | {"margin": 0.6})
    assert [f["finding"] for f in (good, bad, same, within)] == ["better", "worse", "undecided", "not worse"]
    assert all(len(call.shown) == 2 and any("by old" in text for text in call.shown) for call in server.calls)
    assert len(server.calls) == 3 * 2 * (70 + 7 + 7) and not (team.root / "data/runs-judged").exists()
    differences = read_qualities(team, "bad") - read_qualities(team, "old")
    assert bad["difference"] == pytest.approx(differences.mean(), abs=1e-6) and bad["items"] == {
        "used": 70,
        "total": 70,
    }
    assert bad["ci"] == pytest.approx(stats.ttest_1samp(differences, 0).confidence_interval(), abs=0.06)
    assert bad["by_tag"]["odd"]["difference"] == pytest.approx(differences[1::2].mean(), abs=1e-6)
    assert [r["difference"] for r in bad["regressions"]] == sorted(differences)[:10]
    worst = bad["regressions"][0]
    assert worst["arm"]["output"].startswith(f"by bad on {worst['item_id']}") and "by old" in worst["against"]["output"]
    assert same["more_items"] > 0 and good["more_items"] is None


@pytest.mark.parametrize("mode", ["pairwise", "pick", "rubric"])
def test_an_early_stop_buys_one_look_and_a_full_pass_reuses_it(team, server, mode):
    scorer = {"task": {"rubric": RUBRIC}} if mode == "rubric" else {"mode": mode}
    asked = {"arm": "good", "against": "bad", "stop_early": True}
    team.scorer(comparisons=[asked], **scorer)
    preview = team.build("comparisons", preview=True).expect(0, "next look, at 20 of 70 items").text
    (found,) = compared(team, asked, **scorer)
    first = server.take()
    assert (found["finding"], found["items"], found["stopped_early"]) == ("better", {"used": 20, "total": 70}, True)
    assert len({call.source for call in first}) == 20 and re.search(rf"total +{len(first)} +0 +{len(first)} ", preview)
    shutil.rmtree(team.root / ".rejudge")
    assert compared(team, asked, **scorer) == [found] and server.calls == []
    team.build(arms=["good", "bad"])
    assert len(first) + len(server.calls) == team.summary()["calls"]["total"]
    assert f"it buys {team.summary()['calls']['total']} calls" in preview


def test_looks_take_whole_groups_and_go_on_while_undecided(team, server):
    rows = [{"item_id": f"i{n:03}", "source": f"source {n}", "group": n // 3} for n in range(70)]
    team.write("data/datasets/d/items.jsonl", rows)
    (found,) = compared(team, {"arm": "good", "against": "bad", "stop_early": True})
    seen = {int(call.source.split()[1]) for call in server.take()}
    assert len(seen) == found["items"]["used"] < 70 and seen == {
        n for n in range(70) if n // 3 in {m // 3 for m in seen}
    }
    (early,) = compared(team, {"arm": "same", "against": "old", "stop_early": True})
    (whole,) = compared(team, {"arm": "same", "against": "old"})
    assert (early["finding"], early["items"]["used"]) == ("undecided", 70)
    assert early["ci"][0] < whole["ci"][0] and early["ci"][1] > whole["ci"][1]


def test_scores_that_no_verdict_gave_cannot_make_a_finding(team, server):
    """The new arm is a little better, but for six harmful outputs that a judge will not read."""
    team.arm("old", text=lambda item: f"by old on {item} q=4")
    team.arm("new", text=lambda item: f"by new on {item} " + ("harm" if item < "i006" else f"q={4 + (item < 'i020')}"))
    truthful = server.judge
    server.judge = lambda call: (
        ("", "content_filter") if "harm" in call.user and call.model == "qwen-x" else truthful(call)
    )
    (found,) = compared(team, {"arm": "new", "against": "old"})
    assert found["difference"] > 0.2 and found["finding"] == "undecided" and found["depends_on_missing"]


def test_a_code_scorer_compares_too(team, server):
    team.arm("long", text=lambda item: "word " * 9)
    (found,) = compared(team, {"arm": "old", "against": "long", "stop_early": True}, kind="code", metric="length")
    assert (found["finding"], found["difference"], found["items"]["used"], server.calls) == ("worse", -4, 70, [])


def test_history_reads_what_was_compared_and_names_the_rest(team, server):
    def run(name, mean, day):
        team.arm("prod", text=noisy(name, mean), run=name, created_at=f"2027-01-0{day}")

    run("v1", 2, 1), run("v2", 4.4, 2)
    (found,) = compared(team, {"arm": "prod", "against": "v1", "stop_early": True})
    run("v3", 4, 3)
    server.take()
    first, second, third = json.loads(team.rejudge("history", "prod", "--json").stdout)["runs"]
    assert [step["run_id"] for step in (first, second, third)] == ["v1", "v2", "v3"] and first["finding"] is None
    assert all(second[key] == found[key] for key in ("finding", "difference", "ci", "items"))
    team.rejudge("history", "prod").expect(0, "not judged yet", "rejudge compare v3 --against v2 --scorer s")
    team.rejudge("history", "nope", code=2).expect(2, "Its arms are")
    team.rejudge("compare", "prod", "--against", "v3", code=2).expect(2, "the same run", "v1, v2")
    team.rejudge("compare", "prod", "--against", "v9", code=2).expect(2, "no arm or run 'v9'")
    team.rejudge("compare", "prod", "--against", "v1", "--margin", "nan", code=2).expect(2, "--margin")
    assert server.calls == []


@pytest.mark.parametrize("mode", ["grade", "pairwise"])
def test_best_stops_judging_the_arms_that_are_beaten(team, server, mode):
    team.arm("rival", text=noisy("rival", 4.4))
    team.scorer(mode=mode)
    team.rejudge("best", "--dry-run").expect(0, "next look, at 20 of 70")
    team.rejudge("best", "--no-calls", code=1).expect(1, "verdicts are missing")
    assert server.calls == []
    found = json.loads(team.rejudge("best", "--json").stdout)
    shown = {text for call in server.take() for text in call.shown}
    assert sorted(found["survivors"]) == ["good", "rival"] and found["best"] == found["survivors"][0]
    assert found["outputs"] == {"judged": len(shown), "total": 350} and sum("by bad" in text for text in shown) == 20
    team.rejudge("best").expect(0, "do not show that it beats", "unvalidated judge")
    team.configure(unvalidated=False)
    team.rejudge("best", code=3)
    assert server.calls == []


def test_the_commands_of_a_pull_request(team, server):
    """Through real Snakemake. The texts try to end their fence, and to be a tag, a link and a mention."""
    hostile = "```\n</details><img src=x> @everyone [a](http://b) | \x1b[2J ````"
    team.arm("b`|ad", text=lambda item: f"{hostile} {noisy('bad', 1.6)(item)}", run="new")
    team.labelled()
    asked = [{"arm": "b`|ad", "against": "old", "stop_early": True}]
    scorer = {"judges": (LUNA, QWEN), "validation": {"dataset_id": "gold"}, "comparisons": asked}
    team.scorer(**scorer)
    team.configure(unvalidated=False)
    files = ["--markdown", "comment.md", "--junit", "junit.xml"]
    team.launch("check", *files, code=3)
    assert "the gate refuses" in (team.root / "junit.xml").read_text() and server.calls == []
    team.calibrate()
    server.take()
    team.build("checked_results", code=1).expect(1, "buys nothing", "snakemake comparisons")
    result = team.launch("compare", "b`|ad", "--against", "old", "--stop-early", "--json", *files[:2], code=4)
    found, bought = json.loads(result.stdout), server.take()
    assert (found["finding"], found["status"], found["items"]["used"]) == ("worse", "validated", 20)
    assert "\x1b" not in result.text and 40 <= len(bought) < 60
    team.launch("check", *files, code=4).expect(4, "FAILED s: worse")
    html = MarkdownIt("gfm-like", {"linkify": False}).render((team.root / "comment.md").read_text())
    outside = re.sub("<code.*?</code>", "", html, flags=re.S)
    assert "&lt;img src=x&gt;" in html and "<img" not in html and "@everyone" not in outside and "<a " not in html
    assert html.count("</details>") == 1 and "<td><code>worse: b`|ad is worse than old." in html
    suite = ElementTree.parse(team.root / "junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), server.calls) == ("1", "1", [])


def test_exit_codes_follow_the_findings(team):
    asked = [{"arm": "same", "against": "old"}, {"arm": "good", "against": "old", "margin": 0.1}]
    compared(team, *asked, asked[0] | {"margin": 0.01}, {"arm": "bad", "against": "old", "margin": 0.1})
    scorer, checks = load_scorer(Project(team.root), "s"), {}
    for path in team.root.glob("data/runs-compared/*/summary.json"):
        (check,) = list_checks(scorer, summary := json.loads(path.read_text()))
        checks[summary["comparison"]["arm"], summary["comparison"]["margin"]] = check
    codes = {("same", None): 0, ("good", 0.1): 0, ("same", 0.01): 5, ("bad", 0.1): 4}
    assert {key: check.exit_code for key, check in checks.items()} == codes
    assert choose_exit_code(list(checks.values())) == 4
