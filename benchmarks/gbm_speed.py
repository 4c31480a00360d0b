"""Time the scratch GBM beside LightGBM, XGBoost and HistGradientBoosting, in one run.

All get the same rounds, depth, bins and threads, and binning is timed. The peers go through their
native interfaces, in each of the ordinary settings that can be their fastest. Real tables are timed
twice: in full, and with rows and columns sampled as tuning samples them.
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

DEPTH, RATE, LEAF, L2 = 6, 0.1, 20, 1.0
ROUNDS, HUGE = 100, 10**7  # huge is this many values
SAMPLED = {"subsample": 0.8, "colsample": 0.5}
BATCH_ROWS = 10_000  # a smaller test set is repeated, to make a batch
SETTLING_SECONDS = 0.03  # the previous library's threads keep spinning for a while
MOST_TURNS, TURN_SECONDS = 7, 0.4  # entrants take turns until they have used this much time


class Run(NamedTuple):
    threads: int
    rounds: int = ROUNDS
    subsample: float = 1.0
    colsample: float = 1.0
    seed: int = 0


def ours(X, y, n_classes, run):
    from harness.gbm import GBMClassifier, GBMRegressor

    model = (GBMClassifier if n_classes else GBMRegressor)(
        n_estimators=run.rounds,
        max_depth=DEPTH,
        learning_rate=RATE,
        min_samples_leaf=LEAF,
        l2_regularization=L2,
        subsample=run.subsample,
        colsample=run.colsample,
        n_jobs=run.threads,
        random_state=run.seed,
    ).fit(X, y)
    return model.predict_proba if n_classes else model.predict


def lightgbm(X, y, n_classes, run, **layout):
    import lightgbm

    task = {0: {"objective": "regression"}, 2: {"objective": "binary"}}.get(n_classes)
    settings = (task or {"objective": "multiclass", "num_class": n_classes}) | {
        **{"max_depth": DEPTH, "num_leaves": 2**DEPTH, "learning_rate": RATE, "lambda_l2": L2},
        **{"min_data_in_leaf": LEAF, "max_bin": 255, "num_threads": run.threads, "verbosity": -1},
        **{"bagging_fraction": run.subsample, "bagging_freq": int(run.subsample < 1)},
        **{"feature_fraction": run.colsample, "seed": run.seed, **layout},
    }
    booster = lightgbm.train(settings, lightgbm.Dataset(X, y), run.rounds)
    return partial(booster.predict, num_threads=run.threads)


def xgboost(X, y, n_classes, run, missing=np.nan):
    import xgboost

    task = {0: {"min_child_weight": LEAF}, 2: {"objective": "binary:logistic"}}.get(n_classes)
    settings = (task or {"objective": "multi:softprob", "num_class": n_classes}) | {
        **{"max_depth": DEPTH, "eta": RATE, "lambda": L2, "max_bin": 255, "nthread": run.threads},
        **{"subsample": run.subsample, "colsample_bytree": run.colsample, "seed": run.seed},
    }
    data = xgboost.QuantileDMatrix(
        X, y, max_bin=255, nthread=run.threads, enable_categorical=True, missing=missing
    )
    return partial(xgboost.train(settings, data, run.rounds).inplace_predict, missing=missing)


def hist_gbm(X, y, n_classes, run):
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    model = (HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor)(
        max_iter=run.rounds,
        max_depth=DEPTH,
        max_leaf_nodes=None,
        learning_rate=RATE,
        min_samples_leaf=LEAF,
        l2_regularization=L2,
        early_stopping=False,
        random_state=run.seed,
    ).fit(X, y)
    return model.predict_proba if n_classes else model.predict


LIBRARIES = {function.__name__: function for function in (ours, lightgbm, xgboost, hist_gbm)}


def entrants(X, run):
    """Each library's name and function, once for each setting that could be its fastest on X."""
    found = list(LIBRARIES.items())
    if run.subsample < 1:
        found.remove(("hist_gbm", hist_gbm))  # it can sample neither rows nor a tree's columns
    if X.size < HUGE:  # on more, LightGBM's own trial of its two layouts costs next to nothing
        found.remove(("lightgbm", lightgbm))
        found.append(("lightgbm", partial(lightgbm, force_row_wise=True)))
        found.append(("lightgbm", partial(lightgbm, force_col_wise=True)))
    if isinstance(X, np.ndarray) and np.count_nonzero(X) < X.size / 2:
        found.append(("xgboost", partial(xgboost, missing=0.0)))  # as it takes a sparse matrix
    return found


