"""How often does a 95% interval miss, and how wide is it?

Each scenario draws many small datasets and cross-validates a forest and two boosters on each. The
truth is the mean estimate over the draws; on a holdout, the fitted model's score on the whole pool.
Width is over 1.96 standard deviations of the estimates, the narrowest that is honest. Draws are
kept in --store, so a run can resume, and a changed method is judged without fitting again.
"""

import argparse
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from interval_draws import CHOOSING, CONFIRMING, FIRST_CONFIRMING_SEED, simulate, stored

from harness.analysis.design import Design
from harness.analysis.families import jointly, may_be_best
from harness.analysis.measure import measure
from harness.analysis.uncertainty import average, from_folds
from harness.metrics import METRIC_OF_LOSS, METRICS, get_metric

HOLDOUT_ROWS, HOLDOUTS = 600, 10
MODELS = ("forest", "booster", "twin")
KINDS = ("gap", "score", "segment gap", "segment score")


def metrics_for(scenario, draw):
    """The task's default comes first. Gini is left out, as it only rescales AUC."""
    task = {0: "regression", 2: "binary"}.get(draw.n_classes, "multiclass")
    left_out = {"gini", "poisson_deviance", "gamma_deviance"} - {METRIC_OF_LOSS.get(scenario.loss)}
    names = [name for name in METRICS if task in METRICS[name].tasks and name not in left_out]
    return [get_metric(name, task, quantile=0.8) for name in names]


def questions(y, weights, predictions, design, segment, metrics):
    """Measurements by kind, metric and name; and the models' scores in the first metric."""
    asked, scores = {}, []
    for metric, mask in [*((metric, None) for metric in metrics), (metrics[0], segment)]:
        forest, booster, twin = own = [
            measure(metric, y, weights, folds, design, mask) for folds in predictions
        ]
        scores.append(dict(zip(MODELS, own, strict=True)))
        where = "" if mask is None else "segment "
        asked |= {
            (f"{where}score", metric.name, "forest"): forest,
            (f"{where}score", metric.name, "booster"): booster,
            (f"{where}gap", metric.name, "booster - forest"): booster - forest,
            (f"{where}gap", metric.name, "twin - booster"): twin - booster,
            (f"{where}gap", metric.name, "boosters - forest"): average([booster, twin]) - forest,
        }
    return asked, scores[0]


def record(key, **figures):
    return dict(zip(("kind", "metric", "name"), key, strict=True)) | figures


def ends(estimate):
    return {"value": estimate.value, "low": estimate.low, "high": estimate.high}


