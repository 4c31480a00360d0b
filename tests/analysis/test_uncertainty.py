import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from harness.analysis.design import Design
from harness.analysis.estimate import Estimate, rows_to_settle, verdict
from harness.analysis.measure import measure
from harness.analysis.uncertainty import average, from_folds
from harness.metrics import METRICS

AUC, MAE = METRICS["auc"], METRICS["mae"]


def design_of(units, folds=5, repeats=1, ordered=False):
    """Neighbouring units share a fold in the first repeat."""
    names = np.unique(units)
    orders = [names, *(np.random.default_rng(r).permutation(names) for r in range(1, repeats))]
    parts = [part for order in orders for part in np.array_split(order, folds)]
    tests = [np.flatnonzero(np.isin(units, part)) for part in parts]
    n_train = [len(units) - len(test) for test in tests]
    return Design(tests, n_train, [j // folds for j in range(len(tests))], units, ordered)


def measured(metric, y, predictions, design, weights=None, segment=None):
    by_fold = [predictions[test] for test in design.tests]
    return measure(metric, y, weights, by_fold, design, segment)


def gap_of(differences, design):
    """A gap in MAE, to which each row adds its own difference."""
    y = np.zeros(len(differences))
    shared = np.random.default_rng(9).uniform(1e3, 1e4, len(y))  # which pairing cancels
    return measured(MAE, y, shared + differences, design) - measured(MAE, y, shared, design)


def false_alarms(draw, design, n_draws=300):
    rng = np.random.default_rng(0)
    return np.mean([gap_of(draw(rng), design).estimate().p() < 0.05 for _ in range(n_draws)])


def two_classes(logits):
    return np.column_stack([special.expit(-logits), special.expit(logits)])


def sample(task, rng, rows, noise=1.0):
    if task == "regression":
        y = 1 + rng.exponential(size=rows)
        return y, y * np.exp(noise * rng.normal(size=rows))
    y = (np.arange(rows) % 3 == 0).astype(float)
    return y, two_classes(2 * y - 1 + noise * rng.normal(size=rows))


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_the_value_is_the_plain_mean_of_the_fold_scores(metric):
    rng = np.random.default_rng(0)
    (y, p), weights = sample(metric.tasks[0], rng, 203), rng.exponential(size=203)
    design = design_of(np.arange(203), repeats=2)
    scores = [metric(y[test], p[test], weights[test]) for test in design.tests]
    assert measured(metric, y, p, design, weights).estimate().value == np.mean(scores)


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
@pytest.mark.parametrize("noise", [0, 0.3, 3])
@pytest.mark.parametrize("n_groups", [5, 30])
def test_an_interval_stays_in_the_metrics_range(metric, noise, n_groups):
    y, p = sample(metric.tasks[0], np.random.default_rng(1), 30, noise)
    score = measured(metric, y, p, design_of(np.arange(30) % n_groups, folds=2))
    estimate, mirrored = score.estimate(family=20), (-score).estimate(family=20)
    lowest = {"r2": -math.inf, "gini": -1}.get(metric.name, 0)
    assert lowest <= estimate.low <= estimate.value <= estimate.high
    assert metric.sign < 0 or estimate.high <= 1
    assert (mirrored.low, mirrored.high) == pytest.approx((-estimate.high, -estimate.low))


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_identical_predictions_differ_by_exactly_nothing(metric):
    y, p = sample(metric.tasks[0], np.random.default_rng(0), 100, noise=30)
    for design in design_of(np.arange(100)), Design.holdout(np.arange(100)):
        gap = (measured(metric, y, p, design) - measured(metric, y, p.copy(), design)).estimate()
        assert (gap.value, gap.low, gap.high, gap.p()) == (0, 0, 0, 1)


@given(
    st.floats(0, 1),
    st.sampled_from([0, 0.001, 0.05, 1]),
    st.floats(1, 1000),
    st.integers(1, 30),
    st.sampled_from([(), (0.7, 0.7), (0.0, 0.5, 0.999)]),
    st.tuples(st.floats(-0.05, 0.05), st.floats(-0.05, 0.05)),
    st.floats(-0.5, 1.5),
)
def test_the_interval_and_the_p_value_agree(value, error, df, family, loadings, tails, null):
    estimate = Estimate(value, error, df, family, loadings, tails, (0, 1))
    ends = np.array([estimate.low, estimate.high])
    for candidate in null, *(ends - 1e-7), *(ends + 1e-7):
        if np.abs(candidate - ends).min() > 1e-8:
            assert (ends[0] < candidate < ends[1]) == (estimate.p(candidate) >= 0.05)


def test_verdicts():
    gap = Estimate(0.03, 0.01, 1000)
    assert [verdict(gap, 1, None), verdict(gap, -1, None)] == ["better", "worse"]
    assert [verdict(gap, 1, 0.06), verdict(gap, 1, 0.04)] == ["equivalent", "better"]
    assert verdict(Estimate(0.01, 0.01, 1000), 1, None) == "inconclusive"


def test_fold_values_alone_get_the_corrected_t():
    gaps = np.array([0.01, 0.03, 0.02, 0.0, 0.025])
    t = gaps.mean() / np.sqrt((1 / 5 + 1 / 4) * gaps.var(ddof=1))
    estimate = from_folds(gaps, design_of(np.arange(400))).estimate()
    assert estimate.p() == pytest.approx(2 * stats.t.sf(t, 4))


def test_repeats_beyond_four_do_not_narrow_an_interval():
    def per_unit_spread(repeats):
        gaps = np.random.default_rng(0).normal(size=5 * repeats)
        design = design_of(np.arange(100), repeats=repeats)
        return width(from_folds(gaps / gaps.std(ddof=1), design).estimate())

    assert per_unit_spread(3) > per_unit_spread(4) == pytest.approx(per_unit_spread(20))


def test_repeats_do_not_count_a_row_twice():
    differences = np.random.default_rng(0).normal(size=500)
    estimate = gap_of(differences, design_of(np.arange(500), repeats=10)).estimate()
    assert 1.1 < estimate.error / stats.sem(differences) < 1.3


def test_rows_give_a_far_narrower_interval_than_folds():
    rng, design = np.random.default_rng(0), design_of(np.arange(500))
    gaps = [gap_of(rng.normal(size=500), design) for _ in range(100)]
    narrowest = 2 * 1.96 / math.sqrt(500)
    assert 1.15 < np.mean([width(gap.estimate()) for gap in gaps]) / narrowest < 1.35
    assert np.mean([width(from_folds(g.folds, design).estimate()) for g in gaps]) / narrowest > 1.8


def test_fitted_models_that_vary_are_allowed_for():
    def draw(rng):
        return rng.normal(size=500) + np.repeat(rng.normal(0, 0.5, 5), 100)

    assert false_alarms(draw, design_of(np.arange(500))) < 0.08


def test_a_group_counts_once():
    groups, effects = np.repeat(np.arange(50), 20), np.random.default_rng(0).normal(size=(5, 10))
    effects = (effects - effects.mean(axis=1, keepdims=True)).ravel()  # the folds happen to agree
    assert gap_of(effects[groups], design_of(groups)).estimate().error > stats.sem(effects)


def test_few_groups_rest_on_the_folds_with_an_allowance():
    design = design_of(np.repeat(np.arange(10), 20))
    gap = gap_of(np.random.default_rng(0).normal(size=200), design)
    expected = gap.folds.std(ddof=1) * math.sqrt(1 / 5 + 1 / 4 + 1 / 10 - 1 / 200)
    assert (gap.estimate().error, gap.estimate().df) == pytest.approx((expected, 4))


def test_drift_is_allowed_for():
    def draw(rng):
        periods = rng.multivariate_normal(np.zeros(5), 0.4 ** abs(np.c_[:5] - np.r_[:5]))
        return rng.normal(size=500) + np.repeat(periods, 100)

    assert false_alarms(draw, design_of(np.arange(500), ordered=True)) < 0.07
    assert false_alarms(draw, design_of(np.arange(500))) > 0.1


def test_a_score_in_time_rests_on_its_periods():
    y, p = sample("binary", np.random.default_rng(0), 600)
    score = measured(AUC, y, p, design_of(np.arange(600), ordered=True))
    expected = score.folds.std(ddof=1) * math.sqrt(1 / 5 + 1 / 4 + 0.2)
    assert (score.estimate().error, score.estimate().df) == pytest.approx((expected, 4))


def test_a_holdout_of_groups_gets_the_t_test_of_their_means():
    groups = np.repeat(np.arange(12), 5)
    differences = np.random.default_rng(0).normal(size=60)
    expected = stats.ttest_1samp(differences.reshape(12, 5).mean(axis=1), 0)
    gap = gap_of(differences, Design.holdout(groups)).estimate()
    assert (gap.low, gap.high) == pytest.approx(expected.confidence_interval())


def test_a_segment_is_measured_as_its_rows_alone_would_be():
    rng = np.random.default_rng(0)
    (y, p), inside = sample("binary", rng, 300), rng.random(300) < 0.5
    masked = measured(AUC, y, p, Design.holdout(np.arange(300)), segment=inside)
    alone = measured(AUC, y[inside], p[inside], Design.holdout(np.arange(inside.sum())))
    assert masked.estimate() == alone.estimate() is not None


def test_a_segment_skips_the_folds_where_it_is_undefined():
    (y, p), design = sample("binary", np.random.default_rng(0), 300), design_of(np.arange(300))
    score = measured(AUC, y, p, design, segment=np.arange(300) >= 60)
    assert score.estimate().value == np.mean([AUC(y[t], p[t]) for t in design.tests[1:]])


@pytest.mark.parametrize("rows", [slice(0), slice(0, 300, 3), slice(0, 300, 14)])
def test_too_few_rows_or_one_class_give_no_interval(rows):
    (y, p), inside = sample("binary", np.random.default_rng(0), 300), np.zeros(300, bool)
    inside[rows] = True
    for design in design_of(np.arange(300)), Design.holdout(np.arange(300)):
        score = measured(AUC, y, p, design, segment=inside)
        assert score.estimate() is None
        assert (score - score).estimate() is None


def test_a_holdout_of_few_groups_has_a_value_but_no_interval():
    gap = gap_of(np.arange(90.0), Design.holdout(np.arange(90) % 9))
    assert (gap.value, gap.estimate()) == (44.5, None)


@pytest.mark.parametrize("name", ["auc", "accuracy"])
def test_a_perfect_score_on_few_rows_is_not_certain(name):
    def lowest(rows):
        y, p = sample("binary", np.random.default_rng(0), rows, noise=0)
        estimate = measured(METRICS[name], y, p, design_of(np.arange(rows))).estimate()
        assert estimate.value == estimate.high == 1
        return estimate.low

    assert 0.85 < lowest(60) < 0.95 < 0.99 < lowest(3000)


def test_a_high_auc_on_few_positives_is_covered():
    rng, y = np.random.default_rng(0), (np.arange(100) < 20).astype(float)
    truth, design = special.ndtr(3 / math.sqrt(2)), Design.holdout(np.arange(100))
    scores = [
        measured(AUC, y, two_classes(3 * y + rng.normal(size=100)), design) for _ in range(300)
    ]
    assert np.mean([score.estimate().p(truth) < 0.05 for score in scores]) < 0.05


def test_a_probability_of_zero_is_a_risk_on_one_side():
    y, p = sample("binary", np.random.default_rng(0), 600)
    design, sure = design_of(np.arange(600)), (y == 0) & (p[:, 1] < 0.3)

    def gap(least):
        bold = np.where(sure[:, None], [1 - least, least], p)
        own, other = (measured(METRICS["log_loss"], y, q, design) for q in (bold, p))
        return (own - other).estimate()

    assert gap(1e-6).high < 0 < gap(0).high
    assert gap(0).low == pytest.approx(gap(1e-6).low, abs=1e-5)


def test_the_average_of_gaps_is_the_gap_of_the_average():
    rng, design = np.random.default_rng(0), design_of(np.arange(200))
    first, second = rng.normal(size=(2, 200))
    pooled = average([gap_of(first, design), gap_of(second, design)]).estimate()
    direct = gap_of((first + second) / 2, design).estimate()
    assert (pooled.low, pooled.high) == pytest.approx((direct.low, direct.high))


def test_logs_give_a_ratio():
    design, errors = design_of(np.arange(200)), np.random.default_rng(0).exponential(size=200)
    small, large = (measured(MAE, np.zeros(200), k * errors, design) for k in (1, 3))
    seconds = np.array([1.0, 2, 4, 8, 9])
    for slow, quick in (
        (large, small),
        (from_folds(3 * seconds, design), from_folds(seconds, design)),
    ):
        ratio = (slow.log() - quick.log()).estimate()
        assert np.exp([ratio.low, ratio.high]) == pytest.approx([3, 3])


def test_the_rows_that_would_settle_a_gap_usually_do():
    rng = np.random.default_rng(0)
    first = gap_of(0.1 + stats.zscore(rng.normal(size=200)), design_of(np.arange(200))).estimate()
    assert verdict(first, 1, None) == "inconclusive"
    rows = rows_to_settle(first, 200)
    settled = false_alarms(lambda rng: rng.normal(0.1, 1, rows), design_of(np.arange(rows)), 100)
    assert 0.7 < settled < 0.97


def test_no_gap_can_be_settled_only_by_a_margin():
    nothing = Estimate(0.0, 0.01, 10**6)
    assert rows_to_settle(nothing, 1000) is None
    assert rows_to_settle(nothing, 1000, margin=0.01) == 7900
    assert rows_to_settle(nothing, 1000, threshold=0.02) == 2000


def inflation_of(measurement):
    return np.square(measurement.row_errors()).sum() / np.square(measurement.parts).sum()


@pytest.mark.parametrize(
    ("name", "of_score", "of_gap"), [("mae", 1.4, 1.7), ("auc", 2, 1.4), ("ks", 2, 1.1)]
)
@pytest.mark.parametrize(("folds", "hidden"), [(3, 1.5 / 4), (5, 1.5 / 16)])
def test_the_rows_factor_depends_on_the_metric_and_for_a_gap_on_the_folds(
    name, of_score, of_gap, folds, hidden
):
    metric, design = METRICS[name], design_of(np.arange(300), folds)
    (y, p), rng = sample(metric.tasks[0], np.random.default_rng(0), 300), np.random.default_rng(1)
    score, other = (measured(metric, y, own, design) for own in (p, rng.permutation(p)))
    assert inflation_of(score) == pytest.approx(of_score)
    of_gap += 10 * min((score.concentration + other.concentration) / 2, 0.3)
    assert inflation_of(average([score, score]) - other) == pytest.approx(of_gap * (1 + hidden))


@pytest.mark.parametrize(("n_large", "added"), [(1, 3.0), (10, 1.0), (50, 0.2)])
@pytest.mark.parametrize("unit", [1e-120, 1, 1e120])
def test_a_gap_gets_a_larger_factor_where_few_rows_carry_the_error(n_large, added, unit):
    design, y = design_of(np.arange(5000)), np.zeros(5000)
    errors, rng = np.where(np.arange(5000) % (5000 // n_large), 1, 1e4), np.random.default_rng(0)
    first, second = (measured(MAE, y, unit * (errors + rng.random(5000)), design) for _ in "ab")
    assert inflation_of(first - second) == pytest.approx((1.2 + added) * 17.5 / 16, rel=0.02)


@pytest.mark.parametrize("share", [0.01, 0.2, 0.4])
def test_regression_models_that_err_on_different_rows_get_a_larger_factor(share):
    design, y = design_of(np.arange(5000)), np.zeros(5000)
    shared, *own = np.random.default_rng(0).normal(size=(3, 5000))
    first, second = (
        measured(MAE, y, 100 + math.sqrt(2 - share) * shared + math.sqrt(share) * noise, design)
        for noise in own
    )
    assert inflation_of(first - second) == pytest.approx((1.2 + share) * 17.5 / 16, rel=0.02)


def test_an_error_that_varies_widely_among_few_groups_is_covered():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(10), 5)
    design, y = design_of(groups), np.zeros(50)
    scores = [measured(MAE, y, rng.lognormal(0, 1.5, 10)[groups], design) for _ in range(500)]
    assert np.mean([score.estimate().p(math.exp(1.125)) < 0.05 for score in scores]) < 0.07


def test_a_probability_of_zero_may_ruin_a_whole_group():
    y, p = sample("binary", np.random.default_rng(0), 600)
    p[np.flatnonzero(y == 0)[:50]] = 1, 0
    alone, grouped = (
        measured(METRICS["log_loss"], y, p, design_of(np.arange(600) // size)) for size in (1, 6)
    )
    assert grouped.ruin[1] == pytest.approx(6 * alone.ruin[1])
    assert alone.ruin[1] > 0


def test_a_heavy_tailed_error_on_a_holdout_is_covered():
    rng, design = np.random.default_rng(0), Design.holdout(np.arange(300))
    scores = [measured(MAE, np.zeros(300), rng.lognormal(0, 2, 300), design) for _ in range(500)]
    assert np.mean([score.estimate().p(math.exp(2)) < 0.05 for score in scores]) < 0.07


@pytest.mark.parametrize("name", ["mse", "r2"])
def test_a_heavy_tail_lengthens_the_bad_side_and_leaves_the_other(name):
    rng, metric = np.random.default_rng(0), METRICS[name]
    y = rng.normal(0, 10, 500)
    score = measured(metric, y, y + rng.exponential(size=500), design_of(np.arange(500))).estimate()
    plain = stats.t.ppf(0.975, score.df) * score.error
    good, bad = (score.value - score.low, score.high - score.value)[:: -metric.sign]
    assert good == pytest.approx(plain)
    assert bad > 1.1 * plain
