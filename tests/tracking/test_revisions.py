"""What is current, as revisions follow each other and as folders share a store."""

import json
import math
import shutil
import sqlite3
import tarfile
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import joblib
import pytest
from sklearn.tree import DecisionTreeClassifier

from harness.export.registry import Registration
from harness.study.study import Failure
from harness.tracking import backend, ui
from tests.helpers import free_port, loans, mlflow_runs, trained
from tests.tracking.studies import logged, revised, small

FAILURE = Failure("data", "linear", 0, 0, "a fit", "out of memory")


@pytest.fixture
def shared(out, monkeypatch):
    """A store that is no results folder's own, as a server's is."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := backend.embedded_uri(out))
    return uri


def current(out, name="study"):
    """How many models of each revision are current."""
    tags = [run.data.tags for run in mlflow_runs(out, name, "model")[1]]
    return Counter(each["revision"] for each in tags if each["current"] == "yes")


def dump(out):
    with closing(sqlite3.connect(backend.store_path(out))) as database:
        return list(database.iterdump())


def listed(client, link):
    """The runs that the UI lists for a link, and the view's state."""
    number, key = link.split("/experiments/")[1].split("/")[0], link.rpartition("=")[2]
    saved = client.get_experiment(number).tags[f"mlflow.sharedViewState.{key}"]
    state = json.loads(json.loads(saved)["state"])
    order = f"{state['orderByKey']} {'ASC' if state['orderByAsc'] else 'DESC'}"
    return client.search_runs([number], state["searchFilter"], order_by=[order]), state


def test_an_unchanged_rerun_writes_nothing(out):
    logged(small(), out)
    before = dump(out)
    logged(small(), out)
    assert dump(out) == before


def test_two_revisions_can_be_told_apart(out):
    frame, keys = loans().assign(same=1), {"models": ["linear"], "search": {"trials": 0}}
    logged(trained(frame, **keys), out)
    logged(trained(frame[:300], dataset={"drop": ["home"]}, seed=7, **keys), out)
    runs = {run.data.tags["current"]: run for run in mlflow_runs(out, level="model")[1]}
    shown = {
        current: (
            *(run.data.params[name] for name in ("rows", "seed", "features")),
            run.data.tags["dropped_features"],
            *((each.dataset.name, each.dataset.profile) for each in run.inputs.dataset_inputs),
        )
        for current, run in runs.items()
    }
    assert shown == {
        "no": ("400", "0", "income, debt, home", "same", ("data", '{"num_rows": 400}')),
        "yes": ("300", "7", "income, debt", "home, same", ("data", '{"num_rows": 300}')),
    }
    assert runs["no"].data.tags["split"] != runs["yes"].data.tags["split"]


def test_a_link_lists_the_current_models_of_one_dataset_the_best_first(out):
    names = ["O'Brien's \"old\" loans\\", "plain"]
    datasets = [{"name": name, "frame": loans(), "target": "status"} for name in names]
    keys = {"models": ["constant", "linear"], "search": {"trials": 0}, "metric": "log_loss"}
    study = trained(loans(), datasets=datasets, **keys)
    logged(study, out)
    logged(revised(study, "later"), out)
    client, links = mlflow_runs(out)[0], ui.links(out, free_port())
    for name in names:
        runs, _ = listed(client, links[f"study, {name}"])
        assert [run.info.run_name for run in runs] == [f"linear on {name}", f"constant on {name}"]


def test_a_new_baseline_changes_the_gaps_but_not_a_users_note(out):
    logged(revised(small(), "first", retrained=False, baseline="constant"), out)
    client, runs = mlflow_runs(out, level="model")
    client.set_tag(runs[0].info.run_id, "mlflow.note.content", "Ask Ann.")
    gap = max(run.data.metrics["gap"] for run in runs)
    logged(revised(small(), "second", retrained=False, baseline="linear"), out)
    runs = mlflow_runs(out, level="model")[1]
    found = {run.data.tags["verdict"]: run.data.metrics["gap"] for run in runs}
    assert found == {"baseline": 0, "worse": pytest.approx(-gap)}
    assert runs[0].data.tags["mlflow.note.content"] == "Ask Ann."
    assert "/second/report.html" in runs[1].data.tags["mlflow.note.content"]

    (dataset,) = small().datasets
    lost = replace(dataset.models["linear"], key="lost", cells=[FAILURE] * 3, failures=[FAILURE])
    failed = replace(small(), datasets=[replace(dataset, models=dataset.models | {"linear": lost})])
    logged(revised(failed, "third", retrained=False, baseline="linear"), out)
    runs = {run.data.tags["verdict"]: run for run in mlflow_runs(out, level="model")[1]}
    assert runs["failed"].info.status == "FAILED"
    assert math.isnan(runs["not compared"].data.metrics["gap"])


@pytest.mark.parametrize("retrained", [False, True])
def test_deleting_and_restoring_leaves_one_current_copy(out, retrained):
    logged(revised(small(), "first", retrained=False), out)
    client, runs = mlflow_runs(out)
    for run in runs:
        client.delete_run(run.info.run_id)
    logged(revised(small(), "second", retrained), out)
    assert len(mlflow_runs(out)[1]) == len(runs)
    for run in runs:
        client.restore_run(run.info.run_id)
    assert current(out) == {"second": 2}


