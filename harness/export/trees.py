"""Each of the six main models as plain trees, for ONNX and for reasons."""

import json
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np

from harness.arrays import Array
from harness.errors import InputError
from harness.models.base import Model
from harness.models.encoding import LARGEST
from harness.models.hist_gbm import HistGBM
from harness.models.lightgbm import LightGBM
from harness.models.random_forest import RandomForest
from harness.models.scratch_gbm import ScratchGBM
from harness.models.sklearn_gbm import SklearnGBM
from harness.models.xgboost import XGBoost, tree_model

_NOT_PLAIN = "ONNX export and reasons do not cover `{}`."


@dataclass(frozen=True)
class Tree:
    """Arrays by node. A row goes left if its value is at most the threshold."""

    left: Array  # 0 or less in a leaf
    right: Array
    feature: Array
    threshold: Array
    missing_left: Array
    values: Array  # (n_nodes,) for one output, or (n_nodes, n_outputs)
    weights: Array  # of the training rows that reached each node, as its library counts them

    @property
    def float32_thresholds(self) -> Array:
        """Rounded down, which keeps every float32 on its side."""
        exact = np.clip(self.threshold, -2 * LARGEST, 2 * LARGEST)
        rounded = exact.astype(np.float32)
        return np.where(rounded > exact, np.nextafter(rounded, -np.inf), rounded)


Trees = tuple[list[Tree], Array]  # one-output trees take the outputs in turn; the starting scores


def is_logarithmic(model: Model) -> bool:
    """Whether its trees add up to the logarithm of its prediction."""
    return model.boosted and model.setup.params["loss"] in ("poisson", "gamma")


@singledispatch
def trees_of(model: Model) -> Trees:
    raise NotImplementedError(model.setup.kind)


@trees_of.register
def _(model: ScratchGBM) -> Trees:
    ensemble = model.ensemble
    return [
        Tree(
            t["left"],
            t["left"] + 1,
            t["feature"],
            ensemble.thresholds(t),
            t["first"] == 0,
            t["value"],
            t["count"],
        )
        for t in ensemble.trees()
    ], ensemble.start


def _from_sklearn(tree: Any, values: Array) -> Tree:
    return Tree(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        tree.missing_go_to_left,
        values,
        tree.weighted_n_node_samples,
    )


@trees_of.register
def _(model: RandomForest) -> Trees:
    trees = [estimator.tree_ for estimator in model.estimator]
    start = np.zeros(model.setup.n_classes or 1)
    return [_from_sklearn(tree, tree.value[:, 0] / len(trees)) for tree in trees], start


@trees_of.register
def _(model: SklearnGBM) -> Trees:
    gbm = model.estimator
    trees = [estimator.tree_ for estimator in gbm.estimators_.ravel()]
    start = gbm._raw_predict_init(np.zeros((1, gbm.n_features_in_), np.float32))[0]
    return [_from_sklearn(tree, tree.value[:, 0, 0] * gbm.learning_rate) for tree in trees], start


@trees_of.register
def _(model: HistGBM) -> Trees:
    nodes = [tree.nodes for trees in model.estimator._predictors for tree in trees]
    fields = ("left", "right", "feature_idx", "num_threshold", "missing_go_to_left", "value")
    start = model.estimator._baseline_prediction[0]
    return [Tree(*(n[name] for name in (*fields, "count"))) for n in nodes], start


@trees_of.register
def _(model: XGBoost) -> Trees:
    import xgboost

    saved, trees = json.loads(model.booster.save_raw("json")), []
    stored = tree_model(saved)
    weights = saved["learner"]["gradient_booster"].get("weight_drop", [1] * len(stored["trees"]))
    for tree, weight in zip(stored["trees"], weights, strict=True):
        if int(tree["tree_param"]["size_leaf_vector"]) > 1:
            raise InputError(_NOT_PLAIN.format("multi_strategy: multi_output_tree"))
        numbers = np.array(tree["split_conditions"], np.float32)  # a leaf's is its value
        keys = ("left_children", "right_children", "split_indices", "default_left", "sum_hessian")
        left, right, feature, missing_left, cover = (np.array(tree[key]) for key in keys)
        thresholds = np.nextafter(numbers, -np.inf)
        trees.append(Tree(left, right, feature, thresholds, missing_left, numbers * weight, cover))
    # Its starting score is stored on a scale that depends on the loss; a prediction gives it away.
    row = xgboost.DMatrix(np.zeros((1, model.booster.num_features())))
    margin = model.booster.predict(row, output_margin=True).ravel()
    leaves = model.booster.predict(row, pred_leaf=True).ravel().astype(int)
    reached = np.array([tree.values[leaf] for tree, leaf in zip(trees, leaves, strict=True)], float)
    # With `num_parallel_tree`, one output has several trees in a row.
    in_turn = np.argsort(stored["tree_info"], kind="stable").reshape(len(margin), -1).T
    return [trees[index] for index in in_turn.ravel()], margin - reached[in_turn].sum(axis=0)


@trees_of.register
def _(model: LightGBM) -> Trees:
    dump, trees = model.booster.dump_model(), []
    factor = model.sigmoid / (model.booster.current_iteration() if dump["average_output"] else 1)
    for info in dump["tree_info"]:
        nodes, rows = [info["tree_structure"]], list[tuple[Any, ...]]()
        for node in nodes:
            if "leaf_const" in node:
                raise InputError(_NOT_PLAIN.format("linear_tree"))
            if "leaf_value" in node:
                rows.append((0, 0, 0, 0.0, False, factor * node["leaf_value"], node["leaf_count"]))
                continue
            learned = node["missing_type"] == "NaN"  # otherwise it reads NaN as 0
            missing_left = node["default_left"] if learned else node["threshold"] >= 0
            rows.append(
                (
                    len(nodes),
                    len(nodes) + 1,
                    node["split_feature"],
                    node["threshold"],
                    missing_left,
                    0.0,
                    node["internal_count"],
                )
            )
            nodes += [node["left_child"], node["right_child"]]
        trees.append(Tree(*map(np.array, zip(*rows, strict=True))))
    return trees, np.zeros(dump["num_tree_per_iteration"])
