"""Audits. Every rating here is simulated."""

import shutil
from statistics import fmean

import pytest
from support.browsers import Chromium, aside
from support.server import answer, read_quality
from support.study import quality


def rate_truly(study, mode):
    best = {}
    for row in study.read_sheet():
        best[row["source"]] = max(best.get(row["source"], 0), read_quality(row.get("output", "")))

    def rate(row):
        if mode == "pairwise":
            one, other = read_quality(row["output_1"]), read_quality(row["output_2"])
            return {"better": "Tie" if one == other else 1 if one > other else 2}
        own = read_quality(row["output"])
        return {"quality": own} if mode == "grade" else {"best": "x" if own == best[row["source"]] else ""}

    return rate


def draw(study, items, *flags, code=0):
    return study.rejudge("audit", "--scorer", "s", "--items", items, *flags, code=code)


@pytest.fixture
def large(study):
    study.dataset(items=60)
    return study


def test_a_sheet_is_blind_safe_and_extended_by_a_larger_sample(large):
    large.arm("secret-name", text=lambda item: f"=HYPERLINK({item})")
    draw(large, 12).expect(0, "12 of 60 items: 48 rows, 48 ratings", "95% interval of about ±")
    first = large.read_sheet()
    assert (
        list(first[0]) == ["token", "source", "output", "quality"]
        and sum(row["output"][0] == "'" for row in first) == 12
    )
    assert len({tuple(row["output"][:4] for row in first[n : n + 4]) for n in range(0, 48, 4)}) > 4
    assert not any(b"secret-name" in path.read_bytes() for path in large.root.glob("data/audits/s/*.*"))
    draw(large, 20)
    assert large.read_sheet()[:48] == first
    draw(large, 20, "--arms", "a", "b")
    assert {row["output"][:4] for row in large.read_sheet()} == {"by a", "by b"}


def test_drawing_again_never_overwrites_ratings(large):
    draw(large, 10)
    filled = large.fill_sheet("r", lambda row: {"quality": 3})
    content = filled.read_bytes()
    shutil.move(filled, sheet := large.root / "data/audits/s/sheet.csv")
    draw(large, 20, code=2).expect(2, "holds ratings that are nowhere else")
    shutil.copy(sheet, filled)
    draw(large, 20)
    assert filled.read_bytes() == content


@pytest.mark.parametrize("mode", ["grade", "pick", "pairwise"])
def test_a_true_judge_holds_and_a_new_arm_withholds_what_it_must(large, server, mode):
    large.scorer(mode=mode)
    large.build()
    draw(large, 30)
    for rater in ("r1", "r2"):
        large.fill_sheet(rater, rate_truly(large, mode))
    server.take()
    large.build().expect(0, "Audit of `luna`: holds", "corrected")
    summary = large.summary()
    assert (
        server.calls == []
        and summary["audit"]["judges"]["luna"]["ceiling"] == summary["audit"]["judges"]["luna"]["value"]
    )
    for arm in summary["arms"].values():
        assert arm["gap"]["mean"] == 0 and arm["corrected"]["mean"] == pytest.approx(arm["mean"], abs=0.03)
    large.arm("d", text=lambda item: f"by c on {item} q={quality('c', item)}" if item < "i030" else f"new {item} q=5")
    large.build()
    audit = large.summary()["audit"]
    assert audit["withheld"] == (["d"] if mode == "grade" else ["a", "b", "c", "d"])
    assert (audit["outdated_ratings"] > 0) == (mode == "pick") and audit["ratings"] > 0


def test_ratings_never_attach_to_an_edited_output(large):
    draw(large, 20)
    large.fill_sheet("r", rate_truly(large, "grade"))
    large.arm("a", text=lambda item: f"edited {item} q=5")
    large.build()
    summary = large.summary()
    assert (summary["audit"]["outdated_ratings"], summary["audit"]["withheld"], summary["arms"]["a"]["gap"]) == (
        20,
        ["a"],
        None,
    )


