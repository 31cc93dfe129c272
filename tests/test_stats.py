"""Statistics against independent libraries and simulated truth."""

from itertools import combinations

import choix
import numpy as np
import pytest
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate
from rejudge.stats.agreement import count_confusion, kappa, kendall_tau, spearman
from rejudge.stats.bradley_terry import find_components, fit_strengths
from rejudge.stats.length import control_for_length
from rejudge.stats.paired import adjust_holm, compare_paired
from rejudge.stats.ppi import correct_mean, rank_corrected
from rejudge.stats.ranks import find_rank_ranges
from rejudge.stats.resampling import estimate_means
from rejudge.stats.win_rates import adjust_for_opponents
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.multitest import multipletests


@pytest.fixture
def random():
    return np.random.RandomState(7)


def covers(ends, truth):
    return (ends[..., 0] <= truth) & (truth <= ends[..., 1])


def play(random, effects, items, fraction=1.0):
    """Wins of items x winner x loser, with item-by-arm noise of SD 1 and judge noise of SD 0.7."""
    arms = len(effects)
    seen = effects + random.normal(size=(items, arms))
    first = seen[:, :, None] - seen[:, None, :] + random.normal(0, 0.7, (items, arms, arms)) > 0
    judged = (random.rand(items, arms, arms).argsort(0) < items * fraction) & np.triu(np.ones((arms, arms), bool), 1)
    return (first & judged) + (~first & judged).transpose(0, 2, 1) * 1.0


def true_win_rates(effects):
    return (stats.norm.cdf((effects[:, None] - effects) / np.sqrt(2.49)).sum(1) - 0.5) / (len(effects) - 1)


@pytest.mark.parametrize("items", [20, 40, 200])
def test_intervals_cover_the_truth(random, items):
    grades = (random.randint(1, 6, (items, 3000)) + random.randint(3, 6, (items, 3000))) / 2
    assert 0.93 <= covers(estimate_means(grades, np.arange(items))[1], 3.5).mean() <= 0.97


def test_intervals_cover_the_truth_when_items_come_in_groups(random):
    groups = np.repeat(np.arange(30), 5)
    values = random.normal(size=(30, 2000))[groups] + random.normal(0, 0.3, (150, 2000))
    assert 0.93 <= covers(estimate_means(values, groups)[1], 0).mean() <= 0.97
    assert covers(estimate_means(values, np.arange(150))[1], 0).mean() < 0.7


def test_an_interval_is_near_scipy_s_and_needs_two_items(random):
    values = random.normal(size=200)
    reference = stats.bootstrap((values,), np.mean, method="percentile", random_state=1).confidence_interval
    assert estimate_means(values[:, None], np.arange(200))[1][0] == pytest.approx(reference, abs=0.015)
    assert np.isnan(estimate_means(np.array([[1.0], [np.nan]]), np.arange(2))[1]).all()


@pytest.mark.parametrize("spread", [0.3, 1, 2.5])
def test_strengths_agree_with_choix(random, spread):
    wins = play(random, np.linspace(-spread, spread, 9), 100)
    reference = choix.ilsr_pairwise_dense(wins.sum(0), tol=1e-12, max_iter=10_000)
    assert fit_strengths(wins, np.arange(100), 50).values == pytest.approx(reference - reference.mean(), abs=1e-6)


def test_strength_intervals_cover_the_truth(random):
    effects = np.linspace(-1, 1, 6)
    truth = fit_strengths(play(random, effects, 100_000).sum(0)[None], np.arange(1), 1).values
    covered = [covers(fit_strengths(play(random, effects, 60), np.arange(60), 400).ends, truth) for _ in range(250)]
    assert 0.93 <= np.mean(covered) <= 0.97


def test_a_perfect_order_has_finite_flagged_strengths():
    fitted = fit_strengths(np.tile(np.triu(np.ones((5, 5)), 1), (40, 1, 1)), np.arange(40))
    assert (np.diff(fitted.values) < 0).all() and np.abs(fitted.values).max() < 10 and fitted.unbounded.all()
    assert find_components(np.kron(np.eye(2), np.ones((2, 2))) > 0) == [[0, 1], [2, 3]]


