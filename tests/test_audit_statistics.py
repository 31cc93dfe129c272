"""An audit's statistics, against ppi-python and simulated truth."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate
from rejudge.audit.holding import DOES_NOT_HOLD, HOLDS, decide
from rejudge.gate.agreement import compare_units, measure_compared
from rejudge.inputs.dataset import Item
from rejudge.inputs.labels import Labels
from rejudge.inputs.runs import Run
from rejudge.inputs.task import build_task
from rejudge.modes import build_mode
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.sheets.pairs import admit_arms, draw_pairs
from rejudge.plan.sheets.sample import Sample
from rejudge.score.units import Unit
from rejudge.stats.ppi import correct_mean, correct_means, rank_corrected
from rejudge.stats.rater_levels import level_ratings
from scipy import stats


@pytest.fixture
def random():
    return np.random.default_rng(0)


def audit(random, truth, bias, items=200, rated=40):
    people = truth + random.normal(0, 0.8, (items, len(truth)))
    judged = people + bias + random.normal(0, 0.5, people.shape)
    people[rated:] = np.nan
    return judged, people


def cover(judged, people, groups, scale, truth):
    ends = np.array([correct_mean(*pair, groups, scale)[1] for pair in zip(judged.T, people.T, strict=True)])
    return ((ends[:, 0] <= truth) & (truth <= ends[:, 1])).mean()


def is_seldom(happened):
    """Whether a rate of 5% would give as many."""
    return stats.binomtest(int(np.sum(happened)), len(happened), 0.05, alternative="greater").pvalue > 0.01


def test_the_corrected_mean_agrees_with_ppi_python(random):
    judged, people = (table[:, 0] for table in audit(random, np.array([3.0]), 0.5))
    mean, ends = correct_mean(judged, people, np.arange(200), (1, 5))
    assert mean == pytest.approx(ppi_mean_pointestimate(people[:40], judged[:40], judged[40:])[0])
    reference = np.ravel(ppi_mean_ci(people[:40], judged[:40], judged[40:], alpha=0.05))
    widening = stats.t.ppf(0.975, 39) / 1.96 * np.sqrt(40 / 39)
    assert np.ptp(ends) / np.ptp(reference) == pytest.approx(widening, rel=0.005)


def test_corrected_intervals_cover_despite_a_biased_judge(random):
    assert cover(*audit(random, np.full(2000, 3.0), 0.5), np.arange(200), (1, 5), 3) >= 0.93


@pytest.mark.parametrize(
    ("rate", "rated", "misses"), [(0.95, 20, 0.5), (0.97, 50, 0.5), (0.99, 100, 0.5), (0.9, 30, 0.3), (0.9, 50, 1)]
)
def test_corrected_intervals_cover_near_a_ceiling(random, rate, rated, misses):
    people = (random.random((200, 600)) < rate).astype(float)
    judged = np.maximum(people, random.random(people.shape) < misses)
    people[rated:] = np.nan
    assert cover(judged, people, np.arange(200), (0, 1), rate) >= 0.93


@pytest.mark.parametrize("centre", [3, 5.3])
def test_corrected_intervals_cover_with_ten_groups(random, centre):
    groups = np.arange(200) // 4
    quality = centre + random.normal(0, 0.7, (50, 600))[groups] + random.normal(0, 0.7, (200, 600))
    people, judged = quality.round().clip(1, 5), (quality + random.normal(0.4, 0.6, quality.shape)).round().clip(1, 5)
    truth, people[40:] = people.mean(), np.nan
    assert cover(judged, people, groups, (1, 5), truth) >= 0.93


def test_labels_that_never_vary_do_not_give_an_exact_answer():
    mean, ends = correct_mean(np.zeros(100), np.where(np.arange(100) < 30, 0, np.nan), np.arange(100), (0, 1))
    assert mean == 0 and ends == pytest.approx(stats.binomtest(0, 30).proportion_ci())


def test_corrected_ranks_do_not_separate_equal_arms_that_a_judge_tells_apart(random):
    audits = [audit(random, np.full(10, 3.0), np.linspace(0, 1, 10), 100, 30) for _ in range(300)]
    assert np.mean([(rank_corrected(*pair, np.arange(100)) != [1, 10]).any() for pair in audits]) <= 0.06
    apart = rank_corrected(*audit(random, np.array([4.0, 3, 2]), np.array([0, 0, 3])), np.arange(200))
    assert all(apart[a, 1] < apart[b, 0] for a, b in combinations(range(3), 2))


def test_a_few_blanks_that_hide_an_arms_worst_outputs_do_not_put_it_ahead(random):
    ahead = []
    for _ in range(60):
        judged, people = audit(random, np.full(2, 3.0), 0, 150, 100)
        people[np.argsort(people[:100, 0])[:10], 0] = np.nan
        found = correct_means(judged, people, np.arange(150), (1, 5), np.zeros((150, 2)), np.array([0.1, 0]))
        ahead.append(found.ranks[0, 1] == 1)
    assert is_seldom(ahead)


def rate_with_a_kinder_newcomer(random, overlap, lead=0.0):
    """The second rater is half a point kinder, and rates the last arm and `overlap` outputs of the others."""
    quality = 3 + random.normal(0, 0.6, (60, 1)) + random.normal(0, 0.4, (60, 4)) + [0, 0, 0, lead]
    ratings, shared = np.full((60, 4, 2), np.nan), np.arange(overlap)
    ratings[:30, :3, 0], ratings[:30, 3, 1] = quality[:30, :3], quality[:30, 3] + 0.5
    ratings[shared, shared % 3, 1] = quality[shared, shared % 3] + 0.5
    levelled = level_ratings(ratings + random.normal(0, 0.4, ratings.shape), np.arange(60))
    judged = quality + random.normal(0, 0.4, quality.shape)
    return levelled, rank_corrected(judged, levelled.values, np.arange(60), levelled.errors)


def test_a_kinder_rater_does_not_separate_equal_arms(random, long):
    for overlap in (8, 20):
        trials = [rate_with_a_kinder_newcomer(random, overlap) for _ in range(2000 if long else 120)]
        assert is_seldom([(ranks != [1, 4]).any() for _, ranks in trials])
        assert np.mean([np.diff(levelled.levels) for levelled, _ in trials]) == pytest.approx(0.5, abs=0.05)
    assert rate_with_a_kinder_newcomer(random, 20, lead=1)[1][3].tolist() == [1, 1]
    for overlap in (0, 7):
        assert rate_with_a_kinder_newcomer(random, overlap)[0].comparable.tolist() == [True, True, True, False]


def test_raters_who_share_all_or_split_the_items_need_no_levelling(random):
    ratings = random.normal(3, 1, (20, 3, 2)) + np.array([0, 1])
    levelled = level_ratings(ratings, np.arange(20))
    assert levelled.values == pytest.approx(ratings.mean(2)) and np.abs(levelled.errors).max() < 1e-9
    ratings[:10, :, 0] = ratings[10:, :, 1] = np.nan
    levelled = level_ratings(ratings, np.arange(20))
    assert levelled.comparable.all() and levelled.values == pytest.approx(np.nanmean(ratings, 2))


def decide_on_passes(random, rate, kappa, items):
    """The judge copies the label with probability `kappa`, which is then its true kappa. Its floor is 0.6."""
    mode = build_mode("checklist", build_task({"criteria": ["It is right."]}, checklist=True))
    people = random.random(items) < rate
    judged = np.where(random.random(items) < kappa, people, random.random(items) < rate)
    run = Run(**dict.fromkeys(Run.__dataclass_fields__) | {"arm": "a"})
    judging_set = JudgingSet("d", [Item(str(n), str(n)) for n in range(items)], [run], [["x"]] * items)
    labels = Labels("construction", {(str(n), "a"): {("r", "1"): float(label)} for n, label in enumerate(people)})
    units = [Unit(n, (0,), np.array([[float(value)]])) for n, value in enumerate(judged)]
    compared = compare_units(mode, judging_set, labels, units)
    return decide(mode, judging_set, compared, measure_compared(mode, judging_set, compared), 0.6)


def test_does_not_hold_needs_evidence_that_the_judge_is_below_its_floor(random, long):
    at_the_floor = [decide_on_passes(random, 0.95, 0.6, 30) for _ in range(1000 if long else 80)]
    assert is_seldom([verdict == DOES_NOT_HOLD for verdict in at_the_floor])
    assert [decide_on_passes(random, 0.7, kappa, 80) for kappa in (0, 0.9)] == [DOES_NOT_HOLD, HOLDS]


@given(st.integers(3, 12), st.integers(1, 12), st.integers(0, 200), st.integers(0, 200))
def test_pairs_are_balanced_and_only_ever_added(arms, items, total, more):
    names, item_ids = [f"a{n}" for n in range(arms)], {f"i{n}": () for n in range(items)}
    first = draw_pairs(Sample(), names, item_ids, total, 0)
    drawn = [pair for pairs in first.pairs.values() for pair in pairs]
    assert len(drawn) == min(max(total, items), items * arms * (arms - 1) // 2)
    turns = Counter(arm for pair in drawn for arm in pair)
    assert max(turns.values()) - min(turns[name] for name in names) <= 4
    later = draw_pairs(first, [*names, "new"], item_ids | {"another": ()}, total + more, 0)
    for item_id, pairs in first.pairs.items():
        assert later.pairs[item_id][: len(pairs)] == pairs and len(set(later.pairs[item_id])) == len(
            later.pairs[item_id]
        )


def test_a_new_arm_is_no_commoner_an_opponent_than_the_others():
    names = [f"a{n}" for n in range(30)]
    sample = admit_arms(draw_pairs(Sample(), names, {f"i{n}": () for n in range(30)}, 300, 0), [*names, "new"], 0)
    turns = Counter(arm for pairs in sample.pairs.values() for pair in pairs for arm in pair)
    assert set(turns.values()) <= {20, 21}


def test_corrected_win_rates_cover_on_a_sample_of_pairs(random, long):
    """The judge ranks the 30 arms backwards, so all that is right comes from people's 300 pairs."""
    strength, names, covered = np.linspace(-1.5, 1.5, 30), [f"{n:02}" for n in range(30)], []
    wins = 1 / (1 + np.exp(strength - strength[:, None]))
    truth = (wins.sum(1) - 0.5) / 29
    for seed in range(100 if long else 10):
        people = np.full((100, 30), np.nan)
        for item, pairs in draw_pairs(Sample(), names, dict.fromkeys(map(str, range(30)), ()), 300, seed).pairs.items():
            for one, other in (map(int, pair) for pair in pairs):
                won = float(random.random() < wins[one, other])
                people[int(item), [one, other]] = won, 1 - won
        judged = 1 - truth + random.normal(0, 0.1, people.shape)
        covered += [cover(judged[:, [n]], people[:, [n]], np.arange(100), (0, 1), truth[n]) for n in range(30)]
    assert np.mean(covered) >= 0.93
