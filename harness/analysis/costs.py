"""Over several datasets: the time that each model takes, and what its tuning buys."""

from collections.abc import Collection

import numpy as np

from harness.analysis.across import Ranks, Tally, Times, TypicalTime
from harness.analysis.evidence import Evidence
from harness.analysis.ranks import error_of
from harness.analysis.signed_ranks import tallies

_DEFAULTS = "defaults"  # stands for a model's name where it was not tuned
_SHORTEST = 1e-6  # seconds


def times(datasets: Collection[Evidence], ranks: Ranks, baseline: str) -> Times | None:
    """Times compare only on the same datasets, so all rest on those that every model finished."""
    errors = {baseline: 1.0} | {own.model: own.relative_error for own in ranks.against(baseline)}
    about = next(iter(datasets)).protocol.about
    learners = {m: e for m, e in errors.items() if e is not None and about.models[m].learns}
    common = [each.averages for each in datasets if learners.keys() <= each.averages.keys()]
    if len(learners) < 2 or not common:
        return None

    def time(model: str, error: float) -> TypicalTime:
        own = [averages[model] for averages in common]
        totals = np.maximum([each.tune_seconds + each.fit_seconds for each in own], _SHORTEST)
        typical = float(np.exp(np.log(totals).mean()))
        shared = float(np.mean([each.shared_tune_seconds for each in own] / totals))
        return TypicalTime(model, error, typical, shared * typical)

    return Times(len(common), [time(*each) for each in learners.items()])


def tuning_gains(datasets: Collection[Evidence], ranks: Ranks) -> list[Tally]:
    """Each model against its library's defaults, on the datasets where both finished."""
    errors = {}
    for model in (row.model for row in ranks.models):
        if pairs := [pair for each in datasets if (pair := _tuned_and_untuned(each, model))]:
            tuned, untuned = np.array(pairs).T
            errors[model, _DEFAULTS] = tuned, untuned
    return tallies(errors)


def _tuned_and_untuned(evidence: Evidence, model: str) -> tuple[float, float] | None:
    """Errors on the same folds, which are those of the first repeat."""
    untuned, metric = evidence.study.models[model].untuned_scores, evidence.metric.name
    tuned = [cell.scores[metric] for cell in evidence.cells(model)[: len(untuned)]]
    if not tuned or not np.isfinite(tuned + untuned).all():
        return None
    return error_of(float(np.mean(tuned)), metric), error_of(float(np.mean(untuned)), metric)
