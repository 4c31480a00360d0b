"""What drives each model: its features' shares of all contributions, and their effect curves."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from harness.analysis.design import Design
from harness.analysis.evidence import Evidence
from harness.analysis.profiles import label_of, shown_bands
from harness.analysis.uncertainty import from_folds
from harness.analysis.why import Direction, Driver, Profile
from harness.arrays import Array
from harness.explain.bands import Bands
from harness.explain.effects import Effects, shares
from harness.study.study import DatasetStudy

_CURVES, _RANKED = 6, 10
_LEAST_SHARE = 0.02  # below which a feature's curve is mostly noise
_ONE_WAY = 0.8  # the share of a curve's variance that must follow one direction


@dataclass(frozen=True)
class _Curve:
    bands: Bands
    means: Array  # (n_codes, n_outputs)
    weights: Array


def drivers(evidence: Evidence, model: str) -> list[Driver]:
    """Largest first."""
    folds = _effects(evidence.study, model)
    pooled, found = shares(folds), []
    ranks = _ranks(list(pooled), [shares([fold]) for fold in folds], evidence.design)
    for feature, share in pooled.items():
        direction = _direction(_curve(folds, feature)) if share >= _LEAST_SHARE else None
        places = ranks.get(feature, ())
        found.append(Driver(evidence.name, model, feature, share, direction, *places))
    return found


def _ranks(
    features: list[str], folds: list[dict[str, float]], design: Design
) -> dict[str, tuple[int, int]]:
    """The best and worst places of the first few. Two tie unless the folds agree on their order."""
    best, worst = dict.fromkeys(features, 1), dict.fromkeys(features, len(features))
    for higher, lower in combinations(features, 2):
        if higher not in features[:_RANKED]:
            break
        leads = [fold.get(higher, 0) - fold.get(lower, 0) for fold in folds]
        if (lead := from_folds(leads, design).estimate()) and lead.low > 0:
            best[lower] += 1
            worst[higher] -= 1
    return {feature: (best[feature], worst[feature]) for feature in features[:_RANKED]}


def effect_curves(study: DatasetStudy, models: list[str]) -> list[Profile]:
    """Of the first model's top features, for all the models that use them."""
    folds = {model: own for model in models if (own := _effects(study, model))}
    used, profiles = {model: shares(own) for model, own in folds.items()}, []
    leading = next(iter(used.values()), {})
    for feature in [name for name in leading if leading[name] >= _LEAST_SHARE][:_CURVES]:
        curves = {m: _curve(own, feature) for m, own in folds.items() if feature in used[m]}
        first = next(iter(curves.values()))
        output = int((first.weights @ first.means**2).argmax())
        present = np.all([curve.weights > 0 for curve in curves.values()], axis=0)
        shown, places = shown_bands(first.bands, present)
        means = {model: curve.means[shown, output].tolist() for model, curve in curves.items()}
        profiles.append(
            Profile(feature, places, label_of(output, study.protocol.about.labels), means)
        )
    return profiles


def _effects(study: DatasetStudy, model: str) -> list[Effects]:
    return [cell.effects for cell in study.models[model].finished if cell.effects]


def _curve(folds: list[Effects], feature: str) -> _Curve:
    found = [
        (bands, fold.sums[index], fold.weights[index])
        for fold in folds
        for index, bands in enumerate(fold.bands)
        if bands.feature == feature
    ]
    bands, sums, weights = zip(*found, strict=True)
    total = np.sum(weights, axis=0)
    return _Curve(bands[0], np.sum(sums, axis=0) / np.where(total, total, 1)[:, None], total)


def _direction(curve: _Curve) -> Direction | None:
    from scipy.optimize import isotonic_regression

    shown = np.flatnonzero(curve.weights[: len(curve.bands.centres)])
    if len(shown) < 2 or curve.means.shape[1] > 1:
        return None
    weights, means = curve.weights[shown], curve.means[shown, 0]
    means = means - np.average(means, weights=weights)
    directions: dict[Direction, int] = {"rising": 1, "falling": -1}
    for direction, sign in directions.items():
        followed = isotonic_regression(sign * means, weights=weights).x
        if weights @ followed**2 > _ONE_WAY * (weights @ means**2):
            return direction
    return "mixed" if means.any() else None
