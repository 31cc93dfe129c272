"""Statistics against independent libraries and simulated truth."""

import choix
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rejudge.stats.agreement import count_confusion, kappa, kendall_tau, spearman
from rejudge.stats.bradley_terry import estimate_strengths, find_components
from rejudge.stats.intervals import estimate_differences, estimate_means
from rejudge.stats.length import control_for_length
from rejudge.stats.paired import adjust_holm, compare_pair
from rejudge.stats.position import Seats, weigh_seat
from rejudge.stats.ranks import find_ranks
from rejudge.stats.sample import Sample
from rejudge.stats.wins import Wins, adjust_wins, count_meetings, find_offsets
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


def list_wins(table):
    cells = np.nonzero(table)
    return Wins(*cells, table[cells], *table.shape[:2])


def fit_strengths(table, groups, resamples=1000):
    return estimate_strengths(list_wins(table), groups, resamples)


def sample_sparsely(table):
    wins, played = list_wins(table), table.sum(1) + table.sum(2) > 0
    return Sample(adjust_wins(wins), np.arange(len(table)), (0, 1), played=played, offsets=find_offsets(wins))


def find_rank_ranges(values, groups):
    return find_ranks(Sample(values, groups)).ranges


def compare_paired(one, other, groups):
    return compare_pair(Sample(np.column_stack([one, other]), groups), 0, 1)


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
    assert adjust_wins(list_wins(wins)) == pytest.approx(wins.sum(2) / 4)
    assert find_offsets(list_wins(wins)) == pytest.approx(0)


def test_a_quarter_of_the_pairs_costs_little_accuracy_and_stays_valid(random):
    errors, covered = {1.0: [], 0.25: []}, []
    for _ in range(100):
        truth = true_win_rates(effects := random.normal(0, 0.6, 30))
        for fraction in errors:
            values = (sample := sample_sparsely(wins := play(random, effects, 200, fraction))).values
            errors[fraction].append(values.mean(0) - truth)
        assert values.mean(0) == pytest.approx(wins.sum((0, 2)) / 50 / 29)
        covered.append(covers(sample.estimate_means()[1], truth))
    assert np.std(errors[0.25]) <= 1.3 * np.std(errors[1.0]) and 0.93 <= np.mean(covered) <= 0.97


@pytest.mark.parametrize(("arms", "items", "games"), [(12, 80, 20), (2, 200, 10), (4, 40, 2), (8, 60, 3)])
def test_sparse_pairs_do_not_separate_equal_arms(random, long, arms, items, games):
    trials = range(2000 if long else 400 if arms > 8 else 200)
    samples = [sample_sparsely(play(random, np.zeros(arms), items, games / items)) for _ in trials]
    assert np.mean([find_ranks(sample).beats.any() for sample in samples]) <= 0.06
    if long or arms > 8:
        assert np.mean([compare_pair(sample, 0, 1).p <= 0.05 for sample in samples]) <= 0.07


def test_length_control_removes_a_planted_length_bias(random):
    logs = random.normal([7, 7.5, 8, 7.5, 14], 0.8, (300, 5)) + random.normal(size=(300, 1))
    values = 0.5 * logs + np.array([0, 0, 0, 0.4, 0]) + random.normal(0, 0.3, logs.shape)
    control = control_for_length(values, 2**logs - 1, np.arange(300))
    design = np.column_stack([logs.ravel(), np.repeat(np.eye(300), 5, 0), np.tile(np.eye(5), (300, 1))[:, 1:]])
    assert control.slope == pytest.approx(OLS(values.ravel(), design).fit().params[0])
    assert control.means[:4] - control.means[0] == pytest.approx([0, 0, 0, 0.4], abs=0.07) and np.isnan(
        control.means[4]
    )


# Awkward scores

NEAR_THE_TOP = [
    *(([0, 1], [1 - rate, rate], scale) for rate in (0.95, 0.97, 0.99) for scale in ((0, 1), None)),
    ([0, 100], [0.03, 0.97], None),
    ([0, 1], [0.97, 0.03], (0, 1)),
    ([1, 4, 5], [0.03, 0.07, 0.9], (1, 5)),
    ([1, 4.5, 4.75, 5], [0.03, 0.07, 0.4, 0.5], (1, 5)),
    ([1, 3, 5], [0.04, 0.95, 0.01], (1, 5)),
]


@pytest.mark.parametrize("items", [20, 50, 100])
def test_intervals_cover_near_an_end_of_the_scale_and_where_scores_pile_up(random, items):
    for levels, chances, scale in NEAR_THE_TOP:
        values, groups = random.choice(np.array(levels, float), (items, 1000), p=chances), np.arange(items)
        ends = estimate_means(values, groups, scale)[1]
        assert covers(ends, np.dot(levels, chances)).mean() >= 0.93 and np.ptp(ends, axis=1).min() > 0
        steady = np.full_like(values, levels[np.argmax(chances)])
        ends = estimate_differences(values, steady, groups, scale)[1]
        assert covers(ends, np.dot(levels, chances) - steady[0, 0]).mean() >= 0.93


def test_pass_rates_get_clopper_and_pearson_s_interval():
    passes = [0, 1, 3, 15, 19, 20]
    ends = estimate_means(1.0 * (np.arange(20)[:, None] < passes), np.arange(20))[1]
    assert ends == pytest.approx(np.array([stats.binomtest(k, 20).proportion_ci() for k in passes]), abs=1e-6)


@pytest.mark.parametrize("items", [20, 50, 200])
def test_ordinary_intervals_are_within_12_percent_of_student_s(random, items):
    for chances in ([0.2] * 5, [0, 0.05, 0.2, 0.5, 0.25], [0.03, 0.05, 0.12, 0.3, 0.5], [0.3, 0, 0, 0, 0.7]):
        values = random.choice(np.arange(1.0, 6), (items, 300), p=chances)
        student = np.diff(stats.ttest_1samp(values, 0).confidence_interval(), axis=0)
        assert np.ptp(estimate_means(values, np.arange(items), (1, 5))[1], axis=1).mean() <= 1.12 * student.mean()


