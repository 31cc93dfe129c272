"""Comparisons that stop early, and the search for the best arm, on simulated scores and on six real judges'."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from rejudge.stats.decisions import decide, drop_beaten
from rejudge.stats.looks import plan_looks, spend_error
from rejudge.stats.ranks import find_ranks
from rejudge.stats.sample import Sample
from support.public import DATA, needs_data

LOOKS = plan_looks([1] * 100)


@pytest.fixture
def random():
    return np.random.RandomState(7)


def sample_of(values, scale=(1, 5)):
    return Sample(np.asarray(values, dtype=float), np.arange(len(values)), scale)


def stop_early(sample, one=0, other=1, margin=None):
    decisions = (decide(sample.take(range(size)), one, other, margin, LOOKS) for size in LOOKS)
    return next(decision for decision in decisions if decision.stop)


def find_best(sample):
    """The survivors, and the share of the outputs that were judged."""
    alive, judged = range(sample.values.shape[1]), 0
    for before, size in zip((0, *LOOKS), LOOKS, strict=False):
        judged += len(alive) * (size - before)
        if len(alive := drop_beaten(sample.take(range(size)), alive, LOOKS)) == 1:
            break
    return alive, judged / sample.values.size


def test_looks_start_near_20_grow_by_half_and_keep_groups_whole():
    assert LOOKS == (20, 30, 45, 68, 100) and plan_looks([1] * 22) == (22,) and plan_looks([1] * 3) == (3,)
    assert plan_looks([7] * 20) == (35, 56, 84, 140)


def test_the_levels_spend_the_error_as_the_square_of_the_share_seen(random):
    from scipy.special import ndtri

    sums = (random.normal(size=(200_000, 5)) * np.sqrt(np.diff((0, *LOOKS)))).cumsum(1)
    crossed = np.abs(sums) / np.sqrt(LOOKS) > -ndtri(np.array(spend_error(LOOKS, 0.05)) / 2)
    assert (crossed.cumsum(1) > 0).mean(0) == pytest.approx(0.05 * (np.array(LOOKS) / 100) ** 2, rel=0.05, abs=3e-4)


@pytest.mark.parametrize("rate", [None, 0.5, 0.9, 0.97])
def test_equal_arms_get_a_false_finding_in_at_most_5_5_percent(random, rate):
    """Each column is a trial, so that there can be enough of them to tell 5% from 5.5%."""
    shape = (100, 40_000)
    values = random.normal(3, 0.6, shape) if rate is None else random.rand(*shape) < rate
    sample, trials = sample_of(values, (1, 5) if rate is None else (0, 1)), np.arange(shape[1]).reshape(2, -1)
    levels = zip(LOOKS, spend_error(LOOKS, 0.05), strict=True)
    ends = np.array([sample.take(range(size)).pair(*trials).estimate(alpha)[1] for size, alpha in levels])
    false = ((ends[..., 0] > 0) | (ends[..., 1] < 0)).any(0)
    assert false.mean() <= 0.055
    for trial in [*np.flatnonzero(false)[:3], *np.flatnonzero(~false)[:3]]:
        assert (stop_early(sample.take(arms=trials[:, trial])).finding != "undecided") == false[trial]


def test_an_arm_that_is_worse_by_the_margin_rarely_passes_though_the_first_items_are_alike(random):
    trials = [sample_of(np.column_stack([random.rand(100) > 0.05, np.ones(100)]), (0, 1)) for _ in range(150)]
    assert np.mean([stop_early(sample, margin=0.05).finding == "not worse" for sample in trials]) <= 0.05


def test_identical_scores_need_enough_items_and_say_how_many():
    def compare(items, margin=0.05):
        return decide(sample_of(np.ones((items, 2)), (0, 1)), 0, 1, margin)

    few = compare(20)
    assert few.finding == "undecided" and few.ci == pytest.approx((-0.168433, 0.168433), abs=1e-6)
    assert (
        compare(20 + few.more_items).finding == "not worse" and compare(20 + few.more_items // 2).finding != "not worse"
    )
    assert compare(20, None).more_items is None
    assert compare(1).finding == "undecided" and np.isnan(compare(1).ci).all()


def test_the_items_that_are_asked_for_mostly_decide(random):
    noise = random.normal(0, 0.7, 40)
    few = decide(sample_of(np.column_stack([3.15 + noise - noise.mean(), np.full(40, 3)])), 0, 1)
    more = [random.normal(3.15, noise.std(), 40 + few.more_items) for _ in range(100)]
    findings = [decide(sample_of(np.column_stack([new, np.full_like(new, 3)])), 0, 1).finding for new in more]
    assert few.finding == "undecided" and 0.7 <= findings.count("better") / 100 <= 0.95


def test_a_small_loss_within_the_margin_is_not_called_worse_at_an_early_look(random):
    noise = np.tile([-0.1, -0.05, 0, 0.05, 0.1], 20)
    sample = sample_of(np.column_stack([2.85 + noise, np.full(100, 3)]))
    first = decide(sample.take(range(20)), 0, 1, 0.19, LOOKS)
    assert (first.finding, first.stop, stop_early(sample, margin=0.19).finding) == ("worse", False, "not worse")


def test_a_finding_must_survive_the_missing_scores(random):
    values = random.normal([4.2, 4, 2], 0.3, (100, 3))
    seen, low, high = (np.where(np.arange(100)[:, None] < [9, 0, 0], end, values) for end in (np.nan, 1, 5))
    sample = Sample(seen, np.arange(100), (1, 5), low, high)
    close, clear = decide(sample, 0, 1), decide(sample, 0, 2)
    assert (close.finding, close.depends_on_missing, close.more_items, close.n) == ("undecided", True, None, 91)
    assert (clear.finding, clear.depends_on_missing) == ("better", False) and drop_beaten(sample, range(3)) == [0, 1]


def test_the_best_of_30_near_equal_arms_survives(random, long):
    effects = np.linspace(3.02, 3, 30)
    trials = [sample_of(effects + random.normal(0, 0.6, (100, 30))) for _ in range(2000 if long else 150)]
    assert np.mean([0 in find_best(sample)[0] for sample in trials]) >= 0.95


@pytest.fixture(scope="module")
def panel():
    """Judges x items x arms."""
    table = pl.read_csv(DATA / "summeval/llm_scores.csv").sort("item_id", "arm")
    judges = (table.filter(judge=name).drop("item_id", "arm", "judge") for name in ("gpt-4o", "gemini_pro"))
    return np.array([scores.to_numpy().mean(1).reshape(100, 16) for scores in judges])


@needs_data
def test_stopping_early_halves_the_items_and_keeps_the_findings(random, long, panel):
    sample, pairs = sample_of(panel.mean(0)), list(combinations(range(16), 2))
    full = [decide(sample, *pair) for pair in pairs]
    orders = [sample.take(random.permutation(100)) for _ in range(30 if long else 3)]
    early = [[stop_early(order, *pair) for pair in pairs] for order in orders]
    used = np.array([[decision.n for decision in order] for order in early])
    assert used.mean() <= 55 and used[:, [abs(decision.difference) >= 0.5 for decision in full]].mean() <= 28
    assert np.mean([[a.finding == b.finding for a, b in zip(order, full, strict=True)] for order in early]) >= 0.97


@needs_data
def test_the_best_arm_is_found_from_two_fifths_of_the_outputs(random, panel):
    sample = sample_of(panel.mean(0))
    survivors, shares = zip(*(find_best(sample.take(random.permutation(100))) for _ in range(40)), strict=True)
    assert np.mean(shares) <= 0.42 and np.mean([panel.mean((0, 1)).argmax() in alive for alive in survivors]) >= 0.95


@needs_data
def test_one_judge_an_item_separates_nearly_as_many_pairs_as_both(random, panel):
    draws = [panel[random.randint(0, 2, 100), np.arange(100)] for _ in range(10)]
    assert np.mean([find_ranks(sample_of(values)).beats.sum() for values in draws]) >= 76
