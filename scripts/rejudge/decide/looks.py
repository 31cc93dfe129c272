"""The order in which a decision takes the items, and after how many it looks at them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rejudge.hashing import draw
from rejudge.inputs.scorer import JudgeScorer
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.passes import Pass, plan_pass
from rejudge.score.groups import name_groups
from rejudge.stats.looks import plan_looks


@dataclass(frozen=True)
class Looks:
    order: Sequence[int]  # of the items: seeded, and a group at a time
    sizes: Sequence[int]

    def take(self, size: int) -> list[int]:
        return sorted(self.order[:size])


def order_looks(plan: Pass, stop_early: bool = True) -> Looks:
    groups = defaultdict(list)
    for number, (item, group) in enumerate(zip(plan.judging_set.items, name_groups(plan.judging_set), strict=True)):
        groups[("item", item.item_id) if group is None else ("group", group)].append(number)
    ordered = [
        groups[key] for key in sorted(groups, key=lambda key: draw(plan.scorer.protocol.order_seed, "look", *key))
    ]
    order = [item for group in ordered for item in group]
    return Looks(order, plan_looks([len(group) for group in ordered]) if stop_early else [len(order)])


def plan_decision(scorer: JudgeScorer, judging_set: JudgingSet) -> Pass:
    """Every pair is judged on every item that a decision takes: it saves on items instead."""
    return plan_pass(replace(scorer, protocol=replace(scorer.protocol, pair_fraction=1)), judging_set)


def narrow_pass(plan: Pass, items: Sequence[int]) -> Pass:
    """The pass on some of its items, with the very calls that the whole has for them."""
    whole = plan.judging_set
    tables = {name: getattr(whole, name) for name in ("items", "outputs", "shown", "fields")}
    kept: dict[str, Any] = {name: [table[item] for item in items] for name, table in tables.items() if table}
    return replace(
        plan,
        judging_set=replace(whole, **kept),
        lay_out=lambda item: plan.lay_out(items[item]),
        panels=[plan.panels[item] for item in items] if plan.panels else (),
    )


def keep_arms(whole: JudgingSet, arms: Sequence[str]) -> JudgingSet:
    """On the same items, even if another arm was the reason to skip some."""
    columns = [column for column, arm in enumerate(whole.arms) if arm in arms]
    kept: dict[str, Any] = {name: [getattr(whole, name)[column] for column in columns] for name in ("runs", "samples")}
    for name in ("outputs", "shown", "fields"):
        kept[name] = [[row[column] for column in columns] for row in getattr(whole, name)]
    return replace(whole, **kept)
