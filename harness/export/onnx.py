"""An ONNX graph of a whole pipeline: encoding, trees and link. It has an input for each feature."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from onnx import ModelProto, TensorProto, helper, numpy_helper

from harness.arrays import Array
from harness.export.trees import Trees, is_logarithmic, trees_of
from harness.models.encoding import LARGEST, Code, NumberCode, unique_keys
from harness.models.estimator import Estimator
from harness.models.pipeline import Pipeline
from harness.models.predictor import Predictor

_ML = "ai.onnx.ml"
_FINEST = 1e-3  # predictions that vary by less than this share of their size need float64


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are the names of earlier values, or constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"harness/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def double(self, value: float) -> str:
        return self._constant(value, np.float64)

    def _constant(self, value: Any, floats: type = np.float32) -> str:
        array = np.asarray(value)
        array = array.astype(floats if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, f"harness/c{len(self.constants)}"))
        return str(self.constants[-1].name)


def to_onnx(predictor: Predictor) -> ModelProto:
    steps, model, graph = predictor.pipeline.preprocessing, predictor.pipeline.model, _Graph()
    trees, codes = trees_of(model), steps.codes or []
    X = graph.add("Concat", *(_encode(graph, code) for code in codes), axis=1)
    if isinstance(model, Estimator) and len(gappy := model.gappy):
        medians = np.zeros(sum(len(code.outputs) for code in codes))
        medians[gappy] = model.medians
        absent = graph.add("IsNaN", X)
        flags = graph.add("Cast", graph.add("Gather", absent, gappy, axis=1), to=TensorProto.FLOAT)
        X = graph.add("Concat", graph.add("Where", absent, medians, X), flags, axis=1)
    if steps.n_labels:
        name, shape = "probabilities", [None, steps.n_labels]
        out = _probabilities(graph, _add_up(graph, X, trees), predictor.pipeline)
        kind = int(TensorProto.FLOAT)
    else:
        name, shape = "prediction", [None]
        out, kind = _values(graph, X, trees, predictor.pipeline)
    while any(code.name == name for code in codes):  # inputs and outputs share one set of names
        name += "_"
    graph.nodes.append(helper.make_node("Identity", [out], [name]))
    inputs = [helper.make_tensor_value_info(code.name, _input_type(code), [None]) for code in codes]
    outputs = [helper.make_tensor_value_info(name, kind, shape)]
    onnx_model = helper.make_model(
        helper.make_graph(graph.nodes, model.setup.kind, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_ML, 3)],
        ir_version=8,
    )
    helper.set_model_props(onnx_model, {"labels": json.dumps(predictor.interface.labels)})
    return onnx_model


def run(path: Path, features: pd.DataFrame) -> Array:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    feed = {}
    for given in session.get_inputs():
        column = features[given.name]
        if given.type == "tensor(string)":
            feed[given.name] = column.astype("str").fillna("").to_numpy(object)
        elif given.type == "tensor(double)":
            feed[given.name] = column.to_numpy(float)
        else:
            feed[given.name] = column.to_numpy(float).clip(-LARGEST, LARGEST).astype(np.float32)
    return np.asarray(session.run(None, feed)[0])


def _probabilities(graph: _Graph, out: str, pipeline: Pipeline) -> str:
    """From a booster's raw scores, or a forest's shares of votes."""
    steps, model, calibration = pipeline.preprocessing, pipeline.model, pipeline.calibration
    if model.boosted and model.setup.n_classes == 2:
        out = graph.add("Mul", out, [[0.0, 1.0]])
    if calibration and not model.boosted:
        smoothing = max(calibration.smoothing, float(np.finfo(np.float32).tiny))
        out = graph.add("Log", graph.add("Add", out, smoothing))
    if calibration:
        out = graph.add("Add", graph.add("Mul", out, calibration.slope), calibration.intercepts)
    if calibration or model.boosted:
        out = graph.add("Softmax", out)
    return graph.add("MatMul", out, np.eye(steps.n_labels)[steps.classes])


def _add_up(graph: _Graph, X: str, trees: Trees) -> str:
    return graph.add("TreeEnsembleRegressor", X, domain=_ML, **_tree_attributes(trees))


def _values(graph: _Graph, X: str, ensemble: Trees, pipeline: Pipeline) -> tuple[str, int]:
    """Predictions in the target's units, and their type: float32 unless that cannot hold them.

    Trees add up in float32, so what all of a tree's leaves share is added afterwards. Under a
    Poisson or gamma loss no offset has taken it from the target.
    """
    steps, model, (trees, start) = pipeline.preprocessing, pipeline.model, ensemble
    leaves = [tree.values[tree.left <= 0].astype(float) for tree in trees]
    shares = [np.median(values) for values in leaves]
    centred = [replace(t, values=t.values - share) for t, share in zip(trees, shares, strict=True)]
    out = graph.add("Reshape", _add_up(graph, X, (centred, np.zeros(1))), [-1])
    centre, reach = float(start[0] + sum(shares)), sum(map(np.ptp, leaves))
    out = graph.add("Add", graph.add("Cast", out, to=TensorProto.DOUBLE), graph.double(centre))
    if logarithmic := is_logarithmic(model):
        out = graph.add("Exp", out)
    far_off = steps.offset or 0 < reach < _FINEST * (1 if logarithmic else abs(centre))
    out = graph.add("Mul", out, graph.double(float(steps.scale)))
    out = graph.add("Add", out, graph.double(float(steps.offset)))
    if far_off or not 1 / LARGEST < steps.scale < LARGEST:
        return out, TensorProto.DOUBLE
    return graph.add("Cast", out, to=TensorProto.FLOAT), TensorProto.FLOAT


def _input_type(code: Code) -> int:
    if not isinstance(code, NumberCode):
        return TensorProto.STRING
    return TensorProto.FLOAT if code.is_plain else TensorProto.DOUBLE


def _encode(graph: _Graph, code: Code) -> str:
    if isinstance(code, NumberCode):
        values, fill = code.name, code.apply(pd.Series([np.nan])).item()
        if not code.is_plain:
            values = graph.add("Sub", values, graph.double(code.offset))
            values = graph.add("Div", values, graph.double(code.scale))
            values = graph.add("Cast", values, to=TensorProto.FLOAT)
        clipped = graph.add("Clip", values, -LARGEST, LARGEST)
        filled = graph.add("Where", graph.add("IsNaN", values), fill, clipped)
        return graph.add("Reshape", filled, [-1, 1])
    exact = {level: number for number, level in enumerate(code.levels)}
    numbers = {"": len(code.levels)} | unique_keys(code.levels) | exact
    rows = graph.add(
        "LabelEncoder",
        code.name,
        domain=_ML,
        keys_strings=list(numbers),
        values_int64s=list(numbers.values()),
        default_int64=len(code.levels),
    )
    return graph.add("Gather", code.table, rows, axis=0)


def _tree_attributes(ensemble: Trees) -> dict[str, Any]:
    trees, start = ensemble
    parts: dict[str, list[Any]] = defaultdict(list)
    for number, tree in enumerate(trees):
        split, n_nodes = tree.left > 0, len(tree.left)
        leaves = np.flatnonzero(~split)
        values = tree.values[leaves].reshape(len(leaves), -1)
        outputs = np.arange(len(start)) if tree.values.ndim == 2 else [number % len(start)]
        for key, column in {
            "nodes_treeids": np.full(n_nodes, number),
            "nodes_nodeids": np.arange(n_nodes),
            "nodes_modes": np.where(split, "BRANCH_LEQ", "LEAF"),
            "nodes_featureids": tree.feature * split,
            "nodes_values": tree.float32_thresholds,
            "nodes_truenodeids": tree.left * split,
            "nodes_falsenodeids": tree.right * split,
            "nodes_missing_value_tracks_true": tree.missing_left.astype(int) * split,
            "target_treeids": np.full(values.size, number),
            "target_nodeids": np.repeat(leaves, values.shape[1]),
            "target_ids": np.tile(outputs, len(leaves)),
            "target_weights": values.ravel(),
        }.items():
            parts[key] += column.tolist()
    return {**parts, "n_targets": len(start), "base_values": np.asarray(start, float).tolist()}
