import json
from pathlib import Path

import pytest

from harness.spec.loading import load_spec
from tests.helpers import cli

GOOD = """\
name: study
datasets:
  - {name: loans, path: loans.csv, target: status}
models:
  - lightgbm
"""
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GOOD + "metrc: auc", ["line 6", "metrc", "Did you mean 'metric'"]),
        (GOOD + "metric: acu", ["line 6", "Did you mean 'auc'"]),
        (GOOD + "metric: mse", ["line 6", "binary"]),
        (GOOD + "name: again", ["line 6", "repeated", "line 1"]),
        (GOOD + "cv: {folds: 1}", ["line 6", "cv.folds", "2"]),
        (GOOD + "  - xgbost", ["line 6", "models[1]", "'xgboost'"]),
        (GOOD + "  - lightgbm", ["line 6", "twice"]),
        (GOOD + "  - {name: xgboost, params: {min_samples_leaf: 5}}", ["has no min_samples_leaf"]),
        (GOOD + "  - {name: xgboost, params: {depth: 5}}", ["params.depth", "'max_depth'"]),
        (GOOD + "  - {name: xgboost, params: {subsample: 2}}", ["params.subsample"]),
        (GOOD + "  - {name: xgboost, params: {loss: huber}}", ["log_loss"]),
        (GOOD + "  - {name: b, model: lightgbm, native: {max_bim: 9}}", ["'max_bin'"]),
        (GOOD + "  - {name: b, model: lightgbm, native: {n_estimators: 9}}", ["knob"]),
        (GOOD + "  - {name: linear, device: cuda}", ["only xgboost"]),
        (GOOD + "  - {name: b, model: 'nowhere:Thing'}", ["cannot import"]),
        (GOOD + "search: {space: {rounds: {low: 9, high: 2}}}", ["search.space.rounds.low"]),
        (GOOD + "claims: [{model: lightgbm, beats: forest}]", ["claims[0].beats"]),
        (GOOD + "claims: [{model: lightgbm, reaches: 1, scope: holdout}]", ["no `holdout`"]),
        (GOOD + "cv: {folds: 100, repeats: 1000}\nsweep: {over: l2, values: [1]}", ["limit"]),
        (GOOD.replace("status", "Statos"), ["line 3", "target", "'status'"]),
        (GOOD.replace("status", "status, positive: bda"), ["positive", "'bad'"]),
        (GOOD.replace("status", "status, task: binery"), ["task", "'binary'"]),
        (GOOD.replace("loans.csv", "loan.csv"), ["path", "'loans.csv'"]),
        (GOOD.replace("study", "../up"), ["line 1", "folder"]),
        ("name: a\ndatasets: [credit_dta]\nmodels: [linear]", ["'credit_data'"]),
        ("name: a", ["datasets", "required"]),
        ("name: a\n\tb: c", ["not valid YAML", "tabs"]),
        ("", ["empty"]),
        pytest.param("[" * 100_000, ["nest"], id="deep"),
        pytest.param("#" * 2_000_000, ["bytes"], id="large"),
        pytest.param(BOMB, ["values"], id="aliases"),
        ("a: &a [*a]", ["nest"]),
    ],
)
def test_a_bad_spec_exits_2_and_says_where_and_why(folder, text, expected):
    Path("spec.yaml").write_text(text)
    result = cli("run", "spec.yaml")
    assert result.exit_code == 2
    assert all(part in result.output for part in ["spec.yaml", *expected]), result.output
    assert not Path("results").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_values_mean_what_people_mean(tmp_path, encoding):
    text = (
        GOOD.replace("status", "état, positive: yes")
        + "  - {name: xgboost, params: {l2: 1e-3}, tune: no}"
    )
    (tmp_path / "spec.yaml").write_text(text, encoding, newline="\r\n")
    spec, _ = load_spec(tmp_path / "spec.yaml")
    assert (spec.datasets[0].target, spec.datasets[0].positive) == ("état", "yes")
    assert (spec.models[1].params, spec.models[1].tune) == ({"l2": 0.001}, False)


def test_check_prints_the_plan_from_a_teams_catalogue(folder):
    Path("datasets.yaml").write_text("ours: {path: loans.csv, target: status}")
    Path("spec.yaml").write_text("name: a\ndatasets: [ours, iris]\nmodels: [hist_gbm]")
    output = cli("check", "spec.yaml").output
    for part in (
        "400 rows",
        "3-class",
        "5 outer folds",
        "learning_rate 0.01 to 0.3",
        "has no subsample",
        "10 cells",
        "fits",
    ):
        assert part in " ".join(output.split())


def test_the_committed_schema_is_current():
    committed = Path(__file__).parents[2] / "docs" / "spec.schema.json"
    assert json.loads(committed.read_text()) == json.loads(cli("schema").output)
