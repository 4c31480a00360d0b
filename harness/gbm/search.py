"""Find the best split of a node, while working out few splits exactly.

One quick pass in single precision puts an upper bound on the gain of every cut. Only a feature with
a bound that reaches the best gain so far is searched exactly, and that is seldom more than one.
"""

import sys
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from harness.gbm.cuts import GRADIENT, KEY, PACKED, feature_of, first_cut, read_histogram
from harness.gbm.fixed_point import Units, count_of, hessian_of
from harness.gbm.intrinsics import on_stack, viewed_as, which_reach
from harness.gbm.jit import Array, helper, inlined
from harness.gbm.sampling import next_state, random_below
from harness.gbm.splitting import Parent, Rules, price_of_split, split_feature

# Bounds are kept as the bits of their floats: those order alike, and maxima of integers vectorise.
_UNBOUNDED = 2**31 - 1
STRETCH = 32  # bounds are looked through this many at a time, so they need as much room behind them
_LOWER, _UPPER = (0, 1) if sys.byteorder == "little" else (1, 0)  # the halves of an int64


@inlined
def _coarse(units: Units) -> tuple[float, float]:
    """What one step of the upper 32 bits of a gradient, and of a Hessian, is worth."""
    return units.gradient * 2.0**32, units.hessian * (1 << (32 - units.count_bits))


@inlined
def _side_bound(gradient: Any, hessian: Any, value: Any, l2: Any, slack: Any) -> Any:
    """What a side would save if nothing held its value back."""
    curvature = np.float32(max(hessian, np.int32(0))) + l2
    surplus = abs(np.float32(gradient) + value * curvature) + slack
    return surplus * surplus / curvature


@helper
def _bound_gains(
    cuts: Array, span: tuple[int, int], parent: Parent, rules: Rules, units: Units, bounds: Array
) -> Any:
    """Bound each cut's gain, in coarse units, with 0 where a side is too small. Return the top."""
    per_gradient, per_hessian = _coarse(units)
    all_gradient, all_hessian = np.int32(parent.gradient >> 32), np.int32((parent.packed >> 32) - 1)
    value = np.float32(parent.value * per_hessian / per_gradient)
    l2 = np.float32(rules.l2 / per_hessian)
    # Covers the bits that are dropped, and the rounding of single precision.
    slack = np.float32(2 + abs(value) * (3 + 1e-6 * (all_hessian + l2)))
    lightest = np.int32(min(rules.min_hessian / per_hessian - 3, float(all_hessian) + 1))
    fewest = np.int32(rules.min_samples_leaf)
    most = np.int32(count_of(parent.packed, units) - fewest)
    gradients = viewed_as(cuts[GRADIENT, span[0] :], np.int32)
    packeds = viewed_as(cuts[PACKED, span[0] :], np.int32)
    n_cuts, top = span[1] - span[0], np.int32(0)
    for i in range((n_cuts + 7) & ~7):
        gradient, hessian = gradients[2 * i + _UPPER], packeds[2 * i + _UPPER]
        count = np.int32(count_of(packeds[2 * i + _LOWER], units))
        other_hessian = np.int32(all_hessian - hessian)
        bound = _side_bound(gradient, hessian, value, l2, slack)
        bound += _side_bound(np.int32(all_gradient - gradient), other_hessian, value, l2, slack)
        allowed = (fewest <= count) & (count <= most) & (min(hessian, other_hessian) >= lightest)
        allowed &= np.int32(i) < np.int32(n_cuts)
        bounds[i] = bits = np.int32(np.float32(abs(bound)).view(np.int32) & -np.int32(allowed))
        top = max(top, bits)
    return top


@helper
def _keep_drawn(keys: Array, wanted: int, n_features: int, seed: int, bounds: Array) -> Any:
    """Draw features by Knuth's selection sampling, and clear the others' bounds. Return the top."""
    state, feature, drawn, top = np.uint64(seed), -1, False, np.int32(0)
    for i in range(len(keys)):
        while feature < feature_of(keys[i]):
            feature, state = feature + 1, next_state(state)
            drawn = random_below(n_features - feature, state) < wanted
            wanted -= drawn
        bounds[i] *= drawn
        top = max(top, bounds[i])
    return top


@inlined
def _bound_needed(gain: float, parent: Parent, rules: Rules, units: Units) -> Any:
    """The least bound of a cut that could gain this much."""
    per_gradient, per_hessian = _coarse(units)
    unpenalised = gain * (1 - 1e-5) - 4 * rules.l1 * abs(parent.value)
    coarse = np.float32(unpenalised / per_gradient * per_hessian / per_gradient)
    return max(np.float32(coarse).view(np.int32), np.int32(1))


@helper
def _next_reaching(bounds: Array, at: Any, stop: int, needed: Any) -> Any:
    """The first position from `at` with the needed bound, or one from `stop` on."""
    while at < stop:
        reaching = which_reach(bounds, at, needed)
        if reaching:
            return at + np.int64(trailing_zeros(reaching))
        at += STRETCH
    return at


@helper
def find_split(
    cuts: Array,
    span: tuple[int, int],
    features: Array,
    monotonic: Array,
    has_categories: bool,
    parent: Parent,
    rules: Rules,
    units: Units,
    seed: int,
    bounds: Array,
    best: Any,
) -> None:
    """Write the best split to `best`, or a gain of 0. Ties go to the first feature."""
    total, room = (parent.gradient, parent.packed), on_stack(np.int64, 256, 2)
    keys = cuts[KEY, span[0] : span[1]]
    n_cuts, top = len(keys), _bound_gains(cuts, span, parent, rules, units, bounds)
    for i in range(n_cuts if has_categories else 0):  # the runs do not bound a set of categories
        if features[feature_of(keys[i])].categorical:
            bounds[i] = top = np.int32(_UNBOUNDED)
    if rules.split_features:
        top = _keep_drawn(keys, rules.split_features, len(features), seed, bounds)
    rounding = 1e-24 * hessian_of(parent.packed, units) * (parent.value * parent.value)
    best.gain, best.feature = price_of_split(parent.value, rules) + rounding, -1

    # The feature with the top bound goes first. Then any that could still beat it go in order.
    needed, in_order = max(top, _bound_needed(best.gain, parent, rules, units)), False
    at = _next_reaching(bounds, np.int64(0), n_cuts, needed)
    while at < n_cuts:
        index, record = feature_of(keys[at]), best.gain
        feature = features[index]
        cells = room[: feature.n_bins]
        start, stop = first_cut(keys[:at], index), first_cut(keys, index + 1)
        read_histogram(cuts, span[0] + start, span[0] + stop, feature, total, cells)
        if index < best.feature:  # a tie is enough, so ask for the next double down
            best.gain = np.int64(np.float64(record).view(np.int64) - 1).view(np.float64)
        if split_feature(cells, feature.categorical, monotonic[index], parent, rules, units, best):
            best.feature = index
        else:
            best.gain = record
        for i in range(np.uint64(start), np.uint64(stop)):
            bounds[i] = 0
        needed = _bound_needed(best.gain, parent, rules, units)
        at = _next_reaching(bounds, stop * in_order, n_cuts, needed)
        in_order = True
    if best.feature < 0:
        best.gain = 0.0
