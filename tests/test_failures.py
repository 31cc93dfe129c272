"""Whose fault a failure is, replies that are cut off or read only in part, and waiting."""

import json
import time
from collections import Counter

import pytest
from aiohttp import web
from rejudge.buy.providers.failures import read_error, read_wait
from support.server import refuse, truthful
from support.study import CLAUDE, LUNA, QWEN

pytestmark = pytest.mark.usefixtures("quick_retries")
LONG = " and so on" * 800


@pytest.fixture
def quick_retries(monkeypatch):
    for module in ("calls", "review"):
        monkeypatch.setattr(f"rejudge.buy.{module}.find_backoff", lambda failures: 0.001)


def number(call):
    return int(last) if (last := call.source.split()[2]).isdigit() else -1


def finishes(study):
    return Counter(json.loads(path.read_text())["finish_reason"] for path in study.verdict_files())


@pytest.mark.parametrize(("status", "bad", "mode"), [(400, 0, "pairwise"), (403, 11, "grade"), (500, 5, "grade")])
def test_an_error_that_keeps_coming_back_for_one_item_is_that_item_s(study, server, tmp_path, status, bad, mode):
    study.dataset(items=12)
    study.scorer(mode=mode, judges=(LUNA, CLAUDE))
    server.fault = lambda call: refuse(status, "Halt, sagt Prüfer 7") if number(call) == bad else None
    study.build().expect(0, f"i{bad:03}", "Halt, sagt Prüfer 7")
    assert study.summary()["items"] == {"total": 12, "scored": 11}
    assert study.stored_cost() == pytest.approx(server.bill)
    server.take()
    (clone := study.clone(tmp_path / "clone")).build(no_calls=True)
    assert clone.summary()["arms"] == study.summary()["arms"]
    server.fault = lambda call: None
    study.build(retry_unparsed=True)
    assert study.summary()["items"]["scored"] == 12 and {number(call) for call in server.calls} == {bad}


def test_a_bad_item_that_is_all_that_is_left_to_buy_is_told_from_an_outage(study, server):
    study.dataset(items=12)
    study.build()
    study.dataset(items=13)
    server.fault = lambda call: refuse(400, "usage limit reached")
    study.build(code=1).expect(1, "usage limit reached", "so did a tiny one")
    assert set(finishes(study)) == {"stop"}
    server.fault = lambda call: refuse(400, "blocked") if number(call) == 12 else None
    study.build().expect(0, "i012")


@pytest.mark.parametrize(("status", "passing"), [(413, ()), (400, (0, 1, 2, 9, 20, 33))])
def test_a_limit_that_most_requests_meet_stops_early_and_stores_nothing(study, server, status, passing):
    study.dataset(items=60)
    server.fault = lambda call: None if number(call) in (*passing, -1) else refuse(status, "Limit 6000, context size")
    study.build(code=1).expect(1, "most of its calls", "Limit 6000", "`max_tokens`")
    assert len(server.take()) < 72 and set(finishes(study)) <= {"stop"}
    server.fault = lambda call: None
    study.build()
    assert study.summary()["calls"] == {"total": 144, "unparsed": 0} and len(server.answered) == 144


def test_an_outage_late_in_a_pass_is_no_item_s_fault(study, server):
    study.dataset(items=20)
    server.fault = lambda call: refuse(503) if len(server.answered) >= 44 else None
    study.build(code=1).expect(1, "503")
    assert finishes(study) == {"stop": 44}


def test_prompts_that_fit_only_one_at_a_time_are_all_answered(study, server):
    server.delay = 0.02
    server.fault = lambda call: refuse(500, "Context size has been exceeded") if server.busy else None
    study.build()
    assert finishes(study) == {"stop": 16}


def test_a_filtered_200_is_sent_once_and_an_error_inside_a_200_has_its_own_code(study, server):
    study.dataset(items=20)
    filtered = {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}
    answers = {3: filtered, 4: {"error": {"code": 403, "message": "flagged"}}}
    server.fault = lambda call: web.json_response(answers[number(call)]) if number(call) in answers else None
    study.build().expect(0, "refused", "i003", "flagged")
    sends = Counter(number(call) for call in server.calls)
    assert sends[3] + sends[4] / 2 <= 8 and study.ledger_cost() == 0


