"""From a run's verdict to a scored batch: `best`, the id, the cut-off, shift and the registry."""

import contextlib
import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import harness
from harness.commands.export import export_run, fitted_model
from harness.data.distribution import Distribution
from harness.errors import InputError
from harness.export.scoring import Scoring
from harness.tracking import backend
from harness.tracking.settings import import_mlflow
from tests.helpers import cli, loans, mlflow_runs, write_spec


def book(rows, seed=0):
    frame = loans(rows, seed)
    return frame.assign(no=[f"{n:05d}" for n in range(rows)], points=np.arange(rows) % 7)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("production")
    book(1500).to_csv(home / "loans.csv", index=False)
    book(300, seed=1).to_csv(home / "later.csv", index=False)
    data = {"name": "loans", "path": "loans.csv", "target": "status", "positive": "bad"}
    spec = write_spec(
        home,
        datasets=[data | {"id": "no", "holdout": "later.csv"}],
        models=["lightgbm", {"name": "bureau", "column": "points"}],
        decision={"acceptance": 0.8},
        explain={"importance_rows": 0},
    )
    with contextlib.chdir(home), pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        assert cli("run", spec, "--workers", 1).exit_code == 0
        done = cli("export", "results/study", "--model", "best", "--output", "model")
        assert "Exported lightgbm" in done.output
    return home


@pytest.fixture
def results(home, folder):
    """A copy, in a working folder of its own."""
    shutil.copytree(home, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("model"))
    return Path("results/study")


@pytest.fixture
def predict(home, folder):
    def predict(batch, output, *options, model=home / "model"):
        if isinstance(batch, pd.DataFrame):
            batch.to_csv(batch := "new.csv", index=False)
        return cli("predict", model, batch, "--output", output, *options)

    return predict


def edit_json(path, change):
    change(content := json.loads(path.read_bytes()))
    path.write_text(json.dumps(content))


def read_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_a_batch_gets_its_ids_decisions_and_reasons(home, predict):
    batch = book(2000, seed=2).assign(decision="old", note=["007", "1.50", "NA", "-1e-3"] * 500)
    done = predict(batch, "s.csv", "--keep", "note", "--keep", "DECISION", "--reasons", 2)
    assert list(read_text("s.csv")) == [
        *("no", "note", "input_decision", "prediction", "probability_good", "probability_bad"),
        *("decision", "reason_1", "contribution_1", "reason_2", "contribution_2"),
    ]
    assert read_text("s.csv")[["no", "note"]].equals(batch[["no", "note"]])
    scores, model = pd.read_csv("s.csv"), harness.load_model(home / "model")
    pd.testing.assert_frame_equal(scores.iloc[:, 7:], model.reasons(batch, 2))

    out_of_fold = harness.Results(home / "results/study").predictions.query("model == 'lightgbm'")
    cut_off = np.quantile(out_of_fold["probability_bad"], 0.8, method="inverted_cdf")
    refused = model.predict_frame(batch)["probability_bad"] > cut_off
    assert 0.15 < refused.mean() < 0.25
    assert refused.tolist() == (scores["decision"] == "refuse").tolist()
    assert refused.tolist() == (scores["prediction"] == "bad").tolist()
    assert f"accepts {(~refused).sum():,} of this batch" in done.output


def test_a_cut_off_can_be_set_by_hand():
    assert "0.25; it was set in" in Scoring.from_bytes(b'{"cut_off": 0.25}').cut_off.in_words("bad")
    with pytest.raises(InputError, match=r"scoring\.json"):
        Scoring.from_bytes(b'{"cut_off": 25}')


def test_costs_choose_the_cut_off(results):
    costs = {"false_negative": 9, "false_positive": 1}
    edit_json(results / "manifest.json", lambda m: m["spec"]["decision"].update(costs=costs))
    cut_off = fitted_model(results).scoring.cut_off.probability
    rows = harness.Results(results).predictions.query("model == 'lightgbm'")
    risk, bad = rows["probability_bad"].to_numpy(), rows["target"].to_numpy()
    losses = {cut: np.where(risk <= cut, 9 * bad, 1 - bad).sum() for cut in [-1, cut_off, *risk]}
    assert losses[cut_off] == min(losses.values())


READERS = {
    "s.parquet": pd.read_parquet,
    "S.FEATHER": pd.read_feather,
    "s.xlsx": lambda path: pd.read_excel(path, engine="calamine", dtype={"no": str}),
    "s.tsv": lambda path: pd.read_csv(path, sep="\t", dtype={"no": str}),
    "s.csv.gz": lambda path: pd.read_csv(path, dtype={"no": str}),
    "s.json": lambda path: pd.read_json(path, dtype={"no": str}),
    "s.jsonl": lambda path: pd.read_json(path, dtype={"no": str}, lines=True),
}


@pytest.mark.parametrize("name", READERS)
def test_the_suffix_names_the_format(home, predict, name):
    batch = book(30, seed=2)
    assert predict(batch, name, "--keep", "points", "--keep", "income").exit_code == 0
    scores = harness.load_model(home / "model").predict_frame(batch)
    expected = batch[["no", "points", "income"]].join(scores)
    pd.testing.assert_frame_equal(READERS[name](name), expected)


