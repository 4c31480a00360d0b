import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost

from harness.errors import InputError
from harness.export import onnx, portable
from harness.models.calibration import Calibration
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.models.predictor import Interface, Predictor
from tests.helpers import loans, prepared

VARIANTS = [
    ("lightgbm", {}),
    ("lightgbm", {"boosting": "rf", "sigmoid": 2.0}),
    ("xgboost", {}),
    ("xgboost", {"booster": "dart", "rate_drop": 0.3, "num_parallel_tree": 2}),
]
NATIVE_ONLY = [
    ("lightgbm", {"linear_tree": True}),
    ("xgboost", {"multi_strategy": "multi_output_tree"}),
]


def trained(frame, kind, native=None, calibration=None, **dataset):
    table = prepared(frame, "status", **dataset)
    knobs = {"rounds": 12} | ({"subsample": 0.8} if native else {})
    training = TrainingSet.of(table.data, ModelConfig(kind, knobs, native=native or {}), seed=0)
    return Predictor(Interface.of(table, table.data), training.fit({}, calibration))


def calibrated(kind, native, n_classes):
    frame = loans()
    if n_classes == 3:
        frame["status"] = frame["status"].mask(frame.index % 5 == 0, "late")
    smoothing = 1e-3 if kind == "random_forest" else 0.0
    calibration = Calibration(2.5, (0.0, 0.7, -0.4)[:n_classes], smoothing)
    return trained(frame, kind, native, calibration), frame


def by_the_book(card, frame):
    """What docs/export.md tells the user of a native file to do."""
    blocks = []
    for feature in card["features"]:
        column = frame[feature["name"]]
        if "levels" in feature:
            blocks.append(feature["table"][column.map(feature["levels"].index)])
        else:
            blocks.append((column.fillna(feature["fill"]) - feature["offset"]) / feature["scale"])
    return np.column_stack(blocks).astype(np.float32)


def native_output(path, X):
    if path.suffix == ".txt":
        return lightgbm.Booster(model_file=path).predict(X)
    return xgboost.Booster(model_file=path).inplace_predict(X)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("kind", "native"), VARIANTS + NATIVE_ONLY)
def test_a_native_file_gives_calibrated_probabilities_by_itself(tmp_path, kind, native, n_classes):
    predictor, frame = calibrated(kind, native, n_classes)
    expected = predictor.predict_proba(frame)
    path = portable.save_native(predictor, frame, tmp_path / predictor.pipeline.model.native_file)
    found = native_output(path, by_the_book(portable.describe_preprocessing(predictor), frame))
    np.testing.assert_allclose(found, expected[:, 1] if n_classes == 2 else expected, atol=1e-5)
    np.testing.assert_array_equal(predictor.predict_proba(frame), expected)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("kind", "native"), [*VARIANTS, ("hist_gbm", {}), ("random_forest", {})])
def test_onnx_gives_calibrated_probabilities(tmp_path, kind, native, n_classes):
    predictor, frame = calibrated(kind, native, n_classes)
    found = onnx.run(portable.save_onnx(predictor, frame, tmp_path / "m.onnx"), frame)
    np.testing.assert_allclose(found, predictor.predict_proba(frame), atol=1e-5)


@pytest.mark.parametrize(("kind", "native"), NATIVE_ONLY)
def test_onnx_refuses_trees_that_it_cannot_hold(tmp_path, kind, native):
    with pytest.raises(InputError, match=next(iter(native))):
        portable.save_onnx(*calibrated(kind, native, 3), tmp_path / "m.onnx")


@pytest.mark.parametrize("kind", ["lightgbm", "xgboost"])
def test_a_native_file_names_its_features(tmp_path, kind):
    frame = loans().rename(columns={"income": "net pay"})
    frame = frame.assign(**{"net_pay": frame["debt"] ** 2, 'âge [<"y">]\\1': frame["debt"] ** 3})
    predictor = trained(frame, kind)
    path = portable.save_native(predictor, frame, tmp_path / predictor.pipeline.model.native_file)
    homes = ["home=None", "home=own", "home=rent"]
    if kind == "lightgbm":
        names = lightgbm.Booster(model_file=path).feature_name()
        assert names == ["net_pay", "debt", *homes, "net_pay_", "âge__<_y_>_\\1"]
    else:
        names = xgboost.Booster(model_file=path).feature_names
        assert names == ["net pay", "debt", *homes, "net_pay", 'âge __"y">_\\1']
    assert portable.describe_preprocessing(predictor)["native_names"] == names


