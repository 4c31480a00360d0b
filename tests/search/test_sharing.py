import math

import numpy as np
import pytest

from harness.analysis.summarising import summarise
from harness.commands.report import judged_files
from harness.engine.training import Screen
from harness.models.lightgbm import LightGBM
from harness.models.scratch_surrogate import ScratchSurrogate
from harness.search.proposals import propose
from harness.spec.schema import Range
from tests.helpers import InProcess, data_of, loans, outcomes_of, plan_of, trained

BOOSTERS = ["scratch_gbm", "sklearn_gbm", "hist_gbm", "xgboost", "lightgbm"]
SPACE = {
    "learning_rate": {"low": 0.01, "high": 0.3, "log": True},
    "rounds": {"low": 10, "high": 100},
    "max_depth": {"low": 2, "high": 4},
    "min_samples_leaf": {"low": 2, "high": 40},
    "subsample": {"low": 0.5, "high": 1.0},
}
SEARCH = {"trials": 6, "space": SPACE}
QUICK = {"search": SEARCH, "explain": {"importance_rows": 0}}


@pytest.fixture(scope="module")
def study():
    return trained(loans(), models=[*BOOSTERS, "linear"], **QUICK)


def report_of(study):
    return judged_files(summarise(study), study.manifest)["report.md"].decode()


def screens(plan):
    return {task.key for job in plan.jobs for task in job.tasks if isinstance(task, Screen)}


def test_all_boosters_share_one_screening_a_fold():
    assert len(screens(plan_of(loans(), "status", models=BOOSTERS, search=SEARCH))) == 3


@pytest.mark.parametrize("model", ["xgboost", "scratch_gbm"])
def test_a_models_result_does_not_depend_on_the_other_models(study, model):
    alone = trained(loans(), models=[model], **QUICK).datasets[0].models[model]
    for ours, theirs in zip(alone.cells, study.datasets[0].models[model].cells, strict=True):
        assert (ours.params, ours.search) == (theirs.params, theirs.search)
        assert (ours.predictions == theirs.predictions).all()


def test_a_model_is_refitted_with_its_own_knobs_alone(study):
    for name, lacking in (("xgboost", "min_samples_leaf"), ("hist_gbm", "subsample")):
        for cell in study.datasets[0].models[name].cells:
            assert lacking not in cell.params
            assert 0.01 <= cell.params["learning_rate"] <= 0.3
            assert 0 < cell.timing.shared_tune_seconds < cell.timing.tune_seconds


def test_the_report_names_the_surrogate_and_shows_shared_time_apart(study):
    report = report_of(study)
    assert "the scratch GBM stood in for sklearn" in report
    assert "Shared tuning | Own tuning" in report


def test_a_screening_score_comes_again_from_the_settings_beside_it(study):
    plan = plan_of(loans(), "status", models=["xgboost"], search=SEARCH)
    screen = plan.models[0].cells[0].predict.fit.tune.screen
    data = data_of(plan)
    encode = screen.encode
    folds = screen.inner.folds(encode.rows.of(data, encode.seed)[0], encode.config, encode.seed)
    for trial in study.datasets[0].models["xgboost"].cells[0].search.trials:
        assert -folds.trace(trial.screening_params, n_folds=1).loss == trial.screening_score
        assert trial.chosen or trial.params == trial.screening_params


@pytest.mark.parametrize(
    ("entry", "exact", "own_fits"),
    [({}, False, 0), ({"native": {"max_bin": 31}}, False, 1 + 6 + 2 * 2 + 2), ({}, True, 6 * 2)],
)
def test_which_fits_are_the_librarys_own(entry, exact, own_fits, monkeypatch):
    made, stages = [], LightGBM.stages
    monkeypatch.setattr(LightGBM, "stages", lambda *args: made.append(1) or stages(*args))
    search = SEARCH | {"exact": exact}
    plan = plan_of(loans(), "status", models=[{"name": "lightgbm"} | entry], search=search)
    made.clear()  # of the fits that check `native`
    outcomes_of(plan.jobs[:1], plan.datasets)
    assert len(made) == own_fits
    assert bool(screens(plan)) == (own_fits == 0)


