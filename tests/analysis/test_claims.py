import pytest

import harness
from tests.helpers import cli, loans, spec_of, write_spec

FRIEDMAN = [{"name": "friedman", "rows": 1500}]
UNTUNED = {"tune": False, "early_stopping": False}


def test_claims_point_the_right_way_for_scores_and_losses(folder):
    loans(1000).to_csv("loans.csv", index=False)
    expected = [
        ({"model": "linear", "beats": "constant", "by": 0.1}, "supported"),
        ({"model": "linear", "beats": "constant", "by": 0.49}, "refuted"),
        ({"model": "constant", "beats": "linear"}, "refuted"),
        ({"model": "linear", "beats": "constant", "metric": "log_loss"}, "supported"),
        ({"model": "linear", "reaches": 0.6}, "supported"),
        ({"model": "linear", "reaches": 0.99}, "refuted"),
        ({"model": "linear", "reaches": 0.8}, "inconclusive"),
        ({"model": "linear", "reaches": 0.4, "metric": "brier"}, "supported"),
        ({"model": "linear", "reaches": 0.01, "metric": "brier"}, "refuted"),
        ({"model": "linear", "matches": "twin", "within": 0.001}, "supported"),
        ({"model": "linear", "beats": "constant", "metric": "brier", "times": 3}, "refuted"),
    ]
    keys = {"cv": {}, "claims": [claim for claim, _ in expected]}
    models = ["linear", "constant", {"name": "twin", "model": "linear"}]
    assert cli("run", write_spec(folder, models=models, **keys), "--strict").exit_code == 1
    results = harness.Results(folder / "results/study")
    claims = results.summary["claims"]
    assert [claim["verdict"] for claim in claims] == [verdict for _, verdict in expected]
    assert "rows would settle it" in claims[6]["outlook"]
    assert results.folds["repeat"].max() == 2
    assert harness.run(spec_of(models=[*models, "lightgbm"], **keys)).summary["claims"] == claims
    assert (
        cli(
            "run", write_spec(folder, models=models, cv={}, claims=keys["claims"][:1]), "--strict"
        ).exit_code
        == 0
    )


def test_bias_variance_and_sweeps(folder):
    models = [
        {
            "name": "stumps",
            "model": "scratch_gbm",
            "params": {"max_depth": 1, "rounds": 30},
            **UNTUNED,
        },
        {"name": "tree", "model": "random_forest", "params": {"rounds": 1}, **UNTUNED},
    ]
    results = harness.run(
        spec_of(
            datasets=FRIEDMAN,
            models=models,
            cv={"repeats": 1},
            explain={"bias_variance": 2},
            sweep={"over": "label_noise", "values": [0, 0.2]},
            claims=[
                {"model": "tree", "beats": "stumps", "metric": "bias"},
                {"model": "stumps", "beats": "tree", "metric": "variance"},
                {"model": "stumps", "beats": "tree", "at": 0.2},
            ],
        )
    )
    assert set(results.claims["verdict"]) == {"supported"}
    details = results.summary["datasets"][0]["details"]
    for parts in details["bias_variance"]:
        assert parts["bias"] - parts["true_bias"] == pytest.approx(1, abs=0.4)  # the known noise
    clean = {point["model"]: point["score"] for point in details["sweep"] if point["value"] == 0}
    assert clean == pytest.approx(dict(results.leaderboard[["model", "mean"]].to_numpy()))


def test_a_handful_of_rows_supports_no_claim(folder):
    frame = loans().assign(debt=lambda f: f["debt"].mask(f.index < 6, 9), branch="large")
    frame.loc[:5, ["status", "branch"]] = "bad", "tiny"
    claim = {"model": "linear", "reaches": 0.99, "metric": "accuracy", "segment": "branch=tiny"}
    dataset = {"name": "loans", "frame": frame, "target": "status", "segments": "branch"}
    results = harness.run(spec_of(datasets=[dataset], models=["linear"], claims=[claim]))
    assert results.claims["verdict"].tolist() == ["inconclusive"]
