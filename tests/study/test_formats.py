"""What a release saved must open in every later one. Never regenerate the format_N folders."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.records import unpack
from tests.helpers import cli

SAVED = Path(__file__).with_name("format_1")
REFERENCE = Path(__file__).parents[2] / "results" / "reference"


def test_a_format_1_model_predicts_as_it_did():
    rows = pd.DataFrame({"income": [0.5, None], "debt": [-1.0, 2.0], "home": ["own", "boat"]})
    predictions = harness.load_model(SAVED / "model.joblib").predict_proba(rows)
    assert predictions[:, 1] == pytest.approx(json.loads((SAVED / "expected.json").read_text()))


@pytest.mark.parametrize("kind", ["scratch_gbm", "linear"])
def test_a_format_2_model_predicts_as_it_did(kind):
    saved = SAVED.with_name("format_2")
    expected = json.loads((saved / "expected.json").read_text())
    model = harness.load_model(saved / f"{kind}.joblib")
    predictions = model.predict_proba(pd.DataFrame(expected["rows"]))
    assert predictions[:, 1] == pytest.approx(expected["predictions"][kind])


def test_a_format_1_cell_opens():
    header, arrays = unpack(SAVED / "cells/cell.npz")
    assert len(arrays["predictions"]) == 400 - header["values"]["n_train"]


@pytest.mark.parametrize("name", ["concrete", "committee", "outliers"])
def test_committed_results_open_and_redraw(tmp_path, name):
    copy = shutil.copytree(REFERENCE / name, tmp_path / name)
    assert cli("report", copy).exit_code == 0
    assert set(harness.Results(copy).folds["status"]) == {"ok"}
    summary = json.loads((copy / "summary.json").read_bytes())
    (copy / "summary.json").write_text(json.dumps(summary | {"format": 2}))
    assert "later version" in cli("report", copy).output
