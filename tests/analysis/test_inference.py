import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.analysis.bias_variance import decompose
from harness.analysis.blind_spots import blind_spots
from harness.analysis.inference import fold_scores, holm, verdict
from harness.analysis.ranks import across_datasets
from harness.analysis.stability import psi
from harness.analysis.summary import Averages, Standing
from harness.data.folds import Fold
from harness.study.features import banded_rows, bin_counts
from harness.study.protocol import Context
from tests.helpers import prepared


def rows(y, truth=None, units=None, times=None):
    every = np.arange(len(y))
    return Context(every, y, np.ones(len(y)), every if units is None else units, times, truth, {})


def folds(count):
    return [Fold(0, index, np.arange(80), 320) for index in range(count)]


DATA = rows(np.zeros(400))


def test_few_groups_and_time_widen_an_interval():
    def margin(**context):
        return (
            fold_scores(np.arange(5.0), folds(5), rows(np.zeros(400), **context)).estimate().margin
        )

    assert margin(units=np.arange(400) % 10) > 1.05 * margin()
    assert margin(times=np.arange(400)) > 1.1 * margin()


def test_the_corrected_t():
    gaps = np.array([0.01, 0.03, 0.02, 0.0, 0.025])
    estimate = fold_scores(gaps, folds(5), DATA).estimate()
    t = gaps.mean() / np.sqrt((1 / 5 + 1 / 4) * gaps.var(ddof=1))
    assert estimate.p() == pytest.approx(2 * stats.t.sf(t, 4))


@given(
    st.lists(st.integers(-50, 100), min_size=2, max_size=15),
    st.integers(1, 30),
    st.sampled_from([-1, 1]),
)
def test_interval_p_and_verdict_agree(gaps, family, sign):
    estimate = fold_scores(np.array(gaps) / 1000, folds(1), DATA).estimate(family)
    clear = estimate.low > 0 or estimate.high < 0
    assert clear == (estimate.p() < 0.05) == (verdict(estimate, sign, None) != "inconclusive")
    assert (verdict(estimate, sign, None) == "better") == (clear and sign * np.mean(gaps) > 0)
    assert (verdict(estimate, sign, 0.05) == "equivalent") == (
        max(-estimate.low, estimate.high) < 0.05
    )


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize(("n_datasets", "p"), [(5, None), (8, 2 / 2**8)])
def test_ranks_say_when_significance_is_out_of_reach(n_datasets, p):
    def standing(d, model, lead):
        averages = Averages(0.5 + (-1) ** d * lead * (d + 1), 0, {}, 0, 0, 0, 0)
        return Standing(str(d), model, ["auc", "mse"][d % 2], 1, 5, 5, averages)

    leads = {"weak": 0, "strong": 0.01}
    (pair,) = across_datasets(
        [standing(d, *each) for d in range(n_datasets) for each in leads.items()]
    ).pairs
    assert (pair.model, pair.wins, pair.p) == ("strong", n_datasets, p)


def test_bias_and_variance_of_a_learner_with_known_truth():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=5000)
    pairs = 0.5 * truth + rng.normal(0, 1.5, (4, 2, 5000))  # bias² 0.25, variance 2.25
    parts = vars(decompose(rows(truth + rng.normal(size=5000), truth), pairs))
    assert parts == pytest.approx({"variance": 2.25, "true_bias": 0.25, "bias": 1.25}, abs=0.07)


def test_a_blind_spot_is_found_and_noise_is_not():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(4000), "kind": rng.choice(list("abcd"), 4000)})
    truth = (frame["kind"] == "c").to_numpy(float)
    data = prepared(frame.assign(y=truth + rng.normal(size=4000))).data
    given = rows(data.y), (), banded_rows(data, np.arange(4000), 0)
    (spot,) = blind_spots(*given, {"sees": truth, "blind": np.zeros(4000)})
    assert (spot.model, spot.segment) == ("blind", "kind is c")
    assert spot.low < -1 < spot.high
    noisy = {name: truth + rng.normal(0, 0.3, 4000) for name in "ab"}
    assert blind_spots(*given, noisy) == []


def test_psi():
    before, after = (pd.Series(["a"] * n + ["b"] * (100 - n), dtype="category") for n in (50, 80))
    assert psi(bin_counts(before, after)) == pytest.approx(
        0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5)
    )
    values = pd.Series(np.random.default_rng(0).normal(size=5000))
    assert psi(bin_counts(values, values)) == 0
    assert psi(bin_counts(values, values + 1)) > 0.25


def test_repeats_beyond_four_do_not_narrow_an_interval():
    def per_unit_spread(repeats):
        gaps = np.random.default_rng(0).normal(size=5 * repeats)
        return fold_scores(gaps / gaps.std(ddof=1), folds(len(gaps)), DATA).estimate().margin

    assert per_unit_spread(3) > per_unit_spread(4) == pytest.approx(per_unit_spread(20))
