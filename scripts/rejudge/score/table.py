"""The table of scores that every statistic reads, whether it comes from the judgement table or from derived runs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from rejudge.errors import InputError, name_some
from rejudge.stats.resampling import Floats, Ints, index_groups, mean_present
from rejudge.stats.sample import Sample
from rejudge.stats.wins import Wins, adjust_wins, find_offsets

VALIDATED, UNVALIDATED, CODE = "validated", "unvalidated judge", "code"


@dataclass(frozen=True)
class Scores:
    """Arrays are items x arms, with NaN where there is no score. Items without any are left out."""

    primary: str
    status: str
    arms: Sequence[str]
    item_ids: Sequence[str]
    group_names: Sequence[str | None]
    tags: Sequence[Sequence[str]]
    lengths: Floats
    values: Floats
    observed: Floats | None = None  # under a pair fraction: the raw shares, where `values` are adjusted for opponents
    by_judge: dict[str, Floats] = field(default_factory=dict)
    by_dimension: dict[str, Floats] = field(default_factory=dict)
    scale: tuple[float, float] | None = None  # the lowest and the highest score that there can be
    bounds: tuple[float, float] | None = None  # the same for one dimension, where negative weights set it apart
    wins: Wins | None = None  # where outputs win against each other; its items are the rows of these arrays
    # Where verdicts are missing: the scores of all planned items, had each missing value gone against, or for, the arm.
    least: "Scores | None" = None
    most: "Scores | None" = None
    # Under a pair fraction, as `adjust` sets them:
    offsets: Floats | None = None
    observed_by_judge: dict[str, Floats] = field(default_factory=dict)
    offsets_by_judge: dict[str, Floats] = field(default_factory=dict)

    @property
    def groups(self) -> Ints:
        return index_groups(self.group_names)

    @property
    def counts(self) -> list[int]:
        """The items on which each arm was scored."""
        return [int(n) for n in (~np.isnan(self.values if self.observed is None else self.observed)).sum(0)]

    @property
    def sample(self) -> Sample:
        """What the statistics take. Its rows are all the planned items, scored or not."""
        played = None if self.observed is None else ~np.isnan(self.observed)
        if not (self.least and self.most):
            return Sample(self.values, self.groups, self.scale, played=played, offsets=self.offsets)
        values = np.full(self.least.values.shape, np.nan)
        values[np.isin(self.least.item_ids, self.item_ids)] = self.values
        return Sample(values, self.least.groups, self.scale, self.least.values, self.most.values, played, self.offsets)

    def find_arm(self, arm: str) -> int:
        if arm not in self.arms:
            raise InputError(f"There is no arm {arm!r} in these results. The arms are: {name_some(self.arms, 40)}.")
        return self.arms.index(arm)

    def column(self, arm: str) -> Floats:
        return self.values[:, self.find_arm(arm)]

    def adjust(self, wins: Wins, by_judge: Mapping[str, Wins]) -> Self:
        """Under a pair fraction: from raw shares to values that do not depend on the opponents drawn."""
        return replace(
            self,
            values=adjust_wins(wins),
            observed=self.values,
            offsets=find_offsets(wins),
            by_judge={name: adjust_wins(own) for name, own in by_judge.items()},
            observed_by_judge=self.by_judge,
            offsets_by_judge={name: find_offsets(own) for name, own in by_judge.items()},
        )

    def keep_items(self, item_ids: Collection[str]) -> Self:
        kept = self.keep([row for row, item_id in enumerate(self.item_ids) if item_id in item_ids])
        least, most = (supposed and supposed.keep_items(item_ids) for supposed in (self.least, self.most))
        return replace(kept, least=least, most=most)

    def keep_judges(self, names: Sequence[str]) -> Self:
        """The scores that these judges alone would have given."""

        def average(tables: Mapping[str, Floats]) -> Floats:
            return mean_present(np.array([tables[name] for name in names]))

        least, most = (supposed and supposed.keep_judges(names) for supposed in (self.least, self.most))
        kept = replace(self, values=average(self.by_judge), by_judge={}, by_dimension={}, wins=None)
        if self.offsets_by_judge:
            kept = replace(kept, observed=average(self.observed_by_judge), offsets=average(self.offsets_by_judge))
        return replace(kept, least=least, most=most)

    def keep_scored(self) -> Self:
        return self.keep(np.flatnonzero(~np.isnan(self.values).all(1)).tolist())

    def keep(self, rows: Sequence[int]) -> Self:
        """`rows` are in rising order."""
        if wins := self.wins:
            kept = np.isin(wins.item, rows)
            games = wins.winner[kept], wins.loser[kept], wins.share[kept]
            wins = Wins(np.searchsorted(rows, wins.item[kept]), *games, len(rows), wins.arms)
        lists = {name: [getattr(self, name)[row] for row in rows] for name in ("item_ids", "group_names", "tags")}
        tables = {name: table[rows] for name, table in vars(self).items() if isinstance(table, np.ndarray)}
        parts = {
            name: {key: table[rows] for key, table in part.items()}
            for name, part in vars(self).items()
            if isinstance(part, dict)
        }
        changes: dict[str, Any] = lists | tables | parts
        return replace(self, wins=wins, **changes)

    def list_parts(self, kind: str) -> list[str]:
        """The names of the judges, the dimensions or the tags."""
        tags = {tag for tags in self.tags for tag in tags}
        return sorted({"judge": self.by_judge, "dimension": self.by_dimension}.get(kind, tags))

    def narrow(self, kind: str, name: str) -> Self:
        """To one judge, dimension or tag."""
        if name not in (known := self.list_parts(kind)):
            raise InputError(f"These results have no {kind} {name!r}. They have: {name_some(known, 40) or 'none'}.")
        if kind == "judge":
            return self.keep_judges([name])
        if kind == "tag":
            planned = self.least or self
            return self.keep_items({i for i, tags in zip(planned.item_ids, planned.tags, strict=True) if name in tags})
        least, most = (supposed and supposed.narrow(kind, name) for supposed in (self.least, self.most))
        one = replace(self, values=self.by_dimension[name], by_judge={}, by_dimension={}, least=least, most=most)
        return replace(one, scale=self.bounds or self.scale)
