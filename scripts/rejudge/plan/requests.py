"""A request is what was asked. Its hash is the address of its verdicts."""

from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from rejudge.hashing import canonical
from rejudge.inputs.documents import Document
from rejudge.inputs.scorer import Judge
from rejudge.plan.prompts import Prompt


class Request(NamedTuple):
    key: str  # the hash of `asked()`
    judge: Judge
    prompt: Prompt
    repeat: int

    def asked(self) -> Document:
        return describe_request(self.judge, self.prompt.digest, self.repeat)


def build_request(judge: Judge, prompt: Prompt, repeat: int = 0) -> Request:
    return prepare_requests(judge, repeat)(prompt)


def describe_request(judge: Judge, prompt: str, repeat: int) -> Document:
    return judge.settings() | {"prompt": prompt, "repeat": repeat}


@lru_cache(maxsize=1024)
def prepare_requests(judge: Judge, repeat: int) -> Callable[[Prompt], Request]:
    """The canonical JSON around the prompt's hash is made once, rather than for each call."""
    before, key, after = canonical(describe_request(judge, "", repeat)).decode().partition(',"prompt":"')
    before += key

    def build(prompt: Prompt) -> Request:
        return Request(sha256(f"{before}{prompt.digest}{after}".encode()).hexdigest()[:32], judge, prompt, repeat)

    return build
