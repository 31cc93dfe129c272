"""`rejudge explain`, on reasons with planted kinds of failure."""

import json
import re

import pytest
from support.browsers import aside
from support.server import answer, read_quality

FAULTS = {"date": "It gives a wrong date.", "cut": "It breaks off mid-sentence.", "rude": "It insults the reader."}
PLANTED = {f"i{n:03}": ["date", "date", "date cut", "cut", "rude", "odd"][n % 6] for n in range(12)}  # of 20 items
COUNTS = {"date": 6, "cut": 4, "rude": 2, "None of these": 2}


def give_reason(text):
    return " ".join(reason for fault, reason in FAULTS.items() if fault in text) or "Hard to say."


def judge(call):
    """It gives the planted reasons, and sorts them by their words. Its descriptions claim a false count."""
    keys, worst = call.schema["properties"], min(call.shown, key=read_quality)
    if "kinds" in keys and keys["kinds"]["items"]["type"] == "object":
        seen = [fault for fault, reason in FAULTS.items() if reason in call.user]
        return {"kinds": [{"name": fault, "description": f"{fault} (99 outputs)"} for fault in [*seen, "unused"]]}
    if "kinds" in keys:
        listed = re.findall(r"^- (\w+):", call.system, re.M)
        return {"kinds": [fault.upper() for fault in listed if FAULTS.get(fault, "?") in call.shown[0]]}
    if "verdicts" in keys:
        return {"verdicts": [{"criterion": 1, "reason": give_reason(worst), "met": read_quality(worst) > 3}]}
    if "1" in keys:
        graded = enumerate(call.shown, 1)
        return {str(n): {"reason": give_reason(text), "quality": read_quality(text)} for n, text in graded}
    return answer(call, [read_quality(text) for text in call.shown]) | {"reason": give_reason(worst)}


@pytest.fixture
def planted(empty, server, monkeypatch):
    empty.dataset(items=20, arms="")
    empty.arm("new", text=lambda item: f"{item} {PLANTED[item]} q=2" if item in PLANTED else f"{item} well done q=5")
    empty.arm("old", text=lambda item: f"{item} plain q=4")
    empty.scorer(task={"dimensions": ["quality"], "reasons": True})
    server.judge = judge
    monkeypatch.setattr("rejudge.cli.explaining.launch", lambda *_, **__: 0)
    return empty


def count_kinds(study, *arguments):
    found = json.loads(study.rejudge("explain", "new", "--json", *arguments).stdout)
    return {kind["name"]: kind["count"] for kind in found["kinds"]}, found


@pytest.mark.parametrize("mode", ["grade", "pick", "pairwise", "checklist"])
def test_planted_kinds_are_counted_by_us_in_every_mode(planted, mode):
    task = {"criteria": ["It is good."]} if mode == "checklist" else {"dimensions": ["quality"], "reasons": True}
    planted.scorer(mode=mode, task=task)
    planted.build()
    counts, found = count_kinds(planted)
    assert counts == COUNTS == count_kinds(planted, "--against", "old")[0] and list(counts) == list(COUNTS)
    assert found["outputs"] == {"low": 12, "total": 20} and found["labelled_by"] == "model"
    assert found["kinds"][1]["item_ids"] == [item for item, faults in PLANTED.items() if "cut" in faults]


def test_a_fake_judge_sorts_by_the_words_of_the_reasons(planted):
    planted.scorer(
        task={"dimensions": ["quality"], "reasons": True},
        candidates=[{"name": "words", "provider": "fake", "model": "fake-a", "family": "fake"}],
    )
    planted.build()
    counts = count_kinds(planted, "--judge", "words")[0]
    assert [counts[reason.rstrip(".")] for reason in FAULTS.values()] == [COUNTS[fault] for fault in FAULTS]