def test_30_equal_arms_are_separated_in_at_most_6_percent_of_trials(random, long):
    trials = [random.normal(size=(60, 1)) + random.normal(size=(60, 30)) for _ in range(3000 if long else 400)]
    assert np.mean([(find_rank_ranges(values, np.arange(60)) != [1, 30]).any() for values in trials]) <= 0.06


def test_a_planted_order_is_recovered_and_power_holds_at_100_arms(random):
    values = np.arange(12, 0, -1) * 0.6 + random.normal(size=(200, 12))
    assert find_rank_ranges(values, np.arange(200)).tolist() == [[rank, rank] for rank in range(1, 13)]
    values = random.normal(size=(200, 100))
    values[:, 0] += 0.8
    assert find_rank_ranges(values, np.arange(200))[0].tolist() == [1, 1]


def test_rank_ranges_hold_together(random):
    effects = np.linspace(1, 0, 10)
    held = [
        covers(find_rank_ranges(effects + random.normal(size=(50, 10)), np.arange(50)), np.arange(1, 11)).all()
        for _ in range(100)
    ]
    assert np.mean(held) >= 0.95


@pytest.mark.parametrize(("items", "tolerance"), [(12, 1e-12), (80, 0.01)])
def test_the_paired_test_agrees_with_scipy(random, items, tolerance):
    one, other = random.randint(1, 6, (2, items)) + np.array([[0.5], [0]])
    flips = {"permutation_type": "samples", "n_resamples": 50_000, "random_state": 1}
    reference = stats.permutation_test((one - other,), np.mean, **flips)
    found = compare_paired(one, other, np.arange(items))
    assert found.p == pytest.approx(reference.pvalue, abs=tolerance) and found.difference == pytest.approx(
        reference.statistic
    )


def test_the_paired_test_flips_whole_groups_and_uses_shared_items():
    one, other = np.array([1, 1, 1, 1, 1, 1, np.nan]), np.zeros(7)
    assert [compare_paired(one, other, np.array(g)).p for g in (range(7), [0, 0, 0, 1, 1, 1, 2])] == [2 / 64, 2 / 4]
    assert compare_paired(other, other, np.arange(7)).p == 1


def test_the_detectable_gap_is_found_about_80_percent_of_the_time(random):
    gap = np.mean([compare_paired(random.normal(size=50), np.zeros(50), np.arange(50)).detectable for _ in range(30)])
    assert 0.75 <= (stats.ttest_1samp(random.normal(gap, size=(50, 4000)), 0).pvalue < 0.05).mean() <= 0.85


def test_holm_agrees_with_statsmodels(random):
    p_values = (random.rand(15) ** 3).round(2)
    assert adjust_holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_agreement_measures_match_scipy_and_statsmodels(random):
    one = random.randint(1, 5, (40, 3)).astype(float)
    other = (one + random.randint(-1, 2, one.shape)).clip(1, 4)
    assert kendall_tau(one, other) == pytest.approx(
        [stats.kendalltau(a, b)[0] for a, b in zip(one.T, other.T, strict=True)]
    )
    assert spearman(one[:, 0], other[:, 0]) == pytest.approx(stats.spearmanr(one[:, 0], other[:, 0])[0])
    table = count_confusion(one[:, 0], other[:, 0], np.arange(1.0, 5))[:4, :4]
    assert kappa(table) == pytest.approx(cohens_kappa(table).kappa)
    squared = (np.arange(4.0)[:, None] - np.arange(4)) ** 2
    assert kappa(table, squared) == pytest.approx(cohens_kappa(table, wt="quadratic").kappa)
    assert np.isnan(
        [*kendall_tau(one * 0, other), spearman(one[:, 0] * 0, other[:, 0]), kappa(np.diag([5.0, 0]))]
    ).all()


def test_with_all_pairs_the_adjusted_values_are_the_raw_shares(random):
    wins = play(random, np.zeros(5), 9)
    assert adjust_for_opponents(wins) == pytest.approx(wins.sum(2) / 4)


