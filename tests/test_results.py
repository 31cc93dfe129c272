"""Scores, controls and the commands that read them."""

import csv
import io
import json
import shutil

import pytest
import rejudge
import yaml
from support.server import answer, read_quality, truthful
from support.study import quality


def rows_of(study, arm, name="s"):
    return [json.loads(line) for line in (study.root / f"data/runs-judged/{name}/{arm}/scores.jsonl").open()]


def read_json(study, *arguments):
    return json.loads(study.rejudge(*arguments, "--json").stdout)


def test_a_grade_is_the_mean_of_dimensions_then_of_judges(study, server):
    study.scorer(task={"dimensions": ["x", "y"]})
    server.judge = lambda call: answer(
        call, [{"x": read_quality(t), "y": 1 if call.model == "qwen-x" else 3} for t in call.shown]
    )
    study.build()
    expected = [(quality("b", item) + 2) / 2 for item in study.item_ids()]
    assert [row["judge_score"] for row in rows_of(study, "b")] == expected
    arm = study.summary()["arms"]["b"]
    assert arm["mean"] == pytest.approx(sum(expected) / 6, abs=1e-6) and arm["ci"][0] < arm["mean"] < arm["ci"][1]
    assert (
        arm["by_judge"]["luna"] - arm["by_judge"]["qwen"] == pytest.approx(1, abs=2e-6)
        and arm["by_dimension"]["y"] == 2
    )
    derived = yaml.safe_load((study.root / "data/runs-judged/s/b/run.yaml").read_text())["derived"]
    assert (derived["kind"], derived["status"]) == ("judge", "unvalidated judge")
    assert study.summary()["controls"]["contested"] == {}, "a harsh judge contests nothing"


@pytest.mark.parametrize(("mode", "won"), [("pick", [0.5, 0.5, 0]), ("pairwise", [0.75, 0.75, 0])])
def test_wins_are_shared_and_a_winless_arm_is_finite_and_flagged(study, mode, won):
    for arm, level in zip("abc", (5, 5, 1), strict=True):
        study.arm(arm, text=lambda item, arm=arm, level=level: f"{arm} q={level}")
    study.scorer(mode=mode)
    study.build()
    arms = study.summary()["arms"]
    assert [arms[arm]["mean"] for arm in "abc"] == won and "winless" in arms["c"]["flags"]
    weakest = arms["c"]["strength"]
    assert arms["a"]["strength"] == arms["b"]["strength"] and arms["c"]["ci"][1] > 0
    assert weakest["ci"][0] is None and -5 < weakest["value"] < weakest["ci"][1] - 0.5, "open below, and wide above"


def test_a_judge_that_always_says_1_gives_even_rates_and_fails_the_position_check(study, server):
    study.dataset(items=60, arms="abcd")
    study.scorer(mode="pairwise")
    server.judge = lambda call: {"better": 1}
    study.build().expect(0, "fails the position check: 0% of 36", "same reply")
    summary = study.summary()
    assert all(abs(arm["mean"] - 0.5) < 0.1 and arm["rank"] == [1, 4] for arm in summary["arms"].values())
    assert (summary["controls"]["position"]["luna"]["held"], summary["controls"]["noise"]["luna"]["held"]) == (0, 1)


def test_a_repeat_is_a_call_of_its_own_and_never_enters_the_score(study, server):
    study.scorer(protocol={"noise_check_fraction": 1, "outputs_per_call": 1, "position_check_fraction": 0})
    study.configure(lab={"concurrency": 1})
    server.judge = lambda call: answer(call, [5 if any(c.body == call.body for c in server.answered) else 2])
    study.build()
    summary = study.summary()
    assert summary["controls"]["noise"]["luna"] == {"held": 0, "mean_change": 3, "items": 6, "n": 18}
    assert {arm["mean"] for arm in summary["arms"].values()} == {2}


def test_a_copy_of_an_arm_ties_without_a_call_and_gets_the_same_result(study, server):
    study.arm("copy", text=lambda item: f"by b on {item} q={quality('b', item)}")
    study.scorer(mode="pairwise")
    study.scorer("g")
    study.build()
    assert not any(len(call.shown) == 2 and call.shown[0] == call.shown[1] for call in server.calls)
    assert all(study.summary(name)["arms"]["b"] == study.summary(name)["arms"]["copy"] for name in "sg")


def test_own_family_and_contested_arms_are_flagged(study, server):
    study.arm("a", model="openai/gpt-5-mini")
    server.judge = lambda call: answer(call, [5 if "by a" in t and "gpt" in call.model else 3 for t in call.shown])
    study.build()
    summary = study.summary()
    assert summary["arms"]["a"]["flags"] == ["contested", "self_family_luna"]
    assert summary["controls"]["self_family"] == {"luna": {"arms": ["a"], "gap": 2}}


def test_an_unparsed_reply_drops_its_item_for_all_judges_or_only_its_pair(study, server):
    study.dataset(items=12, arms="abcd")
    study.scorer(protocol={"outputs_per_call": 2})
    study.scorer("p", mode="pairwise")
    server.judge = lambda call: "?" if call.model == "qwen-x" and "by a on i003" in call.user else truthful(call)
    study.build().expect(0, "unparsed (not JSON), on the items i003")
    assert {arm["n"] for arm in study.summary()["arms"].values()} == {11} and "i003" not in str(rows_of(study, "c"))
    assert {name: arm["n"] for name, arm in study.summary("p")["arms"].items()} == {"a": 11, "b": 12, "c": 12, "d": 12}


