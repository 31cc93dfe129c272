"""What a rubric and a checklist share: one output in a call, and agreement with people by Cohen's kappa."""

from collections.abc import Iterator, Sequence

import numpy as np

from rejudge.errors import name_some
from rejudge.inputs.dataset import Item
from rejudge.inputs.labels import Labels
from rejudge.inputs.scorer import Protocol
from rejudge.modes.base import Mode
from rejudge.modes.cases import Cases, Compared, find_median, list_scored_cases
from rejudge.stats.agreement import count_confusion, kappa
from rejudge.stats.resampling import Floats


class Single(Mode):
    metric = "kappa"
    metric_meaning = "agreement beyond chance, from 0 for none to 1 for full"
    default_block = 1
    fewest_outputs = 1

    def check_protocol(self, protocol: Protocol) -> Iterator[str]:
        yield from super().check_protocol(protocol)
        if protocol.outputs_per_call > 1:
            yield "a rubric or a checklist scores one output at a time. Remove `protocol.outputs_per_call`."

    def check_labels(self, labels: Labels, items: Sequence[Item]) -> str | None:
        asked = {dimension for item in items for dimension in self.find_dimensions(labels, self.criteria_of(item))}
        scores = {score for row in labels.ratings.values() for (_, name), score in row.items() if name in asked}
        if foreign := sorted(scores - set(self.levels)):
            return (
                f"its ratings include {name_some(foreign)}, but the judge has no level for that: it gives "
                f"{name_some(self.levels)}. Make the two agree."
            )
        return super().check_labels(labels, items)

    def count_agreement(self, values: Floats, people: Floats) -> Floats:
        """Confusion tables against the raters' lower median, in which an unparsed reply disagrees with every level."""
        truth, levels = find_median(people), np.array(self.levels, dtype=float)
        tables = np.zeros((self.count_tables(), len(levels) + 1, len(levels) + 1))
        for column in np.flatnonzero(~np.isnan(truth).all(0)).tolist():
            rated = ~np.isnan(truth[:, column])
            tables[min(column, len(tables) - 1)] += count_confusion(values[rated, column], truth[rated, column], levels)
        return tables.ravel()

    def count_tables(self) -> int:
        """Each criterion has a table, until the last one takes all that remain."""
        return 1

    def measure(self, counts: Floats) -> tuple[Floats, Floats]:
        return kappa(self.find_confusion(counts)), np.zeros(len(counts))

    def find_confusion(self, counts: Floats) -> Floats:
        side = len(self.levels) + 1
        return np.asarray(counts.reshape(*counts.shape[:-1], -1, side, side).sum(-3))

    def list_cases(self, compared: Sequence[Compared]) -> Cases:
        return list_scored_cases(compared, find_median, self.levels, least_gap=1)
