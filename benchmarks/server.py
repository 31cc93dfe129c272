"""A loopback server that answers both protocols with next to no work: `python server.py LATENCY_SECONDS`.

It prints its port, and answers `GET /count` with the number of calls so far.
"""

import asyncio
import json
import re
import sys

LATENCY = float(sys.argv[1])
calls = 0


def answer(body: bytes) -> dict:
    lengths = [len(text) + text[-1] for text in re.findall(rb'number=\\"\d+\\">([^<]+)<', body)] or [1, 1]
    if b"CRITERIA (1)" in body:
        return {"verdicts": [{"criterion": 1, "reason": "It fits.", "met": lengths[0] % 3 > 0}]}
    if b"better" in body:
        return {"better": 1 if lengths[0] % 97 > lengths[-1] % 97 else 2}
    if b'\\"best\\"' in body:
        return {"best": [1 + max(range(len(lengths)), key=lambda n: lengths[n] % 97)]}
    if b"evidence" in body:
        return {"score": 1 + lengths[0] % 2, "reason": "It fits.", "evidence": ["a"]}
    return {str(n + 1): {"quality": 1 + length % 5} for n, length in enumerate(lengths)}


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    global calls
    try:
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            size = re.search(rb"(?i)content-length: (\d+)", head)
            body = await reader.readexactly(int(size[1])) if size else b""
            reply: object = calls
            if head.startswith(b"POST"):
                calls += 1
                text = json.dumps(answer(body))
                choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
                usage = {"prompt_tokens": (read := len(body) // 4), "completion_tokens": 9, "total_tokens": read + 9}
                usage |= {"input_tokens": read, "output_tokens": 9}
                reply = {"id": "x", "object": "chat.completion", "created": 1, "model": "m", "usage": usage}
                reply |= {"choices": [choice], "content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
                await asyncio.sleep(LATENCY)
            content = json.dumps(reply).encode()
            writer.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
                % (len(content), content)
            )
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1000)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
