"""Clouds, gateways, proxies, and `rejudge doctor`."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from rejudge.errors import InputError
from rejudge.inputs.config import load_config
from rejudge.inputs.families import find_family
from rejudge.inputs.project import Project
from support.server import Server, refuse, truthful
from support.study import CLAUDE, LUNA, QWEN, ROOT

IS_ISOLATED = os.environ.get("REJUDGE_TEST_ISOLATED")
_LOOPBACK_UP = "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH14x', b'lo', 0x41))"
isolated = pytest.mark.skipif(not IS_ISOLATED, reason="another test runs it, where there is only loopback")


@pytest.mark.skipif(bool(IS_ISOLATED), reason="it is what starts the isolated tests")
def test_the_clouds_where_there_is_only_loopback():
    """Cloud SDKs look for credentials at other addresses."""
    if subprocess.run("unshare -rn true", shell=True, capture_output=True).returncode:
        pytest.skip("no network namespace can be made here")
    script = f'"$0" -c "{_LOOPBACK_UP}" && exec "$0" -m pytest -n0 -q -p no:cacheprovider -k isolated "$1"'
    command = ["unshare", "-rn", "sh", "-c", script, sys.executable, __file__]
    ran = subprocess.run(command, cwd=ROOT, env=os.environ | {"REJUDGE_TEST_ISOLATED": "1"}, capture_output=True)
    assert ran.returncode == 0 and b"2 passed" in ran.stdout, ran.stdout.decode()


def use_clouds(study, server, **vertex):
    clouds = {
        "azure": {"base_url": server.url},
        "foundry": {"base_url": server.url},
        "bedrock": {"base_url": server.url, "region": "us-east-1"},
        "vertex": {"base_url": f"{server.url}/v1", "region": "global", "project": "p", **vertex},
    }
    models = {"azure": "gpt-6-luna", "bedrock": "us.anthropic.claude-sonnet-5-6"}
    named = [{"name": name, "provider": name, "model": models.get(name, "claude-sonnet-5-6")} for name in clouds]
    study.configure(providers=clouds)
    study.scorer(judges=[judge | {"family": find_family(judge["model"]), "max_tokens": 400} for judge in named])


@isolated
def test_isolated_without_a_key_azure_signs_in_and_the_others_say_what_is_missing(study, server, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(study.root))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(study.root / "absent.json"))
    entra = SimpleNamespace(DefaultAzureCredential=object, get_bearer_token_provider=lambda _, scope: lambda: scope)
    monkeypatch.setitem(sys.modules, "azure.identity", entra)
    use_clouds(study, server)
    assert study.rejudge("doctor", code=1).stdout.count("FAILED key") == 2
    scopes = {"Bearer https://cognitiveservices.azure.com/.default", "Bearer https://ai.azure.com/.default"}
    assert {call.headers["Authorization"] for call in server.calls} == scopes


@isolated
def test_isolated_each_cloud_gets_its_own_address_body_and_credentials(study, server, monkeypatch):
    pytest.importorskip("boto3")
    keys = ("AZURE_OPENAI_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "TOKEN")
    for name in (*keys, "ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, f"dummy-{name}")
    use_clouds(study, server, api_key_env="TOKEN")
    study.build()
    calls = {call.path: call for call in server.calls}
    azure, foundry = calls["/openai/deployments/gpt-6-luna/chat/completions"], calls["/anthropic/v1/messages"]
    bedrock = calls["/model/us.anthropic.claude-sonnet-5-6/invoke"]
    vertex = calls["/v1/projects/p/locations/global/publishers/anthropic/models/claude-sonnet-5-6:rawPredict"]
    assert (azure.headers["api-key"], foundry.headers["api-key"]) == (f"dummy-{keys[0]}", f"dummy-{keys[1]}")
    assert bedrock.headers["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=dummy-AWS_ACCESS_KEY_ID/")
    assert vertex.headers["Authorization"] == "Bearer dummy-TOKEN"
    assert all("anthropic_version" in call.body and "model" not in call.body for call in (bedrock, vertex))
    sent = json.dumps([call.headers for call in server.calls])
    assert "dummy-ANTHROPIC_API_KEY" not in sent and "dummy-OPENAI_API_KEY" not in sent
    assert study.summary()["calls"] == {"total": 32, "unparsed": 0}


@pytest.mark.parametrize(
    ("given", "api"),
    [
        ({"api": "Anthropic", "base_url": "http://gpu"}, "anthropic"),
        ({"api": "openai", "base_url": "http://gpu:8000/v1"}, "openai"),
        ({"api": "openai", "base_url": "http://gpu:11434/v1/"}, "ollama"),
    ],
)
def test_a_provider_s_protocol_is_read_in_any_case_and_ollama_is_known_by_its_port(tmp_path, given, api):
    provider = load_config(Project(tmp_path), {"providers": {"lab": given}}).providers["lab"]
    assert (provider.api, provider.batch) == (api, api != "ollama")


@pytest.mark.parametrize(("api", "words"), [("opnai", "`api: opnai`"), ("fake", "one of openai, "), (None, "no `api`")])
def test_an_unknown_protocol_is_refused(tmp_path, api, words):
    with pytest.raises(InputError, match=words):
        load_config(Project(tmp_path), {"providers": {"lab": {"api": api, "base_url": "http://gpu/v1"}}})


def test_headers_come_from_the_environment_and_reach_no_file(study, server, monkeypatch):
    study.configure(lab={"headers": {"X-Team": "TEAM", "X-Gate": "Bearer ${GATE}"}})
    monkeypatch.setenv("TEAM", "evals")
    study.build(code=None).expect(None, "X-Gate", "GATE, which is not set")
    monkeypatch.setenv("GATE", "gate-secret")
    study.dataset(items=12)
    server.fault = lambda call: refuse(403, "gate-secret may not") if call.source.endswith(" 3") else None
    text = study.build().expect(0, "[key] may not").text
    assert {(call.headers["x-team"], call.headers["x-gate"]) for call in server.calls} == {
        ("evals", "Bearer gate-secret")
    }
    files = [path for path in study.root.rglob("*") if path.is_file()]
    assert "gate-secret" not in text and not any(b"gate-secret" in path.read_bytes() for path in files)
    study.configure(lab={"headers": {"X-Gate": "Bearer sk-pasted"}})
    assert "sk-pasted" not in study.rejudge("doctor", code=2).expect(2, "X-Gate").text


def test_loopback_bypasses_a_proxy_whose_407_is_not_billed(study, server, monkeypatch):
    proxy = Server()
    proxy.fault = lambda call: refuse(407, "who are you")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    study.scorer(judges=(LUNA, CLAUDE))
    try:
        study.build()
        assert proxy.calls == []
        study.dataset(items=7)
        monkeypatch.setattr("rejudge.inputs.providers.Provider.is_local", False)
        study.build(code=1).expect(1, "407", "NO_PROXY")
    finally:
        proxy.close()
    assert proxy.calls and study.ledger_cost() == 0


def test_a_missing_certificate_file_is_named(study, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(study.root / "absent.pem"))
    study.build(code=None).expect(None, "SSL_CERT_FILE")


def test_openrouter_gets_what_it_needs_and_its_cost_wins(study, server):
    study.dataset(padding=" and so on" * 800)
    routed = CLAUDE | {"provider": "openrouter", "model": "anthropic/claude-sonnet-5.6"}
    study.scorer(mode="pairwise", judges=(routed, LUNA | {"provider": "openai"}))
    server.edit = lambda call, body: body["usage"].update(cost=0.003)
    study.build(providers={name: {"base_url": f"{server.url}/v1"} for name in ("openrouter", "openai")})
    calls = {call.model: call for call in server.calls}
    assert "max_tokens" in calls[routed["model"]].body and "cache_control" in calls[routed["model"]].parts[0]
    assert calls[LUNA["model"]].body["store"] is False
    assert study.summary()["cost_usd"] == pytest.approx(0.003 * len(server.calls))


def test_a_limit_s_name_is_changed_where_it_is_rejected_or_ignored(study, server):
    study.dataset(items=20)
    wrong = lambda call: "max_completion_tokens" in call.body  # noqa: E731
    server.fault = lambda c: refuse(422, "extra: max_completion_tokens") if wrong(c) and c.model == "qwen-x" else None
    server.edit = lambda call, body: body["usage"].update({"completion_tokens": 900} if wrong(call) else {})
    study.build()
    assert sum(map(wrong, server.calls)) <= 6 and study.summary()["calls"]["unparsed"] == 0


def test_doctor_prints_a_line_for_each_check(study, server):
    study.scorer(judges=(LUNA, CLAUDE))
    server.judge = lambda call: ("{", "length") if call.limit < 20 else truthful(call)
    lines = study.rejudge("doctor").stdout.splitlines()
    subjects = ["key", "address", "model", "token limit", "structured output", "thinking", "usage", "price"]
    assert [line[9:26].strip() for line in lines if line.startswith("  ok")] == 2 * subjects
    assert len(server.take()) == 4 and study.verdict_files() == [] and study.ledger_cost() == 0
    study.rejudge("doctor", "--max-cost-usd", "0", code=1).expect(1, "cost cap")
    assert server.calls == []


@pytest.mark.parametrize(
    ("fault", "judge", "line", "setting"),
    [
        (lambda call: refuse(401), truthful, "FAILED key", "api_key_env"),
        (lambda call: refuse(404, "no such model"), truthful, "FAILED model", "`model`"),
        (lambda call: refuse(404, "Not Found"), truthful, "FAILED address", "base_url"),
        (
            lambda call: None,
            lambda call: truthful(call) | {"reason": "so " * 50},
            "FAILED token limit",
            "token_limit_key` to max_tokens",
        ),
        (lambda call: refuse(400) if call.schema else None, truthful, "note   structured", "structured_output"),
        (lambda call: None, lambda call: ("", "length"), "FAILED thinking", "max_tokens"),
    ],
)
def test_doctor_names_the_setting_that_fixes_a_failure(study, server, fault, judge, line, setting):
    server.fault, server.judge = fault, judge
    lines = study.rejudge("doctor", code=int("FAILED" in line)).stdout.splitlines()
    assert any(line in each and setting in each for each in lines)


def test_a_price_is_not_taken_from_another_host_s_list(study, server):
    unpriced = {key: value for key, value in QWEN.items() if key != "price"}
    for model in ("gpt-oss-120b", "gpt-6-sol"):
        study.scorer(judges=(LUNA, unpriced | {"model": model}))
        study.build(code=2).expect(2, f"no price is known for `{model}`", "providers.lab.prices")
    study.scorer(judges=(LUNA, unpriced | {"model": "gpt-6-luna", "max_tokens": 300}))
    study.configure(lab={"prices": "openai"})
    study.build(preview=True)


@pytest.mark.parametrize(
    "names",
    [("devstral-2", "pixtral-large", "mistral-small"), ("phi4", "phi-4"), ("amazon.nova-pro", "us.amazon.nova-lite")],
)
def test_one_vendor_s_models_are_one_family(names):
    assert len(set(map(find_family, names))) == 1
