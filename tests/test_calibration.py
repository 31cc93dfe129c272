"""`rejudge calibrate` as a workbench: the page, the holdout, candidates, and what a rewording changed."""

import json
import random
import re

import pytest
from rejudge.errors import InputError
from rejudge.gate.gate import examine
from rejudge.inputs.project import Project
from rejudge.inputs.rated_texts import load_rated_texts
from rejudge.plan.scorers import load_scorer
from support.server import answer, read_quality, truthful
from support.study import LUNA, quality

GOLD = {"dataset_id": "gold"}
PAGE = ".rejudge/calibrated/s/calibration.html"


@pytest.fixture
def strict(study):
    study.configure(unvalidated=False, lab={"concurrency": 32})
    study.labelled(items=30, arms="abc")
    return study


def found(study):
    return json.loads((study.root / ".rejudge/calibrated/s/summary.json").read_text())


def numbers(texts):
    return {int(number) for text in texts for number in re.findall(r"gold source (\d+)", text)}


def test_tuning_sees_one_part_and_the_gate_the_other(strict, server):
    strict.labelled(items=80, arms="ad")
    strict.scorer(validation=GOLD)
    strict.build("validation_runs", code=2, tune=True).expect(2, "validation.holdout: 0.5")
    strict.rejudge("calibrate", "--tune", "--write", code=2).expect(2, "Leave out --tune")
    server.judge = lambda call: truthful(call) if "clearly" in call.system else answer(call, [3, 2])
    for wording in ("vaguely", "clearly"):
        strict.scorer(validation=GOLD | {"holdout": 0.5}, task={"dimensions": {"quality": wording}})
        said = strict.build("validation_runs", tune=True)
    tuned, result = numbers(call.source for call in server.take()), found(strict)["judges"]["luna"]
    assert numbers([(strict.root / PAGE).read_text()]) == tuned and result["attempts"] == 2
    change = result["change"]
    assert change["finding"] == "a real gain" and change["broke"] == 0 < change["mended"] == len(change["mended_cases"])
    said.expect(0, "since the last wording", "On this part it would pass")
    strict.calibrate()
    held = numbers(call.source for call in server.take())
    assert held == set(range(80)) - tuned and 30 <= len(held) <= 50 and found(strict)["judges"]["luna"]["attempts"] == 1
    assert not re.search(r"gold source|i0\d\d", (strict.root / PAGE).read_text())
    assert examine(Project(strict.root), load_scorer(Project(strict.root), "s")).status == "validated"
    strict.edit("data/scorers/s.yaml", "holdout: 0.5", "holdout: 0.6")
    strict.build(code=3).expect(3, "its holdout differs")


def test_the_cheapest_panel_that_is_not_worse_is_recommended(strict, server):
    def judge(call):
        errors = {"rough": (-1, 0, 1), "lucky": range(-9, 10)}.get(call.model, (0,))
        scores = [read_quality(text) + random.Random(text).choice(errors) for text in call.shown]
        return answer(call, [min(max(score, 1), 5) for score in scores])

    offered = (("mini", "openai", 1), ("nano", "openai", 0.9), ("rough", "r", 0.1), ("lucky", "l", 0.01))
    candidates = [
        LUNA | {"name": n, "model": n, "family": f, "price": {"input": p, "output": p}} for n, f, p in offered
    ]
    strict.scorer(validation=GOLD | {"min_metric": 0.2}, candidates=candidates)
    strict.scorer("twin", mode="pick", validation=GOLD)
    server.judge = judge
    strict.build("validation_runs").expect(0, "Recommended: nano and qwen", "twin, measured on gold")
    server.take()
    result = json.loads(strict.launch("calibrate", "--scorer", "s", "--json", "--write").stdout)
    judges = result["judges"]
    assert result["recommended"] == ["nano", "qwen"] and [n for n in judges if not judges[n]["passes"]] == ["lucky"]
    assert (judges["nano"]["attempts"], judges["luna"]["attempts"]) == (8, 6)
    assert judges["nano"]["cost_usd"] == pytest.approx(0.9 * judges["mini"]["cost_usd"], rel=1e-3) and not server.calls
    assert (strict.root / result["page"]).is_file()
    strict.build(scorers="s")
    assert {call.model for call in server.calls} == {"gpt-6-luna", "qwen-x"}


