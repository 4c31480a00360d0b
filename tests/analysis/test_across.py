"""Ranks, tests and trends over datasets, from scores whose answer is known."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import wilcoxon

from harness.analysis.across import DatasetLead, RankedLast, Times, TypicalTime
from harness.analysis.ranks import across_datasets, error_table
from harness.analysis.signed_ranks import tallies
from harness.analysis.summary import Averages, Standing
from harness.analysis.trends import trend
from harness.report import across
from harness.report.ranks import exceptions


def ranked(scores, boosters=(), metric="mse", seen=()):
    """`scores` has a list for each model, with None where it has no score."""
    board = [
        Standing(f"d{d}", model, metric, None, 5, 5, averages)
        for model, own in scores.items()
        for d, score in enumerate(own)
        for averages in [None if score is None else Averages(score, 0, {}, 0, 0, 0, 0)]
    ]
    return across_datasets(error_table(board, seen), "forest", list(boosters))


def test_over_many_datasets_the_boosters_average_leads():
    steps = np.arange(1, 16)
    scores = {"forest": 0.7 + 0 * steps, "a": 0.7 + 0.001 * steps, "b": 0.7 + 0.002 * steps}
    ranks = ranked(scores, ["a", "b"], "auc")
    assert (ranks.pooled.wins, ranks.pooled.p) == (15, pytest.approx(2 / 2**15))
    assert ranks.pooled.relative_error == pytest.approx((0.3 - 0.012) / 0.3, abs=1e-3)
    assert [pair.p for pair in ranks.pairs] == pytest.approx([4 / 2**15] * 2 + [2 / 2**15])
    assert [(row.model, row.win_rate) for row in ranks.models] == [
        ("b", 1),
        ("a", 0.5),
        ("forest", 0),
    ]
    assert across.answer(ranks, "forest").startswith("Boosting beats forest")


@pytest.mark.parametrize(("n_datasets", "p"), [(2, None), (5, None), (6, 2 / 2**6)])
def test_ranks_say_when_significance_is_out_of_reach(n_datasets, p):
    units = 10.0 ** np.arange(n_datasets)
    ranks = ranked({"forest": units, "strong": 0.9 * units})
    (pair,) = ranks.pairs
    assert (pair.wins, pair.p, pair.low is None) == (n_datasets, p, p is None)
    assert pair.relative_error == pytest.approx(0.9)
    assert ranks.groups(12) == ([] if p else [["strong", "forest"]])


def test_a_few_large_losses_outweigh_more_small_wins():
    leads = [0.001 + d / 1e5 for d in range(18)] + [-0.1 - d / 1e3 for d in range(17)]
    ranks = ranked({"forest": [0.7] * 35, "a": 0.7 + np.array(leads)}, metric="auc")
    assert across.answer(ranks, "forest").startswith("a is worse")


def test_the_p_value_is_scipys_and_the_interval_holds_the_ratios_that_it_does_not_reject():
    own = np.exp(np.random.default_rng(0).normal(-0.03, 0.05, 30))
    (tally,) = tallies({("a", "b"): (own, np.ones(30))})
    assert tally.p == pytest.approx(wilcoxon(np.log(own)).pvalue)
    for end, outwards in ((tally.low, -2e-4), (tally.high, 2e-4)):
        inside, outside = (wilcoxon(np.log(own / (end + s * outwards))).pvalue for s in (-1, 1))
        assert outside < 0.05 < inside


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 35), st.integers(2, 8))
def test_bars_intervals_and_verdicts_agree_despite_ties_and_failures(seed, n_datasets, n_models):
    rng = np.random.default_rng(seed)
    names = ["forest", *map(str, range(1, n_models))]
    errors = rng.normal(rng.normal(0, 0.5, n_models), rng.random(n_models), (n_datasets, n_models))
    errors = np.exp(errors).round(1).astype(object)
    errors[1:][rng.random((n_datasets - 1, n_models)) < 0.05] = None
    if (ranks := ranked(dict(zip(names, errors.T, strict=True)))) is None:
        return
    groups, tallied = ranks.groups(12), ranks.tallies()
    for pair in combinations(names, 2):
        joined = any(set(pair) <= set(group) for group in groups)
        assert joined == (tallied[pair].verdict == "inconclusive")
    for pair in (pair for pair in ranks.pairs if pair.p is not None):
        assert (pair.high is not None and pair.high < 1) == (pair.verdict == "better")
        assert (pair.low is None or pair.low > 1) == (pair.verdict == "worse")
    for row in ranks.models:
        rates = [tallied[row.model, other].win_rate for other in names if other != row.model]
        assert row.win_rate == pytest.approx(np.mean(rates))


def test_a_failure_ranks_last_and_its_dataset_stays():
    scores = {"forest": [3, 3, 3, None], "a": [1, 1, None, None], "b": [2, 2, 2, None]}
    ranks = ranked(scores, ["a", "b"])
    assert {row.model: row.mean_rank for row in ranks.models} == pytest.approx(
        {"a": 5 / 3, "b": 5 / 3, "forest": 8 / 3}
    )
    assert (ranks.ranked_last, ranks.datasets_left_out) == ([RankedLast("d2", "a")], ["d3"])
    assert (ranks.tallies()["a", "forest"].losses, ranks.pooled.wins) == (1, 3)
    assert "a failed on d2, and is ranked last there. The ranks leave out d3" in exceptions(ranks)
    assert ranked({"forest": [None] * 3, "a": [1, 1, 1], "b": [2, 2, 2]}) is None


def test_a_model_that_may_have_seen_the_rows_has_not_failed():
    scores = {"forest": [2, 2, None], "a": [1, 1, 1], "fitted": [None, 3, 3]}
    ranks = ranked(scores, seen={("d2", "forest"), ("d0", "fitted")})
    assert ranks.ranked_last == []
    assert (ranks.datasets_left_out, ranks.models_left_out) == (["d2"], ["fitted"])


def test_the_frontier_has_the_models_that_none_beats_on_both_time_and_error():
    points = {"slow": (1.0, 9), "best": (0.9, 5), "quick": (1.3, 1), "between": (1.4, 2)}
    times = Times(3, [TypicalTime(model, *point, 0) for model, point in points.items()])
    assert [own.model for own in times.frontier] == ["quick", "best"]


def test_a_planted_trend_is_found_and_a_trait_that_hardly_varies_gets_no_answer():
    rng = np.random.default_rng(0)
    rows = (10 ** rng.uniform(2.7, 4.8, 30)).astype(int)
    lead = 0.02 * np.log10(rows) + rng.normal(0, 0.005, 30)
    lead[rows.argmin()] = 0.9  # one extreme dataset, against the trend
    leads = [DatasetLead("", lead[d], rows[d], rng.random(), 0.5 * (d < 3)) for d in range(30)]
    by_rows, by_noise = trend("rows", leads), trend("noise", leads)
    assert (by_rows.direction, by_noise.direction) == ("grows", "inconclusive")
    assert by_rows.low < 0.02 < by_rows.high
    assert by_noise.low < 0 < by_noise.high
    assert trend("categories", leads).slope is None
