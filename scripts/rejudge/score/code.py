"""Code scorers: metrics that need no model."""

import math
import sys
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from types import ModuleType

import numpy as np

from rejudge.errors import InputError, name_some
from rejudge.inputs.dataset import Item
from rejudge.inputs.scorer import CodeScorer
from rejudge.inputs.tables import fold
from rejudge.plan.judging_set import JudgingSet
from rejudge.score.metrics import WITH_REFERENCES, Metric
from rejudge.stats.resampling import Floats


def load_metric(scorer: CodeScorer, items: Sequence[Item]) -> Metric:
    if scorer.source is not None:
        sys.dont_write_bytecode = True  # Python would take it for current after an edit within the same second
        module = sys.modules["rejudge_own_metric"] = ModuleType("rejudge_own_metric")
        module.__file__ = str(file := (scorer.file or scorer.path).absolute())
        sys.path += [folder for folder in (str(file.parent), str(Path.cwd())) if folder not in sys.path]
        try:
            exec(compile(scorer.source, module.__file__, "exec", dont_inherit=True), vars(module))
            function: Metric = getattr(module, scorer.metric)
        except Exception as error:
            raise InputError(f"{scorer.path}: `function` cannot be loaded ({error!r}). Correct it.") from None
        return function
    if scorer.reads_field:
        return lambda _, item: _read_field(item, scorer.metric)
    if scorer.metric == "length":
        return lambda output, _: len(output.split())
    if bare := [item.item_id for item in items if not item.references]:
        raise InputError(
            f"{scorer.path}: {scorer.metric} needs `references`, and the items {name_some(bare)} have none. Add them."
        )
    return WITH_REFERENCES[scorer.metric]


def _read_field(item: Item, name: str) -> float:
    cell = next((cell for key, cell in item.fields.items() if fold(key) == fold(name)), None)
    if cell is None:
        raise ValueError(f"neither its row nor the item's has `{name}`")
    text = str(cell).strip().casefold()
    return float({"true": "1", "false": "0"}.get(text, text))


def score_with_code(scorer: CodeScorer, judging_set: JudgingSet, present: Sequence[Sequence[int]] = ()) -> Floats:
    """Items x columns. With `present`, only those columns of each item are scored."""
    metric = load_metric(scorer, judging_set.items)
    values = np.full((len(judging_set.items), len(judging_set.runs)), np.nan)
    for row, (item, outputs) in enumerate(zip(judging_set.items, judging_set.outputs, strict=True)):
        for arm in present[row] if present else range(len(outputs)):
            if (output := outputs[arm]) is None:
                continue
            try:
                value = metric(output, judging_set.item_for(row, arm))
                if not (isinstance(value, Real | np.bool_) and math.isfinite(value)):
                    raise ValueError(f"it returned {value!r:.60}, which is not a finite number")
            except Exception as error:
                where = f"item {item.item_id!r} of the arm {judging_set.runs[arm].arm!r}"
                raise InputError(
                    f"{scorer.path}: `{scorer.metric}` failed on {where}: {error!r}. Correct it."
                ) from None
            values[row, arm] = value
    return values
