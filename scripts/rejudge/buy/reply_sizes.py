"""How many tokens a judge's replies will take, its thinking included."""

import json
import re
from itertools import islice

import numpy as np

from rejudge.inputs.scorer import Judge
from rejudge.plan.requests import Request
from rejudge.store.verdicts import Store, Verdict

_SAMPLED = 20
_SEARCHED = 300  # verdicts of other passes
_MOST_THINKING = 2000  # tokens, as a guess
_BYTES_A_TOKEN = 2.1  # of JSON with scores
# New models think unless they are told not to, so the list is of those that do not.
_NO_THINKING = re.compile(
    r"gpt-[34]|claude-3|claude-\w+-4|gemini-(1|2\.0)|llama|mi[sx]tral|gemma-?[23]|granite|phi|qwen-?2|smol"
)


class ReplySizes:
    """By the pass's own stored replies, or else by the judge's in other passes, or else by a guess."""

    def __init__(self, store: Store) -> None:
        self.guessed: dict[Judge, int] = {}  # the thinking that is allowed for without a stored reply to go by
        self.store = store
        self._samples: dict[Judge, list[str]] = {}
        self._estimates: dict[tuple[Judge, int], int] = {}
        self._elsewhere: list[Verdict] | None = None

    def note(self, request: Request) -> None:
        """A request that has a verdict."""
        if len(samples := self._samples.setdefault(request.judge, [])) < _SAMPLED:
            samples.append(request.key)
            self._estimates.clear()

    def estimate(self, request: Request) -> int:
        judge, prompt = request.judge, request.prompt
        if (judge, prompt.size) not in self._estimates:
            usages = [self.store.read(key)[0].usage for key in self._samples.get(judge, ())]
            if own := [usage["output"] for usage in usages if usage and usage["output"]]:
                self.guessed.pop(judge, None)
                tokens = sum(own) / len(own)
            else:
                reply = prompt.question.mode.invent_reply(np.eye(len(prompt.shown), len(prompt.columns)), prompt.shown)
                tokens = len(json.dumps(reply)) / _BYTES_A_TOKEN + self._estimate_thinking(judge)
            self._estimates[judge, prompt.size] = min(round(tokens), judge.max_tokens)
        return self._estimates[judge, prompt.size]

    def _estimate_thinking(self, judge: Judge) -> float:
        if judge.reasoning == "none" or judge.provider == "fake":
            return 0
        if self._elsewhere is None:
            self._elsewhere = list(self.store.read_many(self.store.list_names(list(islice(self.store, _SEARCHED)))))
        unseen = [
            verdict.usage["output"] - len(verdict.reply) / 3
            for verdict in self._elsewhere
            if verdict.usage and verdict.usage["output"]
            if (verdict.asked["model"], verdict.asked["reasoning"]) == (judge.model, judge.reasoning)
        ]
        if unseen:
            return max(sum(unseen) / len(unseen), 0)
        if judge.reasoning is None and _NO_THINKING.search(judge.model.lower()):
            return 0
        self.guessed[judge] = min(judge.max_tokens // 2, _MOST_THINKING)
        return self.guessed[judge]
