"""From no labels to a validated judge, as the guide tells it. Every rating here is simulated."""

import random
import re
import shlex

import pytest
from support.browsers import Chromium
from support.server import read_quality
from support.study import ROOT, Study, quality

VAGUE, CLEAR = "gives the same", "states the very same"


def judge_by_wording(call):
    """It guesses until the criterion is clear."""
    is_right = call.shown[0].startswith("right")
    met = is_right if CLEAR in call.user else random.Random(call.model + call.user).random() < 0.5
    return {"verdicts": [{"criterion": 1, "reason": "So it seems.", "met": met}]}


def test_from_a_file_of_outputs_through_a_refusal_to_a_validated_report(server, page, tmp_path):
    guide = (ROOT / "docs/guide.md").read_text()
    study, kinds, server.judge = Study(tmp_path / "qa", server), set(), judge_by_wording

    def run(command, code=0):
        assert f"rejudge {command}" in guide
        kinds.add(command.split()[0])
        on_loopback = command.replace("--judge ", "--judge lab-")
        return (study.launch if command.startswith(("calibrate", "judge")) else study.rejudge)(
            *shlex.split(on_loopback), code=code
        )

    study.rejudge("init", ".", "--empty")
    loopback = {"openai": f"{server.url}/v1", "anthropic": server.url}
    providers = {f"lab-{api}": {"api": api, "base_url": url, "prices": api} for api, url in loopback.items()}
    study.write("config/config.yaml", {"providers": providers})
    rows = [
        (n, f"Question {n}?", f"gold {n}", arm, f"{'right' if (n * 7 + len(arm)) % every else 'wrong'} {arm[0]}{n:02}")
        for n in range(60)
        for arm, every in (("large", 5), ("small", 2))
    ]
    study.write("qa.csv", [("id", "question", "reference", "model", "response"), *rows])
    run("import qa.csv --dataset-id qa")
    run("new-scorer --dataset-id qa --scorer qa-v1 --judge openai:gpt-6-luna --judge anthropic:claude-haiku-5-5")
    run("audit --scorer qa-v1 --items 40").expect(0, "80 rows", "rejudge calibrate --scorer qa-v1 --write")
    assert server.calls == []

    (browser := Chromium(page)).sign_in(study.root / "data/audits/qa-v1/rate.html", "simulated")
    browser.type("rThe gold answer is dated.\n")
    while not page.is_visible("#done"):
        assert "gold" in browser.text("#source")
        browser.type("y" if "right" in browser.text("#work") else "n")
    browser.download(study.root / "data/audits/qa-v1/ratings")

    refusal = run("calibrate --scorer qa-v1 --write", code=None).expect(None, "chance", "calibration.html")
    assert "The gold answer is dated." in (study.root / re.search(r"\S+calibration\.html", refusal.text)[0]).read_text()
    study.edit("data/scorers/qa-v1.yaml", VAGUE, CLEAR)
    run("calibrate --scorer qa-v1 --write").expect(0, "rejudge judge-score --scorer qa-v1")
    server.take()
    run("judge-score --scorer qa-v1").expect(0, "qa-v1 (validated)")
    assert len(kinds | {"init"}) <= 6 and 2 * 2 * 20 <= len(server.take()) <= 2 * 2 * 26  # the rated 40 are paid for
    summary = study.summary("qa-v1")
    assert "audit" not in summary and {arm: found["mean"] for arm, found in summary["arms"].items()} == {
        "large": 0.8,
        "small": 0.5,
    }
    page.goto((study.root / "data/runs-judged/qa-v1/report.html").as_uri())
    assert summary["status"] == "validated" and "unvalidated" not in page.inner_text("body").lower()
    assert "large ranks first" in page.inner_text("header")


@pytest.mark.parametrize("mode", ["grade", "pick", "pairwise"])
def test_the_validation_outlives_new_runs_and_is_no_part_of_the_audit(empty, mode):
    def draw(items):
        return empty.rejudge("audit", "--scorer", "s", "--items", items)

    def rate(rater):
        best = {}
        for row in empty.read_sheet():
            best[row["source"]] = max(best.get(row["source"], 0), read_quality(row.get("output", "")))

        def fill(row):
            one, other = (read_quality(row.get(name, row.get("output"))) for name in ("output_1", "output_2"))
            better = "tie" if one == other else 1 + (one < other)
            return {"quality": one, "best": int(one == best[row["source"]]), "better": better}

        empty.fill_sheet(rater, fill)
        return {row["source"] for row in empty.read_sheet()}

    empty.configure(unvalidated=False)
    empty.dataset(items=52)
    empty.scorer(mode=mode, validation={"dataset_id": "d"})
    empty.build("validation_runs", code=2).expect(2, "rejudge audit --scorer s --items 40")
    draw(20).expect(0, "too few for the gate")
    first = rate("r")
    draw(40)
    used = rate("r (1)")
    empty.calibrate()
    empty.arm("a", run="a-2", supersedes=["d-a"], text=lambda item: f"new a {item} q={quality('b', item)}")
    empty.arm("e")
    draw(40).expect(0, "12 of 52 items", "to audit the results")
    assert first < used and rate("r (2)").isdisjoint(used)
    empty.build().expect(0, "s (validated)")
    audit = empty.summary()["audit"]
    assert (audit["items"], audit["withheld"], audit["outdated_ratings"]) == (12, [], 0)
    empty.arm("b", text=lambda item: f"edited {item} q=1")
    empty.build(code=3)
