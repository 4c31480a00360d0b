"""Every adapter's way to model.joblib and back. A new entry in the registry is tested here."""

import io
import pickle
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest

from harness import InputError
from harness.models.calibration import Calibration
from harness.models.model_file import from_bytes, starts_as_model_file, to_bytes
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.models.predictor import Interface, Predictor
from harness.models.registry import MODELS, adapter_for
from tests.helpers import loans, prepared

KINDS = [*MODELS, "sklearn.naive_bayes:GaussianNB"]


def table(task):
    rng, frame = np.random.default_rng(0), loans(300)
    town = rng.integers(0, 15, 300)
    amount = np.exp(frame["debt"] + town % 3 + rng.normal(size=300)) * 1e-4
    target = {"binary": frame["status"], "multiclass": pd.qcut(amount, 3, labels=False)}
    return frame.drop(columns="status").assign(
        y=target.get(task, amount),
        town=[f"Town {number}" for number in town],
        stamp=1.7e9 + rng.normal(size=300),
        opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 300), "D"),
    )


@pytest.fixture(scope="module", params=["binary", "multiclass", "regression"])
def task(request):
    frame = table(request.param)
    return frame, prepared(frame, task=request.param, time=False)


def train(kind, ready, data=None):
    adapter, data = adapter_for(kind), data or ready.data
    params = {"rounds": 8} if "rounds" in adapter.defaults else {}
    params |= {"loss": "poisson"} if "poisson" in adapter.losses and not data.labels else {}
    calibration = Calibration(1.3, (0.0, 0.2, -0.1)[: len(data.labels)]) if data.labels else None
    pipeline = TrainingSet.of(data, ModelConfig(kind, params), seed=0).fit({}, calibration)
    return Predictor(Interface.of(ready, ready.data), pipeline)


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_comes_back_from_a_file_that_names_nothing_of_ours(kind, task):
    frame, ready = task
    if ":" in kind and not ready.data.labels:
        kind = "sklearn.tree:DecisionTreeRegressor"
    predictor = train(kind, ready)
    content = to_bytes(predictor)
    assert b"harness." not in content
    assert starts_as_model_file(content[:100])

    batch = frame.copy()
    batch.loc[:9, ["home", "town"]], batch.loc[10:19, "debt"] = "new", np.nan
    reread = from_bytes(content)
    assert reread.predict_frame(batch).equals(predictor.predict_frame(batch))
    assert reread.interface == predictor.interface
    # Pickling parts equal strings that were one object, as the way to a worker does.
    assert to_bytes(train(kind, pickle.loads(pickle.dumps(ready)))) == content


def test_a_model_with_nothing_to_learn_comes_back():
    frame = table("regression")
    ready = prepared(frame, time=False)
    predictor = train("xgboost", ready, replace(ready.data, y=np.full(300, 7.0)))
    assert set(from_bytes(to_bytes(predictor)).predict(frame)) == {7.0}


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 3}, "later version"), ({"exported_by": ""}, "not exported")]
)
def test_another_file_is_refused(change, message):
    saved = joblib.load(io.BytesIO(to_bytes(train("constant", prepared(loans(), "status")))))
    joblib.dump(saved | change, buffer := io.BytesIO())
    with pytest.raises(InputError, match=message):
        from_bytes(buffer.getvalue())
