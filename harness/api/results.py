"""A finished run, as Python users see it."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from harness.analysis.summary import DatasetSummary, Recommendation, Summary
from harness.analysis.summary_file import from_json
from harness.errors import InputError, unknown
from harness.export.formats import ExportFormat
from harness.spec.knobs import Value
from harness.study.folder import STUDY_FILE
from harness.study.snapshot import Snapshot
from harness.study.study import Study

if TYPE_CHECKING:
    import optuna

    from harness.analysis.changes import Changes
    from harness.api.answers import CommandAnswer
    from harness.api.display import ReportFigure
    from harness.commands.export import Exported
    from harness.export.estimator import ExportedModel
    from harness.report.render import Contents
    from harness.study.revisions import History


class Results:
    """The revision that a folder holds now. A later run under the same name does not change it.

    Methods that take a `dataset` need it only where the spec has several.
    """

    def __init__(self, path: str | PathLike[str] | Snapshot) -> None:
        self._snapshot = path if isinstance(path, Snapshot) else Snapshot.of(Path(path))
        self.path, self.revision = self._snapshot.path, self._snapshot.manifest.revision

    @property
    def summary(self) -> dict[str, Any]:
        return self._snapshot.summary

    @property
    def recommendations(self) -> pd.DataFrame:
        return pd.DataFrame(self._judged.recommendations)

    @property
    def leaderboard(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["leaderboard"])

    @property
    def comparisons(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["comparisons"])

    @property
    def gap_sources(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary.get("gap_sources", []))

    @property
    def drivers(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary.get("drivers", []))

    @property
    def claims(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["claims"])

    @property
    def holdout(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["holdout"])

    @property
    def failures(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["failures"])

    @property
    def unloaded(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary.get("unloaded", []), columns=["name", "reason"])

    @property
    def folds(self) -> pd.DataFrame:
        return self._snapshot.table("folds.csv")

    @property
    def timings(self) -> pd.DataFrame:
        return self._snapshot.table("timings.csv")

    @property
    def predictions(self) -> pd.DataFrame:
        return self._snapshot.table("predictions.parquet")

    @property
    def trials(self) -> pd.DataFrame:
        return self._snapshot.table("trials.parquet")

    @property
    def figures(self) -> dict[str, "ReportFigure"]:
        """Each figure of the report, by the heading above it."""
        from harness.api.display import figures_of

        return figures_of(self._contents)

    def recommendation(self, dataset: str | None = None) -> Recommendation:
        """The `model` to use, the `contenders` that may be the best, and the `text` on why."""
        name = self._dataset(dataset).name
        return next(each for each in self._judged.recommendations if each.dataset == name)

    def best_model(self, dataset: str | None = None) -> "ExportedModel":
        """The recommended model, fitted to all training rows."""
        return self.model("best", dataset)

    def model(self, name: str, dataset: str | None = None) -> "ExportedModel":
        """A model of the spec, as `load_model` would give it. The first call may have to fit it."""
        from harness.commands.export import fitted_model

        with self._snapshot.on_disk() as folder:
            return fitted_model(folder, name, self._dataset(dataset).name, quiet=False)

    def export(
        self,
        output: str | PathLike[str],
        model: str = "best",
        *,
        dataset: str | None = None,
        format: ExportFormat = "all",
        register: str | None = None,
        quiet: bool = False,
    ) -> "Exported":
        """As `harness export`: to a folder, or to a single .joblib or .onnx file."""
        from harness.commands.export import export_run
        from harness.tracking.settings import borrowed_mlflow

        name = self._dataset(dataset).name
        with self._snapshot.on_disk() as folder, borrowed_mlflow():
            return export_run(folder, output, model, name, format, register, quiet)

    def history(self) -> "CommandAnswer[History]":
        """The folder's revisions up to this one, with their scores and what changed."""
        from harness.api.answers import history_of

        return history_of(self._snapshot)

    def compare(
        self, old: "Results | str | PathLike[str]" = "previous", fail_if_worse: float | None = None
    ) -> "CommandAnswer[Changes]":
        """Each model's change from `old` to this revision.

        `old` is another `Results`, a revision in this one's history, or a path as in
        `harness compare`. With `fail_if_worse`, the answer's `details` have a `gate`.
        """
        from harness.api.answers import changes_to

        before = old._snapshot if isinstance(old, Results) else old
        return changes_to(self._snapshot, before, fail_if_worse)

    def optuna_study(
        self,
        model: str,
        fold: int = 0,
        repeat: int = 0,
        *,
        dataset: str | None = None,
        at: Value = None,
    ) -> "optuna.Study":
        """A model's search on one outer fold. `at` is a value of the sweep."""
        from harness.api import searches

        about = self._dataset(dataset)
        if model not in about.models:
            raise unknown("model", model, about.models)
        place = {"dataset": about.name, "model": model, "repeat": repeat, "fold": fold}
        if _rows_at(self.folds, place).empty:
            folds = self._snapshot.manifest.spec["cv"]["folds"]
            raise InputError(
                f"there is no fold {fold} of repeat {repeat}: folds go from 0 to {folds - 1}, and "
                f"repeats from 0 to {about.repeats - 1}."
            )
        if self._study:
            stored = next(d for d in self._study.datasets if d.protocol.name == about.name)
            search, space = searches.search_in(stored, model, fold, repeat, at)
        elif at is None:
            search, space = searches.search_in_table(_rows_at(self.trials, place), about.metric)
        else:
            raise InputError(f"{self.path} has no {STUDY_FILE}, which holds the sweep's searches.")
        name = f"{model} on {about.name}, repeat {repeat}, fold {fold}"
        return searches.as_optuna(name if at is None else f"{name}, at {at}", search, space)

    def _dataset(self, name: str | None) -> DatasetSummary:
        name = self._snapshot.manifest.chosen_dataset(name, "`dataset`")
        return next(each for each in self._judged.datasets if each.name == name)

    @cached_property
    def _judged(self) -> Summary:
        return from_json(self.summary, self._snapshot.manifest)

    @cached_property
    def _study(self) -> Study | None:
        """0.2.0 stored none."""
        if STUDY_FILE not in self._snapshot.files:
            return None
        with self._snapshot.on_disk() as folder:
            return Study.read(folder / STUDY_FILE)

    @cached_property
    def _contents(self) -> "Contents":
        from harness.report.render import Contents

        return Contents(self._judged, self._snapshot.manifest)

    def _repr_html_(self) -> str:
        from harness.api.display import first_screen_html

        note = f"The rest is in the report on {self.path}, revision {self.revision}."
        return first_screen_html(self._contents, note)

    def __repr__(self) -> str:
        return f"Results({str(self.path)!r})\n{self.leaderboard}"


def _rows_at(table: pd.DataFrame, place: dict[str, object]) -> pd.DataFrame:
    return table[table[list(place)].eq(pd.Series(place)).all(axis=1)]
