"""Both SDKs against a server that misbehaves."""

import json
import socket
from collections import Counter

import pytest
from aiohttp import web
from support.server import refuse, truthful
from support.study import CLAUDE, LUNA, QWEN


@pytest.fixture
def both(study):
    study.scorer(judges=(LUNA, CLAUDE))
    return study


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    for module in ("calls", "review"):
        monkeypatch.setattr(f"rejudge.buy.{module}.find_backoff", lambda failures: 0.001)


def test_unset_settings_are_not_sent_and_set_ones_are(both, server):
    both.build()
    bodies = {call.api: call.body for call in server.take()}
    assert bodies["openai"].keys() == {
        "model",
        "messages",
        "max_completion_tokens",
        "response_format",
        "prompt_cache_options",
    }
    assert bodies["anthropic"].keys() == {"model", "messages", "system", "max_tokens", "output_config"}
    assert bodies["openai"]["response_format"]["json_schema"]["strict"] is True
    both.configure(lab={"token_limit_key": "max_tokens"})
    both.scorer(judges=(QWEN | {"temperature": 0, "reasoning": "low"}, CLAUDE | {"reasoning": "high"}))
    both.build()
    bodies = {call.api: call.body for call in server.take()}
    assert [bodies["openai"][key] for key in ("temperature", "reasoning_effort", "max_tokens")] == [0, "low", 400]
    assert bodies["anthropic"]["output_config"]["effort"] == "high"


def test_a_vendor_s_credentials_never_go_to_another_address(study, server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "vendor-secret")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Token: vendor-secret")
    study.scorer(judges=(LUNA | {"provider": "openai"}, QWEN, CLAUDE))
    study.build(providers={"openai": {"base_url": f"{server.url}/v1"}})
    assert len(server.calls) == 24 and "vendor-secret" not in json.dumps([call.headers for call in server.calls])


def test_a_compressed_answer_is_read(both, server, monkeypatch):
    plain = web.json_response

    def compress(*arguments, **settings):
        (response := plain(*arguments, **settings)).enable_compression(web.ContentCoding.gzip)
        return response

    monkeypatch.setattr(web, "json_response", compress)
    both.build()
    assert both.summary()["calls"] == {"total": 16, "unparsed": 0}
    assert {call.headers["Accept-Encoding"] for call in server.calls} == {"gzip"}


def test_a_redirect_is_not_followed(both, server):
    server.fault = lambda call: web.Response(status=307, headers={"Location": f"{server.url}/v1/messages"})
    both.build(code=1).expect(1, "answered 307")
    assert len(server.calls) <= 6


def test_a_key_is_sent_and_never_written_even_when_the_server_quotes_it(both, server):
    both.configure(lab={"api_key_env": "LAB_KEY"})
    both.build(code=1).expect(1, "LAB_KEY", "is not set")
    assert server.calls == []
    server.fault = lambda call: refuse(401, "Incorrect API key: sk-very-secret")
    result = both.snakemake("judged_runs", code=1, env={"LAB_KEY": "sk-very-secret"}).expect(1, "401", "Check the key")
    assert 0 < len(server.calls) <= 6 and all("sk-very-secret" in str(call.headers) for call in server.calls)
    files = [path for path in both.root.rglob("*") if path.is_file()]
    assert "sk-very-secret" not in result.text and not any(b"sk-very-secret" in path.read_bytes() for path in files)


def test_a_new_key_address_or_price_buys_nothing(both, server, monkeypatch):
    both.build()
    server.take()
    monkeypatch.setenv("NEW_KEY", "another")
    both.configure(lab={"api_key_env": "NEW_KEY", "base_url": f"{server.url}/moved"})
    both.scorer("renamed", judges=(LUNA | {"name": "l2", "price": {"input": 9, "output": 9}}, CLAUDE), cost_cap_usd=0)
    both.build()
    assert server.calls == [] and both.summary("renamed")["cost_usd"] == both.summary()["cost_usd"]


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        ((400, "Unsupported parameter: temperature"), "Unsupported parameter"),
        ((404, "no such model"), "base_url"),
        ((429, "You exceeded your quota", "insufficient_quota"), "Add credit"),
        ((402, "Pay up"), "Add credit"),
        ((429, "Come back tomorrow", "rate_limit_error", 10**7), "wait of 10,000 s"),
    ],
)
def test_a_refusal_stops_at_once_and_says_why(both, server, response, advice):
    server.fault = lambda call: refuse(*response)
    both.build(code=1).expect(1, advice)
    assert len(server.calls) <= (24 if response[0] in (400, 404) else 6)  # those might be the first items' own
    assert both.verdict_files() == [] and both.ledger_cost() == 0