@pytest.mark.parametrize("sizes", [[20] * 2, [20] * 3, [10] * 5, [60, 5, 5], [80] + [2] * 10, [*range(1, 11)] * 2])
def test_intervals_cover_with_few_or_unequal_groups(random, sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    noise = random.normal(size=(len(sizes), 1000))[groups] + random.normal(size=(len(groups), 1000))
    assert covers(estimate_means(noise, groups)[1], 0).mean() >= 0.93
    assert covers(estimate_means(1.0 * (noise > -2), groups, (0, 1))[1], stats.norm.cdf(2**0.5)).mean() >= 0.93


def test_strength_intervals_cover_arms_that_rarely_win_and_three_groups(random):
    truth, covered = np.linspace(1.5, -1.5, 8), []
    for _ in range(40):
        winners = random.choice(8, 40, p=np.exp(truth) / np.exp(truth).sum())
        wins = np.eye(8)[winners][:, :, None] * (1 - np.eye(8))
        fitted = [fit_strengths(wins, groups, 100) for groups in (np.arange(40), np.arange(40) % 3)]
        assert (np.isinf(fitted[0].ends[:, 0]) == ~wins.any((0, 2))).all()
        covered.append([covers(one.ends, truth) for one in fitted])
    assert np.mean(covered, (0, 2)).min() >= 0.93 and np.mean(covered, 0)[0, -3:].min() >= 0.93


def test_two_losers_of_a_pick_did_not_meet():
    picks = np.eye(3)[[0, 0, 1]][:, :, None] * (1 - np.eye(3))
    shared = np.array([[[0, 0.5, 1], [0.5, 0, 1], [0, 0, 0]]])
    ahead, level = count_meetings(list_wins(np.concatenate([picks, shared])))
    assert ahead.tolist() == [[0, 2, 3], [1, 0, 2], [0, 0, 0]] and level.tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]


def test_an_arm_that_is_usually_better_and_rarely_far_worse_is_not_found_better(random):
    found = []
    for _ in range(200):  # both have the mean 4.88
        values = np.column_stack([random.choice([5, 1.0], 50, p=[0.97, 0.03]), random.choice([5, 4.76], 50)])
        found.append(find_ranks(Sample(values, np.arange(50), (1, 5))).beats.any())
    assert np.mean(found) <= 0.06


def hide(values, missing, scale=(1, 5)):
    seen, low, high = (np.where(missing, end, values) for end in (np.nan, *scale))
    return Sample(seen, np.arange(len(values)), scale, low, high)


def test_scores_that_are_missing_for_a_reason_make_no_finding(random):
    for _ in range(20):
        values = random.normal([4.2, 4, 2], 0.3, (100, 3))
        values[:9, 0] = 1
        ranks = find_ranks(hide(values, np.arange(100)[:, None] < [9, 9, 9]))
        assert ranks.ranges.tolist() == [[1, 2], [1, 2], [3, 3]] and not ranks.depends_on_missing[2]
    assert ranks.depends_on_missing.tolist() == [True, True, False]


def test_rankings_that_are_shown_together_share_the_error(random):
    slices = [[Sample(random.normal(size=(20, 3)), np.arange(20)) for _ in range(4)] for _ in range(400)]
    alone, shared = (np.mean([any(find_ranks(s, n).beats.any() for s in own) for own in slices]) for n in (1, 4))
    assert shared <= 0.06 and alone > 0.1


@pytest.mark.parametrize(("shown", "items"), [(2, 60), (8, 12), (8, 100)])
def test_the_seat_test_keeps_its_level_on_picks_and_finds_a_steady_lead(random, shown, items):
    def weigh(lead):
        arms = random.rand(items, shown).argsort(1)
        seen = np.linspace(0, 1, shown)[arms] + random.normal(size=arms.shape) + lead * (np.arange(shown) == 0)
        calls, seats = (index.ravel() for index in np.indices(arms.shape))
        won = 1.0 * (seen == seen.max(1, keepdims=True))
        return weigh_seat(Seats.gather(calls, seats + 1, arms.ravel(), calls, won.ravel()), last=False)[0]

    assert np.mean([weigh(0) <= 0.05 for _ in range(1000)]) <= 0.06
    assert items < 60 or np.mean([weigh(1) <= 0.01 for _ in range(100)]) >= 0.85


@pytest.mark.filterwarnings("error")
@given(
    st.lists(st.tuples(st.integers(0, 5), *[st.sampled_from([1, 1.5, 4.75, 5, np.nan])] * 2), min_size=1, max_size=25),
    st.sampled_from([None, (1, 5)]),
)
def test_an_interval_holds_its_mean_has_width_and_mirrors(rows, scale):
    groups, one, other = np.array(rows)[:, :1].astype(int).ravel(), *np.array(rows).T[1:, :, None]
    (mean,), ((low, high),) = estimate_means(one, groups, scale)
    if len(set(groups[~np.isnan(one[:, 0])])) < 2:
        assert np.isnan([low, high]).all()
    else:
        assert low <= mean <= high and low < high and (not scale or (low >= 1 - 1e-9 and high <= 5 + 1e-9))
    forth, back = (estimate_differences(*pair, groups, scale)[1] for pair in ((one, other), (other, one)))
    assert forth == pytest.approx(-back[:, ::-1], nan_ok=True, abs=1e-6)
    assert find_ranks(Sample(np.hstack([one, other]), groups, scale)).ranges.shape == (2, 2)
