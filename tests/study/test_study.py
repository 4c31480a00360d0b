"""A results folder stands on its own, and never costs anyone a file."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.analysis.summarising import summarise
from harness.analysis.summary_file import from_json, to_json
from harness.data.generators import loan_book
from harness.machine import this_machine
from harness.study.folder import read_manifest
from harness.study.study import Study
from harness.study.tables import table_files
from tests.helpers import cli, loans, mlflow_runs, spec_of, trained, write_spec

STUDY = Path("results/study")
JUDGED = ("summary.json", "holdout.csv", "report.html", "report.md")
STRICT = """
from sklearn import compose, linear_model, pipeline, preprocessing

def make():
    columns = compose.make_column_transformer((preprocessing.OneHotEncoder(), ["home"]))
    return pipeline.make_pipeline(columns, linear_model.LogisticRegression())
"""


def with_holdout(path="later.csv", **changes):
    entry = {"name": "loans", "path": "loans.csv", "target": "status", "holdout": path}
    return write_spec(Path(), **{"datasets": [entry], "models": ["linear"]} | changes)


def test_the_report_is_rebuilt_with_the_data_and_the_cache_gone(folder):
    book = loan_book(1500, 0).assign(size=lambda f: 1 + f["arrears"])
    book.to_csv("book.csv", index=False)
    dataset = {"name": "book", "path": "book.csv", "target": "status", "weight": "size"}
    dataset |= {"time": "opened", "group": "borrower", "holdout": "2023-01-01"}
    dataset |= {"segments": ["product"], "truth": "true_probability"}
    spec = write_spec(
        folder,
        datasets=[dataset],
        models=["scratch_gbm", {"name": "old", "column": "incumbent_score"}],
        explain={"bias_variance": 1},
        sweep={"over": "train_size", "values": [0.5, 1]},
        decision={"costs": {"false_negative": 5, "false_positive": 1}},
        claims=[{"model": "scratch_gbm", "beats": "old", "segment": "product=card"}],
    )
    assert cli("run", spec).exit_code == 0
    before = {name: (STUDY / name).read_bytes() for name in JUDGED}
    moved = shutil.copytree(STUDY, "moved", ignore=shutil.ignore_patterns("cells", *JUDGED))
    Path("book.csv").unlink()
    spec.unlink()
    assert cli("report", moved).exit_code == 0
    assert {name: Path(moved, name).read_bytes() for name in JUDGED} == before

    stored = json.loads(before["summary.json"])
    assert to_json(from_json(stored, read_manifest(STUDY))) == stored
    assert set(harness.Results(moved).timings["machine"]) == {str(this_machine())}
    with pytest.raises(ValueError, match="read-only"):
        Study.read(STUDY / "study.npz").datasets[0].protocol.rows.y[0] = 1


def test_a_study_keeps_every_repeat_and_no_features(tmp_path):
    study = trained(loans(), cv={"folds": 3, "repeats": 2, "inner_folds": 2})
    (tmp_path / "study.npz").write_bytes(study.to_bytes())
    read = Study.read(tmp_path / "study.npz")
    assert sum(len(cell.predictions) for cell in read.datasets[0].models["linear"].cells) == 800
    assert to_json(summarise(read)) == to_json(summarise(study))
    stored = np.concatenate([array.ravel() for array in np.load(tmp_path / "study.npz").values()])
    assert np.isin(loans()["debt"], stored).mean() < 0.02


def test_results_stay_as_they_were_when_their_name_is_reused(folder):
    first = harness.run(spec_of(models=["constant"]), quiet=True)
    second = harness.run(spec_of(models=["linear"]), quiet=True)
    for table in (first.leaderboard, first.folds, first.predictions, first.timings):
        assert set(table["model"]) == {"constant"}
    assert first.revision != second.revision == harness.Results("results/study").revision


def test_files_that_harness_did_not_write_are_never_replaced_or_removed(folder):
    STUDY.mkdir(parents=True)
    loans(100, seed=1).to_csv(STUDY / "holdout.csv", index=False)
    theirs = (STUDY / "holdout.csv").read_bytes()
    refused = cli("run", with_holdout(f"{STUDY}/holdout.csv"))
    assert (refused.exit_code, "holdout.csv" in refused.output) == (2, True)
    assert not (STUDY / "cells").exists()

    for seed in (0, 1):  # without a holdout, the name is not needed
        assert cli("run", write_spec(folder, models=["constant"], seed=seed)).exit_code == 0
    shutil.copyfile(STUDY / "holdout.csv", "later.csv")
    assert cli("run", with_holdout()).exit_code == 2
    assert (STUDY / "holdout.csv").read_bytes() == theirs
    assert cli("verify", STUDY, "--against", "results").exit_code == 0

    (STUDY / "report.md").write_text("my notes")
    assert "history" in cli("report", STUDY).output
    assert [path.read_text() for path in STUDY.glob("history/edited/*/*")] == ["my notes"]


def test_a_failure_on_the_holdout_is_that_models_alone(folder):
    Path("team.py").write_text(STRICT)
    later = loans(100, seed=1)
    later.assign(home=later["home"].mask(later.index < 5, "boat")).to_csv("later.csv", index=False)
    spec = with_holdout(models=["linear", {"name": "ours", "model": "team:make"}])
    assert cli("run", spec).exit_code == 1
    results = harness.Results(STUDY)
    assert results.failures["task"].tolist() == ["loans / ours / holdout"]
    assert results.holdout["model"].tolist() == ["linear"]
    assert results.leaderboard["rank"].notna().all()


def test_mlflow_follows_a_change_to_the_holdouts_scores_alone(folder):
    loans().assign(old=lambda f: f["debt"] * 2).to_csv("loans.csv", index=False)
    later = loans(200, seed=1)
    for sign in (1, -1):
        later.assign(old=sign * 2 * later["debt"]).to_csv("later.csv", index=False)
        assert cli("run", with_holdout(models=[{"name": "old", "column": "old"}])).exit_code == 0
    runs = mlflow_runs("results", level="model")[1]
    (logged,) = (
        run.data.metrics["holdout_auc"] for run in runs if run.data.tags["current"] == "yes"
    )
    assert logged == harness.Results(STUDY).holdout["score"][0] < 0.5


@pytest.mark.parametrize(
    ("options", "removed"), [([], None), (["--quick"], None), ([], "study.npz")]
)
def test_verify_sees_an_edited_verdict(folder, options, removed):
    claims = [{"model": "constant", "beats": "linear"}]
    cli("run", write_spec(folder, models=["linear", "constant"], claims=claims))
    if removed:
        (STUDY / removed).unlink()
    assert cli("verify", STUDY, *options).exit_code == 0
    summary = harness.Results(STUDY).summary
    summary["claims"][0]["verdict"] = "supported"
    (STUDY / "summary.json").write_text(json.dumps(summary))
    result = cli("verify", STUDY, *options)
    assert (result.exit_code, "claims[0].verdict" in result.output) == (1, True)


def test_a_frame_is_kept_for_export_until_another_source_takes_its_name(folder):
    frame = loans().assign(band=lambda f: pd.cut(f["debt"], 4), mixed=[1, "a"] * 200)
    frame["span"] = frame["band"].astype("interval")
    export = ["export", STUDY, "--model", "constant", "--output", "m.joblib"]
    for dataset in ({"name": "iris", "frame": frame, "target": "status"}, "iris"):
        harness.run(spec_of(datasets=[dataset], models=["constant"]), quiet=True)
        assert cli(*export).exit_code == 0
    assert list(STUDY.glob("frames/*")) == []


def test_a_new_diagnostic_setting_retunes_nothing_and_no_forest_is_kept(folder):
    forest = {"name": "random_forest", "params": {"rounds": 100}}
    first, second = (
        harness.run(spec_of(models=[forest], explain={"importance_rows": rows}), quiet=True)
        for rows in (30, 60)
    )
    assert first.timings["tune_seconds"].equals(second.timings["tune_seconds"])
    assert not first.timings["explain_seconds"].equals(second.timings["explain_seconds"])
    assert max(path.stat().st_size for path in STUDY.glob("cells/*")) < 20_000


def test_python_objects_among_the_settings_reach_the_export_as_they_were(folder):
    weights = dict(zip(np.arange(2), np.array([1.0, 30.0]), strict=True))
    models = [
        {
            "name": "tree",
            "model": "sklearn.tree:DecisionTreeClassifier",
            "params": {"class_weight": weights, "max_depth": np.int64(1)},
        },
        {
            "name": "bayes",
            "model": "sklearn.naive_bayes:GaussianNB",
            "params": {"priors": np.array([0.3, 0.7])},
        },
    ]
    assert harness.run(spec_of(models=models), quiet=True).failures.empty
    assert cli("export", STUDY, "--model", "tree", "--output", "m.joblib").exit_code == 0
    assert harness.load_model("m.joblib").predict_frame(loans())["probability_bad"].mean() > 0.75


def test_a_model_whose_code_was_edited_is_not_exported_under_the_old_run(folder):
    Path("team.py").write_text(STRICT)
    cli("run", write_spec(folder, models=[{"name": "ours", "model": "team:make"}]))
    Path("team.py").write_text(STRICT.replace("Regression()", "Regression(C=1e-6)"))
    refused = cli("export", STUDY, "--model", "ours", "--output", "m")
    assert (refused.exit_code, "changed after this run" in refused.output) == (2, True)


def test_an_id_is_no_feature_and_follows_its_row_as_written(tmp_path):
    frame = loans().assign(ref=[f"{row:05}" if row else "né" for row in range(400)])
    study = trained(frame, dataset={"id": "REF"}, models=["linear"])
    (tmp_path / "study.npz").write_bytes(study.to_bytes())
    files = table_files(Study.read(tmp_path / "study.npz"))
    predictions = pd.read_parquet(io.BytesIO(files["predictions.parquet"]))
    assert list(predictions["id"]) == list(frame["ref"][predictions["row"]])
    about = study.datasets[0].protocol.about
    assert "3 features" in about.description
    assert not [remark for remark in about.remarks if remark.column == "ref"]
