"""Saved views of MLflow's runs table. Each lists one kind of run on one dataset, so that whatever
column it is sorted by, it compares like with like."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from harness.metrics import METRICS
from harness.seeds import digest
from harness.spec.knobs import KNOBS
from harness.tracking.client import Client, Run
from harness.tracking.owner import FOLDER
from harness.tracking.records import KEY

_SAVED = "mlflow.sharedViewState."
_NEWEST = "attributes.start_time"  # the one order in which the UI nests runs
_NAME_COLUMN, _DATE_COLUMN = "attributes.`Run Name`", "runDateAndNestInfo"
_MAX_DETAILED = 20  # datasets that get every view; all get the one of their models


@dataclass(frozen=True)
class SavedView:
    title: str
    condition: str
    columns: list[str]  # such as "metrics.auc"
    order: str = _NEWEST
    ascending: bool = False

    @property
    def state(self) -> str:
        """In the UI's own terms."""
        columns = list(map(_quoted, self.columns))
        # Narrow enough for a laptop to show the verdict. Of the date, that leaves the status icon.
        widths = {_quoted(column): _width(column) for column in self.columns}
        widths |= {_NAME_COLUMN: 260} if self.order == _NEWEST else {_DATE_COLUMN: 42}
        state = {
            "searchFilter": self.condition,
            "orderByKey": self.order if self.order == _NEWEST else _quoted(self.order),
            "orderByAsc": self.ascending,
            "selectedColumns": columns,
            "columnOrder": [_NAME_COLUMN, _DATE_COLUMN, *columns],
            "columnWidths": widths,
        }
        return json.dumps(state)


def save(
    client: Client, experiment_id: str, folder: str | None = None, former: Iterable[str] = ()
) -> dict[str, str]:
    """Save the views of the current runs, or of one `folder`'s. They follow from the runs alone.

    Returns a link to the models of each dataset, by title, to go after the server's address.
    """
    experiment = client.get_experiment(experiment_id)
    condition = f"tags.level = 'model' and tags.current = 'yes' and tags.`{KEY}` != ''"
    condition += f" and tags.{FOLDER} = '{folder}'" if folder else ""
    specs = defaultdict[str, dict[str, list[Run]]](lambda: defaultdict(list))
    for run in client.runs(experiment_id, condition):
        specs[run.data.tags.get("spec", experiment.name)][run.data.params["dataset"]].append(run)
    links, saved = dict[str, str](), set()
    for spec, datasets in sorted(specs.items()):
        for index, (dataset, runs) in enumerate(sorted(datasets.items())):
            title = spec if len(datasets) == 1 else f"{spec}, {dataset}"
            prefix = f"{runs[0].data.tags.get(FOLDER, 'harness')}-{digest(dataset)[:8]}"
            for view in list(_views(dataset, runs))[: None if index < _MAX_DETAILED else 1]:
                key = f"{prefix}-{view.title.lower()}"
                created = experiment.creation_time or 0
                value = {
                    "name": f"{view.title}: {title}",
                    "createdAt": created,
                    "state": view.state,
                }
                if experiment.tags.get(_SAVED + key) != json.dumps(value):
                    client.set_experiment_tag(experiment_id, _SAVED + key, json.dumps(value))
                saved.add(_SAVED + key)
                links.setdefault(title, _link(experiment_id, viewStateShareKey=key))
    own = tuple(f"{_SAVED}{each}-" for each in (folder, *former) if each)
    for tag in experiment.tags.keys() - saved:
        if tag.startswith(own):  # its dataset has left the spec, or its folder has moved
            client.delete_experiment_tag(experiment_id, tag)
    return links


def unfinished(experiment_id: str) -> str:
    """A link for an experiment in which no run has come to its end."""
    return _link(experiment_id, searchFilter="tags.level = 'model'")


def _link(experiment_id: str, **query: str) -> str:
    # Without a workflow type, MLflow lands on its page for traces.
    query = {"workflowType": "machine_learning"} | query
    return f"#/experiments/{experiment_id}/runs?{urlencode(query, quote_via=quote)}"


def _views(dataset: str, runs: list[Run]) -> Iterator[SavedView]:
    """`runs` are the dataset's current models. A column is shown if one of them has it."""
    present = {
        f"{kind}.{name}"
        for run in runs
        for kind in ("metrics", "params", "tags")
        for name in getattr(run.data, kind)
    }
    metric = next((name for name in METRICS if f"metrics.{name}_std" in present), None)
    score, tags = f"metrics.{metric}", runs[0].data.tags
    best_first = (score, METRICS[metric].sign < 0) if metric else ()

    def shown(*columns: str) -> list[str]:
        return [column for column in columns if column in present]

    models = f"tags.level = 'model' and {_is_dataset(dataset)}"
    models += f" and tags.{FOLDER} = '{tags[FOLDER]}'" if FOLDER in tags else ""
    holdout = f"metrics.holdout_{metric}"
    costs = ("metrics.rounds", "metrics.fit_seconds")
    columns = shown(score, holdout, *_gap(""), *_gap("holdout_"), "tags.recommended")
    columns += shown(f"{score}_std", *costs, "params.model", "tags.error")
    yield SavedView("Models", f"{models} and tags.current = 'yes'", columns, *best_first)

    made_from = ("params.rows", "params.n_features", "tags.dropped_features", "params.seed")
    columns = shown("tags.revision", score, holdout, *made_from, "tags.data_fingerprint")
    yield SavedView("Revisions", models, columns + shown("tags.split", "params.features"))

    if metric is None or "split" not in tags:
        return
    place = ["params.model", "params.repeat", "params.fold"]
    knobs = [f"params.{knob}" for knob in KNOBS if knob != "rounds"]

    def level(name: str) -> str:
        return f"tags.level = '{name}' and tags.split = '{tags['split']}'"

    yield SavedView("Folds", level("fold"), [score, *place, *costs, "tags.revision"])
    if any(run.data.params["trials"] != "0" for run in runs):
        scores = [f"metrics.screening_{metric}", f"metrics.inner_{metric}"]
        columns = [*scores, *place, *knobs, "tags.revision"]
        yield SavedView("Trials", level("trial"), columns, scores[1], METRICS[metric].sign < 0)
    if "tags.sweep" in present:
        swept = next(run.data.tags["sweep"] for run in runs if "sweep" in run.data.tags)
        columns = [score, "params.model", f"params.{swept}", *costs, "tags.revision"]
        yield SavedView("Sweep", level("sweep"), columns, *best_first)


def _gap(prefix: str) -> Iterable[str]:
    gap = f"metrics.{prefix}gap"
    return gap, f"{gap}_low", f"{gap}_high", f"tags.{prefix}verdict"


def _is_dataset(name: str) -> str:
    """MLflow's filters have no escapes, so a wildcard stands for what would need one."""
    pattern = re.sub(r"""['"`\\%\x00-\x1f]""", "_", name)
    return f"params.dataset {'=' if pattern == name else 'LIKE'} '{pattern}'"


def _width(column: str) -> int:
    """In pixels: room for its heading, and for four decimals or a word."""
    kind, _, name = column.partition(".")
    return max(80 if kind == "metrics" else 100, 7 * len(name) + 30)


def _quoted(column: str) -> str:
    kind, _, name = column.partition(".")
    return f"{kind}.`{name}`"
