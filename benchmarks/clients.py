"""The other ways to make N calls of about 3 KB: `python clients.py bare|curator|api URL N`."""

import asyncio
import sys

NAME, URL, COUNT = sys.argv[1], sys.argv[2], int(sys.argv[3])
PROMPTS = [f"{n} " + "Which of these two summaries reads well? " * 73 for n in range(COUNT)]


async def run_bare() -> None:
    import openai

    slots = asyncio.Semaphore(64)
    async with openai.AsyncOpenAI(base_url=URL, api_key="none", http_client=openai.DefaultAioHttpClient()) as client:

        async def call(prompt: str) -> None:
            async with slots:
                await client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}])

        await asyncio.gather(*map(call, PROMPTS))


def run_curator() -> None:
    from bespokelabs import curator

    class Judge(curator.LLM):
        def prompt(self, row):
            return row["prompt"]

        def parse(self, row, response):
            return {"reply": response}

    limits = {"max_concurrent_requests": 64, "max_requests_per_minute": 10**8, "max_tokens_per_minute": 10**11}
    judge = Judge(
        model_name="gpt-4o-mini", backend="openai", backend_params={"base_url": URL, "api_key": "none", **limits}
    )
    judge([{"prompt": prompt} for prompt in PROMPTS])


async def run_api() -> None:
    from rejudge import Case, LlmJudge, Rubric

    rubric = Rubric("quality", 1, "Is it good?", {n: f"level {n}" for n in range(1, 6)})
    provider = {"name": "lab", "api": "openai", "base_url": URL, "concurrency": 64}
    judge = LlmJudge(provider, model="m", rubric=rubric, price={"input": 0, "output": 0})
    await judge.calibrate(Case(str(n), prompt[:2200], label=1 + n % 5) for n, prompt in enumerate(PROMPTS))


if NAME == "curator":
    run_curator()
else:
    asyncio.run({"bare": run_bare, "api": run_api}[NAME]())
