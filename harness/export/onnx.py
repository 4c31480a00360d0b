"""An ONNX graph of a whole pipeline: encoding, trees and link. It has an input for each feature."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from onnx import ModelProto, TensorProto, helper, numpy_helper

from harness.arrays import Array
from harness.export.trees import Trees, trees_of
from harness.models.encoding import LARGEST, Code, NumberCode
from harness.models.predictor import Predictor
from harness.text import label_key

_ML = "ai.onnx.ml"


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

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, f"harness/c{len(self.constants)}"))
        return str(self.constants[-1].name)


def to_onnx(predictor: Predictor) -> ModelProto:
    steps, model, graph = predictor.pipeline.preprocessing, predictor.pipeline.model, _Graph()
    trees, codes = trees_of(model), steps.codes or []
    X = graph.add("Concat", *(_encode(graph, code) for code in codes), axis=1)
    if len(gappy := getattr(model, "gappy", [])):
        medians = np.zeros(sum(len(code.outputs) for code in codes))
        medians[gappy] = getattr(model, "medians")  # noqa: B009
        absent = graph.add("IsNaN", X)
        flags = graph.add("Cast", graph.add("Gather", absent, gappy, axis=1), to=TensorProto.FLOAT)
        X = graph.add("Concat", graph.add("Where", absent, medians, X), flags, axis=1)
    out = graph.add("TreeEnsembleRegressor", X, domain=_ML, **_tree_attributes(trees))
    if steps.n_labels:
        if model.boosted and model.setup.n_classes == 2:
            out = graph.add("Mul", out, [[0.0, 1.0]])
        out = graph.add("Softmax", out) if model.boosted else out
        out = graph.add("MatMul", out, np.eye(steps.n_labels)[steps.classes])
    else:
        if model.boosted and model.setup.params["loss"] in ("poisson", "gamma"):
            out = graph.add("Exp", out)
        out = graph.add("Add", graph.add("Mul", out, float(steps.scale)), float(steps.offset))
        out = graph.add("Reshape", out, [-1])

    name, shape = (
        ("probabilities", [None, steps.n_labels]) if steps.n_labels else ("prediction", [None])
    )
    graph.nodes.append(helper.make_node("Identity", [out], [name]))
    inputs = [
        helper.make_tensor_value_info(
            code.name,
            TensorProto.FLOAT if isinstance(code, NumberCode) else TensorProto.STRING,
            [None],
        )
        for code in codes
    ]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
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
            feed[given.name] = column.astype("str").fillna("").map(label_key).to_numpy(object)
        else:
            feed[given.name] = column.to_numpy(float).clip(-LARGEST, LARGEST).astype(np.float32)
    return np.asarray(session.run(None, feed)[0])


def _encode(graph: _Graph, code: Code) -> str:
    if isinstance(code, NumberCode):
        clipped = graph.add("Clip", code.name, -LARGEST, LARGEST)
        filled = graph.add("Where", graph.add("IsNaN", code.name), code.fill, clipped)
        return graph.add("Reshape", filled, [-1, 1])
    numbers = {"": len(code.levels)} | {
        spelling: number
        for number, level in enumerate(code.levels)
        for spelling in (level, label_key(level))
    }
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
        exact = np.clip(tree.threshold, -2 * LARGEST, 2 * LARGEST)
        rounded = exact.astype(np.float32)  # rounding down keeps every float32 on its side
        leaves = np.flatnonzero(~split)
        values = tree.values[leaves].reshape(len(leaves), -1)
        outputs = np.arange(len(start)) if tree.values.ndim == 2 else [number % len(start)]
        for key, column in {
            "nodes_treeids": np.full(n_nodes, number),
            "nodes_nodeids": np.arange(n_nodes),
            "nodes_modes": np.where(split, "BRANCH_LEQ", "LEAF"),
            "nodes_featureids": tree.feature * split,
            "nodes_values": np.where(rounded > exact, np.nextafter(rounded, -np.inf), rounded),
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
