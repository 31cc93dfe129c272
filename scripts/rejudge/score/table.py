"""The table of scores that every statistic reads, whether it comes from the judgement table or from derived runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from rejudge.errors import InputError, name_some
from rejudge.stats.resampling import Floats, Ints, index_groups
from rejudge.stats.wins import Wins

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
    wins: Wins | None = None  # where outputs win against each other; its items are the rows of these arrays
    # Where verdicts are missing: the scores of all planned items, had each missing value gone against, or for, the arm.
    least: "Scores | None" = None
    most: "Scores | None" = None

    @property
    def groups(self) -> Ints:
        return index_groups(self.group_names)

    @property
    def counts(self) -> list[int]:
        """The items on which each arm was scored."""
        return [int(n) for n in (~np.isnan(self.values if self.observed is None else self.observed)).sum(0)]

    def column(self, arm: str) -> Floats:
        if arm not in self.arms:
            raise InputError(f"There is no arm {arm!r} in these results. The arms are: {name_some(self.arms, 40)}.")
        return self.values[:, self.arms.index(arm)]

    def keep_scored(self) -> Self:
        return self.keep(np.flatnonzero(~np.isnan(self.values).all(1)).tolist())

    def keep(self, rows: Sequence[int]) -> Self:
        """`rows` are in rising order."""
        if wins := self.wins:
            kept = np.isin(wins.item, rows)
            games = wins.winner[kept], wins.loser[kept], wins.share[kept]
            wins = Wins(np.searchsorted(rows, wins.item[kept]), *games, len(rows), wins.arms)
        return replace(
            self,
            wins=wins,
            item_ids=[self.item_ids[row] for row in rows],
            group_names=[self.group_names[row] for row in rows],
            tags=[self.tags[row] for row in rows],
            lengths=self.lengths[rows],
            values=self.values[rows],
            observed=None if self.observed is None else self.observed[rows],
            by_judge={name: values[rows] for name, values in self.by_judge.items()},
            by_dimension={name: values[rows] for name, values in self.by_dimension.items()},
        )

    def list_parts(self, kind: str) -> list[str]:
        """The names of the judges, the dimensions or the tags."""
        tags = {tag for tags in self.tags for tag in tags}
        return sorted({"judge": self.by_judge, "dimension": self.by_dimension}.get(kind, tags))

    def narrow(self, kind: str, name: str) -> Self:
        """To one judge, dimension or tag."""
        if name not in (known := self.list_parts(kind)):
            raise InputError(f"These results have no {kind} {name!r}. They have: {name_some(known, 40) or 'none'}.")
        least, most = (supposed and supposed.narrow(kind, name) for supposed in (self.least, self.most))
        if kind == "tag":
            tagged = self.keep([row for row, tags in enumerate(self.tags) if name in tags])
            return replace(tagged, least=least, most=most)
        values = (self.by_judge if kind == "judge" else self.by_dimension)[name]
        return replace(self, values=values, by_judge={}, by_dimension={}, wins=None, least=least, most=most)