def test_an_exact_search_completes_every_trial_and_says_so():
    study = trained(loans(), models=["xgboost"], **QUICK | {"search": SEARCH | {"exact": True}})
    trials = study.datasets[0].models["xgboost"].cells[0].search.trials
    assert [(trial.state, trial.screening_score) for trial in trials] == [("complete", None)] * 6
    assert max(trials, key=lambda trial: trial.score).chosen
    assert "The search was exact" in report_of(study)


def test_even_a_short_search_follows_its_losses():
    def proposals(target):
        seen = []
        space = {"x": Range(low=0.0, high=1.0)}
        for seed in range(12):
            propose(space, [], 10, seed, lambda p: seen.append(p["x"]) or abs(p["x"] - target))
        return np.reshape(seen, (12, 10))[:, 5:].mean()

    assert proposals(0) + 0.1 < proposals(1)


def test_the_rate_rises_with_the_distance_that_the_data_needs():
    def chosen(noise):
        rng = np.random.default_rng(0)
        frame = loans(900).drop(columns="status").fillna(0)
        frame["y"] = np.sin(3 * frame["debt"]) * frame["income"] + noise * rng.normal(size=900)
        models = trained(frame, "y", models=["scratch_gbm"], **QUICK).datasets[0].models
        return math.prod(cell.params["learning_rate"] for cell in models["scratch_gbm"].cells)

    assert chosen(noise=0.01) ** (1 / 3) > 3 * chosen(noise=3) ** (1 / 3)


def test_jobs_wait_for_the_shared_screening_and_for_nothing_more():
    plan = plan_of(loans(), "status", models=["lightgbm", "xgboost"], search=SEARCH)
    jobs = [model.cells[0].job for model in plan.models]
    executor, waiting = InProcess(), []
    run_next = executor.next_outcome
    executor.next_outcome = lambda: waiting.append(len(executor.waiting)) or run_next()
    outcomes_of(jobs, plan.datasets, executor)
    assert waiting == [1, 2, 1]


def test_a_failed_screening_fails_each_cell_that_needs_it(monkeypatch):
    monkeypatch.setattr("harness.engine.training.screen", lambda folds: 1 / 0)
    models = trained(loans(), models=["lightgbm", "xgboost", "linear"], **QUICK).datasets[0].models
    assert [len(model.failures) for model in models.values()] == [3, 0, 3]
    assert "ZeroDivisionError" in models["xgboost"].cells[2].error


def test_a_library_that_draws_columns_for_each_split_also_tries_fewer(monkeypatch):
    tried, stages = {"hist_gbm": [], "lightgbm": []}, ScratchSurrogate.stages

    def noting(self, setup, *rest):
        tried[setup.kind].append(setup.params["colsample"])
        return stages(self, setup, *rest)

    monkeypatch.setattr(ScratchSurrogate, "stages", noting)
    search = {"trials": 1, "space": {"rounds": 10, "colsample": {"low": 0.1, "high": 1.0}}}
    plan = plan_of(loans(), "status", models=list(tried), search=search)
    outcomes_of([model.cells[0].job for model in plan.models], plan.datasets)
    assert (set(tried["hist_gbm"]), set(tried["lightgbm"])) == ({1.0, 0.4}, {1.0})


def test_a_fixed_knob_that_a_model_lacks_does_not_steer_its_screening():
    spaces = ({"max_depth": [2, 3]} | more for more in ({}, {"subsample": 0.3}))
    searches = ({"trials": 2, "space": space} for space in spaces)
    plain, fixed = (plan_of(loans(), "status", models=["hist_gbm"], search=s) for s in searches)
    assert screens(plain) == screens(fixed)


def test_a_grid_within_the_budget_is_tried_in_full():
    space, tried = {"max_depth": [2, 3, 4, 5], "subsample": [0.5, 0.8, 1]}, []

    def loss_of(point):
        tried.append(tuple(point.values()))
        return point["max_depth"] + point["subsample"]

    propose(space, [{"max_depth": 5, "subsample": 1.0}], 12, 0, loss_of)
    assert (tried[0], len(set(tried))) == ((5, 1), 12)
