"""What retrains, and what does not."""

import shutil
from pathlib import Path

import pytest
from sklearn.tree import DecisionTreeClassifier

from harness.engine import code
from tests.helpers import loans, outcomes_of, plan_of

FRAME = loans()


def keys(dataset=None, frame=FRAME, **changes):
    """Of the first fold of lightgbm, by kind of task."""
    plan = plan_of(frame, "status", dataset, **changes)
    model = next(each for each in plan.models if each.model.config.kind == "lightgbm")
    return {
        type(task).__name__: task.key for task in (*model.cells[0].job.tasks, model.final.package)
    }


def changed(before, after):
    return {kind for kind in before if before[kind] != after[kind]}


EVERY = {"Screen", "Tune", "Predict", "Probe", "ScoreTrainingRows", "Package"}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"explain": {"importance_rows": 50}}, {"Probe"}),
        ({"explain": {"bias_variance": 1}}, set()),
        ({"claims": [{"model": "linear", "reaches": 0.5}], "margin": 0.1}, set()),
        ({"models": [{"name": "renamed", "model": "lightgbm"}]}, set()),
        ({"dataset": {"segments": ["home"]}}, set()),
        ({"seed": 1}, EVERY),
        ({"metric": "log_loss"}, EVERY),
        ({"cv": {"folds": 3, "repeats": 1, "inner_folds": 3}}, EVERY),
        ({"cv": {"folds": 4, "repeats": 1, "inner_folds": 2}}, EVERY - {"Package"}),
        ({"models": [{"name": "lightgbm", "params": {"l2": 5}}]}, EVERY),
        ({"frame": FRAME.assign(debt=FRAME["debt"].mask(FRAME.index == 7, 2.0))}, EVERY),
    ],
)
def test_a_change_to_the_spec_retrains_just_what_it_can_alter(change, expected):
    assert changed(keys(), keys(**change)) == expected


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Keys are then made from a copy of the source, with an addition to one file."""
    shutil.copytree(Path(code.__file__).parents[1], tmp_path / "harness")

    def forget():
        for function in (code.code_of, code._module, code._path):
            function.cache_clear()

    def append(name, text):
        with (tmp_path / "harness" / name).open("a") as file:
            file.write(text)
        monkeypatch.setattr(code, "_ROOT", tmp_path)
        forget()

    yield append
    forget()


@pytest.mark.parametrize(
    ("name", "addition", "expected"),
    [
        ("search/curves.py", "x = 1", EVERY),
        ("models/encoding.py", "x = 1", EVERY),
        ("data/folds.py", "x = 1", EVERY),
        ("models/lightgbm.py", "x = 1", EVERY - {"Screen"}),
        ("gbm/sampling.py", "x = 1", EVERY),
        ("engine/probes.py", "x = 1", {"Probe"}),
        ("data/columns.py", "x = 1", {"Package"}),
        ("search/curves.py", "\n# A remark.\n", set()),
        ("models/xgboost.py", "x = 1", set()),
        ("analysis/claims.py", "x = 1", set()),
    ],
)
def test_an_edit_to_the_code_retrains_just_what_imports_it(edit, name, addition, expected):
    before = keys()
    edit(name, addition)
    assert changed(before, keys()) == expected


def test_a_module_is_parsed_once_for_all_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    parsed = code._module.__wrapped__("harness.metrics")
    assert parsed.digest == code.file_digest(Path(code.__file__).parents[1] / "metrics.py")
    assert "harness.errors" in parsed.imports
    monkeypatch.setattr(code, "_outline", lambda source: pytest.fail("it was parsed again"))
    assert code._module.__wrapped__("harness.metrics") == parsed


def test_code_is_found_through_imports_inside_functions():
    assert "harness.gbm.grower" in code.imported_by("harness.models.scratch_gbm")
    assert "harness.models.forest_twin" in code.imported_by("harness.models.random_forest")


def test_docstrings_and_layout_are_not_code(tmp_path):
    def digest(text):
        (tmp_path / "team.py").write_text(text)
        return code.file_digest(tmp_path / "team.py")

    plain = digest("def f(a): return a + 0")
    assert plain == digest('"""Ours."""\ndef f(a):\n    "Adds."\n    return (a + 0)  # so\n')
    assert plain not in (digest("def f(a): return a + 0.0"), digest("def f(a): return a"))


def test_jobs_that_share_a_search_run_it_once(monkeypatch):
    from harness.engine import training

    calls, real = [], training.tune
    monkeypatch.setattr(training, "tune", lambda *given: calls.append(1) or real(*given))
    sweep = {"over": "label_noise", "values": [0, 0.1]}
    plan = plan_of(FRAME, "status", models=["linear"], sweep=sweep, explain={"bias_variance": 1})
    outcomes = outcomes_of(plan.jobs, plan.datasets)
    assert len(calls) == 6  # three folds, as they are and with noise
    assert not any(map(outcomes.missing, plan.jobs))


def test_objects_that_print_alike_have_their_own_keys():
    def key(last):
        inner = DecisionTreeClassifier(monotonic_cst=[0] * 35 + [last] + [0] * 5)
        model = {"name": "m", "model": "sklearn.ensemble:BaggingClassifier"}
        plan = plan_of(FRAME, "status", models=[model | {"params": {"estimator": inner}}])
        return plan.jobs[0].tasks[0].key

    assert key(1) == key(1) != key(-1)
