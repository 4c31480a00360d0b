import numpy as np
import pytest
from scipy import special

from harness.analysis.design import Design
from harness.analysis.families import holm, jointly, may_be_best
from harness.analysis.max_t import factor_loadings, joint_p, level_for
from harness.analysis.measure import measure
from harness.analysis.uncertainty import from_folds
from harness.metrics import METRICS

ROWS = 100
HOLDOUT = Design.holdout(np.arange(ROWS))  # its intervals have no slack to hide a fault in


def scores_of(losses):
    y = np.zeros(ROWS)
    return {
        f"m{i}": measure(METRICS["mae"], y, None, [100 + own], HOLDOUT)
        for i, own in enumerate(losses)
    }


def gaps_of(losses):
    scores = scores_of(losses)
    return {name: scores[name] - scores["m0"] for name in scores if name != "m0"}


@pytest.mark.parametrize(("size", "dunnett"), [(1, 1.96), (2, 2.21), (5, 2.51), (20, 2.91)])
def test_equal_models_get_dunnetts_critical_value(size, dunnett):
    level = level_for(0.05, factor_loadings(0.5 + 0.5 * np.eye(size)))
    assert -special.ndtri(level / 2) == pytest.approx(dunnett, abs=0.007)


@pytest.mark.parametrize(("size", "n_clusters"), [(3, 2), (5, 1), (6, 2), (12, 3), (50, 5)])
def test_one_factor_is_safe_for_clusters_of_models(size, n_clusters):
    rng = np.random.default_rng(size)
    errors = rng.normal(size=(n_clusters, 20_000))[np.arange(size + 1) % n_clusters]
    errors += rng.uniform(0.2, 1, (size + 1, 1)) * rng.normal(size=errors.shape)
    gaps = errors[1:] - errors[0]
    level = level_for(0.05, factor_loadings(np.corrcoef(gaps)))
    largest = np.abs(gaps / gaps.std(axis=1, keepdims=True)).max(axis=0)
    assert 0.03 < np.mean(largest > -special.ndtri(level / 2)) < 0.054
    assert level > 0.05 / size


@pytest.mark.parametrize("p", [0, 1e-30, 1e-6, 0.01, 0.5, 1])
def test_unrelated_statistics_get_sidaks_adjustment(p):
    expected = -special.expm1(4 * special.log1p(-p))
    assert joint_p(p, factor_loadings(np.eye(4))) == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_family_of_gaps_raises_one_false_alarm_in_twenty():
    rng = np.random.default_rng(0)
    families = [jointly(gaps_of(rng.normal(size=(7, ROWS)))).values() for _ in range(400)]
    assert 0.025 < np.mean([any(gap.p() < 0.05 for gap in gaps) for gaps in families]) < 0.08


def test_copies_of_a_model_cost_almost_nothing_and_claims_pay_in_full():
    gaps = gaps_of(np.random.default_rng(0).normal(size=(2, ROWS))[[0, 1, 1, 1, 1]])
    alone, joint, claim = gaps["m1"].estimate(), jointly(gaps)["m1"], gaps["m1"].estimate(family=4)
    null = alone.high
    assert 0.05 <= joint.p(null) < 0.058
    assert claim.p(null) == pytest.approx(0.2)
    assert jointly(gaps, family=3)["m1"].p(null) == pytest.approx(3 * joint.p(null))


def test_neither_order_nor_names_matter():
    losses = np.random.default_rng(0).normal(size=(6, ROWS)).cumsum(axis=0)
    gaps = gaps_of(losses)
    assert jointly(gaps) == jointly(dict(reversed(gaps.items())))
    renamed = jointly(gaps_of(losses[[0, 5, 4, 3, 2, 1]]))
    assert renamed["m5"].high == pytest.approx(jointly(gaps)["m1"].high)


def test_a_family_may_hold_a_tie_folds_alone_or_nothing_to_estimate():
    gaps = gaps_of(np.random.default_rng(0).normal(size=(2, ROWS))[[0, 0, 1]])
    design = Design(np.split(np.arange(9), 3), [6] * 3, [0] * 3, np.arange(9))
    others = {"folds": from_folds([1, 2, 4], design), "none": from_folds([1], design)}
    found = jointly(gaps | others)
    assert list(found) == ["m1", "m2", "folds"]
    assert (found["m1"].low, found["m1"].high, found["m1"].p()) == (0, 0, 1)
    assert found["folds"].high > others["folds"].estimate().high
    assert jointly({}) == {}


def test_the_true_best_is_kept_although_another_usually_wins():
    rng, kept, won = np.random.default_rng(0), [], []
    for _ in range(120):
        losses = rng.normal(size=(8, ROWS))
        losses[0] -= 1e-6
        best = may_be_best(scores_of(losses), sign=-1)
        kept.append("m0" in best)
        won.append(best[0] == "m0")
    assert np.mean(won) < 0.25
    assert np.mean(kept) >= 0.95


def test_clear_losers_cannot_be_the_best():
    noise = np.random.default_rng(0).normal(size=(4, ROWS))
    scores = scores_of(noise - noise.mean(axis=1, keepdims=True) + np.c_[[0.1, 1, 0, 2]])
    assert may_be_best(scores, sign=-1) == ["m2", "m0"]
    assert may_be_best(scores, sign=1) == ["m3"]
    assert may_be_best({"only": scores["m0"]}, sign=1) == ["only"]


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])
