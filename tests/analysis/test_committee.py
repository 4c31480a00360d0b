import hashlib

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import harness
from harness.data.generators import loan_book
from tests.helpers import cli, spec_of

BOOK = loan_book(6000, 0).drop(columns="true_probability")
LATER = BOOK["opened"] >= "2023-01-01"


def run(out, book=BOOK, **changes):
    dataset = {
        "name": "book",
        "frame": book,
        "target": "status",
        "time": "opened",
        "group": "borrower",
    }
    dataset |= {"gap": "3 months", "holdout": "2023-01-01", "segments": ["product"]}
    keys = {
        "datasets": [dataset],
        "models": [{"name": "scorecard", "column": "incumbent_score"}, "scratch_gbm", "constant"],
        "decision": {"acceptance": 0.7, "costs": {"false_negative": 5, "false_positive": 1}},
        "claims": [
            {
                "model": "scratch_gbm",
                "beats": "constant",
                "scope": "holdout",
                "segment": {"product": "card"},
            }
        ],
    }
    return harness.run(spec_of(**keys | changes), out, quiet=True)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run(tmp_path_factory.mktemp("committee"))


def test_the_incumbent_is_compared_and_never_learned_from(results):
    summary, holdout = results.summary, results.holdout.set_index("model")
    assert summary["baseline"] == "scorecard"
    assert "bureau_score" in set(results.drivers["feature"])
    assert "incumbent_score" not in set(results.drivers["feature"])
    expected = roc_auc_score(BOOK["status"][LATER] == "bad", BOOK["incumbent_score"][LATER])
    assert holdout.loc["scorecard", "score"] == pytest.approx(expected)
    assert holdout.loc["constant", "verdict"] == "worse"
    assert results.claims["verdict"].tolist() == ["supported"]
    assert not set(results.predictions["row"]) & set(np.flatnonzero(LATER))
    report = (results.path / "report.md").read_text("utf-8")
    for heading in ("On the holdout", "business", "Segments, on the holdout", "Stability"):
        assert heading in report


def test_export_gives_the_model_that_was_scored(results, tmp_path):
    output = tmp_path / "model"
    assert cli("export", results.path, "--model", "scratch_gbm", "--output", output).exit_code == 0
    sha256 = hashlib.sha256((output / "model.joblib").read_bytes()).hexdigest()
    assert sha256 in (results.path / "report.html").read_text("utf-8")
    scored = pd.read_parquet(results.path / "holdout_predictions.parquet").query(
        "model == 'scratch_gbm'"
    )
    again = harness.load_model(output).predict_frame(BOOK.iloc[scored["row"]])
    assert again["probability_bad"].tolist() == scored["probability_bad"].tolist()


def test_the_swap_set_accounts_for_the_change_in_bad_loans(results):
    view = {r["model"]: r for r in results.summary["datasets"][0]["details"]["decision"]["models"]}
    accepted = BOOK[LATER].nsmallest(int(0.7 * LATER.sum()), "incumbent_score")
    theirs, ours = view["scorecard"]["at_acceptance"], view["scratch_gbm"]
    assert (theirs["rows"], theirs["bad"]) == (len(accepted), (accepted["status"] == "bad").sum())
    assert (
        ours["at_acceptance"]["bad"]
        == theirs["bad"] + ours["swap_in"]["bad"] - ours["swap_out"]["bad"]
    )
    assert ours["cost"] < view["constant"]["cost"]


def test_the_holdout_steers_nothing_and_its_looks_are_counted(results, tmp_path):
    points = (800 - 300 * BOOK["incumbent_score"]).round(6)  # the same ranking, the other way up
    flipped = BOOK.assign(
        status=BOOK["status"].mask(LATER, BOOK["status"].map({"bad": "good", "good": "bad"})),
        incumbent_score=points,
    )
    other = run(tmp_path, flipped)
    ours, theirs = (r.holdout.set_index("model") for r in (results, other))
    assert ours.loc["scratch_gbm", "sha256"] == theirs.loc["scratch_gbm", "sha256"]
    assert ours.loc["scorecard", "score"] == pytest.approx(1 - theirs.loc["scorecard", "score"])
    assert run(tmp_path, flipped, claims=[]).summary["datasets"][0]["holdout_looks"] == 1
    assert run(tmp_path, flipped, name="again", seed=1).summary["datasets"][0]["holdout_looks"] == 2