def test_a_server_that_rejects_the_schema_is_asked_without_it_under_the_same_keys(study, server, tmp_path):
    study.dataset(items=30)
    (usual := study.clone(tmp_path / "usual")).build()
    server.take()
    server.fault = lambda call: refuse(400, "This type is unavailable now") if call.schema else None
    study.build()
    assert [path.name[:32] for path in study.verdict_files()] == [path.name[:32] for path in usual.verdict_files()]
    assert len(server.calls) <= 72 + 22 and study.summary()["arms"] == usual.summary()["arms"]


def test_schemas_stay_within_what_each_vendor_compiles(study, server):
    study.dataset(items=2, arms="abcdefghijklmnop")
    judges = (CLAUDE, QWEN | {"model": "gemini-3-pro"}, LUNA)
    study.scorer(judges=judges, task={"dimensions": ["quality", "b", "c", "d"]})
    study.build(code=None)
    schemas = {call.model: json.dumps(call.schema) for call in server.calls}
    assert schemas[CLAUDE["model"]] == "null" and "enum" in schemas[LUNA["model"]]
    assert "enum" not in schemas["gemini-3-pro"] and "maximum" in schemas["gemini-3-pro"]


def test_a_checklist_allows_one_verdict_a_criterion_where_the_vendor_can_limit_a_list(study, server):
    study.dataset(items=2)
    study.scorer(mode="checklist", judges=(CLAUDE, LUNA), task={"criteria": ["It is right.", "It is short."]})
    server.judge = lambda call: {"verdicts": [{"criterion": n, "reason": "So.", "met": True} for n in (1, 2)]}
    study.build()
    lists = {call.model: call.schema["properties"]["verdicts"] for call in server.calls}
    assert lists[LUNA["model"]]["maxItems"] == 2 and "maxItems" not in lists[CLAUDE["model"]]


def test_a_reply_on_part_of_the_prompt_is_no_verdict(study, server):
    study.dataset(items=30, padding=LONG)
    server.edit = lambda call, body: body["usage"].update(prompt_tokens=1024, total_tokens=1040)
    study.build(code=1).expect(1, "read only 1,024 tokens", "context", "api: ollama")
    assert len(server.take()) <= 6 and study.verdict_files() == [] and study.ledger_cost() > 0
    study.configure(lab={"check_prompt_tokens": False})
    study.build()


def test_ollama_is_asked_so_that_it_cannot_cut_with_a_context_that_fits(study, server):
    study.dataset(padding=" 1" * 5000)
    study.scorer(judges=(QWEN | {"provider": "ollama", "reasoning": "none"}, LUNA))

    def overflow(call):
        too_long = call.api == "ollama" and len(call.user) > call.body["options"]["num_ctx"]
        return web.json_response({"error": "the input is over the context"}, status=400) if too_long else None

    server.fault = overflow
    study.build(providers={"ollama": {"base_url": f"{server.url}/v1"}})
    bodies = [call.body for call in server.answered if call.api == "ollama"]
    assert len(bodies) == 8 and len(server.calls) <= 16 + 3 and finishes(study) == {"stop": 16}
    assert {(b["truncate"], b["shift"], b["think"], b["options"]["num_predict"]) for b in bodies} == {(0, 0, 0, 400)}


def thinks_long(items):
    return lambda call: ("", "length") if items(number(call)) and call.limit == 400 else truthful(call)


@pytest.mark.parametrize("batch", [False, True])
def test_a_few_cut_off_replies_are_asked_again_with_a_higher_limit(study, server, batch):
    study.dataset(items=20)
    server.judge = thinks_long(lambda item: item == 17)
    server.edit = lambda call, body: body["choices"][0]["message"].update(reasoning_content="Let me see.")
    study.build(batch=batch)
    verdicts = [json.loads(path.read_text()) for path in study.verdict_files()]
    raised = [verdict for verdict in verdicts if verdict["attempt"] == 2]
    assert len(raised) == finishes(study)["length"] > 0 and study.summary()["calls"] == {"total": 48, "unparsed": 0}
    assert {(v["max_tokens"], v["asked"]["max_tokens"]) for v in raised} == {(1600, 400)}
    assert {verdict["reasoning"] for verdict in verdicts} == {"Let me see."}
    assert study.summary()["cost_usd"] == pytest.approx(server.bill, abs=1e-6)


