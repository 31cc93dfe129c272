"""The rows of a sheet, and the tokens that tie a rating to the texts that it was given for."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from rejudge.hashing import draw, hash_bytes, hash_value
from rejudge.inputs.scorer import JudgeScorer
from rejudge.modes import build_mode
from rejudge.modes.ordering import Arms
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.sheets.pairs import admit_arms, pair_up
from rejudge.plan.sheets.sample import Sample, hide, order_items


class Entry(NamedTuple):
    """One row of a sheet. Arms that wrote the same text share it."""

    token: str
    item: int
    columns: list[Arms]  # of the judging set, in the order shown: one tuple for each way to fill the row


class Rows:
    """A comparison is the outputs that one rating is about: one output, a pair, or all the rivals of a pick."""

    def __init__(self, scorer: JudgeScorer, judging_set: JudgingSet, sample: Sample) -> None:
        self.scorer, self.judging_set, self.mode = scorer, judging_set, build_mode(scorer.mode, scorer.task)
        self.item_ids = [item.item_id for item in judging_set.items]
        self.order = order_items(scorer, self.item_ids)
        self.hidden = [hide(arm) for arm in judging_set.arms]
        self.sample = admit_arms(sample, self.hidden, scorer.protocol.order_seed)
        self.wording = sample.find_wording(self.mode)

    def with_sample(self, sample: Sample) -> "Rows":
        return Rows(self.scorer, self.judging_set, sample)

    def list_comparisons(self, item: int, *, sampled: bool = True) -> list[Arms]:
        ordering = self.judging_set.order(item, self.scorer.protocol)
        if sampled and (pairs := self.sample.pairs.get(ordering.item_id)) is not None:
            drawn, arms = {pair_up(*pair) for pair in pairs}, [self.hidden[tries[0]] for tries in ordering.tries]
            kept = [(a, b) for a, b in combinations(range(len(arms)), 2) if pair_up(arms[a], arms[b]) in drawn]
            ordering = replace(ordering, pairs=kept)
        return self.mode.list_comparisons(ordering)

    def list_entries(self, item: int, comparisons: Sequence[Arms]) -> list[Entry]:
        """In order of token, which is a shuffle.

        A token hashes the item, the task and every text that the rating depends on, and no arm's name. Stored
        ratings are addressed by it, so a change here makes people rate again.
        """
        mode, contents = self.mode, self.judging_set.contents(item)
        digests = {column: hash_bytes(text.encode()) for column, text in enumerate(contents) if text is not None}
        rivals = mode.list_rivals(digests[column] for comparison in comparisons for column in comparison)
        context = self._hash_context(item, rivals)
        places = {column: draw(0, context, digest) for column, digest in digests.items()}
        entries: dict[str, Entry] = {}
        for comparison in comparisons:
            for row in combinations(sorted(comparison, key=places.__getitem__), mode.outputs_per_row):
                if not mode.answer_without_call([contents[column] for column in row]):
                    # The letter keeps a spreadsheet from reading the token as a number.
                    token = "t" + hash_bytes("".join([context, *(digests[column] for column in row)]).encode(), 14)
                    entries.setdefault(token, Entry(token, item, [])).columns.append(row)
        return [entry for _, entry in sorted(entries.items())]

    def _hash_context(self, item: int, rivals: list[str] | None) -> str:
        described, mode = self.judging_set.items[item], self.mode
        numbered = [[number, criterion.text] for number, criterion in enumerate(mode.criteria_of(described))]
        own = numbered[len(mode.criteria) :]
        return hash_value([described.item_id, described.source, mode.name, self.wording.task, rivals, *own])