def timed(function, *args):
    started = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - started, result


def loss(y, predictions, n_classes):
    if not n_classes:
        return np.mean((y - predictions) ** 2)
    p = np.column_stack([1 - predictions, predictions]) if predictions.ndim == 1 else predictions
    return -np.log(p[np.arange(len(y)), y.astype(int)].clip(1e-15)).mean()


def attempt(function, data, run):
    """Seconds to fit, to predict a batch and to predict one row, and the held-out loss."""
    X, y, X_test, y_test, n_classes = data
    rows = np.arange(max(BATCH_ROWS, len(y_test))) % len(y_test)
    X_test = X_test.take(rows, axis=0)
    time.sleep(SETTLING_SECONDS if run.threads > 1 else 0)
    fit, predict = timed(function, X, y, n_classes, run)
    batch, predictions = timed(predict, X_test)
    singles = [X_test[i : i + 1] for i in range(15)] if isinstance(X, np.ndarray) else []
    return {
        "fit": fit,
        "batch": batch,
        "row": pd.Series([timed(predict, single)[0] for single in singles]).median(),
        "loss": loss(y_test, predictions[: len(y_test)], n_classes),
    }


def measure(data, run):
    """By library, the figures of its fastest setting: median times, and the mean loss."""
    field, records = dict(enumerate(entrants(data.X, run))), []
    with threadpool_limits(run.threads):
        for turn in range(MOST_TURNS):
            for number, (name, function) in field.items():
                figures = attempt(function, data, run._replace(seed=turn))
                records.append({"library": name, "entrant": number, **figures})
            table = pd.DataFrame(records)
            # Only the peers that could be the fastest are worth timing again.
            seconds = table.groupby("entrant")["fit"]
            close = seconds.min() < 1.2 * table["fit"][table["library"] != "ours"].min()
            field = {n: field[n] for n in field if close[n] or field[n][0] == "ours"}
            if seconds.sum()[list(field)].sum() > TURN_SECONDS:
                break
    grouped = table.groupby(["library", "entrant"])
    figures = grouped.median().assign(loss=grouped["loss"].mean())
    return figures.groupby("library").min().reindex(list(LIBRARIES))