@pytest.mark.parametrize("fault", [429, 529, 503, "500", "error200", "html", "drop", "half"])
def test_five_transient_failures_in_a_row_are_survived_and_accounted_for(both, server, fault):
    tries = Counter()

    def fail(call):
        tries[call.model, call.user] += 1
        return None if tries[call.model, call.user] > 5 else refuse(fault) if isinstance(fault, int) else fault

    server.fault = fail
    both.build()
    assert len(both.verdict_files()) == 16 and both.summary()["calls"]["unparsed"] == 0
    assert both.stored_cost() + both.ledger_cost() >= server.bill - 1e-9
    assert (both.ledger_cost() == 0) == (fault in (429, 529))


@pytest.mark.parametrize("status", [429, 500])
def test_retries_are_bounded_and_the_run_resumes(both, server, status):
    server.fault = lambda call: refuse(status)
    both.build(code=1).expect(1, "kept failing", "the same command")
    assert 8 <= len(server.take()) <= 8 * 8 and both.verdict_files() == []
    server.fault = lambda call: None
    both.build()
    assert len(server.calls) == 16


def test_a_silent_server_meets_the_deadline(both, server):
    both.configure(lab={"timeout_seconds": 0.2})
    server.fault = lambda call: "silent"
    both.build(code=1).expect(1, "no answer in 0.2 s")
    assert len(server.calls) <= 18 and both.ledger_cost() >= server.bill


def test_a_server_that_is_down_costs_nothing(both):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        both.configure(lab={"base_url": f"http://127.0.0.1:{unused.getsockname()[1]}"})
        both.build(code=1).expect(1, "cannot be reached")
    assert both.ledger_cost() == 0


def test_an_over_long_input_is_named_and_the_rest_go_on(both, server, tmp_path):
    both.dataset(items=12)
    messages = {"openai": "This model's maximum context length is 8192 tokens", "anthropic": "prompt is too long"}
    server.fault = lambda call: refuse(400, messages[call.api]) if call.source == "d source 7" else None
    both.build().expect(0, "input too long", "i007")
    assert both.summary()["items"] == {"total": 12, "scored": 11} and both.stored_cost() == pytest.approx(server.bill)
    both.clone(tmp_path / "clone").build(no_calls=True)


@pytest.mark.parametrize(("model", "finish"), [("gpt-6-luna", "length"), ("claude-sonnet-5-6", "max_tokens")])
def test_a_low_token_limit_stops_that_judge_after_a_few_calls(both, server, model, finish):
    both.dataset(items=60)
    server.judge = lambda call: ('{"1": {"qual', finish) if call.model == model else truthful(call)
    both.build(code=1).expect(1, "truncated", "Raise `max_tokens`")
    calls = Counter(call.model == model for call in server.calls)
    assert 5 <= calls[True] <= 7 and calls[False] == 72


def test_a_judge_that_only_writes_prose_is_stopped(both, server):
    both.dataset(items=200)
    server.judge = lambda call: "I would say 4." if call.api == "openai" else truthful(call)
    both.build(code=1).expect(1, "100 replies running were unparsed (not JSON)")
    assert sum(call.api == "openai" for call in server.calls) <= 116


def test_a_refusal_is_retried_only_on_request_and_both_attempts_stay(both, server):
    server.judge = lambda call: (
        ("", "refusal") if call.api == "anthropic" and call.source.endswith("2") else truthful(call)
    )
    both.build(code=1).expect(1, "5 of 6 items", "judge `claude`", "refused", "i002", "retry_unparsed")
    refused = sum(call.api == "anthropic" and call.source.endswith("2") for call in server.take())
    both.build(code=1)
    assert server.calls == [] and both.results() == {}
    server.judge = truthful
    both.snakemake("judged_runs", retry_unparsed="true")
    assert len(server.take()) == refused and len(both.verdict_files()) == 16 + refused
    assert both.summary()["calls"] == {"total": 16, "unparsed": 0}
    assert both.summary()["cost_usd"] == pytest.approx(server.bill, abs=1e-6)


def test_forcing_a_build_does_not_repeat_an_earlier_retry(both, server):
    both.dataset(items=12)
    server.judge = lambda call: "no" if call.source.endswith(" 3") else truthful(call)
    both.build()
    both.build(retry_unparsed=True)
    server.take()
    both.snakemake("judged_runs", "--forceall")
    assert server.calls == []
