"""Code scorers: metrics that need no model."""

import math
import sys
from collections.abc import Sequence
from numbers import Real
from types import ModuleType

import numpy as np

from rejudge.errors import InputError, name_some
from rejudge.inputs.dataset import Item
from rejudge.inputs.scorer import CodeScorer
from rejudge.plan.judging_set import JudgingSet
from rejudge.score.metrics import WITH_REFERENCES, Metric
from rejudge.stats.resampling import Floats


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
    return WITH_REFERENCES[scorer.metric]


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
