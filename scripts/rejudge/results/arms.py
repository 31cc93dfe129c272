"""All that a summary says about one arm."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from rejudge.inputs.documents import Document
from rejudge.results.flags import Flags
from rejudge.results.ranking import Ranked, Ranking
from rejudge.results.records import INLINED, OPTIONAL
from rejudge.results.strengths import Strength
from rejudge.results.tries import Passes


@dataclass(frozen=True)
class Arm:
    ranked: Ranked = field(metadata=INLINED)
    # By flag: the outputs, or items, that raised it.
    counts: Mapping[str, int] | None = field(default=None, metadata=OPTIONAL)
    passes: Passes | None = field(default=None, metadata=INLINED)
    strength: Strength | None = field(default=None, metadata=OPTIONAL)
    audited: Document | None = field(default=None, metadata=INLINED)

    def flag(self, *names: str) -> Self:
        return replace(self, ranked=replace(self.ranked, flags=sorted({*self.ranked.flags, *names})))


def describe_arms(
    ranking: Ranking, flags: Flags, absent: Mapping[str, int], passes: Mapping[str, Passes]
) -> dict[str, Arm]:
    """`absent` counts each arm's missing outputs."""
    counts = {arm: Counter({"missing_outputs": absent[arm]} if arm in absent else {}) for arm in ranking.arms}
    for (_, arm), raised in flags.items():
        counts[arm].update(raised)
    return {
        arm: Arm(ranked, dict(sorted(counts[arm].items())), passes.get(arm)).flag(*counts[arm])
        for arm, ranked in ranking.arms.items()
    }
