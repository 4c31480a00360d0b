import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from harness.models.base import Sample
from harness.search.coarse import LEVELS, coarsen


def rounded(train, valid):
    samples = (Sample(np.float32(x)[:, None], np.zeros(len(x)), None) for x in (train, valid))
    return [sample.X[:, 0] for sample in coarsen(*samples)]


@given(seed=st.integers(0, 10_000), zeros=st.floats(0, 0.9))
def test_order_and_gaps_survive_and_validation_rows_set_no_level(seed, zeros):
    rng = np.random.default_rng(seed)
    train = np.sort(rng.lognormal(size=3000) * (rng.random(3000) > zeros))
    train[-5:] = np.nan
    coarse, same = rounded(train, train)
    np.testing.assert_array_equal(coarse, same)
    np.testing.assert_array_equal(coarse, rounded(train, [-1e9, 1e9])[0])
    assert (np.isnan(coarse) == np.isnan(train)).all()
    assert (np.diff(coarse[:-5]) >= 0).all()
    assert LEVELS / 2 < len(set(coarse[:-5])) <= LEVELS


def test_a_rare_value_among_few_is_kept():
    train = np.append(np.arange(5000) % 10, 4.5)
    np.testing.assert_array_equal(rounded(train, train)[0], train)