def test_a_quarter_of_the_pairs_costs_little_accuracy_and_stays_valid(random):
    errors, covered = {1.0: [], 0.25: []}, []
    for _ in range(100):
        truth = true_win_rates(effects := random.normal(0, 0.6, 30))
        for fraction in errors:
            values = adjust_for_opponents(wins := play(random, effects, 200, fraction))
            errors[fraction].append(values.mean(0) - truth)
        assert values.mean(0) == pytest.approx(wins.sum((0, 2)) / 50 / 29)
        covered.append(covers(estimate_means(values, np.arange(200))[1], truth))
    assert np.std(errors[0.25]) <= 1.3 * np.std(errors[1.0]) and 0.93 <= np.mean(covered) <= 0.97


def test_sparse_pairs_do_not_separate_equal_arms(random):
    tables = [adjust_for_opponents(play(random, np.zeros(12), 80, 0.25)) for _ in range(400)]
    assert np.mean([(find_rank_ranges(values, np.arange(80)) != [1, 12]).any() for values in tables]) <= 0.06
    assert np.mean([compare_paired(*values.T[:2], np.arange(80)).p <= 0.05 for values in tables]) <= 0.07


def test_length_control_removes_a_planted_length_bias(random):
    logs = random.normal([7, 7.5, 8, 7.5, 14], 0.8, (300, 5)) + random.normal(size=(300, 1))
    values = 0.5 * logs + np.array([0, 0, 0, 0.4, 0]) + random.normal(0, 0.3, logs.shape)
    control = control_for_length(values, 2**logs - 1, np.arange(300))
    design = np.column_stack([logs.ravel(), np.repeat(np.eye(300), 5, 0), np.tile(np.eye(5), (300, 1))[:, 1:]])
    assert control.slope == pytest.approx(OLS(values.ravel(), design).fit().params[0])
    assert control.means[:4] - control.means[0] == pytest.approx([0, 0, 0, 0.4], abs=0.07) and np.isnan(
        control.means[4]
    )


def audit(random, truth, bias, items=200, rated=40):
    people = truth + random.normal(0, 0.8, (items, len(truth)))
    judged = people + bias + random.normal(0, 0.5, people.shape)
    people[rated:] = np.nan
    return judged, people


def test_the_corrected_mean_agrees_with_ppi_python(random):
    judged, people = (table[:, 0] for table in audit(random, np.array([3.0]), 0.5))
    mean, ends = correct_mean(judged, people, np.arange(200), (1, 5))
    assert mean == pytest.approx(ppi_mean_pointestimate(people[:40], judged[:40], judged[40:])[0])
    reference = np.ravel(ppi_mean_ci(people[:40], judged[:40], judged[40:], alpha=0.05))
    assert np.ptp(ends) / np.ptp(reference) == pytest.approx(
        stats.t.ppf(0.975, 39) / 1.96 * np.sqrt(40 / 39), rel=0.005
    )


def test_corrected_intervals_cover_where_raw_ones_miss(random):
    judged, people = audit(random, np.full(2000, 3.0), 0.5)
    corrected = np.array(
        [correct_mean(*pair, np.arange(200), (1, 5))[1] for pair in zip(judged.T, people.T, strict=True)]
    )
    assert covers(corrected, 3).mean() >= 0.92 and covers(estimate_means(judged, np.arange(200))[1], 3).mean() < 0.01


def test_corrected_ranks_do_not_separate_equal_arms_that_a_judge_tells_apart(random):
    audits = [audit(random, np.full(10, 3.0), np.linspace(0, 1, 10), 100, 30) for _ in range(300)]
    assert np.mean([(rank_corrected(*pair, np.arange(100)) != [1, 10]).any() for pair in audits]) <= 0.06
    apart = rank_corrected(*audit(random, np.array([4.0, 3, 2]), np.array([0, 0, 3])), np.arange(200))
    assert all(apart[a, 1] < apart[b, 0] for a, b in combinations(range(3), 2))


def test_labels_that_never_vary_do_not_give_an_exact_answer():
    mean, ends = correct_mean(np.zeros(100), np.where(np.arange(100) < 30, 0, np.nan), np.arange(100), (0, 1))
    assert mean == 0 and ends == pytest.approx(stats.binomtest(0, 30).proportion_ci())
