"""Code scorers: metrics that need no model."""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from numbers import Real
from statistics import fmean
from types import ModuleType

import numpy as np

from rejudge.errors import InputError, name_some
from rejudge.inputs.dataset import Item
from rejudge.inputs.scorer import CodeScorer
from rejudge.plan.judging_set import JudgingSet
from rejudge.stats.resampling import Floats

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


_WITH_REFERENCES: dict[str, Metric] = {
    "rouge1": _over_references(partial(_rouge_n, 1), fmean),
    "rouge2": _over_references(partial(_rouge_n, 2), fmean),
    "rougel": _over_references(_rouge_l, fmean),
    "exact_match": _over_references(lambda output, reference: output.strip() == reference.strip(), max),
}


def load_metric(scorer: CodeScorer, items: Sequence[Item]) -> Metric:
    if scorer.source is not None:
        module = sys.modules["rejudge_own_metric"] = ModuleType("rejudge_own_metric")
        try:
            exec(compile(scorer.source, "<function>", "exec", dont_inherit=True), vars(module))
            function: Metric = getattr(module, scorer.metric)
        except Exception as error:
            raise InputError(f"{scorer.path}: `function` cannot be loaded ({error!r}). Correct it.") from None
        return function
    if scorer.metric == "length":
        return lambda output, _: len(output.split())
    if bare := [item.item_id for item in items if not item.references]:
        raise InputError(
            f"{scorer.path}: {scorer.metric} needs `references`, and the items {name_some(bare)} have none. Add them."
        )
    return _WITH_REFERENCES[scorer.metric]


def score_with_code(scorer: CodeScorer, judging_set: JudgingSet, present: Sequence[Sequence[int]] = ()) -> Floats:
    """Items x arms. With `present`, only those arms of each item are scored."""
    metric = load_metric(scorer, judging_set.items)
    values = np.full((len(judging_set.items), len(judging_set.runs)), np.nan)
    for row, (item, outputs) in enumerate(zip(judging_set.items, judging_set.outputs, strict=True)):
        for arm in present[row] if present else range(len(outputs)):
            try:
                value = metric(outputs[arm], item)
                if not (isinstance(value, Real | np.bool_) and math.isfinite(value)):
                    raise ValueError(f"it returned {value!r:.60}, which is not a finite number")
            except Exception as error:
                where = f"item {item.item_id!r} of the arm {judging_set.runs[arm].arm!r}"
                raise InputError(
                    f"{scorer.path}: `{scorer.metric}` failed on {where}: {error!r}. Correct it."
                ) from None
            values[row, arm] = value
    return values