def test_it_is_previewed_capped_and_never_bought_twice(planted, server, tmp_path):
    planted.configure(lab={"batch": True})
    planted.build()
    judged = len(server.take())
    planted.rejudge("explain", "new", "-n").expect(0, "propose kinds", "sort outputs", "not known yet")
    planted.rejudge("explain", "new", "--max-cost-usd", "0.0001", code=1).expect(1, "max_cost_usd")
    planted.rejudge("explain", "new", "--no-calls", code=1).expect(1, "no_calls")
    assert not server.take() and not (planted.root / "data/explanations").exists()
    planted.rejudge("explain", "new", "--batch").expect(
        0, "model-labelled", "12 of the 20 outputs", "unvalidated judge"
    )
    assert len(server.answered) - judged <= 13 and server.batches.created
    server.take()
    (file,) = planted.root.glob("data/explanations/s/*.json")
    clone = planted.clone(tmp_path / "clone")
    (copy := clone.root / file.relative_to(planted.root)).unlink()
    clone.build()
    clone.rejudge("explain", "new", "--no-calls")
    planted.rejudge("explain", "new")
    assert not server.take() and copy.read_bytes() == file.read_bytes()
    planted.edit(file, '"outputs": 20', '"outputs": 200')
    planted.build(code=2).expect(2, file.name, "edited", "delete it")


def test_unreadable_replies_are_counted_apart_and_can_be_asked_again(planted, server):
    planted.build()
    server.judge = lambda call: "No." if "NAME" not in call.system else judge(call)
    planted.rejudge("explain", "new", code=1).expect(1, "proposed no kinds", "--retry-unparsed")
    server.judge = lambda call: {"kinds": ["?"]} if "NAME" in call.system and "insults" in call.user else judge(call)
    assert count_kinds(planted, "--retry-unparsed")[0] == {"date": 6, "cut": 4, "None of these": 2, "Not sorted": 2}
    planted.rejudge("explain", "new").expect(0, "Not sorted", "--retry-unparsed")
    server.judge = judge
    assert count_kinds(planted, "--retry-unparsed")[0] == COUNTS


def test_what_cannot_be_explained_is_refused_before_any_call(planted, server):
    planted.rejudge("explain", "new", code=1).expect(1, "no results yet")
    planted.build()
    server.take()
    planted.rejudge("explain", "nwe", code=2).expect(2, "new, old")
    planted.rejudge("explain", "new", "--against", "new", code=2).expect(2, "itself")
    planted.rejudge("explain", "new", "--judge", "nobody", code=2).expect(2, "luna, qwen")
    planted.rejudge("explain", "old").expect(0, "None of the 20 outputs of old scored below 4")
    assert not server.take()
    planted.scorer()
    server.judge = lambda call: answer(call, [read_quality(text) for text in call.shown])
    planted.build()
    planted.rejudge("explain", "new", code=2).expect(2, "reasons: true")


def test_the_report_shows_it_only_while_it_fits_and_no_score_moves(planted, page):
    aside(planted.build)
    before = planted.results()
    planted.launch("explain", "new", "--against", "old")
    assert [name for name, content in planted.results().items() if content != before[name]] == ["s/report.html"]
    page.goto((planted.root / "data/runs-judged/s/report.html").as_uri())
    rows = [row.split("\t") for row in page.locator("#failures tbody tr").all_inner_texts()]
    assert {row[0]: int(row[-2]) for row in rows} == COUNTS and "model-labelled" in page.inner_text("#failures")
    page.get_by_role("link", name="rude").click()
    page.locator("#count").wait_for()
    assert page.locator("article h3").all_inner_texts() == ["i004", "i010"] and FAULTS["rude"] in page.inner_text(
        "#view"
    )
    planted.edit("data/runs/d-new/outputs.jsonl", "i004 rude", "i004 date")
    aside(planted.build)
    page.goto((planted.root / "data/runs-judged/s/report.html").as_uri())
    assert "is left out" in page.inner_text("#failures") and page.locator("#failures table").count() == 0
