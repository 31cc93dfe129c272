"""The built-in metrics that compare an output with its references."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from statistics import fmean

from rejudge.inputs.dataset import Item

Metric = Callable[[str, Item], float]

_ASCII_WORD = re.compile("[a-z0-9]+")  # ROUGE's usual tokens, so that figures match published ones
_ENGLISH = frozenset({"the", "and", "are", "is", "to", "with", "that", "from", "his", "their", "has", "have", "by"})
# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no space between words, so each letter counts as one.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
)


@cache
def _compile_word() -> re.Pattern[str]:
    """A word of any script with its accents, vowel marks and joiners, which `\\w` leaves out."""
    marks = "".join(mark for mark in map(chr, range(0x300, 0x1F000)) if unicodedata.category(mark)[0] == "M")
    letter = rf"[^\W_{_UNSPACED}]"
    return re.compile(rf"{letter}(?:[\u200c\u200d]?(?:{letter}|[{marks}]))*|(?=\w)[{_UNSPACED}][{marks}]*")


@lru_cache(maxsize=256)
def _is_english(reference: str) -> bool:
    """Against English prose, Latin words are cut at accents as published ROUGE cuts them, so that its figures hold.

    The reference decides, so every arm's output is read in the same way.
    """
    return len(_ENGLISH.intersection(reference.lower().split())) > 2


def _split_words(text: str, english: bool) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    words: list[str] = _compile_word().findall(unicodedata.normalize("NFC", text.lower()))
    return [piece for word in words for piece in _ASCII_WORD.findall(word) or [word]] if english else words


@lru_cache(maxsize=256)
def _count_grams(text: str, size: int, english: bool) -> Counter[tuple[str, ...]]:
    tokens = _split_words(text, english)
    return Counter(zip(*(tokens[start:] for start in range(size)), strict=False))


def _rouge_n(size: int, output: str, reference: str) -> float:
    one, other = (_count_grams(text, size, _is_english(reference)) for text in (output, reference))
    shared = sum([min(one[gram], other[gram]) for gram in one.keys() & other.keys()])
    return 2 * shared / max(one.total() + other.total(), 1)


def _rouge_l(output: str, reference: str) -> float:
    """The longest common subsequence, with one bit per token (Hyyrö 2004)."""
    one, other = (_split_words(text, _is_english(reference)) for text in (output, reference))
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