def test_a_partly_filled_sheet_from_excel_is_an_input_of_the_workflow(large, server):
    large.scorer("other", mode="pick")
    large.snakemake("judged_runs")
    other, _ = large.written_at("other"), server.take()
    draw(large, 30)
    cells = [(row["token"].upper(), f"{read_quality(row['output'])},0") for row in large.read_sheet()]
    rows = [f"{token};{score if n < 14 else ''}" for n, (token, score) in enumerate(cells)]
    large.write("data/audits/s/ratings/Zoë.csv", "\ufeffToken;Quality\r\n" + "\r\n".join(rows) + "\r\n;\r\n")
    large.snakemake("judged_runs").expect(0, "too few ratings to tell")
    assert (large.summary()["audit"]["ratings"], server.calls, large.written_at("other")) == (14, [], other)
    large.edit("data/audits/s/ratings/Zoë.csv", f"{rows[2]}\n", f"{rows[2].split(';')[0]};7\n")
    large.build(code=2).expect(2, "Zoë.csv, line 4", "`quality` is 7")


def test_a_validated_judge_that_does_not_hold_is_flagged_and_fails_check(large, server):
    large.labelled()
    large.scorer(validation={"dataset_id": "gold"})
    large.calibrate()
    server.judge = lambda call: answer(
        call, [6 - read_quality(t) if call.model == "qwen-x" else read_quality(t) for t in call.shown]
    )
    draw(large, 20)
    large.fill_sheet("r", rate_truly(large, "grade"))
    large.build()
    judges = large.summary()["audit"]["judges"]
    assert [judges[name]["verdict"] for name in ("luna", "qwen")] == ["holds", "does not hold"] and judges["qwen"][
        "validation_value"
    ] > 0.9
    assert all(
        b"does_not_hold_qwen" in content
        for name, content in large.results().items()
        if name.endswith((".yaml", ".json", ".html"))
    )
    large.rejudge("pair-test", "a", "b").expect(0, "`qwen` does not hold")
    large.snakemake("check", code=1).expect(1, "FAILED s: the audit of judge `qwen`")


@pytest.mark.parametrize("mode", ["grade", "pick", "pairwise"])
def test_an_exported_audit_gets_a_judge_through_the_gate(large, mode):
    large.configure(unvalidated=False)
    large.scorer(mode=mode, validation={"dataset_id": "own"})
    draw(large, 40)
    large.fill_sheet("r", rate_truly(large, mode))
    large.rejudge("audit", "--scorer", "s", "--export", "own").expect(0, "rejudge calibrate --scorer s --write")
    large.calibrate()
    large.build().expect(0, "s (validated)")


@pytest.mark.parametrize("mode", ["grade", "pick", "pairwise"])
def test_from_the_first_click_to_the_corrected_ranking(study, server, page, mode):
    study.dataset(items=30, arms="")
    levels = {"a": (1, 2), "b": (3, 4), "c": (4, 5)}
    for arm, pair in levels.items():
        study.arm(arm, text=lambda item, arm=arm, pair=pair: f"<b>{arm}</b> {item} q={pair[int(item[1:]) % 2]}")
    study.scorer(mode=mode)
    server.judge = lambda call: answer(call, [5 if "<b>a" in text else read_quality(text) - 1 for text in call.shown])
    draw(study, 12)
    (browser := Chromium(page)).sign_in(path := study.root / "data/audits/s/rate.html", "rater 1")
    screens = 12 if mode == "pick" else 36
    for number in range(screens):
        shown = [read_quality(text) for text in page.locator("#work .text").all_inner_texts()]
        key = shown[0] if mode == "grade" else shown.index(max(shown)) + 1
        if number == 0:
            page.click(f"#best-{key}" if mode == "pick" else f"#rate-0-{key}")
        else:
            page.keyboard.press(str(key))
        if mode == "pick":
            page.keyboard.press("ArrowRight")
        if number == 4:
            page.reload()
            browser.sign_in(path, "rater 1")
            assert page.inner_text("#progress") == f"5 of {screens} rated; this is number 6"
    assert page.is_visible("#done") and page.locator("#work b").count() == 0
    browser.download(study.root / "data/audits/s/ratings")
    aside(study.build)
    arms = study.summary()["arms"]
    assert next(iter(arms)) == "a" and max(arms, key=lambda arm: arms[arm]["corrected"]["mean"]) == "c"
    if mode == "grade":
        assert all(
            arms[arm]["corrected"]["ci"][0] <= fmean(pair) <= arms[arm]["corrected"]["ci"][1]
            for arm, pair in levels.items()
        )
    page.goto((study.root / "data/runs-judged/s/report.html").as_uri())
    assert f"{arms['c']['corrected']['mean']:.3f}" in page.inner_text("#audit")
    assert "by people's audit, c ranks first" in page.inner_text("header")
