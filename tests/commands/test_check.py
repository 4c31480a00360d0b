import re

import numpy as np
import pandas as pd
import pytest

from harness.engine import forecast
from tests.helpers import cli, loans, plan_of, write_spec

SIX = ["random_forest", "scratch_gbm", "sklearn_gbm", "hist_gbm", "xgboost", "lightgbm"]


def test_check_says_how_long_a_run_takes_and_which_part_is_a_guess(folder):
    models = ["lightgbm", {"name": "ours", "model": "sklearn.naive_bayes:GaussianNB"}]
    output = " ".join(cli("check", write_spec(folder, models=models)).output.split())
    assert re.search(r"A first run should take about \d+ (seconds|minutes) here", output)
    assert "only a guess for ours," in output


def test_the_estimate_follows_the_work(monkeypatch):
    monkeypatch.setattr(forecast, "_slowness", lambda: 1.0)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((1500, 8))).add_prefix("x")
    signal = np.sin(9 * frame.x0) * frame.x1 + frame.x2 * frame.x3 + frame.x4

    def seconds(noise=0.02, workers=1, **search):
        data = frame.assign(y=signal + noise * rng.normal(size=1500))
        plan = plan_of(data, models=SIX, search=search)
        return forecast.run_seconds(plan, workers) - forecast._START_AND_REPORT

    usual = seconds()
    assert seconds(noise=5) < 0.6 * usual  # boosting stops early on noise
    assert seconds(exact=True) > 8 * usual
    assert seconds(workers=2) == pytest.approx(usual / 2, rel=0.2)


def test_init_keeps_all_six_models_and_the_full_budget_at_50_000_rows(folder):
    loans(50_000).to_csv("large.csv", index=False)
    assert cli("init", "large.csv", "--target", "status").exit_code == 0
    text = (folder / "large.yaml").read_text()
    assert "trials: 30" in text
    assert all(model in text for model in SIX)
