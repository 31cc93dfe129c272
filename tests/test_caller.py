"""How the Python API's calls flow."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from rejudge import Case, LlmJudge, ProviderError, Rubric, SchemaViolationError
from support.server import refuse, truthful
from support.study import PRICE, RUBRIC, wait_for


@pytest.fixture
def judge(empty):
    empty.configure(lab={"timeout_seconds": 20})
    return LlmJudge("lab", model="qwen-x", rubric=Rubric(**RUBRIC), project=empty.root, price=PRICE, max_tokens=400)


def case(number):
    return Case(str(number), f"text {number} q={number % 5 + 1}")


def score_all(judge, numbers):
    async def gather():
        return await asyncio.gather(*(judge.score(case(n)) for n in numbers), return_exceptions=True)

    return asyncio.run(gather())


def test_a_slow_call_holds_up_nobody_who_comes_after_it(judge, server):
    async def race():
        server.delay = 1.5
        slow = asyncio.create_task(judge.score(case(0)))
        await asyncio.to_thread(wait_for, lambda: server.busy)
        server.delay = 0
        quick = [(await judge.score(case(number))).score for number in (1, 2)]
        return quick, slow.done(), (await slow).score

    assert asyncio.run(race()) == ([2, 3], False, 1)


def test_threads_with_loops_of_their_own_share_one_judge_and_buy_once(judge, server, empty):
    server.delay = 0.01
    with ThreadPoolExecutor(6) as threads:
        found = list(threads.map(lambda first: score_all(judge, range(first, first + 20)), range(0, 30, 5)))
    assert all(score.score == int(score.case_id) % 5 + 1 for scores in found for score in scores)
    assert len(server.calls) == 45 and empty.ledger_cost() == 0


def test_a_rejected_case_fails_alone_and_a_cut_off_one_is_asked_again(judge, server):
    server.fault = lambda call: refuse(400, "blocked") if "text 0 " in call.user else None
    server.judge = lambda call: ("", "length") if "text 1 " in call.user and call.limit == 400 else truthful(call)
    rejected, *rest = score_all(judge, range(10))
    assert isinstance(rejected, SchemaViolationError) and "blocked" in str(rejected)
    assert [score.score for score in rest] == [number % 5 + 1 for number in range(1, 10)]


@pytest.mark.parametrize("spares_tiny", [False, True])
def test_a_limit_is_raised_to_every_caller_and_not_stored(judge, server, spares_tiny):
    server.fault = lambda call: None if spares_tiny and "Paris" in call.user else refuse(413, "per minute")
    assert all(isinstance(error, ProviderError) for error in score_all(judge, range(200)))
    assert len(server.take()) < 60
    server.fault = lambda call: None
    assert [score.score for score in score_all(judge, range(5))] == [1, 2, 3, 4, 5]


def test_a_caller_that_gives_up_does_not_wait_for_those_ahead_of_it(judge, server):
    async def give_up():
        server.delay = 0.3
        ahead = asyncio.gather(*(judge.score(case(number)) for number in range(30)))
        await asyncio.sleep(0)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(judge.score(case(99)), 0.05)
        assert not ahead.done()
        await ahead

    asyncio.run(give_up())
    assert len(server.calls) == 30
