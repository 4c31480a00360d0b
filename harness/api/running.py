"""`harness.run`."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

from harness.api.results import Results
from harness.commands.run import run_all
from harness.errors import InputError
from harness.spec.loading import SpecLike

_USUAL_SPEC = {"name": "comparison", "models": ["random_forest", "lightgbm", "xgboost"]}


def run(
    spec: SpecLike | None = None,
    out: str | PathLike[str] = "results",
    *,
    X: Any = None,
    y: Any = None,
    workers: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> Results:
    """Run or resume a spec, given as a path, a dictionary or a `Spec`.

    `X` and `y` are the data of a spec that names none; without a spec, a random forest, LightGBM
    and XGBoost are compared on them. A dataset's entry may instead hold its own `X` and `y`, or a
    pandas or Polars `frame` with the name of its `target`.

    Raises `InputError` for a bad spec or bad data. Failed fits are in `Results.failures`, and
    the datasets that a spec with several had to do without are in `Results.unloaded`.
    """
    data = {name: given for name, given in {"X": X, "y": y}.items() if given is not None}
    if not isinstance(out, str | PathLike) or (spec is None and not data):
        raise InputError("pass a spec, or data by name, as in harness.run(X=X, y=y).")
    if workers is not None and workers < 1:
        raise InputError("workers must be 1 or more; leave it out to use every core.")
    specs = [_USUAL_SPEC if spec is None else spec]
    try:
        with warnings.catch_warnings():
            # MLflow imports tqdm, which asks a notebook for widgets that our bar does not need.
            warnings.filterwarnings("ignore", "IProgress not found")
            (snapshot,) = run_all(specs, Path(out), workers, scheduler, quiet, data)
    except KeyboardInterrupt as interruption:
        interruption.add_note("Finished cells are stored: run the same spec again to resume.")
        raise
    return Results(snapshot)
