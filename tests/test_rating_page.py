"""The rating page, opened from disk. Every rating here is simulated."""

import csv
import json
import shutil

import pytest
from support.browsers import Chromium, aside, open_firefox
from support.study import Study

TWO_QUESTIONS = {"dimensions": {"clarity": "Is it clear?", "quality": "Is it good?"}}


@pytest.fixture(params=["chromium", "firefox"])
def browser(request, tmp_path, server):  # the server starts first: it needs the thread to have no event loop yet
    if request.param == "chromium":
        yield Chromium(request.getfixturevalue("page"))
    else:
        with open_firefox(tmp_path) as firefox:
            yield firefox


def draw(study, items, *flags):
    study.rejudge("audit", "--scorer", "s", "--items", items, *flags)
    return study.root / "data/audits/s/rate.html"


def send_back(study, browser):
    return browser.download(study.root / "data/audits/s/ratings")


def read_rows(path):
    return [row for row in csv.DictReader(path.open(encoding="utf-8-sig", newline="")) if row["rated_at"]]


def audit(study):
    aside(study.build)
    return study.summary()["audit"]


def keeps_two_raters_apart(study, browser):
    study.scorer()
    browser.sign_in(path := draw(study, 2), "Ann")
    browser.type("123")
    browser.reload()
    assert browser.is_in_view("#rater") and not browser.is_in_view("#work")
    browser.sign_in(path, "Zoë, Jr.")
    assert browser.text("#progress") == "0 of 6 rated; this is number 1" and not browser.text("[aria-pressed=true]")
    browser.type("55")
    theirs = send_back(study, browser)
    browser.click("#leave")
    browser.click("#rater")
    browser.type(" ann\n")
    assert browser.text("#progress") == "3 of 6 rated; this is number 4"
    assert "holds the ratings of Zoë, Jr." in browser.load(theirs)
    assert [row["quality"] for row in read_rows(send_back(study, browser))] == ["1", "2", "3"]
    assert {name: rater["ratings"] for name, rater in audit(study)["raters"].items()} == {"ann": 3, "Zoë, Jr.": 2}


def loses_nothing_to_a_narrower_page_or_another_browser(study, browser):
    study.scorer()
    browser.sign_in(draw(study, 2), "bo")
    browser.type("123451")
    first = send_back(study, browser)
    study.arm("new")
    browser.sign_in(draw(study, 1, "--arms", "new"), "bo")
    assert browser.text("#progress").startswith("1 of 2 rated")  # the other is there to compare raters
    browser.type("4")
    second = send_back(study, browser)
    assert second != first and len(read_rows(second)) == 7
    browser.run("localStorage.clear(); history.replaceState(null, '')")
    browser.sign_in(draw(study, 2), "bo")
    assert browser.text("#progress").startswith("0 of 8 rated")
    assert "Left to rate: 1." in browser.load(second) and "by new" in browser.text("#work")
    browser.type("2")
    browser.click("#back")
    browser.click("#rate-0-5")
    third = send_back(study, browser)
    shutil.copy(first, first.with_name(f"{first.stem} (1).csv"))
    found = audit(study)
    assert (found["ratings"], list(found["raters"]), found["rater_agreement"]) == (8, ["bo"], None)
    first.unlink(), second.unlink()
    assert len(read_rows(third)) == 8 and audit(study) == found


def skips_remarks_undoes_and_ignores_a_second_click(study, browser):
    study.scorer(task=TWO_QUESTIONS)
    browser.sign_in(draw(study, 2), "cy")
    browser.click("#rate-0-3", count=2)
    assert browser.text("#questions").split() == ["clarity:", "3", "quality:", "\N{EN DASH}"]
    browser.click("#rate-1-3", count=2)
    assert browser.text("#progress") == "1 of 6 rated; this is number 2" and "3" not in browser.text("#questions")
    browser.type("11uu")
    assert browser.text("#progress") == "1 of 6 rated; this is number 2" and "1" not in browser.text("#questions")
    browser.type('r=cut off; 1 "word", <b>só</b>\ns')
    browser.click("#skip", count=2)
    assert browser.text("#progress") == "1 of 6 rated, 2 skipped; this is number 4"
    browser.click("#undo")
    browser.type("24")
    assert [row["remark"][:2] for row in read_rows(send_back(study, browser))] == ["", "'=", ""]
    found = audit(study)
    assert (found["ratings"], found["skipped"]) == (2, 1)
    assert [(remark["rater"], remark["text"], remark["skipped"]) for remark in found["remarks"]] == [
        ("cy", '=cut off; 1 "word", <b>só</b>', True)
    ]