def test_an_arm_that_no_verdict_connects_is_refused(study, server):
    study.dataset(items=2, arms=[*"abc", *(f"a{n}" for n in range(21))])
    study.scorer(mode="pairwise")
    server.judge = lambda call: "?" if "by a7 " in call.user else truthful(call)
    study.build(code=1).expect(1, "No pairs of a7")


def test_sparse_pairs_give_the_mean_rate_against_each_opponent(study, server):
    study.dataset(items=40, arms="abcd")
    study.scorer(mode="pairwise", protocol={"pair_fraction": 0.25})
    study.build()
    games = {frozenset(call.shown) for call in server.calls if any("by a" in text for text in call.shown)}
    leads = [read_quality(min(pair)) - read_quality(max(pair)) for pair in games]
    summary = study.summary()
    assert len(leads) == 30 and summary["coverage"] == 1
    assert summary["arms"]["a"]["mean"] == pytest.approx(
        sum((lead > 0) + (lead == 0) / 2 for lead in leads) / 30, abs=1e-6
    )
    difference = summary["arms"]["a"]["mean"] - summary["arms"]["d"]["mean"]
    assert read_json(study, "pair-test", "a", "d")["difference"] == pytest.approx(difference, abs=3e-6)


@pytest.fixture
def built(study):
    study.dataset(items=40, arms=["a", "b", "e", "=f\x1b[2J"])
    items = [
        {"item_id": f"i{n:03}", "source": f"s{n}", "tags": ["odd" if n % 2 else "even"], "group": n // 2}
        for n in range(40)
    ]
    study.write("data/datasets/d/items.jsonl", items)
    shutil.rmtree(study.root / "data/runs/d-c")
    study.build()
    study.configure(unvalidated=False)
    return study


def test_the_leaderboard_in_every_form(built, monkeypatch, tmp_path):
    table = built.rejudge("leaderboard", "--scorer", "s", "--robustness").expect(
        0, "unvalidated judge", "without luna", "length-controlled"
    )
    assert "\x1b" not in table.text
    whole = read_json(built, "leaderboard")
    assert whole["arms"] == built.summary()["arms"] and whole["status"] == "unvalidated judge"
    rows = list(
        csv.DictReader(io.StringIO(built.rejudge("leaderboard", "--csv", "--by", "tag", "--robustness").stdout))
    )
    assert len(rows) == 8 and {row["n"] for row in rows} == {"20"} and not any(row["arm"][0] == "=" for row in rows)
    by_judge = read_json(built, "leaderboard", "--by", "judge")["rankings"]
    assert [board["judge"] for board in by_judge] == ["luna", "qwen"] and by_judge[0]["arms"]["a"]["ci"] == whole[
        "arms"
    ]["a"]["ci"]
    built.rejudge("leaderboard", "--dimension", "nope", code=2).expect(2, "They have: quality")
    shutil.copytree(built.root / "data/runs-judged/s", tmp_path / "copy", ignore=shutil.ignore_patterns("summary.json"))
    monkeypatch.setenv("EVAL_RUNS_DIR", str(tmp_path / "copy"))
    assert read_json(built, "leaderboard")["arms"] == whole["arms"]


def test_pair_and_family_tests(built):
    built.rejudge("pair-test", "e", "a").expect(0, "unvalidated judge", "40 in 20 groups", "better")
    pair, family = (
        read_json(built, "pair-test", "b", "a"),
        read_json(built, "family-test", "b", "--against", "*")["tests"],
    )
    arms = built.summary()["arms"]
    assert (
        pair["difference"] == pytest.approx(arms["b"]["mean"] - arms["a"]["mean"], abs=2e-6) and pair["detectable"] > 0
    )
    assert len(family) == 3 and min(test["p_holm"] for test in family) == pytest.approx(
        3 * min(test["p"] for test in family), abs=3e-6
    )
    assert "p_holm" in built.rejudge("family-test", "b", "--against", "a", "e", "--csv").stdout
    built.rejudge("pair-test", "a", "z", code=2).expect(2, "no arm 'z'")


def test_inspect_shows_the_very_prompt_and_reply(built, server):
    found = read_json(built, "inspect", "i005")
    call = next(call for call in server.calls if call.user == found["calls"][0]["user"])
    assert call.system == found["calls"][0]["system"] and json.loads(
        found["calls"][0]["replies"][0]["reply"]
    ) == truthful(call)
    assert [found["outputs"][arm]["output"] for arm in found["calls"][0]["order"]] == call.shown
    assert (
        "\x1b"
        not in built.rejudge("inspect", "i005").expect(0, "== Source\ns5", "luna, attempt 1", "unvalidated judge").text
    )
    assert "judge-verdicts" in built.rejudge("inspect", "i005", "--arm", "a", "--csv").stdout


def test_an_ascii_terminal_gets_escapes_rather_than_a_traceback(study):
    study.arm("Zoë")
    study.snakemake("judged_runs", env={"PYTHONIOENCODING": "ascii"}).expect(0, "Zo\\xeb")


@pytest.mark.parametrize("change", [lambda study: study.arm("g"), lambda study: study.verdict_files()[0].unlink()])
def test_stale_results_are_not_read(built, change):
    change(built)
    built.rejudge("leaderboard", code=1).expect(1, "is stale", "snakemake judged_runs")


def test_a_judged_run_loads_as_a_frame(built):
    frame = rejudge.load_judged_run("s", built.root)
    assert frame.columns == ["arm", "item_id", "judge_score", "judge.luna", "judge.qwen", "dimension.quality", "status"]
    assert frame.filter(arm="a")["judge_score"].mean() == pytest.approx(built.summary()["arms"]["a"]["mean"])
