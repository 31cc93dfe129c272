"""A request is what was asked. Its hash is the address of its verdicts."""

from functools import lru_cache
from typing import NamedTuple

from rejudge.hashing import canonical, hash_bytes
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
    before, after = _split_canonical(judge, repeat)
    return Request(hash_bytes(before + prompt.digest.encode() + after, 32), judge, prompt, repeat)


def describe_request(judge: Judge, prompt: str, repeat: int) -> Document:
    return judge.settings() | {"prompt": prompt, "repeat": repeat}


@lru_cache(maxsize=1024)
def _split_canonical(judge: Judge, repeat: int) -> tuple[bytes, bytes]:
    """The canonical JSON around the prompt's hash, so that it is not serialised anew for each call."""
    before, key, after = canonical(describe_request(judge, "", repeat)).partition(b',"prompt":"')
    return before + key, after
