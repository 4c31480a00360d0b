"""Whatever holds the data, a run learns from the same rows."""

import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, load_iris

import harness
from harness.commands.loading import load
from harness.data.prepare import prepare
from harness.errors import InputError
from harness.export.estimator import ExportedModel
from harness.export.scoring import Scoring
from harness.models.model_file import from_bytes
from harness.spec.loading import load_spec
from tests.helpers import loans, outcomes_of, prepared, spec_of

FRAME = loans()
X, Y = FRAME.drop(columns="status"), FRAME["status"]
NUMBERS = X[["income", "debt"]].to_numpy()


def read(**dataset):
    spec, _ = load_spec(spec_of(datasets=[{"name": "data"} | dataset]))
    return prepare(spec.datasets[0], Path()).data


@pytest.mark.parametrize(
    "dataset",
    [
        {"frame": pl.from_pandas(FRAME), "target": "status"},
        {"frame": pl.from_pandas(FRAME).lazy(), "target": "status"},
        {"X": X, "y": Y},
        {"X": X, "y": Y.to_frame()},
        {"X": X.set_axis(X.index + 1000), "y": Y},
        {"X": X.set_axis([0] * len(X)), "y": Y.tolist()},
        {"X": pl.from_pandas(X), "y": pl.from_pandas(Y)},
        {"X": pl.from_pandas(X), "y": Y.to_numpy(str)[:, None]},
    ],
)
def test_every_kind_of_frame_gives_the_same_data(dataset):
    assert read(**dataset).fingerprint == prepared(FRAME, "status").data.fingerprint
    assert list(X) == ["income", "debt", "home"]


@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist, sparse.csr_array])
def test_the_columns_of_an_array_are_numbered(kind):
    numbers = np.where(NUMBERS < 0, 0, NUMBERS)  # zeros, which a sparse matrix leaves out
    features = read(X=kind(numbers), y=Y).features
    pd.testing.assert_frame_equal(features, pd.DataFrame(numbers, columns=["x0", "x1"]))


def test_an_array_of_objects_keeps_numbers_and_labels_apart():
    assert list(read(X=X.to_numpy(), y=Y).features.dtypes) == [float, float, "category"]


def test_the_types_of_polars_are_read_as_what_they_are():
    rng, n = np.random.default_rng(0), len(Y)
    numbers = rng.integers(0, 50, n).tolist()
    frame = pl.DataFrame(
        {
            "count": [None, *numbers[1:]],
            "price": [Decimal(int(number)) / 8 for number in rng.integers(0, 99, n)],
            "day": [datetime.date(2020, 1, 1) + datetime.timedelta(number) for number in numbers],
            "grade": pl.Series(rng.choice(["1", "2"], n), dtype=pl.Enum(["2", "1"])),
            "town": pl.Series([None, *rng.choice(["a", "b"], n - 1)], dtype=pl.Categorical),
        }
    )
    data = read(X=frame, y=pl.Series(Y == "bad"))
    features = data.features
    np.testing.assert_array_equal(features["count"], [np.nan, *numbers[1:]])
    np.testing.assert_array_equal(features["price"], frame["price"].cast(float))
    np.testing.assert_array_equal(features["day.days"] - 18262, numbers)
    assert list(features[["grade", "town"]].dtypes) == ["category", "category"]
    assert features["town"].isna().sum() == 1
    np.testing.assert_array_equal(data.y, Y == "bad")


def test_numbered_classes_are_classes_as_in_scikit_learn():
    flowers, kinds = load_iris(return_X_y=True)
    assert read(X=flowers, y=kinds).labels == ("0", "1", "2")
    assert read(X=flowers, y=kinds, task="regression").task == "regression"
    patients, progress = load_diabetes(return_X_y=True)
    assert read(X=patients, y=progress.astype(int)).task == "regression"


def test_a_feature_called_y_stays_a_feature():
    assert list(read(X=X.rename(columns={"debt": "y"}), y=Y.to_numpy()).features)[1] == "y"


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        ({"X": X}, "`X` with `y`"),
        ({"frame": X, "y": Y}, "`X` with `y`"),
        ({"X": X, "y": Y, "path": "loans.csv"}, "one source"),
        ({"X": X, "y": Y[1:]}, "X has 400 rows, and y has 399"),
        ({"X": X, "y": Y[::-1]}, "same index in different orders"),
        ({"X": FRAME, "y": Y}, "so is a column of X"),
        ({"X": X, "y": "status"}, "one value for each row"),
        ({"X": X, "y": NUMBERS}, r"shape \(400, 2\)"),
        ({"X": NUMBERS[:, 0], "y": Y}, r"shape \(400,\)"),
        ({"X": X, "y": np.random.default_rng(0).poisson(1, 400)}, "classes or amounts"),
        ({"frame": NUMBERS, "target": "x0"}, "an array goes under `X`"),
    ],
)
def test_data_that_does_not_add_up_is_refused(dataset, expected):
    with pytest.raises(InputError, match=expected):
        read(**dataset)


def test_data_passed_to_run_joins_the_specs_one_dataset():
    for given in (dict, lambda keys: harness.Spec(**keys)):
        spec = given(spec_of(datasets=[{"name": "loans", "positive": "good"}]))
        (dataset,) = load_spec(spec, {"X": X, "y": Y})[0].datasets
        assert (dataset.name, dataset.positive, dataset.target) == ("loans", "good", "status")
        assert dataset.frame.equals(FRAME)


@pytest.mark.parametrize(
    ("arguments", "keywords", "expected"),
    [
        ((X, Y), {}, "X=X, y=y"),
        ((FRAME,), {}, "X=X, y=y"),
        ((), {}, "pass a spec"),
        ((), {"X": X}, "`X` with `y`"),
        ((spec_of(),), {"X": X, "y": Y}, "one source"),
        ((spec_of(datasets=["a", "b"]),), {"X": X, "y": Y}, "one dataset or none"),
    ],
)
def test_run_says_how_to_pass_data(folder, arguments, keywords, expected):
    with pytest.raises(InputError, match=expected):
        harness.run(*arguments, **keywords)
    assert not Path("results").exists()


def fitted(**dataset):
    spec = spec_of(datasets=[{"name": "data"} | dataset], models=["linear"], search={"trials": 0})
    plan = load(*load_spec(spec)).plan
    final = plan.models[0].final
    content = outcomes_of([final.job], plan.datasets).of(final.package).content.tobytes()
    return ExportedModel.of(from_bytes(content), Scoring())


def test_a_model_scores_every_kind_of_frame_alike():
    model = fitted(X=X, y=Y)
    for table in (pl.from_pandas(X), pl.from_pandas(FRAME).lazy(), X.to_numpy()):
        pd.testing.assert_frame_equal(model.predict_frame(table), model.predict_frame(X))


def test_a_model_takes_the_array_that_it_was_given_although_it_left_out_a_column():
    array = np.column_stack([np.ones(len(Y)), np.nan_to_num(NUMBERS)])
    model = fitted(X=array, y=Y)
    assert list(model.feature_names_in_) == ["x1", "x2"]
    expected = model.predict_frame(pd.DataFrame(array).add_prefix("x"))
    for table in (array, array.tolist(), sparse.csr_array(array)):
        pd.testing.assert_frame_equal(model.predict_frame(table), expected)
    for wrong in (array[:, [0, 0, 1, 2]], array[0]):
        with pytest.raises(InputError, match="pass a DataFrame, or rows"):
            model.predict(wrong)
