"""report.html in headless Chromium."""

import pytest
from support.server import answer, read_quality

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!-- {{ 7*7 }}"


@pytest.fixture
def report(study, server, page):
    study.dataset(items=25)
    study.arm(MARKUP, run="markup", text=lambda item: f"{MARKUP} {item} q=2")
    study.labelled()
    study.scorer(validation={"dataset_id": "gold"})
    study.launch("calibrate", "--write")

    def disagree_on_one(call):
        is_odd = call.model == "qwen-x" and call.source == "d source 17"
        qualities = [6 - read_quality(text) if is_odd else read_quality(text) for text in call.shown]
        return f"<think>{MARKUP}\ud83d</think>" + str(answer(call, qualities)).replace("'", '"')

    server.judge = disagree_on_one
    study.snakemake("judged_runs")
    page.goto((study.root / "data/runs-judged/s/report.html").as_uri())
    return page


def test_the_sections_come_in_order_with_the_summary_s_figures(report, study):
    assert report.locator("h2").all_inner_texts() == [
        "Leaderboard",
        "Head to head",
        "Controls",
        "Coverage and cost",
        "Items",
        "Methods",
    ]
    summary = study.summary()
    best, found = next(iter(summary["arms"].items()))
    assert (
        best in report.inner_text("header")
        and f"{found['mean']:.3f}" in report.locator("#leaderboard tbody tr").first.inner_text()
    )
    assert all(words in report.inner_text("#validation") for words in ("validated", "human ceiling", "Another dataset"))
    assert summary["set_id"] in report.inner_text("#methods") and report.locator("#heatmap td[title]").count() == 12
    dots = [dot.bounding_box()["x"] for dot in report.locator("#leaderboard .dot").all()]
    assert dots == sorted(dots, reverse=True) and len(set(dots)) > 1


def test_the_keyboard_leads_from_the_most_contested_item_to_a_raw_reply(report):
    report.focus("#search")
    for key in ("Tab", "Tab", "Enter"):
        report.keyboard.press(key)
    item = report.locator("#list > details").first
    item.get_by_text("Raw replies").wait_for()
    for key in ("Tab", "Enter"):
        report.keyboard.press(key)
    assert "i017" in item.inner_text() and MARKUP in item.locator("pre").first.inner_text()
    assert report.locator("img").count() == 0 and report.title() != "run"


def test_search_paging_and_following_an_arm(report):
    assert report.inner_text("#count") == "Showing 10 of 25 items."
    report.click("#more")
    assert report.locator("#list > details").count() == 20
    report.fill("#search", "BY B ON I004")
    report.locator("#leaderboard a", has_text="onerror").click()
    report.click("#list summary")
    assert (
        report.locator("#list .output").all_inner_texts()[0].count(MARKUP) == 2
        and report.inner_text("#count") == "Showing 1 of 1 items."
    )


def test_it_fits_a_phone_in_light_and_dark(report):
    report.set_viewport_size({"width": 360, "height": 700})
    report.click("#list summary")
    colours = set()
    for scheme in ("light", "dark"):
        report.emulate_media(color_scheme=scheme)
        colours.add(report.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))
        assert report.locator("html").evaluate("page => page.scrollWidth") <= 360
    assert len(colours) == 2


def test_it_says_what_it_left_out(study, monkeypatch, request):
    monkeypatch.setattr("rejudge.report.items._BUDGET_BYTES", 1000)
    study.scorer(mode="pairwise")
    study.build()
    page = request.getfixturevalue("page")  # only now: Playwright and the build each need this thread's event loop
    page.goto((study.root / "data/runs-judged/s/report.html").as_uri())
    shown = page.locator("#list > details").count()
    assert 0 < shown < 6 and f"{6 - shown} of the 6 items are left out" in page.inner_text("#items")
    assert "unvalidated judge" in page.inner_text("#validation") and "unvalidated judge" in page.inner_text("#methods")
