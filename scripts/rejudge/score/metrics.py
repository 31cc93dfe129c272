"""The built-in metrics that compare an output with its references."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from statistics import fmean

from rejudge.inputs.dataset import Item

Metric = Callable[[str, Item], float]

# ROUGE's usual [a-z0-9]+, so that figures match published ones. It would give other scripts no tokens at all, so
# Chinese and Japanese are split by character and the rest by word.
_TOKEN = re.compile(r"[a-z0-9]+|[\u3040-\u30ff\u4e00-\u9fff]|[^\W\x00-\u036f\u3040-\u30ff\u4e00-\u9fff]+")


@lru_cache(maxsize=256)
def _count_grams(text: str, size: int) -> Counter[tuple[str, ...]]:
    tokens = _TOKEN.findall(text.lower())
    return Counter(zip(*(tokens[start:] for start in range(size)), strict=False))


def _rouge_n(size: int, output: str, reference: str) -> float:
    one, other = _count_grams(output, size), _count_grams(reference, size)
    shared = sum([min(one[gram], other[gram]) for gram in one.keys() & other.keys()])
    return 2 * shared / max(one.total() + other.total(), 1)


def _rouge_l(output: str, reference: str) -> float:
    """The longest common subsequence, with one bit per token (Hyyrö 2004)."""
    one, other = _TOKEN.findall(output.lower()), _TOKEN.findall(reference.lower())
    places: Counter[str] = Counter()
    for place, token in enumerate(one):
        places[token] |= 1 << place
    row = full = (1 << len(one)) - 1
    for token in other:
        matched = row & places[token]
        row = ((row + matched) | (row - matched)) & full
    return 2 * (len(one) - row.bit_count()) / max(len(one) + len(other), 1)


def _over_references(compare: Callable[[str, str], float], combine: Callable[[Sequence[float]], float]) -> Metric:
    return lambda output, item: combine([compare(output, reference) for reference in item.references])


WITH_REFERENCES: dict[str, Metric] = {
    "rouge1": _over_references(partial(_rouge_n, 1), fmean),
    "rouge2": _over_references(partial(_rouge_n, 2), fmean),
    "rougel": _over_references(_rouge_l, fmean),
    "exact_match": _over_references(lambda output, reference: output.strip() == reference.strip(), max),
}