def compare(name, kind, data, run):
    """Print a row of the table of cases, and return its figures."""
    table = measure(data, run)
    peers, own = table.drop("ours"), table.loc["ours"]
    ratios = (peers.min() / own).to_dict() | {"loss": own["loss"] / peers["loss"].median()}
    cells = [
        name,
        "{:,} x {}".format(*data.X.shape),
        str(run.threads),
        " / ".join(f"{seconds:.3g}" for seconds in table["fit"]).replace("nan", "-"),
        *(f"{ratios[key]:.1f}x".replace("nanx", "") for key in ("fit", "batch", "row")),
        f"{ratios['loss']:.3f}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    facts = {"case": name, "kind": kind, "rows": len(data.y), "threads": run.threads}
    return facts | ratios | {"seconds": own["fit"], "sampled": run.subsample < 1}


def print_bars(results):
    def mean(ratios, form="{:.2f}x"):
        return form.format(np.exp(np.log(ratios).mean())) if len(ratios) else ""

    def worst(ratios):
        return f"{ratios.min():.2f}x ({ratios.idxmin()})" if len(ratios) else ""

    def figures(threads):
        own = results[results["threads"] == threads].set_index("case")
        alone = results[results["threads"] == 1].set_index("case")["seconds"]
        scaling = (alone / own["seconds"][own["rows"] >= 100_000]).dropna()
        scaling = scaling if threads > 1 else scaling[:0]
        in_full = own["loss"][~own["sampled"]]  # a sampled fit's loss varies by seed, by over 1%
        return [
            mean(own["fit"][own["kind"] == "real"]),
            mean(own["fit"][own["kind"] == "dense"]),
            worst(own["fit"]),
            mean(scaling),
            worst(scaling),
            mean(own["batch"]),
            worst(own["batch"]),
            worst(own["row"].dropna()),
            mean(own["loss"], "{:.3f}"),
            f"{in_full.max():.3f} ({in_full.idxmax()})",
        ]

    bars = [
        "fit, geometric mean over the real tables | 2.5x | 3x",
        "fit, geometric mean over dense numbers | 2.7x | 3x",
        "fit, worst case | 1.5x | 2x",
        "two threads over one, from 100,000 rows: geometric mean | 1.8x |",
        "two threads over one, from 100,000 rows: worst case | 1.8x |",
        "batch prediction, geometric mean | |",
        "batch prediction, worst case | 1.5x | 2x",
        "one row, worst case | |",
        "held-out loss, geometric mean | 1.01 |",
        "held-out loss, worst case without sampling | 1.01 |",
    ]
    counts = results["threads"].unique()
    print(f"\n| | bar | goal | {' | '.join(f'threads: {count}' for count in counts)} |")
    print("|---" * (3 + len(counts)) + "|")
    for cells in zip(bars, *map(figures, counts), strict=True):
        print(f"| {' | '.join(cells)} |")


def peak_megabytes(library, data):
    """Of a fresh process that loads the data and fits: imports and compiled code count too."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        path.write_bytes(pickle.dumps((data.X, data.y, data.n_classes), protocol=5))
        child = psutil.Popen([sys.executable, __file__, "--fit", library, str(path)])
        peak = 0
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.002)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, library)
    return peak / 1e6


def chosen_cases(args):
    from gbm_cases import CASES, real

    parts = args.cases or ([] if args.file else [""])
    cases = {
        name: case
        for name, case in CASES.items()
        if any(part in name or part == case.kind for part in parts)
    }
    for path, target, *drop in args.file:
        cases[Path(path).name.split(".")[0]] = real(target, " ".join(drop), path=path)
    return cases


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="parts of the cases' names, or real or dense")
    parser.add_argument(
        "--file",
        nargs="+",
        action="append",
        default=[],
        help="another table: its path, its target, and any columns to drop",
    )
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--memory", action="store_true", help="measure peak memory, not time")
    parser.add_argument("--fit", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.fit:
        with Path(args.fit[1]).open("rb") as file:
            LIBRARIES[args.fit[0]](*pickle.load(file), Run(threads=2))
        return
    if not (cases := chosen_cases(args)):
        parser.error(f"no case matches {' or '.join(args.cases)}")

    if args.memory:
        print("| case | peak MB: ours / LightGBM / XGBoost / HistGB |\n|---|---|")
        for name, case in cases.items():
            data = case.load()
            peaks = " / ".join(f"{peak_megabytes(library, data):.0f}" for library in LIBRARIES)
            print(f"| {name} | {peaks} |", flush=True)
        return

    print(
        "| case | size | threads | fit, s: ours / LightGBM / XGBoost / HistGB "
        "| fit | batch | one row | loss |\n" + "|---" * 8 + "|"
    )
    results = []
    for name, case in cases.items():
        data = case.load()
        for function in LIBRARIES.values() if not results else [ours]:
            warm_up(function, data)
        for suffix, sampling in [("", {}), (", sampled", SAMPLED)][: 1 + (case.kind == "real")]:
            for threads in args.threads:
                run = Run(threads, args.rounds, **sampling)
                results.append(compare(name + suffix, case.kind, data, run))
    print_bars(pd.DataFrame(results))


def warm_up(function, data):
    """Imports and compilation are not timed."""
    rows = np.linspace(0, len(data.y) - 1, 10_000, dtype=int)
    X = data.X.take(rows, axis=0)
    predict = function(X, data.y[rows], data.n_classes, Run(threads=2, rounds=2, **SAMPLED))
    predict(X), predict(X[:1])


if __name__ == "__main__":
    main()
