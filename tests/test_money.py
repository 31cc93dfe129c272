"""Caps, prices, caching and pacing."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import genai_prices
import pytest
from rejudge.buy.prices import Tariff, charge
from rejudge.inputs.config import load_config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import Judge
from support.server import refuse
from support.study import CLAUDE, LUNA, QWEN

LONG_SOURCE = " and so on" * 800  # 2,000 tokens


def test_stored_cost_is_the_bill_across_a_resume(study, server):
    study.scorer(judges=(LUNA, CLAUDE))
    study.build(code=1, max_cost_usd=0.012).expect(1, "max_cost_usd is $0.0120", "All that was bought is kept", "raise")
    assert 0 < server.bill <= 0.012 and study.results() == {}
    study.build()
    assert len(server.calls) == 16 and study.summary()["cost_usd"] == pytest.approx(server.bill, abs=1e-6)
    assert study.stored_cost() == pytest.approx(server.bill) and study.ledger_cost() == 0


@pytest.mark.parametrize("shards", [1, 3])
def test_the_invocation_cap_holds_across_parallel_jobs(study, server, shards):
    study.dataset(items=40)
    study.scorer("t", mode="pick")
    server.delay = 0.01
    study.snakemake("judged_runs", code=1, env={"EVAL_MAX_COST_USD": "0.04"}, max_cost_usd=9, shards=shards)
    worst_call = 0.009
    assert 0.04 - worst_call < server.bill <= 0.04 and study.stored_cost() == pytest.approx(server.bill)


def test_the_scorer_cap_counts_earlier_invocations_and_stops_in_item_order(study, server):
    study.dataset(items=20)
    study.scorer(mode="pairwise", cost_cap_usd=0.04)
    study.build(preview=True).expect(0, "WARNING: the cap cost_cap_usd")
    study.build(code=1).expect(1, "cost_cap_usd", "data/scorers/s.yaml")
    bought = Counter(int(call.source.split()[-1]) for call in server.take())
    assert server.bill <= 0.04 and sorted(bought) == list(range(len(bought)))
    study.build(code=1)
    assert server.take() == []
    study.scorer(mode="pairwise", cost_cap_usd=1)
    study.build()
    assert {int(call.source.split()[-1]) for call in server.take()} & bought.keys() <= {max(bought)}


def test_a_tight_cap_is_used_up_one_call_at_a_time_rather_than_refused(study, server):
    study.build(max_cost_usd=0.02)  # the worst cases add up to 0.12
    assert len(server.calls) == 16 and server.bill <= 0.02


def test_failures_that_may_be_billed_count_against_both_caps(study, server):
    study.scorer(cost_cap_usd=0.05)
    server.fault = lambda call: "500"
    study.build(code=1).expect(1, "cost cap", "may have been billed")
    assert server.bill <= study.ledger_cost() <= 0.05 and study.verdict_files() == []
    server.fault, _ = lambda call: None, server.take()
    study.build(preview=True).expect(0, "may have been billed")
    study.build(code=1).expect(1, "cost_cap_usd")
    assert server.take() == []


def test_an_unknown_price_is_refused_before_anything_is_bought(study, server):
    study.scorer("a-priced")
    study.scorer(judges=(LUNA, {key: value for key, value in QWEN.items() if key != "price"}))
    study.build(code=2).expect(2, "no price is known for `qwen-x`", "price: {input")
    assert server.calls == []


def test_a_gateway_that_reports_no_cost_for_a_priced_call_does_not_lift_the_cap(study, server):
    server.edit = lambda call, body: body["usage"].update(cost=0)
    study.dataset(items=40)
    study.build(code=1, max_cost_usd=0.02).expect(1, "cost cap")
    assert server.bill <= 0.02 and study.stored_cost() == pytest.approx(server.bill)


def test_a_reply_without_usage_is_charged_its_reservation(study, server):
    server.fault = lambda call: "no usage"
    study.build()
    assert study.summary()["cost_usd"] > 5 * server.bill > 0


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("tokens", [3000, 272_000, 272_001])
@pytest.mark.parametrize(("provider", "model"), [("openai", "gpt-6-luna"), ("anthropic", "claude-sonnet-5-6")])
def test_prices_agree_with_genai_prices(tmp_path, provider, model, tokens, batch):
    tariff = Tariff(Judge("j", provider, model, "f", 100), load_config(Project(tmp_path)).providers[provider], batch)
    usage = genai_prices.Usage(input_tokens=tokens, cache_read_tokens=1000, cache_write_tokens=500, output_tokens=70)
    listed = genai_prices.calc_price(
        usage, model, provider_id=provider, price_context={"processing": "batch"} if batch else None
    )
    ours = charge({"input": tokens, "cache_read": 1000, "cache_write": 500, "output": 70}, tariff.rates(tokens))
    assert ours == pytest.approx(float(listed.total_price))


def bill_of(study, server, where, **settings):
    before = server.bill
    (clone := study.clone(where)).build(**settings)
    assert clone.stored_cost() == pytest.approx(server.bill - before)
    return server.bill - before


def test_caching_halves_a_pairwise_pass_over_long_sources(study, server, tmp_path):
    study.dataset(arms="abcde", padding=LONG_SOURCE)
    study.scorer(mode="pairwise", judges=(LUNA, CLAUDE))
    server.delay = 0.01
    previews = [study.build(preview=True, prompt_cache=on).stdout.split("total")[1].split()[5] for on in (True, False)]
    assert float(previews[0][1:]) < 0.5 * float(previews[1][1:])
    cached, plain = (
        bill_of(study, server, tmp_path / "on"),
        bill_of(study, server, tmp_path / "off", prompt_cache=False),
    )
    assert cached <= 0.5 * plain


def test_a_pass_with_no_reuse_never_pays_to_write_the_cache(study, server, tmp_path):
    study.dataset(items=20, padding=LONG_SOURCE)
    study.scorer(judges=(LUNA, CLAUDE))
    assert bill_of(study, server, tmp_path / "on") <= bill_of(study, server, tmp_path / "off", prompt_cache=False)
    asked = Counter((call.model, call.source) for call in server.calls[:48])
    assert all((len(call.parts) == 2) == (asked[call.model, call.source] > 1) for call in server.calls[:48])


def test_pace_and_concurrency_hold_across_jobs(study, server):
    study.dataset(items=12)
    study.configure(lab={"requests_per_minute": 1200, "concurrency": 2})
    server.delay = 0.12
    study.snakemake("judged_runs", shards=3)
    times = [call.at for call in server.calls]
    assert server.peak <= 2 and len(times) == 32 and times[-1] - times[0] >= 31 * 0.05


def test_tokens_per_minute_space_the_calls(study, server):
    study.configure(lab={"tokens_per_minute": 60 * 700 * 25})  # a call counts about 700 tokens
    study.build()
    assert sum(b.at - a.at for a, b in pairwise(server.calls)) >= 15 * 0.03


def test_concurrency_backs_off_on_429_and_recovers(study, server):
    study.dataset(items=300)
    server.delay, late = 0.01, []

    def limit(call):
        if len(server.answered) < 200:
            return refuse(429, wait_ms=5) if server.busy >= 3 else None
        late.append(server.busy)

    server.fault = limit
    study.build()
    assert len(server.answered) == 720 and len(server.calls) - 720 < 200 and max(late) >= 10


def test_a_large_pairwise_preview_shows_what_sparse_pairs_would_save(study):
    study.dataset(items=60, arms="abcdefghij")
    study.scorer(mode="pairwise")
    study.build(preview=True).expect(0, "pair_fraction: 0.25` would save about 4,860 calls", "up to double")


@pytest.mark.parametrize(
    ("outer", "typed", "written", "holds"),
    [("5", 0.001, 10, "$0.0010, from max_cost_usd"), ("0.002", 3, 10, "$0.0020, from EVAL"), ("5", None, 1, "$1.00")],
)
def test_the_lower_of_two_caps_holds_and_the_preview_says_which(
    study, server, monkeypatch, outer, typed, written, holds
):
    monkeypatch.setenv("EVAL_MAX_COST_USD", outer)
    study.configure(max_cost_usd=written)
    given = {} if typed is None else {"max_cost_usd": typed}
    study.build(preview=True, **given).expect(0, f"The cap is {holds}")
    if typed:
        study.build(code=1, **given).expect(1, "cost cap")
        assert server.calls == []


def test_a_price_that_follows_the_clock_is_reserved_at_its_highest_and_charged_by_the_hour(tmp_path):
    provider = load_config(Project(tmp_path)).providers["deepseek"]
    tariff = Tariff(Judge("j", "deepseek", "deepseek-v4-pro", "f", 100), provider)
    moments = [datetime.now(UTC) + timedelta(hours=hours) for hours in range(0, 168, 5)]
    usage = genai_prices.Usage(input_tokens=1, output_tokens=0)
    listed = [
        genai_prices.calc_price(usage, "deepseek-v4-pro", provider_id="deepseek", genai_request_timestamp=moment)
        for moment in moments
    ]
    rates = [tariff.rates(1, moment.timestamp())["output"] for moment in moments]
    assert rates == [float(found.model_price.output_mtok) for found in listed] and max(rates) == 2 * min(rates)
    assert tariff.find_worst(-200, 10**6) == max(rates)


def test_the_preview_allows_for_thinking_until_stored_replies_show_their_length(study, server):
    def tokens_out():
        (row,) = [
            line.split() for line in study.build(preview=True).stdout.splitlines() if line.split()[1:2] == ["luna"]
        ]
        return int(row[6].replace(",", "")) / int(row[4])

    study.scorer(judges=(LUNA | {"max_tokens": 4000}, QWEN))
    assert tokens_out() > 1000
    server.edit = lambda call, body: body["usage"].update(completion_tokens=300)
    study.build()
    study.arm("d")  # which changes every prompt
    assert tokens_out() == pytest.approx(300, abs=30)
