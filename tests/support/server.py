"""A loopback server that speaks both vendors' protocols, counts calls, and bills as the vendors do."""

import asyncio
import json
import re
import threading
import time
from dataclasses import dataclass, field

from aiohttp import web

from support.batch_api import BatchApi

RATES = {"input": 2.0, "cache_read": 0.2, "cache_write": 2.5, "output": 10.0}  # USD per million tokens
CACHEABLE_TOKENS = 1024
PATHS = ("/v1/chat/completions", "/v1/messages", "/api/chat", "/openai/deployments/{model}/chat/completions")
PATHS += ("/model/{model}/invoke", "/v1/projects/{rest:.*}", "/anthropic/v1/messages")


@dataclass
class Call:
    api: str
    body: dict
    headers: dict = field(default_factory=dict)
    path: str = ""
    at: float = field(default_factory=time.monotonic)

    def __post_init__(self):
        self.model = self.body.get("model") or re.search(r"/models?/(.*?)(/invoke|:rawPredict)", self.path)[1]
        self.system = self.body.get("system") or self.body["messages"][0]["content"]
        content = self.body["messages"][-1]["content"]
        self.parts = [{"text": content}] if isinstance(content, str) else content
        self.user = "".join(part["text"] for part in self.parts)
        self.source = re.search(r"<source-(\w{16})>(.*?)</source-\1>", self.user, re.S)[2]
        self.shown = [
            text for _, text in re.findall(r"<candidate-(\w{16}) [^>]*>(.*?)</candidate-\1>", self.user, re.S)
        ]
        given = self.body.get("response_format", {}).get("json_schema") or self.body.get("output_config", {}).get(
            "format"
        )
        self.schema = given["schema"] if given else self.body.get("format")
        limits = (self.body.get(key) for key in ("max_tokens", "max_completion_tokens"))
        self.limit = next(filter(None, limits), self.body.get("options", {}).get("num_predict"))


def answer(call, qualities):
    """The reply of a judge that sees these qualities: one number, or a mapping by dimension, for each output."""
    keys = (
        call.schema["properties"] if call.schema else {"1": {"properties": re.findall(r'"(\w+)": SCORE', call.system)}}
    )
    keys = {"score": {}} if '"score": SCORE' in call.system else keys
    overall = [sum(q.values()) / len(q) if isinstance(q, dict) else q for q in qualities]
    if "score" in keys:
        return {"score": round(overall[0]), "reason": "It fits.", "evidence": [call.shown[0][:10] or "(empty)"]}
    if "best" in keys:
        return {"best": [n + 1 for n, quality in enumerate(overall) if quality == max(overall)]}
    if "better" in keys:
        return {"better": "tie" if overall[0] == overall[1] else 1 if overall[0] > overall[1] else 2}
    return {
        str(n + 1): {name: q[name] if isinstance(q, dict) else q for name in keys["1"]["properties"]}
        for n, q in enumerate(qualities)
    }


def read_quality(text):
    return int(found[1]) if (found := re.search(r"q=(\d)", text)) else 1


def truthful(call):
    """Outputs in these tests state their quality."""
    return answer(call, [read_quality(text) for text in call.shown])


def refuse(status, message="no", kind="error", wait_ms=1):
    headers = {} if wait_ms is None else {"retry-after-ms": str(wait_ms)}
    return web.json_response({"error": {"type": kind, "message": message}}, status=status, headers=headers)


class Server:
    """`judge(call)` gives a reply, or (reply, finish reason). `fault(call)` may give a response, or one of

    "drop", "half", "html", "error200", "silent", "no usage" and "500": each after doing the work, and billing it.
    """

    def __init__(self):
        self.calls, self.answered = [], []
        self.judge, self.fault = truthful, lambda call: None
        self.answering_model = lambda call: call.model
        self.edit = lambda call, body: None  # may change a reply's body in place
        self.delay = self.bill = 0.0
        self.busy = self.peak = 0
        self.batches = BatchApi(self, Call)
        self._cached = set()
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=10**9)
        app.add_routes([web.post(path, self._serve) for path in PATHS])
        app.add_routes(self.batches.routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        for task in asyncio.all_tasks(self._loop):  # calls that were left in silence
            task.cancel()
        self._loop.run_until_complete(asyncio.sleep(0.001))
        self._loop.close()

    def take(self):
        """The calls since the last look."""
        calls, self.calls = self.calls, []
        return calls

    async def _serve(self, request):
        api = {"chat": "ollama", "completions": "openai"}.get(request.path.rpartition("/")[2], "anthropic")
        call = Call(api, await request.json(), dict(request.headers), request.path)
        self.calls.append(call)
        if isinstance(fault := self.fault(call), web.Response):
            return fault
        body, prefix = self.complete(call)
        self.busy += 1
        self.peak = max(self.peak, self.busy)
        try:
            await asyncio.sleep(30 if fault == "silent" else self.delay)
        finally:
            self.busy -= 1
        self._cached.add(prefix)  # readable only once the first reply has begun
        if fault in ("drop", "half"):
            if fault == "half":
                request.transport.write(b'HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n{"choices": [')
            request.transport.close()
        if fault == "no usage":
            del body["usage"]
        failures = {"html": web.Response(text="<html>Gateway</html>"), "error200": refuse(200), "500": refuse(500)}
        return failures[fault] if fault in failures else web.json_response(body)

    def complete(self, call, discount=1.0):
        """Do the work and bill it."""
        reply = self.judge(call)
        reply, finish = reply if isinstance(reply, tuple) else (reply, None)
        text = reply if isinstance(reply, str) else json.dumps(reply)
        total, output = len((call.system + call.user).encode()) // 4, len(text) // 3
        prefix = self._find_prefix(call)
        cached = len(prefix[2].encode()) // 4 if prefix else 0
        cached *= cached >= CACHEABLE_TOKENS
        read, written = (cached, 0) if prefix in self._cached else (0, cached)
        tokens = {"input": total - cached, "cache_read": read, "cache_write": written, "output": output}
        self.bill += discount * sum(RATES[kind] * count for kind, count in tokens.items()) / 1e6
        self.answered.append(call)
        body = {"id": "x", "model": self.answering_model(call)}
        if call.api == "anthropic":
            usage = {"input_tokens": total - cached, "output_tokens": output}
            usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
            content = [{"type": "thinking", "thinking": "{}", "signature": ""}, {"type": "text", "text": text}]
            body |= {"type": "message", "role": "assistant", "content": content, "stop_reason": finish or "end_turn"}
        else:
            usage = {"prompt_tokens": total, "completion_tokens": output, "total_tokens": total + output}
            usage["prompt_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
            body["choices"] = [{"message": {"role": "assistant", "content": text}, "finish_reason": finish or "stop"}]
        body["usage"] = usage
        if call.api == "ollama":
            body = {"model": body["model"], "message": body["choices"][0]["message"], "done_reason": finish or "stop"}
            body |= {"prompt_eval_count": total, "eval_count": output}
        self.edit(call, body)
        return body, prefix

    def _find_prefix(self, call):
        """What the call caches: up to its mark or, for GPT-6 left to its default, the whole prompt."""
        if call.parts[0].keys() & {"cache_control", "prompt_cache_breakpoint"}:
            return call.model, json.dumps(call.schema), call.system + call.parts[0]["text"]
        if call.model.startswith("gpt-6") and call.body.get("prompt_cache_options") != {"mode": "explicit"}:
            return call.model, json.dumps(call.schema), call.system + call.user
        return None
