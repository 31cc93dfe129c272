"""Audits. Every rating here is simulated."""

import shutil
from statistics import fmean

import pytest
from rejudge.audit.correction import gather_people
from rejudge.inputs.project import Project
from rejudge.inputs.task import build_task
from rejudge.modes import build_mode
from rejudge.plan.passes import plan_pass
from rejudge.plan.scorers import load_judge_scorer
from rejudge.plan.sheets.files import read_marks
from rejudge.plan.sheets.validation import Sheets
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
        if mode == "checklist":
            return {"1": int(own > 2)}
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
    large.build()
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
        if name.endswith(("run.yaml", "summary.json", "report.html"))
    )
    large.rejudge("pair-test", "a", "b").expect(0, "`qwen` does not hold")
    large.snakemake("check", code=1).expect(1, "FAILED s: the audit of judge `qwen`")


def test_a_new_arms_kinder_rater_is_set_against_the_first_or_withheld(study):
    study.dataset(items=30)
    study.scorer(task={"dimensions": ["quality"], "scale": [1, 6]})
    draw(study, 24)
    study.fill_sheet("first", rate_truly(study, "grade"))
    study.arm("d", text=lambda item: f"by d on {item} q={quality('b', item)}")
    draw(study, 24, "--arms", "d").expect(0, "44 rows", "20 rows are other arms' outputs")

    def rate_kindly(only):
        study.fill_sheet(
            "kind", lambda row: {"quality": read_quality(row["output"]) + 1} if only in row["output"] else {}
        )
        study.build()
        return study.summary()

    why = rate_kindly("by d")["audit"]["why_withheld"]
    assert list(why) == ["d"] and "by kind" in why["d"] and "`rejudge audit --scorer s --items 24 --arms d`" in why["d"]
    summary = rate_kindly("by")
    arms, raters = summary["arms"], summary["audit"]["raters"]
    assert arms["d"]["corrected"] == arms["b"]["corrected"] and not summary["audit"]["withheld"]
    assert raters["kind"]["level"] - raters["first"]["level"] == pytest.approx(1, abs=1e-5)


def test_many_blanks_withhold_an_arm_and_stopping_early_does_not(study):
    study.dataset(items=40)
    draw(study, 40)
    order = list(dict.fromkeys(row["source"] for row in study.read_sheet()))

    def rate(row):
        given = read_quality(row["output"])
        if row["source"] in order[30:] or (row["output"].startswith("by b") and row["source"] == order[3]):
            return {"skipped": ""}
        return {"skipped": 1} if row["output"].startswith("by a") and given == 1 else {"quality": given, "skipped": ""}

    study.fill_sheet("r", rate)
    study.build()
    audit, arms = study.summary()["audit"], study.summary()["arms"]
    assert audit["withheld"] == ["a"] and arms["a"]["gap"] is None and "corrected" not in arms["a"]
    assert audit["skipped"] > 3 and "are blank, skipped" in audit["why_withheld"]["a"]
    assert (arms["b"]["corrected"]["n"], arms["c"]["corrected"]["n"]) == (29, 30)


def test_one_raters_files_merge_and_the_later_rating_wins(study):
    draw(study, 2)
    tokens = [row["token"] for row in study.read_sheet()]

    def file(name, *rows, more=()):
        study.write(f"data/audits/s/ratings/{name}.csv", [("token", "quality", *more), *rows])

    def read():
        marks = read_marks(study.root / "data/audits/s", build_mode("grade", build_task({"dimensions": ["quality"]})))
        return {rater: [given[t].values.item() for t in tokens if t in given] for rater, given in marks.items()}

    file("ann", (tokens[0], 1), (tokens[1], 1), (tokens[2], 1))
    file("Ann (10)", (tokens[1], 3), (tokens[2], ""))
    file("ann(2)", (tokens[0], 2), (tokens[1], 2))
    assert read() == {"ann": [2, 3, 1]}
    file("a", (tokens[0], 5, "ANN", "2026-03-01T12:00:00Z"), more=("rater", "rated_at"))
    file("z", (tokens[0], 4, "ann", "2026-03-01T12:30:00+01:00"), (tokens[0], 2, "bo", ""), more=("rater", "rated_at"))
    assert read() == {"ann": [5, 3, 1], "bo": [2]}
    study.rejudge("audit", "--scorer", "s").expect(0, "Audit. Items rated: 1.", "bo")
    file("copied", (tokens[0], 1, "ann", "2026-03-01T12:00:00Z"), more=("rater", "rated_at"))
    study.rejudge("audit", "--scorer", "s", code=2).expect(
        2, "copied.csv, line 2", "in a.csv, line 2", "neither is later"
    )


