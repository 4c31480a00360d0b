"""Why a model scores as it does: its curves, calibration, features and knobs."""

import math
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.evidence import Evidence
from harness.arrays import Array
from harness.metrics import ranked_counts
from harness.models.pipeline import ModelConfig
from harness.spec.schema import Range

_NATURAL_LIMITS = {("subsample", 1), ("colsample", 1), ("min_samples_leaf", 1), ("max_depth", 1)}


def diagnose(evidence: Evidence, model: str) -> dict[str, Any]:
    config = evidence.comparison.entries[model].config
    cells = [evidence.run.values(job) for job in evidence.cells(model)]
    test, predictions = evidence.out_of_fold(model)
    y, weights = evidence.data.y[test], evidence.data.weights_or_ones[test]
    importance = pd.DataFrame([cell["importance"] for cell in cells if cell["importance"]])
    out_of_bag = [cell["out_of_bag"] for cell in cells if cell.get("out_of_bag") is not None]
    first = cells[0]
    staged = first["curves"] and len(first["curves"]["rounds"]) > 1
    return {
        "curves": first["curves"] | {"chosen": first["rounds"], "metric": first["tuned_on"]}
        if staged
        else None,
        "calibration": _calibration(y, predictions, weights),
        "roc": _roc(y, predictions, weights) if evidence.data.task == "binary" else None,
        "importance": importance.mean().to_dict(),
        "knobs": _knob_shares(cells, config),
        "typical": typical_params([cell["params"] for cell in cells]),
        "out_of_bag": np.mean(out_of_bag) if out_of_bag else None,
        "findings": _findings(evidence, cells, config),
    }


def typical_params(params: list[dict[str, Any]]) -> dict[str, Any]:
    """The middle value over the folds, or the commonest where values have no order."""
    typical = {}
    for knob in dict.fromkeys(knob for chosen in params for knob in chosen):
        values = [chosen.get(knob) for chosen in params]
        if all(type(value) in (int, float) for value in values):
            typical[knob] = sorted(values)[(len(values) - 1) // 2]  # type: ignore[type-var]
        else:
            typical[knob] = max(values, key=values.count)
    return typical


def _calibration(y: Array, predictions: Array, weights: Array) -> dict[str, Array]:
    """Mean prediction and outcome by tenth; with many classes, confidence and accuracy."""
    if predictions.ndim == 2 and predictions.shape[1] > 2:
        y, predictions = predictions.argmax(axis=1) == y, predictions.max(axis=1)
    elif predictions.ndim == 2:
        predictions = predictions[:, 1]
    cuts = np.quantile(predictions, np.linspace(0.1, 0.9, 9))
    tenth = np.unique(np.searchsorted(cuts, predictions), return_inverse=True)[1]

    def mean(values: Array) -> Array:
        return np.asarray(np.bincount(tenth, weights * values) / np.bincount(tenth, weights))

    spread = np.sqrt(mean((y - predictions) ** 2))
    return {"predicted": mean(predictions), "observed": mean(y), "spread": spread}


def _roc(y: Array, predictions: Array, weights: Array) -> dict[str, Array]:
    hits, alarms = (
        np.append(0, counts) / counts[-1]
        for counts in ranked_counts(y == 1, predictions[:, 1], weights)
    )
    shown = np.unique(np.searchsorted(hits + alarms, np.linspace(0, 2, 41)))
    return {"hits": hits[shown].round(4), "alarms": alarms[shown].round(4)}


def _knob_shares(cells: list[dict[str, Any]], config: ModelConfig) -> dict[str, float]:
    """How much of the order of the screened trials each knob explains alone (adjusted R²)."""
    if config.trials < 5:
        return {}
    scores = pd.DataFrame(
        [[t["screening_score"] for t in cell["trials"]] for cell in cells], dtype=float
    )
    order = scores.rank(axis=1, pct=True).fillna(0.5).to_numpy().ravel()
    shares = {}
    for knob, dimension in config.space.items():
        values = pd.Series([trial["params"][knob] for cell in cells for trial in cell["trials"]])
        levels = (
            np.ceil(4 * values.rank(pct=True)) if isinstance(dimension, Range) else values.map(repr)
        )
        left = (order - pd.Series(order).groupby(levels).transform("mean")).pow(2).sum()
        unexplained = left / max(1, len(order) - levels.nunique())
        shares[knob] = max(0.0, 1 - unexplained / order.var(ddof=1)) if order.var() else 0.0
    return shares


def _findings(evidence: Evidence, cells: list[dict[str, Any]], config: ModelConfig) -> list[str]:
    findings, n_cells, metric = [], len(cells), evidence.metric
    if config.early_stopping:
        winners = [next(t for t in cell["trials"] if t["chosen"]) for cell in cells]
        ceilings = [
            (config.adapter.defaults | config.fixed | t["params"])["rounds"] for t in winners
        ]
        capped = sum(cell["rounds"] >= 0.9 * top for cell, top in zip(cells, ceilings, strict=True))
        if 2 * capped >= n_cells:
            findings.append(
                f"stopped at or near its ceiling of rounds in {capped} of {n_cells} folds, so more "
                "rounds or a higher rate might improve it"
            )
        points = [
            [
                curves[part][curves["rounds"].index(cell["rounds"])]
                for part in ("train", "validation")
            ]
            for cell in cells
            if (curves := cell["curves"]) and cell["tuned_on"] == metric.name
        ]
        train, valid = np.array(points or [[np.nan] * 2], float).mean(axis=0)
        if ((1 - train) < 0.5 * (1 - valid)) if metric.sign > 0 else (train < 0.5 * valid):
            findings.append(
                f"overfits: {metric.label} is {train:.4g} on its training rows and {valid:.4g} on "
                "validation rows, so only held-out figures describe it"
            )
    for knob, span in config.space.items() if config.trials else ():
        if not isinstance(span, Range) or knob == "rounds":
            continue
        scale = math.log if span.log else float
        width = scale(span.high) - scale(span.low)
        for side, end in (("lower", span.low), ("upper", span.high)):
            near = sum(
                abs(scale(cell["params"][knob]) - scale(end)) <= 0.1 * width for cell in cells
            )
            if near >= 0.6 * n_cells and (knob, end) not in _NATURAL_LIMITS:
                findings.append(
                    f"chose {knob} at the {side} edge of its range ({end:g}) in {near} of "
                    f"{n_cells} folds; a wider range might do better"
                )
    return findings