def on_folds(draw, scenario, metrics):
    repeats = [fold // scenario.folds for fold in range(len(draw.tests))]
    design = Design(draw.tests, draw.n_train, repeats, draw.units, draw.ordered)
    predictions = [[fold.astype(float) for fold in own] for own in draw.predictions]
    asked, scores = questions(draw.y, draw.weights, predictions, design, draw.segment, metrics)
    for key, measurement in asked.items():
        if estimate := measurement.estimate():
            old = from_folds(measurement.folds, design).estimate()
            yield record(key, **ends(estimate), old_margin=old.high - old.value)
        else:  # it has no interval, but counts towards the truth
            yield record(key, value=measurement.value)
    gaps = jointly({name: scores[name] - scores["forest"] for name in MODELS[1:]})
    for name, gap in gaps.items():
        yield record(("family", metrics[0].name, name), **ends(gap))
    kept = may_be_best(scores, metrics[0].sign)
    for name, score in scores.items():
        merit = metrics[0].sign * score.value
        yield record(("best", metrics[0].name, name), value=merit, kept=name in kept)


def on_holdouts(draw, metrics, rng):
    def ask(chosen):
        rows = draw.tests[0][chosen]
        predictions = [[own[0][chosen].astype(float)] for own in draw.predictions]
        design = Design.holdout(np.arange(len(rows)))
        return questions(draw.y[rows], None, predictions, design, draw.segment[rows], metrics)[0]

    truths = ask(slice(None))
    for _ in range(HOLDOUTS):
        for key, measurement in ask(rng.integers(len(draw.tests[0]), size=HOLDOUT_ROWS)).items():
            if estimate := measurement.estimate():
                yield record(key, **ends(estimate), truth=truths[key].value)


def judge(scenario, draws):
    """One row for each interval."""
    rng, rows = np.random.default_rng(0), []
    metrics = metrics_for(scenario, draws[0])
    for number, draw in enumerate(draws):
        found = (
            on_folds(draw, scenario, metrics) if scenario.folds else on_holdouts(draw, metrics, rng)
        )
        rows += [row | {"draw": number} for row in found]
    table = pd.DataFrame(rows)
    cells = [table["kind"], table["metric"], table["name"]]
    if scenario.folds:
        # A draw without replacement strays less from its population than an independent one would.
        finite = np.sqrt(1 - np.mean([draw.sampled for draw in draws]))
        table["error"] = (table["value"] - table["value"].groupby(cells).transform("mean")) / finite
    else:
        table["error"], table["old_margin"] = table["value"] - table["truth"], np.nan
    truth, narrowest = (
        table["value"] - table["error"],
        table["error"].groupby(cells).transform("std"),
    )
    missed = (truth < table["low"]) | (truth > table["high"])
    old_missed = table["error"].abs() > table["old_margin"]
    return table.assign(
        missed=missed.astype(float).where(table["low"].notna()),
        width=(table["high"] - table["low"]) / 2 / (1.96 * narrowest),
        old_missed=old_missed.astype(float).where(table["old_margin"].notna()),
        old_width=table["old_margin"] / (1.96 * narrowest),
    )


def judged(name, scenario, seeds, store):
    simulate(name, scenario, seeds, store)
    return judge(scenario, stored(name, seeds, store))


def summarise(table):
    """Questions on one draw are not independent, so the Monte Carlo error counts draws."""
    summary = {"draws": table["draw"].nunique()}
    for kind in KINDS:
        own = table[table["kind"] == kind]
        means = own[["missed", "width", "old_missed", "old_width"]].mean()
        summary |= means.add_prefix(f"{kind} ").to_dict()
        summary[f"{kind} error"] = own.groupby("draw")["missed"].mean().sem()
    summary["family missed"] = (
        table[table["kind"] == "family"].groupby("draw")["missed"].max().mean()
    )
    if len(best := table[table["kind"] == "best"]):
        means = best.groupby("name")[["value", "kept"]].mean()
        summary["best kept"] = float(means["kept"][means["value"].idxmax()])
    return summary


def folds_label(scenario):
    if not scenario.folds:
        return f"{HOLDOUT_ROWS} held out"
    repeats = f" × {scenario.repeats}" * (scenario.repeats > 1)
    return f"{scenario.rows:,}; {scenario.folds}{repeats}" + "; tuned" * scenario.tuned


def markdown(summaries, scenarios):
    def pair(row, prefix):
        missed, width = row[f"{prefix}missed"], row[f"{prefix}width"]
        return "" if np.isnan(missed) else f"{missed:.1%}, {width:.2f}"

    lines = ["| design | rows; folds | draws | gaps | corrected t | scores | corrected t |"]
    lines.append("|---" * 7 + "|")
    for name, row in summaries.iterrows():
        figures = [pair(row, f"{kind} {old}") for kind in KINDS[:2] for old in ("", "old_")]
        cells = [name, folds_label(scenarios[name]), f"{row['draws']:,.0f}", *figures]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--choosing", action="store_true", help="the designs that chose the method")
    parser.add_argument("--seeds", type=int, default=400)
    parser.add_argument("--store", type=Path, default=Path(tempfile.gettempdir()) / "intervals")
    args = parser.parse_args()
    scenarios = CHOOSING if args.choosing else CONFIRMING
    first = 0 if args.choosing else FIRST_CONFIRMING_SEED
    seeds = range(first, first + args.seeds)
    tables = joblib.Parallel(-1, batch_size=1)(
        joblib.delayed(judged)(name, scenario, seeds[:: scenario.every], args.store)
        for name, scenario in scenarios.items()
    )
    summaries, cells = {}, {}
    for name, table in zip(scenarios, tables, strict=True):
        summaries[name] = summarise(table)
        figures = table[table["kind"].isin(KINDS)].groupby(["kind", "metric", "name"])
        cells[name] = figures[["missed", "width", "old_missed", "old_width"]].mean()
    summaries, cells = pd.DataFrame(summaries).T, pd.concat(cells)
    summaries.to_csv(args.store / "designs.csv")
    cells.to_csv(args.store / "questions.csv")
    print(markdown(summaries, scenarios), end="\n\n")
    print(summaries.agg(["mean", "min", "max"]).T.round(3).to_string(), end="\n\n")
    print(cells.groupby(["kind", "metric"]).mean().loc[list(KINDS[:2])].round(3).to_string())
    print(
        f"\n{(cells['missed'] > 0.07).sum()} of {len(cells)} questions missed over 7%. The worst:"
    )
    print(cells.nlargest(15, "missed").round(3).to_string())


if __name__ == "__main__":
    main()
