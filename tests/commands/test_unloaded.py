"""A dataset that cannot be loaded costs only its own results."""

import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.analysis.summarising import summarise
from harness.commands.loading import load
from harness.engine import inputs
from harness.errors import InputError
from harness.spec.loading import load_spec
from tests.data.designs import subjects
from tests.helpers import cli, loans, mlflow_runs, spec_of, study_from, write_spec

STUDY = Path("results/study")
LOANS, LATE = ({"name": n, "path": f"{n}.csv", "target": "status"} for n in ("loans", "late"))
KEYS = {
    "datasets": [LATE, LOANS],
    "models": ["constant", "linear"],
    "search": {"trials": 0},
    "explain": {"importance_rows": 0},
    "claims": [{"model": "linear", "beats": "constant"}],
}


def loaded_with(*datasets, **changes):
    return load(*load_spec(spec_of(**KEYS | {"datasets": list(datasets)} | changes)))


def test_a_file_goes_missing_and_comes_back(folder):
    loans(seed=1).to_csv("late.csv", index=False)
    whole = harness.run(write_spec(folder, **KEYS), workers=1, quiet=True)
    Path("late.csv").rename("private.csv")
    run = cli("run", "spec.yaml")
    partial = harness.Results(STUDY)
    assert run.exit_code == 1
    assert "spec.yaml, line" in run.output.partition("goes on without late")[2]
    assert "NOT JUDGED: late: linear beats constant" in run.output
    assert partial.unloaded["name"].tolist() == ["late"]
    assert partial.claims.set_index("dataset")["verdict"].to_dict() == {
        "loans": "supported",
        "late": "not judged",
    }
    assert partial.summary["claims"][0] == whole.summary["claims"][1]  # the same share of the 5%
    report = (STUDY / "report.md").read_text()
    assert "lack 1 of the 2 datasets: late" in report.partition("\n## ")[0]
    assert "'late.csv'" in report
    assert str(folder) not in report + json.dumps(partial.summary)
    runs = mlflow_runs("results", level="model")[1]
    assert {r.data.params["dataset"] for r in runs if r.data.tags["current"] == "yes"} == {"loans"}

    assert harness.Results(STUDY / "history" / whole.revision).summary == whole.summary
    assert cli("report", STUDY).exit_code == 0
    assert (STUDY / "report.md").read_text() == report
    assert all(
        part in cli("history", STUDY).output for part in ("no longer loads", "not loaded: late")
    )
    gate = cli("compare", f"{STUDY}@previous", STUDY, "--fail-if-worse", 0.1)
    assert (gate.exit_code, "could not load late" in gate.output) == (1, True)
    for dataset, problem in ((None, "name one of"), ("late", "late did not load")):
        with pytest.raises(InputError, match=problem):
            partial.best_model(dataset)
    assert len(partial.best_model("loans").predict(loans().drop(columns="status"))) == 400

    Path("private.csv").rename("late.csv")
    verified = cli("verify", STUDY, "--workers", 1)
    assert (verified.exit_code, "Not verified: late" in verified.output) == (0, True)
    again = cli("run", "spec.yaml")
    assert (again.exit_code, "Trained 0 new" in again.output) == (0, True)
    assert harness.Results(STUDY).summary == whole.summary
    Path("late.csv").unlink()
    assert cli("verify", STUDY).exit_code == 2


def test_each_kind_of_trouble_leaves_out_one_dataset_and_check_lists_them_all(folder, monkeypatch):
    frame, real = loans(), inputs.prepare
    Path("broken.parquet").write_text("not a table")
    subjects(np.random.default_rng(0), 30, 30).to_csv("subjects.csv", index=False)
    frame.assign(branch=["a", "b"] * 200).to_csv("branches.csv", index=False)
    troubled = {
        "late": {},
        "broken": {"path": "broken.parquet"},
        "renamed": {"path": "loans.csv", "target": "outcome"},
        "few_groups": {"path": "branches.csv", "group": "branch"},
        "open_question": {"path": "subjects.csv", "target": "y"},
        "vast": {"path": "loans.csv"},
    }

    def prepare(spec, *given, **options):
        if spec.name == "vast":
            raise MemoryError("cannot allocate 80 GiB")
        return real(spec, *given, **options)

    monkeypatch.setattr(inputs, "prepare", prepare)
    datasets = [LATE | {"name": name} | keys for name, keys in troubled.items()]
    loaded = loaded_with(*datasets, LOANS)
    assert list(loaded.protocols) == ["loans"]
    assert [each.name for each in loaded.unloaded] == list(troubled)
    checked = cli("check", write_spec(folder, **KEYS | {"datasets": [*datasets, LOANS]}))
    assert checked.exit_code == 2
    assert all(f"datasets[{index}]" in checked.output for index in range(len(troubled)))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"datasets": [LATE]}, "late.csv"),
        ({"datasets": [LATE, LATE | {"name": "too", "path": "gone.csv"}]}, "gone.csv"),
        ({"datasets": [LOANS, {"name": "late", "path": "late.csv"}]}, "target"),
        ({"datasets": [LOANS, LATE | {"metric": "acu"}]}, "acu"),
        (
            {"claims": [{"model": "linear", "reaches": 1, "dataset": "late", "metric": "acu"}]},
            "acu",
        ),
        ({"models": ["constant", {"name": "linear", "params": {"l3": 1}}]}, "l3"),
    ],
)
def test_a_slip_in_the_spec_or_no_data_at_all_trains_nothing(folder, changes, words):
    run = cli("run", write_spec(folder, **KEYS | changes))
    assert (run.exit_code, words in run.output) == (2, True)
    assert not Path("results").exists()


def test_a_claim_on_an_unloaded_dataset_alone_is_shown(tmp_path):
    claims = [{"model": "linear", "reaches": 0.7, "dataset": "late", "segment": {"home": "own"}}]
    with chdir(tmp_path):
        here = {"name": "here", "frame": loans(), "target": "status"}
        study = study_from(loaded_with(here, LATE | {"metric": "auc"}, claims=claims))
    (judged,) = summarise(study).claims
    assert (judged.verdict, judged.text) == (
        "not judged",
        "linear reaches AUC 0.7 where home is own",
    )