def test_unusual_units_survive_both_forms(tmp_path):
    usual = loans()
    target = usual["debt"] - usual["income"].fillna(0) + np.random.default_rng(0).normal(size=400)
    frame = usual.assign(
        income=usual["income"] * 1e-50, debt=usual["debt"] + 1.7e9, status=target + 1.7e9
    )
    predictor = trained(frame, "lightgbm")
    frame.loc[:5, "debt"] = np.nan
    expected = predictor.predict(frame)
    assert np.corrcoef(expected, target)[0, 1] > 0.7
    found = onnx.run(portable.save_onnx(predictor, frame, tmp_path / "m.onnx"), frame)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)
    card = portable.describe_preprocessing(predictor)
    path = portable.save_native(predictor, frame, tmp_path / "m.txt")
    found = native_output(path, by_the_book(card, frame)) * card["target"]["scale"]
    np.testing.assert_allclose(found + card["target"]["offset"], expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("kind", ["scratch_gbm", "hist_gbm", "lightgbm", "random_forest"])
def test_onnx_holds_a_poisson_model_far_from_zero(tmp_path, kind):
    frame = loans()
    signal = frame["debt"] + np.random.default_rng(1).normal(size=400)
    table = prepared(frame.assign(status=1.7e9 + 1e4 * signal), "status")
    config = ModelConfig(kind, {"rounds": 30, "loss": "poisson"})
    pipeline = TrainingSet.of(table.data, config, seed=0).fit({})
    predictor = Predictor(Interface.of(table, table.data), pipeline)
    found = onnx.run(portable.save_onnx(predictor, frame, tmp_path / "m.onnx"), frame)
    assert np.corrcoef(found, signal)[0, 1] > 0.6
    np.testing.assert_allclose(found, predictor.predict(frame), rtol=0, atol=1)


def test_the_read_back_check_sees_a_constant_far_from_zero():
    expected = 1.7e9 + np.arange(10.0)
    portable.require_close(expected + 1e-5, expected, "ONNX")
    with pytest.raises(RuntimeError, match="off by"):
        portable.require_close(expected.astype(np.float32), expected, "ONNX")


@pytest.mark.parametrize("name", ["prediction", "probabilities"])
def test_a_feature_may_have_the_outputs_name(tmp_path, name):
    frame = loans().rename(columns={"debt": name})
    if name == "prediction":
        frame["status"] = frame[name] + np.random.default_rng(1).normal(size=400)
    path = portable.save_onnx(trained(frame, "lightgbm"), frame, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(path)
    assert [output.name for output in session.get_outputs()] == [f"{name}_"]
    assert {given.type for given in session.get_inputs()} == {"tensor(float)", "tensor(string)"}


def test_onnx_keeps_levels_apart_that_differ_in_case(tmp_path):
    genes = np.resize(["AA", "Aa", "aa", "Other"], 400)
    table = prepared(loans().assign(status=np.resize([0.5, 1.5, 2.5, 3.5], 400)), "status")
    table.data.features["home"] = pd.Categorical(genes)
    config = ModelConfig("lightgbm", {"rounds": 20, "learning_rate": 0.5})
    pipeline = TrainingSet.of(table.data, config, seed=0).fit({})
    graph = onnx.to_onnx(Predictor(Interface.of(table, table.data), pipeline))
    (tmp_path / "m.onnx").write_bytes(graph.SerializeToString())
    batch = table.data.features[:4].assign(home=pd.Categorical(["AA", "Aa", "aa", "other"]))
    for found in (pipeline.predict(batch), onnx.run(tmp_path / "m.onnx", batch)):
        np.testing.assert_allclose(found, [0.5, 1.5, 2.5, 3.5], atol=0.01)
