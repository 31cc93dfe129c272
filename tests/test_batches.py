"""Batch APIs."""

import json
import os
import signal
from collections import Counter

import pytest
from support.server import refuse
from support.study import CLAUDE, LUNA


@pytest.fixture
def both(study, monkeypatch):
    monkeypatch.setattr("rejudge.buy.batches._SECONDS_TO_APPEAR", 0)
    study.scorer(judges=(LUNA, CLAUDE))
    return study


def test_batches_fill_the_same_store_at_half_price(both, server, tmp_path):
    (live := both.clone(tmp_path / "live")).build()
    full_price, _ = server.bill, server.take()
    both.configure(lab={"batch_size": 3})
    both.build(batch=True)
    assert server.calls == [] and sorted(len(batch.results) for batch in server.batches.created) == [2, 2, 3, 3, 3, 3]
    assert both.stored_cost() == pytest.approx(full_price / 2) == pytest.approx(server.bill - full_price)
    assert [path.name[:32] for path in both.verdict_files()] == [path.name[:32] for path in live.verdict_files()]
    assert both.summary()["arms"] == live.summary()["arms"] and both.ledger_cost() == 0


def test_submit_leave_and_collect_later(both, server):
    server.batches.ended = False
    both.launch("judge-score", "--no-wait", code=1).expect(
        1, "16 calls are waiting in the batches", "same command later"
    )
    assert both.ledger_cost() > server.bill
    both.build(preview=True).expect(0, "16 calls wait in open batches")
    both.build(code=1, batch=True, batch_wait=False)
    both.build(code=1).expect(1, "waiting in the batches")  # a live run does not buy them either
    server.batches.ended = True
    both.build(max_cost_usd=0)
    assert (len(server.batches.submitted), server.calls, both.summary()["items"]["scored"]) == (16, [], 6)


@pytest.mark.parametrize("outcome", ["expired", "errored", "absent"])
def test_only_unanswered_calls_are_submitted_again(both, server, outcome):
    def fail_once(call):
        return outcome if call.source.endswith(("1", "4")) and len(server.batches.created) < 2 else None

    server.batches.outcome = fail_once
    both.build(batch=True)
    assert len(server.answered) == len(both.verdict_files()) == 16 < len(server.batches.submitted)
    assert both.stored_cost() == pytest.approx(server.bill)


def test_an_over_long_input_in_a_batch_is_not_submitted_again(both, server):
    both.dataset(items=12)
    server.batches.outcome = lambda call: "too long" if call.source == "d source 7" else None
    both.build(batch=True).expect(0, "input too long")
    assert len(server.batches.created) == 2


def test_a_batch_reserves_its_worst_case_and_goes_in_rounds_under_a_cap(both, server):
    both.build(code=1, batch=True, max_cost_usd=0.006).expect(1, "cost cap")
    assert 0 < server.bill <= 0.006 and all(len(batch.results) == 1 for batch in server.batches.created)
    both.build(batch=True, max_cost_usd=0.02)
    assert len(server.batches.submitted) == 16


@pytest.mark.parametrize("step", ["uploaded", "creating", "created", "polled", "fetched"])
def test_a_failure_at_any_step_submits_nothing_twice(both, server, step):
    seen = Counter()

    def fail_twice(now):
        seen[now] += 1
        return refuse(500) if now == step and seen[now] <= 2 else None

    server.batches.on = fail_twice
    both.build(batch=True)
    assert len(server.batches.submitted) == len(both.verdict_files()) == 16 and both.ledger_cost() == 0


@pytest.mark.parametrize(("step", "nth"), [("uploaded", 1), ("created", 1), ("created", 2), ("fetched", 2)])
def test_a_kill_at_any_step_submits_nothing_twice(both, server, step, nth):
    seen = Counter()

    def kill(now):
        seen[now] += 1
        if (now, seen[now]) == (step, nth):
            os.killpg(process.pid, signal.SIGKILL)

    server.batches.on = kill
    process = both.start("judged_runs", batch="true")
    assert both.finish(process).code == -signal.SIGKILL
    both.build(batch=True)
    assert len(server.batches.submitted) == len(both.verdict_files()) == 16 and both.ledger_cost() == 0


def test_an_unlabelled_batch_is_not_resubmitted_while_it_might_be_ours(both, server):
    server.batches.ended = False
    server.batches.on = lambda step: refuse(500) if step == "created" else None
    for _ in range(2):
        both.build(code=1, batch=True, batch_wait=False).expect(1, "waiting in the batches")
    server.batches.ended = True
    both.build(batch=True)
    assert len(server.batches.submitted) == 16


def test_a_server_without_batches_says_what_to_do(both, server):
    server.batches.on = lambda step: refuse(404)
    both.build(code=1, batch=True).expect(1, "batch: false")
    both.configure(lab={"batch": False})
    both.build(batch=True)
    assert len(server.calls) == 16 and both.ledger_cost() == 0


def test_an_open_batch_survives_a_fresh_checkout_and_the_first_release_s_record_is_read(both, server, tmp_path):
    server.batches.ended = False
    server.batches.results_url = f"{server.url}/elsewhere"
    both.build(code=1, batch=True, batch_wait=False).expect(1, "commit data/judge-verdicts/batches/")
    fresh = both.clone(tmp_path / "fresh")
    fresh.build(preview=True).expect(0, "16 calls wait in open batches")
    fresh.build(code=1).expect(1, "waiting in the batches")
    for path in list(both.root.glob("data/judge-verdicts/batches/*")):
        record = {key: value for key, value in json.loads(path.read_text()).items() if key != "quota"}
        record["requests"] = {key: entry[:4] for key, entry in record["requests"].items()}
        both.write(f".rejudge/batches/{path.stem}.json", record)
        path.unlink()
    server.batches.ended = True
    for study in (fresh, both):
        study.build()
        assert study.stored_cost() == pytest.approx(server.bill) and study.ledger_cost() == 0
    assert (len(server.batches.submitted), server.calls) == (16, []) and not list(both.root.rglob("batch-*"))
    assert [path.name for path in fresh.verdict_files()] == [path.name for path in both.verdict_files()]


@pytest.mark.parametrize("wait", [True, False])
def test_a_batch_over_the_quota_is_split_and_sent_in_turn(both, server, wait):
    server.batches.quota = 3
    results = []
    while len(results) < 9 and (not results or results[-1].code):
        results.append(both.build(code=None, batch=True, batch_wait=wait))
    assert results[-1].code == 0 and any("sent in turn" in result.text for result in results)
    assert len(server.batches.submitted) == 16 and server.calls == [] and both.ledger_cost() == 0
    assert sum(not batch.results for batch in server.batches.created) <= 2


def test_a_limit_that_a_whole_batch_meets_is_not_stored(both, server):
    server.batches.outcome, server.fault = lambda call: "too long", lambda call: refuse(400, "too long")
    both.build(code=1, batch=True).expect(1, "no failure was stored")
    assert both.verdict_files() == []