def test_the_page_leads_to_the_cases_with_remarks_and_reasons(strict, server, request):
    """One arm with two tries, a shown field, and a criterion that describes a fault."""
    items, markup = strict.item_ids("gold"), "<img src=x onerror=alert(1)></script>"
    rows = [(item, n, (int(item[1:]) + n) % 3 > 0) for item in items for n in (0, 1)]
    outputs = [{"item_id": i, "sample": n, "output": f"{i}/{n} {ok:d} {markup}", "gold": "G"} for i, n, ok in rows]
    strict.write("data/runs/gold-a/outputs.jsonl", outputs)
    ratings = [
        (item, "a", n, "ann", name, int(ok == (name == "right")), markup * ((item, n, name) == ("i001", 0, "right")))
        for item, n, ok in rows
        for name in ("right", "rude")
    ]
    header = ("item_id", "arm", "sample", "rater", "dimension", "score", "remark")
    strict.write("data/datasets/gold/ratings.csv", [header, *ratings])
    criteria = [{"text": "It is right.", "name": "right"}, {"text": "It is rude.", "name": "rude", "weight": -1}]
    strict.scorer(mode="checklist", task={"criteria": criteria, "shows": {"gold": "GOLD"}}, validation=GOLD)

    def judge(call):
        name, ok, _ = call.shown[0].split(maxsplit=2)
        right = (ok == "1") != (name == "i001/0" or (name == "i003/0" and call.model == "qwen-x"))
        return {"verdicts": [{"criterion": n + 1, "reason": f"why {n}", "met": right != n} for n in (0, 1)]}

    server.judge = judge
    rates = {"right": 40, "wrong": 20, "right_passed": 0.975, "wrong_passed": 0.05}
    assert strict.calibrate()["qwen"]["pass_rates"] == rates and found(strict)["judges"]["qwen"]["passes"]
    page = request.getfixturevalue("page")  # only now: its event loop would stand in the way of buying
    page.goto((strict.root / PAGE).as_uri())
    first, second = page.locator("article").all_inner_texts()
    assert all(text in first for text in ("i001: a [try 0]", "it may be wrong", "GOLD\n\nG", "rude: why 1"))
    assert first.count(markup) == 2 and "i003" in second and "may be wrong" not in second
    page.click("#judge-1 >> text=fails 95.00%")
    assert page.inner_text("#count") == "19 of 60 cases"
    page.click("#judge-0 .confusion a >> nth=1")
    assert page.inner_text("#count") == "1 of 60 cases"
    page.select_option("#show", "all")
    page.fill("#search", "i02")
    assert page.inner_text("#count") == "20 of 60 cases"


@pytest.mark.parametrize("mode", ["pick", "pairwise"])
def test_a_wrong_choice_is_a_case_and_the_widest_comes_first(strict, server, mode):
    strict.scorer(mode=mode, validation=GOLD | {"pairs_per_item": 1})
    wrong = lambda call: answer(call, [-read_quality(text) for text in call.shown])  # noqa: E731
    server.judge = lambda call: wrong(call) if call.source.endswith("1") else truthful(call)
    strict.calibrate()
    data = json.loads(re.search('id="data">(.*?)</script>', (strict.root / PAGE).read_text())[1])
    for case in data["cases"]:
        rated = [quality(arm, case["item"]) for arm in case["names"]]
        assert case["answers"][0]["gap"] == (max(rated) - min(rated)) * case["item"].endswith("1")
    assert sum(case["doubt"] for case in data["cases"]) > 0


def test_filled_sheets_validate_a_scorer_that_names_no_labels(empty, server):
    empty.configure(unvalidated=False, lab={"concurrency": 32})
    empty.dataset(items=40, arms="ad")
    empty.scorer()
    empty.build(code=3).expect(3, "rejudge audit --scorer s --items 40")
    empty.build("validation_runs", code=2).expect(2, "rejudge audit --scorer s --items 40")
    empty.rejudge("audit", "--scorer", "s", "--items", 20)
    empty.fill_sheet("ann", lambda row: {"quality": read_quality(row["output"])})
    empty.build("validation_runs").expect(0, "Label about 10 more items from `rejudge audit --scorer s --items 30`")
    empty.rejudge("audit", "--scorer", "s", "--items", 30)
    empty.fill_sheet("ann", lambda row: {"quality": read_quality(row["output"])})
    empty.launch("calibrate", "--write").expect(0, "Next: `rejudge judge-score --scorer s`")
    empty.arm("b")
    empty.build().expect(0, "s (validated)")
    empty.rejudge("validate")
    empty.fill_sheet("ann", lambda row: {"quality": 6 - read_quality(row["output"])})
    empty.build(code=3).expect(3, "have changed")


@pytest.mark.parametrize("criterion", ["It is good.", {"name": "quality", "text": "It is good."}])
def test_grades_are_not_taken_for_an_item_s_own_criterion_being_met(strict, server, criterion):
    rows = [{"item_id": item, "source": item, "criteria": [criterion]} for item in strict.item_ids("gold")]
    strict.write("data/datasets/gold/items.jsonl", rows)
    strict.scorer(mode="checklist", task={}, validation=GOLD)
    strict.build("validation_runs", code=2).expect(2, "has no level for that: it gives 0, 1")
    assert not server.calls


def test_labels_name_tries_as_pandas_writes_them_and_a_rater_counts_once_in_any_case(study):
    rows = [{"item_id": "i000", "sample": n, "output": f"try {n}"} for n in (1, 2)]
    study.write("data/runs/d-a/outputs.jsonl", rows)
    study.write("data/datasets/d/dataset.yaml", {"labelled_by": "people"})

    def load(*lines):
        study.write("data/datasets/d/ratings.csv", "\n".join(["item_id,arm,sample,rater,dimension,score", *lines]))
        return load_rated_texts(Project(study.root), "d")

    assert load("i000,a,2.0,bo,quality,3", "i000,b,,bo,quality,3").outputs["i000", "a [try 2]"].output.text == "try 2"
    with pytest.raises(InputError, match=r"name a try \(1, 2\)"):
        load("i000,a,3,bo,quality,3")
    with pytest.raises(InputError, match="is a duplicate"):
        load("i000,b,,bo,quality,3", "i000,b,,BO,quality,3")