def test_of_two_current_copies_one_stays(out):
    logged(study := revised(small(), "first"), out)
    client, (run, _) = mlflow_runs(out, level="model")
    client.create_run(run.info.experiment_id, tags=run.data.tags)
    logged(study, out)
    assert current(out) == {"first": 2}
    assert client.get_run(run.info.run_id).data.tags["current"] == "yes"


def test_a_folder_replaces_its_own_runs_alone(out, shared):
    ours, theirs = Path("ours"), Path("theirs")
    logged(revised(small(), "ours1"), ours)
    logged(revised(small(), "theirs1"), theirs)
    assert current(out) == {"ours1": 2, "theirs1": 2}
    shutil.rmtree(theirs)
    logged(revised(small(), "theirs2"), theirs)
    logged(revised(small(), "ours2"), moved := ours.rename("moved"))
    logged(revised(small(), "copy1"), Path(shutil.copytree(moved, "copy")))
    assert current(out) == {"ours2": 2, "theirs2": 2, "copy1": 2}
    client, runs = mlflow_runs(out, level="model")
    views = client.get_experiment(runs[0].info.experiment_id).tags
    assert sum(tag.endswith("-models") for tag in views) == 3  # none is left of the moved folder


def test_a_model_is_registered_with_its_own_folders_run_even_after_a_later_revision(out, shared):
    study, key = small(), small().datasets[0].models["linear"].key
    logged(study, Path("ours"))
    logged(revised(study, "later", retrained=False), Path("ours"))
    (ours,) = [r for r in mlflow_runs(out, level="model")[1] if r.data.params["model"] == "linear"]
    logged(study, Path("theirs"))
    Path("bundle").mkdir()
    Path("bundle/MLmodel").write_text("{}")
    registration = Registration("pd", Path("ours/study"), study.manifest, "data", "linear", key)
    assert registration.add(Path("bundle"), "", "") == "models:/pd/1"
    assert mlflow_runs(out)[0].get_model_version("pd", "1").run_id == ours.info.run_id


def test_a_model_that_may_know_the_folds_has_no_score_on_them(out):
    frame = loans().dropna().assign(day=lambda rows: range(len(rows)))
    joblib.dump(DecisionTreeClassifier().fit(frame[["debt"]], frame["status"]), "old.joblib")
    models = [{"name": "old", "fitted": "old.joblib"}, "linear"]
    dataset = {"time": "day", "holdout": "280"}
    logged(trained(frame, dataset=dataset, models=models, search={"trials": 0}), out)
    runs = mlflow_runs(out)[1]
    (old,) = [run.data.metrics for run in runs if run.data.params["model"] == "old"]
    assert (math.isnan(old["auc"]), old["holdout_auc"] > 0.99) == (True, True)


def test_specs_can_share_the_experiment_that_the_environment_names(out, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "credit risk")
    logged(revised(small(), "one"), out)
    logged(revised(small(), "two", name="other"), out)
    assert current(out, "credit risk") == {"one": 2, "two": 2}
    client, links = mlflow_runs(out, "credit risk")[0], ui.links(out, free_port())
    assert client.get_experiment_by_name("study") is None
    runs, _ = listed(client, links["other (in credit risk)"])
    assert [run.data.tags["revision"] for run in runs] == ["two", "two"]


def as_an_earlier_version_wrote(out):
    kept = "'level', 'current', 'revision', 'data_fingerprint', 'harness.key', 'harness.report'"
    with closing(sqlite3.connect(backend.store_path(out))) as database, database:
        database.execute(f"delete from tags where key not in ({kept}) and key not like 'mlflow%'")
        database.execute("delete from params where key in ('rows', 'seed', 'fold')")
        for table in ("metrics", "latest_metrics"):
            database.execute(f"delete from {table} where key like 'gap%' or key like '%by_fold'")


def test_an_earlier_versions_runs_are_completed_in_place(out):
    def content():
        client, runs = mlflow_runs(out)
        return {
            run.info.run_id: (
                run.data.to_dictionary(),
                [len(client.get_metric_history(run.info.run_id, key)) for key in ("auc", "gap")],
            )
            for run in runs
        }

    logged(small(), out)
    whole = content()
    as_an_earlier_version_wrote(out)
    logged(small(), out)
    assert content() == whole


def test_on_a_server_an_earlier_versions_runs_are_known_by_the_history(out, shared):
    ours = Path("ours")
    logged(revised(small(), "ours1"), ours)
    logged(revised(small(), "theirs1"), Path("theirs"))
    as_an_earlier_version_wrote(out)
    (ours / "study/history/ours1").mkdir(parents=True)
    logged(revised(small(), "ours2"), ours)
    assert current(out) == {"ours2": 2, "theirs1": 2}


def test_the_store_of_0_2_0_gets_links_to_its_models_without_a_run(folder):
    with tarfile.open(Path(__file__).parents[1] / "study/format_1/release.tar.xz") as archive:
        stores = [member for member in archive if member.name.endswith("mlflow.db")]
        archive.extractall(folder, stores, filter="data")
    links = ui.links(out := folder / "results", free_port())
    runs, _ = listed(mlflow_runs(out, "loans")[0], links["loans"])
    scores = [run.data.metrics["auc"] for run in runs]
    assert (len(runs), scores) == (12, sorted(scores, reverse=True))
