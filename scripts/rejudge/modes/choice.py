"""What pick and pairwise share: the judge names the best of the outputs shown, and they split one win."""

from collections.abc import Sequence

import numpy as np

from rejudge.inputs.labels import Labels
from rejudge.inputs.tables import fold
from rejudge.modes.base import Mode, list_dimensions, view_ratings
from rejudge.stats.resampling import Floats, mean_present


class Choice(Mode):
    primary = "judge_won"
    is_choice = True

    def describe_task(self) -> str:
        return f"Weigh these together:\n{list_dimensions(self.task)}"

    def view_labels(self, labels: Labels, item_id: str, arms: Sequence[str]) -> Floats:
        """Each rater's mean over the task's dimensions or, if not all of those are rated, over all that are."""
        own, rated = [fold(name) for name in self.task.dimensions], labels.dimensions
        people = mean_present(view_ratings(labels, item_id, arms, own if set(own) <= set(rated) else rated), axis=2)
        return people[:, :, None]

    def answer_as_rater(self, labels: Floats) -> Floats:
        best = labels.round(9) == np.nanmax(labels).round(9)
        return np.where(np.isnan(labels), np.nan, best / best.sum())

    def tally(self, values: Floats, people: Floats) -> Floats:
        """The share of the win that went to outputs which people rate best. An unparsed reply earns nothing."""
        truth = mean_present(people)
        if np.isnan(truth).any():
            return np.zeros(3)
        best = self.answer_as_rater(truth) > 0
        return np.array([np.nansum(values * best), best.mean(), 1])
