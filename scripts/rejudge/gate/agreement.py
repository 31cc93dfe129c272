"""A judge's agreement with labels, in any mode. Validation runs, audits and code scorers all measure it here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from rejudge.files import round_floats
from rejudge.gate.length import Estimate, LengthCheck, check_length, pair_across, pair_within
from rejudge.inputs.documents import Document
from rejudge.inputs.labels import Labels
from rejudge.modes.base import Mode
from rejudge.modes.cases import Compared, find_median, stack_rows
from rejudge.modes.ordering import Arms
from rejudge.plan.judging_set import JudgingSet
from rejudge.stats.agreement import find_p_of_confusion, find_p_of_gains, spearman
from rejudge.stats.resampling import Bools, Floats, Ints, mean_present, resample_sums, sum_by_group

Units = Iterable[tuple[int, Arms, Floats]]  # each with the first three fields of a `Compared`


@dataclass(frozen=True)
class LengthBias:
    """The rank correlation of length with each side's scores."""

    judge: float | None
    raters: float | None


@dataclass(frozen=True)
class PassRates:
    """Of a judge with two levels: how many outputs the labels call right and wrong, and the shares that it passes."""

    right: int
    wrong: int
    right_passed: float | None
    wrong_passed: float | None

    @classmethod
    def count(cls, is_right: Bools, is_passed: Bools) -> "PassRates":
        shares = [float(is_passed[side].mean()) if side.any() else None for side in (is_right, ~is_right)]
        return cls(int(is_right.sum()), int((~is_right).sum()), *shares)


@dataclass(frozen=True)
class Agreement:
    """What is undefined is None."""

    metric: str
    items: int
    value: float | None = None
    ci: tuple[float, float] | None = None
    chance: float | None = None
    p_chance: float = 1  # that a judge which guesses does as well
    groups: int = 0  # independent pieces of evidence
    ceiling: float | None = None  # each rater against the others
    ceiling_items: int = 0
    length_bias: LengthBias | None = None
    length_check: LengthCheck | None = None
    same_reply: float = 0  # the share of the judge's most common reply
    raters_same_reply: float = 0
    pass_rates: PassRates | None = None

    def describe(self) -> Document:
        described: Document = round_floats(asdict(self))
        return described

    @classmethod
    def read(cls, document: Document) -> "Agreement":
        """The inverse of `describe`. Other keys are ignored, and those that an older file lacks keep their default."""
        own = {name: document[name] for name in cls.__dataclass_fields__ if document.get(name) is not None}
        if check := own.get("length_check"):
            own["length_check"] = LengthCheck(
                **check | {key: Estimate(**check[key]) for key in ("balanced", "matched")}
            )
        for key, record in (("length_bias", LengthBias), ("pass_rates", PassRates)):
            if key in own:
                own[key] = record(**own[key])
        if "ci" in own:
            own["ci"] = tuple(own["ci"])
        return cls(**own)


def compare_units(mode: Mode, judging_set: JudgingSet, labels: Labels, units: Units) -> list[Compared]:
    """The units that the labels say anything about."""
    names, compared = judging_set.names, []
    for item, arms, values in units:
        people = mode.view_labels(labels, judging_set.items[item], [names[arm] for arm in arms])
        if not np.isnan(people).all() and (counts := mode.count_agreement(values, people)).any():
            compared.append(Compared(item, arms, values, people, counts))
    return compared


def measure_agreement(mode: Mode, judging_set: JudgingSet, labels: Labels, units: Units) -> Agreement:
    return measure_compared(mode, judging_set, compare_units(mode, judging_set, labels, units))


def measure_compared(mode: Mode, judging_set: JudgingSet, compared: Sequence[Compared]) -> Agreement:
    """The figures come rounded as they are stored, so that a decision is the same before and after storing."""
    if not compared:
        return Agreement(mode.metric, 0)
    groups = find_groups(judging_set, compared)
    counts = sum_by_group(np.array([found.counts for found in compared]), groups)
    value, chance = mode.measure(total := counts.sum(0, keepdims=True))
    estimate = Estimate.of(value[0], mode.measure(resample_sums(counts))[0], len(counts), mode.metric_bounds)
    ceiling, ceiling_items = measure_ceiling(mode, compared)
    bias, check = _measure_length(mode, judging_set, compared, groups)
    table = mode.find_confusion(total[0])
    medians = [mode.answer_as_rater(find_median(found.people)) for found in compared]
    judged = [np.where(np.isnan(own), np.nan, found.values) for found, own in zip(compared, medians, strict=True)]
    gains, has_two_levels = counts[:, 0] - counts[:, 1], table is not None and len(table) == 3
    measured = Agreement(
        metric=mode.metric,
        items=len({found.item for found in compared}),
        value=estimate.value,
        ci=estimate.ci,
        chance=float(chance[0]),
        p_chance=find_p_of_gains(gains) if table is None else _test_table(mode, judging_set, compared),
        groups=len(counts),
        ceiling=ceiling,
        ceiling_items=ceiling_items,
        length_bias=bias,
        length_check=check,
        same_reply=_share_most_common(judged),
        raters_same_reply=_share_most_common(medians),
        pass_rates=PassRates.count(*find_passes(mode, judging_set, compared)) if has_two_levels else None,
    )
    return Agreement.read(measured.describe())


