"""Both vendors' Batch APIs, for the loopback server."""

import json
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from aiohttp import web


@dataclass
class Batch:
    id: str
    api: str
    results: list  # of custom id, and a body or the name of a failure
    metadata: dict | None
    created: float


class BatchApi:
    """A batch is worked and billed when it is created. It shows as ended while `ended` is true.

    `outcome(call)` may give "expired", "errored", "too long" or "absent". `on(step)` runs at each step, and may
    give a response in place of the usual one.
    """

    def __init__(self, server, call_type):
        self.server, self.call_type = server, call_type
        self.created, self.submitted, self.files = [], [], {}
        self.ended = True
        self.quota = None  # the most calls that OpenAI's queue holds
        self.results_url = None
        self.queued = {}
        self.outcome = lambda call: None
        self.on = lambda step: None

    def routes(self):
        return [
            web.post("/v1/files", self._upload),
            web.get("/v1/files/{id}/content", self._results),
            web.get("/v1/messages/batches/{id}/results", self._results),
            *(
                route
                for base in ("/v1/batches", "/v1/messages/batches")
                for route in (
                    web.post(base, self._create),
                    web.get(base, self._list),
                    web.get(base + "/{id}", self._get),
                )
            ),
        ]

    def _answer(self, step, response):
        instead = self.on(step)
        return response if instead is None else instead

    async def _upload(self, request):
        self.files[name := f"file-{len(self.files)}"] = (await request.post())["file"].file.read()
        return self._answer("uploaded", web.json_response({"id": name, "object": "file"}))

    async def _create(self, request):
        body, api = await request.json(), "anthropic" if "messages" in request.path else "openai"
        if (instead := self.on("creating")) is not None:
            return instead
        lines = body.get("requests") or [json.loads(line) for line in self.files[body["input_file_id"]].splitlines()]
        assert len({line["custom_id"] for line in lines}) == len(lines)
        results = []
        if api == "openai" and self.quota and sum(self.queued.values()) + len(lines) > self.quota:
            lines = []
        self.queued[f"batch_{len(self.created)}"] = len(lines) * (api == "openai")
        for line in reversed(lines):  # results come in any order
            assert re.fullmatch(r"[\w-]{1,64}", line["custom_id"])
            self.submitted.append(call := self.call_type(api, line.get("params") or line["body"]))
            results.append((line["custom_id"], self.outcome(call) or self.server.complete(call, 0.5)[0]))
        self.created.append(
            batch := Batch(f"batch_{len(self.created)}", api, results, body.get("metadata"), time.time())
        )
        return self._answer("created", web.json_response(self._describe(batch)))

    def _describe(self, batch):
        if not batch.results:
            error = {"code": "token_limit_exceeded", "line": None, "message": "Enqueued token limit reached."}
            return {"id": batch.id, "status": "failed", "created_at": int(batch.created), "errors": {"data": [error]}}
        if batch.api == "openai":
            ending = "expired" if any(result == "expired" for _, result in batch.results) else "completed"
            files = {"output_file_id": f"{batch.id}.out", "error_file_id": f"{batch.id}.err"} if self.ended else {}
            status = ending if self.ended else "in_progress"
            return {
                "id": batch.id,
                "status": status,
                "created_at": int(batch.created),
                "metadata": batch.metadata,
                **files,
            }
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        return {
            "id": batch.id,
            "processing_status": "ended" if self.ended else "in_progress",
            "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat(),
            "request_counts": counts | {"succeeded" if self.ended else "processing": len(batch.results)},
            "results_url": self.results_url,
        }

    def _find(self, request):
        return self.created[int(re.search(r"\d+", request.match_info["id"])[0])]

    async def _list(self, request):
        api = "anthropic" if "messages" in request.path else "openai"
        batches = [self._describe(batch) for batch in reversed(self.created) if batch.api == api]
        return web.json_response({"data": [] if "after" in request.query else batches, "has_more": False})

    async def _get(self, request):
        return self._answer("polled", web.json_response(self._describe(self._find(request))))

    async def _results(self, request):
        batch, wanted = self._find(request), request.match_info["id"].partition(".")[2]
        self.queued.pop(batch.id, None)
        lines = [
            {"custom_id": custom_id, **(_openai_result if batch.api == "openai" else _anthropic_result)(result)}
            for custom_id, result in batch.results
            if result != "absent" and wanted in ("", "err" if isinstance(result, str) else "out")
        ]
        return self._answer("fetched", web.Response(text="".join(json.dumps(line) + "\n" for line in lines)))


def _openai_result(result):
    if result == "expired":
        return {"response": None, "error": {"code": "batch_expired", "message": "It expired."}}
    if isinstance(result, str):
        code = "context_length_exceeded" if result == "too long" else "server_error"
        return {"response": {"status_code": 400 if result == "too long" else 500, "body": {"error": {"code": code}}}}
    return {"response": {"status_code": 200, "body": result}, "error": None}


def _anthropic_result(result):
    if result == "expired":
        return {"result": {"type": "expired"}}
    if isinstance(result, str):
        kind = "invalid_request_error" if result == "too long" else "api_error"
        return {
            "result": {
                "type": "errored",
                "error": {"type": "error", "error": {"type": kind, "message": f"prompt is {result}"}},
            }
        }
    return {"result": {"type": "succeeded", "message": result}}
