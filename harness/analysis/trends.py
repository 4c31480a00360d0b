"""Does boosting's lead over the baseline depend on a dataset's rows, noise or categories?

Two easy choices would find a trend with noise where there is none. The baseline's own error is no
measure of noise, since its bad luck raises both that and the lead; so noise is the mean of the two
errors, as in Bland and Altman's plot. And a ratio of errors is no measure of the lead, since noise
adds to both and draws it to 1; so the lead is their difference.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from harness.analysis.across import DatasetLead, Trait, Trend, Trends
from harness.analysis.comparisons import BOOSTERS
from harness.analysis.estimate import ALPHA
from harness.analysis.evidence import Evidence
from harness.analysis.ranks import error_of, mean_error
from harness.arrays import Array

FEWEST_DATASETS = 10
_FEWEST_APART = 5  # datasets that lack a trait's commonest value
_TRAITS: tuple[Trait, ...] = get_args(Trait)


def trends(datasets: Collection[Evidence], errors: pd.DataFrame, baseline: str) -> Trends | None:
    """On the datasets where the baseline and a booster finished, from an `error_table`."""
    models = next(iter(datasets)).protocol.about.models
    boosters = [name for name in errors if models[name].boosted]
    if not boosters or baseline in boosters:
        return None
    boosting = mean_error(errors, boosters)
    found = (_lead(each, boosting[each.name], errors.at[each.name, baseline]) for each in datasets)
    if len(leads := list(filter(None, found))) < FEWEST_DATASETS:
        return None
    model = BOOSTERS if len(boosters) > 1 else boosters[0]
    return Trends(model, leads, [trend(trait, leads) for trait in _TRAITS])


def trend(trait: Trait, leads: list[DatasetLead]) -> Trend:
    """Theil and Sen's line, which a few extreme datasets cannot tilt. The traits share one 5%."""
    from scipy.stats import theilslopes

    x = positions(trait, leads)
    if np.isnan(x).any() or len(x) - np.unique_counts(x).counts.max() < _FEWEST_APART:
        return Trend(trait)
    y = [each.lead for each in leads]
    line = theilslopes(y, x, alpha=1 - ALPHA / len(_TRAITS), method="joint")
    slope, intercept, low, high = map(float, line)
    if not np.isfinite([low, high]).all():  # most of the leads are equal
        return Trend(trait)
    found = Trend(trait, slope, low, high, intercept)
    if low > 0 or high < 0:
        return replace(found, direction="grows" if low > 0 else "shrinks")
    return found


def positions(trait: Trait, leads: list[DatasetLead]) -> Array:
    """On the axis along which the trend is a line."""
    values = np.array([getattr(each, trait) for each in leads], float)
    return np.log10(values) if trait == "rows" else values


def _lead(evidence: Evidence, boosting: float, baseline: float) -> DatasetLead | None:
    about, unit = evidence.protocol.about, _error_of_a_constant(evidence)
    if not np.isfinite([boosting, baseline, unit]).all() or unit == 0:
        return None
    return DatasetLead(
        dataset=about.name,
        lead=float(baseline - boosting) / unit,
        rows=about.rows,
        noise=float(baseline + boosting) / 2 / unit,
        categories=about.categorical_share,
    )


def _error_of_a_constant(evidence: Evidence) -> float:
    """Of predicting the mean, or the classes' shares, for every row."""
    rows, n_classes = evidence.deciding_rows, len(evidence.protocol.about.labels)
    if n_classes:
        sums = np.bincount(rows.y.astype(np.intp), rows.weights, n_classes)
        constant = np.tile(sums / sums.sum(), (len(rows), 1))
    else:
        constant = np.full(len(rows), np.average(rows.y, weights=rows.weights))
    return error_of(evidence.metric(rows.y, constant, rows.weights), evidence.metric.name)