def changes_a_pick_in_one_action(study, browser):
    study.scorer(mode="pick")
    browser.sign_in(draw(study, 1), "di")
    browser.click("#best-1")
    send_back(study, browser)
    browser.type("2")
    assert [row["best"] for row in read_rows(send_back(study, browser))] == ["0", "1", "0"]
    browser.click("#tie")
    browser.click("#rate-0-3")
    browser.type("rclose\n")
    assert [row["best"] for row in read_rows(send_back(study, browser))] == ["0", "1", "1"]
    assert audit(study)["ratings"] == 3
    assert sum(arm["gap"] is not None for arm in study.summary()["arms"].values()) == 3


def shows_what_the_judge_sees_with_the_question_in_view(study, browser):
    own = [f"Criterion {number} holds. " * 9 for number in range(2, 14)]
    item = {"item_id": "1", "source": "A long source. " * 2000, "references": ["<i>gold</i>"], "criteria": own}
    call = {"id": "c", "type": "function", "function": {"name": "look_up", "arguments": '{"city": "Oslo"}'}}
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "assistant", "content": "So it is. " * 900}]
    shutil.rmtree(study.root / "data/runs")
    study.write("data/datasets/d/items.jsonl", [item])
    study.write("data/runs/a/run.yaml", {"dataset_id": "d", "arm": "a"})
    study.write("data/runs/a/outputs.jsonl", [{"item_id": "1", "messages": messages, "contexts": ["its passage"]}])
    task = {"criteria": ["It is right."], "shows": {"references": "GOLD", "contexts": "PASSAGES"}}
    study.scorer(mode="checklist", task=task)
    browser.sign_in(draw(study, 1), "ed")
    assert all(text in browser.text("main") for text in ("GOLD", "<i>gold</i>", "its passage", "look_up", "Oslo"))
    for size, keys, question in [((1200, 700), "", "It is right."), ((375, 600), "y" * 11 + "n", "Criterion 13")]:
        browser.resize(*size)
        browser.type(keys)
        assert question in browser.text("#question")
        assert all(map(browser.is_in_view, ["#question", "#choices", "#skip", "#download", "#work", "#left"]))
        assert browser.run("return document.documentElement.scrollWidth <= innerWidth")
    browser.type("1")
    (row,) = read_rows(send_back(study, browser))
    assert [row[str(number)] for number in range(1, 14)] == ["1"] * 11 + ["0", "1"]


def adopts_the_marks_of_a_page_that_asked_no_name(study, browser):
    study.scorer()
    browser.open(draw(study, 1))
    stored = {f"rejudge:{row['token']}": json.dumps(["4"]) for row in study.read_sheet()[:2]}
    browser.run("Object.assign(localStorage, it); window.confirm = () => true", stored)
    browser.click("#rater")
    browser.type("flo\n")
    assert browser.text("#progress") == "2 of 3 rated; this is number 3"


def test_a_raters_work_is_never_lost_or_mixed(browser, tmp_path, server):
    """One browser serves all the cases, since starting it is slow."""
    for case in (
        keeps_two_raters_apart,
        loses_nothing_to_a_narrower_page_or_another_browser,
        skips_remarks_undoes_and_ignores_a_second_click,
        changes_a_pick_in_one_action,
        adopts_the_marks_of_a_page_that_asked_no_name,
        shows_what_the_judge_sees_with_the_question_in_view,
    ):
        study = Study(tmp_path / case.__name__, server)
        study.configure()
        study.dataset(items=4)
        case(study, browser)