def test_a_pairwise_sheet_of_30_arms_fits_an_hour_and_grows_with_a_new_arm(study):
    study.dataset(items=32, arms=[f"{letter}{n or ''}" for letter in "abcdef" for n in range(5)])
    study.scorer(mode="pairwise", protocol={"pair_fraction": 0.5})
    draw(study, 30).expect(0, "takes about 60 minutes", "The pairs are a sample, with each arm on 1")
    first = {row["token"] for row in study.read_sheet()}
    assert 200 < len(first) <= 300
    study.fill_sheet("r", rate_truly(study, "pairwise"))

    def attach():
        scorer = load_judge_scorer(project := Project(study.root), "s")
        sheets = Sheets.load(project, scorer)
        plan = plan_pass(scorer, sheets.load_rows({}).judging_set)
        return plan, sheets.attach_audit(plan.judging_set)

    def gather():
        return gather_people(attach()[1])

    def count_judged():
        plan, audit = attach()
        judged = {item: set(map(frozenset, plan.lay_out(item)["main"])) for item in audit.entries}
        return sum(frozenset(e.columns[0]) in judged[e.item] for own in audit.entries.values() for e in own)

    assert not gather().why_withheld and count_judged() > 0.8 * len(first)
    study.arm("new")
    assert list(gather().why_withheld) == ["new"]
    draw(study, 30).expect(0, "What nobody has rated yet takes about 4 minutes")
    assert first < {row["token"] for row in study.read_sheet()}
    study.fill_sheet("r", rate_truly(study, "pairwise"))
    assert not gather().why_withheld


def test_ratings_outlive_a_rewording_but_no_other_scale_order_or_shown_text(study):
    def write(*criteria, passage="p"):
        rows = [{"item_id": "i000", "source": "s", "contexts": [passage], "criteria": ["Its own."]}]
        study.write("data/datasets/d/items.jsonl", rows)
        study.scorer(mode="checklist", task={"criteria": list(criteria), "shows": ["contexts"]})

    def rated():
        return "Items rated: 1." in study.rejudge("audit", "--scorer", "s").text

    write("Right.", "Brief.")
    draw(study, 1)
    (row, *_) = study.read_sheet()
    assert row["contexts (shown)"] == "p" and "2: Brief.\n3: Its own." in row["criteria (1 if met, 0 if not)"]
    study.fill_sheet("r", lambda row: {"1": "yes", "2": 0, "3": 1})
    write("It is correct.", "Brief.")
    draw(study, 1)
    assert rated() and study.read_sheet()[0]["token"] == row["token"]
    for criteria, passage in [(("Brief.", "Right."), "p"), (("Right.",), "p"), (("Right.", "Brief."), "edited")]:
        write(*criteria, passage=passage)
        assert not rated()
    study.scorer()
    shutil.rmtree(study.root / "data/audits")
    draw(study, 1)
    study.fill_sheet("r", lambda row: {"quality": 4})
    study.scorer(task={"dimensions": {"quality": "Is it good?"}, "source_label": "QUESTION"})
    assert rated()
    study.scorer(task={"dimensions": ["quality"], "scale": [1, 10]})
    assert not rated()


@pytest.mark.parametrize("mode", ["grade", "pick", "pairwise", "checklist"])
def test_an_audit_of_several_tries_with_shown_fields(empty, server, mode):
    empty.dataset(items=14, arms="")
    for arm, tries in (("a", 3), ("d", 2)):
        empty.arm(arm)
        rows = [
            {
                "item_id": i,
                "sample": n,
                "output": f"{arm} {i} {n} q={quality(arm, f'{i}{n}')}",
                "contexts": [f"{arm}{n}"],
            }
            for i in empty.item_ids()
            for n in range(tries)
        ]
        empty.write(f"data/runs/d-{arm}/outputs.jsonl", rows)
    task = {"criteria": ["It is good."]} if mode == "checklist" else {"dimensions": ["quality"]}
    empty.scorer(mode=mode, task=task | {"shows": ["contexts"]})
    draw(empty, 14)
    assert len(empty.read_sheet()) == 14 * {"pick": 2, "pairwise": 1}.get(mode, 5)
    if mode == "checklist":
        server.judge = lambda call: {
            "verdicts": [{"criterion": 1, "reason": "r", "met": read_quality(call.shown[0]) > 2}]
        }
    empty.fill_sheet("r", rate_truly(empty, mode))
    empty.build()
    summary = empty.summary()
    assert summary["audit"]["judges"]["luna"]["value"] == pytest.approx(1)
    for arm in summary["arms"].values():
        assert arm["corrected"]["ci"][0] <= arm["mean"] <= arm["corrected"]["ci"][1]
        assert mode in ("pick", "pairwise") or arm["gap"]["mean"] == 0
    empty.rejudge("audit", "--scorer", "s", "--export", "own")
    empty.scorer(mode=mode, task=task | {"shows": ["contexts"]}, validation={"dataset_id": "own"})
    assert empty.calibrate()["luna"]["value"] == pytest.approx(1)


@pytest.mark.parametrize("mode", ["grade", "pick", "pairwise"])
def test_an_exported_audit_gets_a_judge_through_the_gate(large, mode):
    large.configure(unvalidated=False)
    large.scorer(mode=mode, validation={"dataset_id": "own"})
    draw(large, 40)
    large.fill_sheet("r", rate_truly(large, mode))
    large.rejudge("audit", "--scorer", "s", "--export", "own").expect(0, "rejudge calibrate --scorer s --write")
    large.calibrate()
    large.build().expect(0, "s (validated)")
    assert "audit" not in large.summary()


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
