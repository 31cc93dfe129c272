"""From the verdicts on blocks to one score for each judge, item and arm."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rejudge.errors import RejudgeError, name_some
from rejudge.modes.rubric import find_misquotes
from rejudge.plan.passes import MAIN, NOISE, POSITION, Pass
from rejudge.score.reader import Answered, Reader
from rejudge.score.repeats import Repeats
from rejudge.score.screen import screen
from rejudge.score.table import Scores, lay_out_scores
from rejudge.stats.resampling import divide
from rejudge.stats.win_rates import adjust_for_opponents
from rejudge.store.verdicts import Store

_LEAST_COVERAGE = 0.9


class Projection:
    """A block counts only if it parsed for every judge, so a panel never shrinks. Controls never enter a score."""

    def __init__(self, plan: Pass, store: Store) -> None:
        self.plan = plan
        judges, items, arms = len(plan.judges), len(plan.judging_set.items), len(plan.judging_set.runs)
        self.values = np.full((judges, items, arms, len(plan.mode.columns)), np.nan)
        self.wins = np.zeros((judges, items, arms, arms) if plan.mode.is_choice else 0, dtype=np.float32)
        self.repeats = {check: [Repeats() for _ in plan.judges] for check in (POSITION, NOISE)}
        self.first_seat = np.zeros(judges)  # summed over blocks: the first output's lead on its block's mean
        self.seated = self.largest_block = 0
        self.flags: defaultdict[tuple[int, int], set[str]] = defaultdict(set)  # by item and arm
        self.models: defaultdict[tuple[int, str], list[tuple[int, tuple[int, ...]]]] = defaultdict(list)
        self.planned = self.covered = 0  # items or, in pairwise mode, pairs
        reader = Reader(plan, store)
        for item in range(items):
            self._add_item(item, reader.read_item(item))
        self.accounts = reader.accounts

    def _add_item(self, item: int, answered: Sequence[Answered]) -> None:
        mode = self.plan.mode
        for check, judges in self.repeats.items():
            for judge, repeats in enumerate(judges):
                repeats.add(answered, check, judge, mode.is_choice)
        main = [entry for entry in answered if entry.block.check == MAIN]
        parsed = [entry for entry in main if all(entry.answers)]
        self.planned += 1 if mode.scores_whole_items else len(main)
        if not parsed or (mode.scores_whole_items and len(parsed) < len(main)):
            return
        self.covered += 1 if mode.scores_whole_items else len(parsed)
        arms = np.array([arm for entry in parsed for arm in entry.block.arms])
        values = np.array(  # seats x judges x columns
            [seat for entry in parsed for seat in zip(*[a.values for a in entry.answers if a], strict=True)],
            dtype=float,
        )
        sums = np.zeros((self.values.shape[2], *values.shape[1:]))
        np.add.at(sums, arms, values)
        self.values[:, item] = divide(
            sums, np.bincount(arms, minlength=len(sums))[:, None, None].astype(float)
        ).swapaxes(0, 1)
        sizes = np.array([len(entry.block.arms) for entry in parsed])
        firsts, several = sizes.cumsum() - sizes, (sizes > 1) & [not entry.block.known for entry in parsed]
        means = values.mean(2)
        self.first_seat += (means[firsts] - np.add.reduceat(means, firsts) / sizes[:, None])[several].sum(0)
        self.seated += int(several.sum())
        self.largest_block = max(self.largest_block, int(sizes.max()))
        if mode.is_choice:
            won = means.T.reshape(len(self.plan.judges), len(parsed), -1)
            one, other, seats = won[..., None], won[..., None, :], arms.reshape(len(parsed), -1)
            # Each winner beats each loser and ties with the other winners. Two losers have not met.
            outcomes = ((one > other) + 0.5 * ((one == other) & (one > 0))) * (1 - np.eye(seats.shape[1]))
            self.wins[:, item, seats[..., None], seats[:, None]] = outcomes
        self._flag(item, parsed)

    def _flag(self, item: int, parsed: Sequence[Answered]) -> None:
        texts = self.plan.judging_set.outputs[item]
        for arm, text in enumerate(texts):
            if screen(text):
                self.flags[item, arm].add("injection")
        for block, _, readings in parsed:
            for judge, (verdict, answer, *_) in enumerate(readings):
                self.models[judge, verdict.model].append((item, block.arms))
                if answer and answer.evidence and find_misquotes(answer.evidence, texts[block.arms[0]]):
                    self.flags[item, block.arms[0]].add(f"misquote_{self.plan.judges[judge].name}")

    def flag_other_models(self, validated: dict[str, Sequence[str]]) -> None:
        """Flag the scores of verdicts whose answering model is not one that the judge was validated with."""
        for (judge, model), blocks in self.models.items():
            name = self.plan.judges[judge].name
            if model and name in validated and model not in validated[name]:
                for item, arms in blocks:
                    for arm in arms:
                        self.flags[item, arm].add(f"other_model_{name}")

    def describe_unparsed(self) -> list[str]:
        return [
            f"judge `{name}`: {count:,} unparsed ({cause}), on the items {name_some(account.unparsed_items[cause])}."
            for name, account in self.accounts.items()
            for cause, count in sorted(account.causes.items())
        ]

    def require_coverage(self) -> None:
        unscored = np.isnan(self.values).all((0, 1, 3))
        if self.covered >= _LEAST_COVERAGE * self.planned - 1e-9 and not unscored.any():
            return
        unit = "items" if self.plan.mode.scores_whole_items else "pairs"
        arms = [arm for arm, none in zip(self.plan.judging_set.arms, unscored, strict=True) if none and self.covered]
        shortfall = f"No {unit} of {name_some(arms)} did" if arms else f"The least coverage is {_LEAST_COVERAGE:.0%}"
        remedy = (
            "Fix the cause (`max_tokens`, the model, the prompt), or ask again with `--config retry_unparsed=true`."
        )
        head = (
            f"{self.plan.scorer.path}: {self.covered:,} of {self.planned:,} {unit} parsed for all judges. {shortfall}."
        )
        raise RejudgeError("\n".join([head, *self.describe_unparsed(), remedy]))

    def tabulate(self, status: str) -> Scores:
        plan, by_judge = self.plan, self.values.mean(3)
        observed = by_judge.mean(0)
        if is_sparse := plan.scorer.protocol.pair_fraction < 1:
            by_judge = np.array([adjust_for_opponents(wins.astype(float)) for wins in self.wins])
        columns = () if plan.mode.is_choice else plan.mode.columns
        return lay_out_scores(
            plan.judging_set,
            plan.mode.primary,
            status,
            by_judge.mean(0),
            observed=observed if is_sparse else None,
            by_judge={judge.name: values for judge, values in zip(plan.judges, by_judge, strict=True)},
            by_dimension={name: self.values[..., n].mean(0) for n, name in enumerate(columns)},
        )