@pytest.mark.parametrize("batch", [False, True])
def test_the_worst_cost_of_the_preview_covers_replies_that_are_asked_again(study, server, batch):
    study.dataset(items=12)
    study.scorer(judges=[judge | {"price": {"input": 0, "output": 100}} for judge in (LUNA, QWEN)])
    server.judge = thinks_long(lambda item: item == 11)
    server.edit = lambda call, body: body["usage"].update(completion_tokens=call.limit)
    worst = float(study.build(preview=True, batch=batch).stdout.split("total")[1].split()[6][1:])
    study.build(batch=batch, max_cost_usd=worst)
    assert study.summary()["calls"]["unparsed"] == 0 and finishes(study)["length"] and study.stored_cost() <= worst


def test_a_higher_limit_stays_inside_the_cap_and_a_retry_raises_it_later(study, server):
    study.dataset(items=12)
    server.judge = thinks_long(lambda item: item == 11)
    study.scorer(judges=(LUNA | {"price": {"input": 0, "output": 100}}, QWEN | {"price": {"input": 0, "output": 0}}))
    study.build(max_cost_usd=0.1).expect(0, "truncated")
    assert {call.limit for call in server.take() if call.model == LUNA["model"]} == {400}
    study.build(retry_unparsed=True)
    assert {call.limit for call in server.calls} == {1600} and study.summary()["calls"]["unparsed"] == 0


@pytest.mark.parametrize("batch", [False, True])
def test_a_judge_that_is_often_cut_off_is_stopped_early(study, server, batch):
    study.dataset(items=200)
    server.judge = thinks_long(lambda item: item % 2)
    study.build(code=1, batch=batch).expect(1, "were truncated", "Raise `max_tokens`")
    assert len(server.answered) < 100 and study.stored_cost() == pytest.approx(server.bill)


def test_a_wait_that_the_body_states_is_shown_and_holds_back_every_call(study, server):
    body = [
        {"error": {"code": 429, "message": "You exceeded your current quota.", "details": [{"retryDelay": "1.2s"}]}}
    ]

    def limit(call):
        return web.json_response(body, status=429) if time.monotonic() < server.calls[0].at + 1.1 else None

    server.fault = limit
    study.build().expect(0, "waiting 1 s")
    assert len(server.calls) <= 16 + 6


def test_a_402_that_names_a_wait_is_temporary(study, server):
    busy = {"status": 402, "headers": {"Retry-After": "0"}}
    server.fault = lambda call: web.json_response({}, **busy) if len(server.calls) < 3 else None
    study.build()


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("Please retry in 36s.", 36),
        ("Limit 30000, Used 29000. Please try again in 1m30.5s. Visit", 90.5),
        ("try again in 20ms", 0.02),
        ("Please retry after 6 seconds.", 6),
        ("wait 2 minutes", 120),
        ('{"retry_after": 7 }', 7),
        ('{"retryAfterMs": "1500", "a": 1}', 1.5),
        ("Try again later. The limit is 5 million tokens", None),
    ],
)
def test_waits_are_read_as_servers_write_them(text, seconds):
    assert read_wait(text, {}) == seconds


@pytest.mark.parametrize("text", ["", "<html>", "null", "[[]]", '{"error": 5}', '{"error": {}}', "[" * 5000])
def test_an_error_of_any_shape_keeps_its_words(text):
    assert read_error(text) == (None, text)


def test_shards_tell_one_bad_item_from_a_limit(study, server):
    study.dataset(items=12)
    server.fault = lambda call: refuse(413) if number(call) not in (-1, 0, 4, 8) else None
    study.build(code=1, shards=6).expect(1, "most of its calls")
    assert set(finishes(study)) <= {"stop"}
    server.fault = lambda call: refuse(413) if number(call) == 5 else None
    study.build(shards=12).expect(0, "i005")