def test_text_never_becomes_a_formula(predict):
    batch = book(2).assign(no=["=1+1", "-A7"])
    assert "apostrophe" in predict(batch, "s.csv").output
    assert read_text("s.csv")["no"].tolist() == ["'=1+1", "'-A7"]
    predict(batch, "s.xlsx")
    cell = openpyxl.load_workbook("s.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_typed_files_columns_keep_their_types(predict):
    ids, days = [2**60 + 1, None], pd.to_datetime(["2024-01-31", "2024-02-01"])
    table = pa.Table.from_pandas(book(2).drop(columns="no").assign(day=days))
    parquet.write_table(table.append_column("no", pa.array(ids)), "new.parquet")
    predict("new.parquet", "s.parquet", "--keep", "day")
    found = parquet.read_table("s.parquet")
    assert (found["no"].to_pylist(), found["day"].to_pylist()) == (ids, days.tolist())
    predict("new.parquet", "s.xlsx", "--keep", "day")
    assert openpyxl.load_workbook("s.xlsx").active["A2"].value == str(ids[0])


def test_slips_are_named_and_write_nothing(home, predict):
    for output, options, words in [
        ("s.txt", [], ".parquet"),
        ("scores", [], ".csv"),
        ("s.csv", ["--keep", "point"], "Did you mean 'points'"),
        (home / "model/scoring.json", [], "file of the model"),
    ]:
        done = predict(book(5), output, *options)
        assert (done.exit_code, words in done.output) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["loans.csv", "new.csv"]
    assert "id column 'no' is not there" in predict(loans(5), "s.csv").output


def test_a_moved_batch_is_told_from_one_that_is_not(home, predict):
    model, batch = harness.load_model(home / "model"), book(2000, seed=3)
    assert set(model.shift(batch)["shift"]) == {"small"}
    moved = batch.assign(debt=batch["debt"] + 1.5)
    sizes = model.shift(moved).set_index("name")["shift"].to_dict()
    assert sizes == {
        "probability_bad": "large",
        "debt": "large",
        "home": "small",
        "income": "small",
    }
    assert "1 of 3 features moved: debt." in predict(moved, "s.csv").output
    gappy = model.shift(batch.assign(home=batch["home"].mask(batch.index % 3 == 0, "boat")))
    assert gappy.query("kind == 'feature'").iloc[0, [1, 3]].tolist() == ["home", "large"]


def test_a_small_batch_raises_no_false_alarm(home):
    model = harness.load_model(home / "model")
    found = pd.concat([model.shift(book(rows, seed=rows)) for rows in (1, 5, 10, 20, 40, 80)])
    assert found["psi"].max() > 0.25
    assert set(found["shift"]) == {"small", "too few rows to tell"}
    assert "large" in set(model.shift(book(40).assign(debt=lambda f: f["debt"] + 3))["shift"])


def test_a_flag_that_is_mostly_set_can_move():
    trained = Distribution.of(pd.Series([1.0] * 97 + [0.0] * 3))
    counts = trained.count(pd.Series([1.0, 0.0, 0.0, np.nan]))
    assert sorted(counts[counts > 0]) == [1, 1, 2]


def test_the_hash_of_the_model_that_met_the_holdout_can_be_checked(home, results, predict):
    (sha256,) = harness.Results(results).holdout.query("model == 'lightgbm'")["sha256"]
    content = (home / "model/model.joblib").read_bytes()
    assert hashlib.sha256(content).hexdigest() == sha256
    done = cli("export", results, "--model", "best", "--output", "m.joblib")
    assert f"first {len(content)} bytes" in done.output
    assert Path("m.joblib").read_bytes().startswith(content)

    batch = book(50, seed=2)
    assert predict(batch, "a.csv", model="m.joblib").exit_code == predict(batch, "b.csv").exit_code
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    Path("bare.joblib").write_bytes(content)
    assert "no cut-off is applied" in predict(batch, "c.csv", model="bare.joblib").output


def test_best_says_why_it_cannot_be_exported(results):
    edit_json(results / "summary.json", lambda s: s["recommendations"][0].update(model="bureau"))
    with pytest.raises(harness.InputError, match=r"recommends bureau.*nothing to export.*lightgbm"):
        export_run(results, "m.joblib")


def test_a_model_that_is_named_best_keeps_its_name(results):
    edit_json(results / "manifest.json", lambda m: m["spec"]["models"][1].update(name="best"))
    with pytest.raises(harness.InputError, match=r"^best is a column of scores"):
        fitted_model(results, "best")


def test_changed_data_leaves_out_only_the_features_shift(results):
    book(1500, seed=5).to_csv("loans.csv", index=False)
    scoring = fitted_model(results).scoring
    assert (scoring.features, list(scoring.scores)) == ({}, ["probability_bad"])
    assert "data changed" in scoring.lacks[0]


def test_a_registered_version_predicts_the_same_and_names_its_run(home, results, monkeypatch):
    for name, words in [("a/b", "would not load"), ("", "would not load")]:
        with pytest.raises(harness.InputError, match=words):
            export_run(results, "m.joblib", register=name)
    assert export_run(results, "m.joblib", register="pd").registered == "models:/pd/1"
    done = cli("export", results, "--model", "lightgbm", "--output", "m", "--register", "pd")
    assert "models:/pd/2" in done.output

    Path("results").rename("moved")
    client, runs = mlflow_runs("moved", level="model")
    (run,) = [run for run in runs if run.data.params["model"] == "lightgbm"]
    assert client.get_model_version("pd", "1").run_id == run.info.run_id
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", backend.embedded_uri(Path("moved")))
        served = import_mlflow().pyfunc.load_model("models:/pd/1")
    batch = book(20).set_axis(range(20, 0, -1))
    expected = harness.load_model(home / "model").predict_frame(batch)
    pd.testing.assert_frame_equal(served.predict(batch), expected)

    client.delete_run(run.info.run_id)
    with pytest.raises(harness.InputError, match="no run of lightgbm"):
        export_run("moved/study", "other.joblib", register="pd")
    assert not Path("other.joblib").exists()
