"""Why a model scores as it does: its curves, calibration and knobs."""

import numpy as np
import pandas as pd

from harness.analysis.averages import typical_params
from harness.analysis.evidence import Evidence
from harness.analysis.findings import findings, heavy_tail
from harness.analysis.summary import Curves, Diagnosis, Reliability, Roc
from harness.arrays import Array
from harness.metrics import ranked_counts
from harness.spec.schema import Range
from harness.study.protocol import SearchSettings
from harness.study.study import Cell


def diagnose(evidence: Evidence, model: str) -> Diagnosis:
    cells, search = evidence.cells(model), evidence.protocol.searches[model]
    rows, predictions = evidence.tested, evidence.study.out_of_fold(model)
    out_of_bag = [cell.out_of_bag for cell in cells if cell.out_of_bag is not None]
    binary = evidence.protocol.about.task == "binary"
    tail = heavy_tail(rows, predictions)
    return Diagnosis(
        curves=_curves(cells[0]),
        calibration=_reliability(rows.y, predictions, rows.weights),
        roc=_roc(rows.y, predictions, rows.weights) if binary else None,
        knobs=_knob_shares(cells, search),
        typical=typical_params(cells),
        out_of_bag=float(np.mean(out_of_bag)) if out_of_bag else None,
        findings=findings(cells, search, evidence.metric) + ([tail] if tail else []),
    )


def _curves(cell: Cell) -> Curves | None:
    curves = cell.search.curves
    if curves is None or cell.rounds is None or len(curves.rounds) < 2:
        return None
    return Curves(curves.rounds, curves.validation, curves.train, cell.rounds, cell.search.metric)


def _reliability(y: Array, predictions: Array, weights: Array) -> Reliability:
    if predictions.ndim == 2 and predictions.shape[1] > 2:
        y, predictions = predictions.argmax(axis=1) == y, predictions.max(axis=1)
    elif predictions.ndim == 2:
        predictions = predictions[:, 1]
    cuts = np.quantile(predictions, np.linspace(0.1, 0.9, 9))
    tenth = np.unique(np.searchsorted(cuts, predictions), return_inverse=True)[1]

    def mean(values: Array) -> Array:
        return np.asarray(np.bincount(tenth, weights * values) / np.bincount(tenth, weights))

    spread = np.sqrt(mean((y - predictions) ** 2))
    return Reliability(mean(predictions).tolist(), mean(y).tolist(), spread.tolist())


def _roc(y: Array, predictions: Array, weights: Array) -> Roc:
    hits, alarms = (
        np.append(0, counts) / counts[-1]
        for counts in ranked_counts(y == 1, predictions[:, 1], weights)
    )
    shown = np.unique(np.searchsorted(hits + alarms, np.linspace(0, 2, 41)))
    return Roc(hits[shown].round(4).tolist(), alarms[shown].round(4).tolist())


def _knob_shares(cells: list[Cell], search: SearchSettings) -> dict[str, float]:
    """How much of the order of the trials each knob explains; at most 1 in all.

    Optuna moves the knobs together, so what each explains alone is scaled to what all do.
    """
    if search.trials < 5:
        return {}
    seen = [[trial.seen_by_optuna for trial in cell.search.trials] for cell in cells]
    scores = pd.DataFrame([[score for _, score in trials] for trials in seen], dtype=float)
    order = scores.rank(axis=1, pct=True).fillna(0.5).to_numpy().ravel()
    dummies = {}
    for knob, dimension in search.space.items():
        if knob in cells[0].search.paced:
            continue
        values = pd.Series([params[knob] for trials in seen for params, _ in trials])
        ranged = isinstance(dimension, Range)
        levels = np.ceil(4 * values.rank(pct=True)) if ranged else values.map(repr)
        dummies[knob] = pd.get_dummies(levels).to_numpy(float)
    alone = {knob: _explained(order, columns) for knob, columns in dummies.items()}
    if not alone:
        return {}
    together = _explained(order, np.hstack(list(dummies.values())))
    scale = min(1.0, together / (sum(alone.values()) or 1))
    return {knob: share * scale for knob, share in alone.items()}


def _explained(values: Array, columns: Array) -> float:
    """Adjusted R²."""
    weights, _, rank, _ = np.linalg.lstsq(columns, values)
    left = np.square(values - columns @ weights).sum() / max(1, len(values) - rank)
    return max(0.0, float(1 - left / values.var(ddof=1))) if values.var() else 0.0