def find_groups(judging_set: JudgingSet, compared: Sequence[Compared]) -> Ints:
    """Each unit's group. Copies of an item are asked once, so they are one piece of evidence and not several."""
    numbers: dict[object, int] = {}
    groups = {}
    for place in dict.fromkeys(found.item for found in compared):
        item = judging_set.items[place]
        groups[place] = numbers.setdefault(item.group or (item.source, *judging_set.contents(place)), len(numbers))
    return np.array([groups[found.item] for found in compared], dtype=np.intp)


def find_passes(mode: Mode, judging_set: JudgingSet, compared: Sequence[Compared]) -> tuple[Bools, Bools]:
    """For each labelled output, whether it is right and whether it was passed.

    That means having the better of two levels on every labelled criterion.
    """
    is_right, is_passed, (low, high) = [], [], mode.bounds
    for item, _, values, people, _ in compared:
        best = [high if criterion.weight > 0 else low for criterion in mode.criteria_of(judging_set.items[item])]
        unlabelled = np.isnan(labels := find_median(people))
        labelled = ~unlabelled.all(1)
        is_right.append(((labels == best) | unlabelled).all(1)[labelled])
        is_passed.append(((values == best) | unlabelled).all(1)[labelled])
    return np.concatenate(is_right), np.concatenate(is_passed)


def _test_table(mode: Mode, judging_set: JudgingSet, compared: Sequence[Compared]) -> float:
    distinct = {
        (judging_set.items[item].source, *(judging_set.contents(item)[arm] for arm in arms)): counts
        for item, arms, _, _, counts in compared
    }
    table = mode.find_confusion(np.sum(list(distinct.values()), axis=0))
    assert table is not None
    return find_p_of_confusion(table)


def measure_ceiling(mode: Mode, compared: Sequence[Compared]) -> tuple[float | None, int]:
    """Each rater against the others, and on how many items."""
    """Each rater against the others, and on how many items."""
    counted, items = [], set()
    for item, _, _, people, _ in compared:
        for rater, own in enumerate(people if len(people) > 1 else ()):
            if not np.isnan(own).all():
                others = np.where(np.isnan(own), np.nan, np.delete(people, rater, axis=0))
                if (counts := mode.count_agreement(mode.answer_as_rater(own), others)).any():
                    counted.append(counts)
                    items.add(item)
    return (float(mode.measure(np.sum(counted, axis=0, keepdims=True))[0][0]) if counted else None), len(items)


def _measure_length(
    mode: Mode, judging_set: JudgingSet, compared: Sequence[Compared], groups: Ints
) -> tuple[LengthBias, LengthCheck]:
    sizes = [len(found.arms) for found in compared]
    lengths = [np.array([len(judging_set.outputs[c.item][arm] or "") for arm in c.arms], float) for c in compared]
    judged, means = stack_rows([found.values for found in compared]), [mean_present(c.people) for c in compared]
    relative = np.concatenate([mode.relate_lengths(own) for own in lengths])
    as_raters = stack_rows([mode.answer_as_rater(own) for own in means])
    bias = LengthBias(*(spearman(relative, mean_present(side, axis=1)) for side in (judged, as_raters)))
    # Where one output is enough to measure, an item may have no second one to pair it with.
    pairs = pair_across(len(judged)) if mode.fewest_outputs == 1 else pair_within(sizes)
    return bias, check_length(np.concatenate(lengths), judged, stack_rows(means), groups.repeat(sizes), pairs)


def _share_most_common(replies: Iterable[Floats]) -> float:
    """The share of replies that are the most common one of their size. Unparsed ones are left out."""
    by_size: defaultdict[int, Counter[tuple[float, ...]]] = defaultdict(Counter)
    for reply in replies:
        if given := tuple(reply[~np.isnan(reply)].tolist()):
            by_size[len(given)][given] += 1
    total = sum(counts.total() for counts in by_size.values())
    return sum(max(counts.values()) for counts in by_size.values()) / max(total, 1)
