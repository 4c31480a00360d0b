import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier

import harness
from harness.analysis.claims import COSTS
from harness.errors import InputError
from harness.metrics import METRICS
from harness.models.base import Setup
from harness.models.registry import MODELS
from harness.spec import synonyms
from harness.spec.document import Document
from harness.spec.knobs import KNOBS, LOSSES
from harness.spec.loading import load_spec
from harness.spec.vocabulary import corrections
from tests.helpers import cli, spec_of

THEIRS = """\
name: study
scoring: roc_auc
random_state: 1
cv: {n_splits: 3}
datasets: [{name: loans, path: loans.csv, label: status, pos_label: bad}]
search:
  n_iter: 2
  param_grid: {n_estimators: [5, 9], clf__max_leaf_nodes: [4, 8]}
models:
  - name: RandomForestClassifier
    params: {n_estimators: 9, max_features: 0.5, max_samples: 0.5}
  - name: ours
    estimator: XGBClassifier
    params: {eta: 0.1, reg_lambda: 2, objective: "binary:logistic", max_dept: 3}
  - name: lightgbm
    space: {min_child_samples: [5, 9], feature_fraction: [0.5, 1]}
baseline: RandomForestClassifier
sweep: {over: bagging_fraction, values: [0.5], models: [ours]}
claims: [{model: ours, beats: RandomForestClassifier, metric: neg_log_loss}]
"""


def message(spec):
    with pytest.raises(InputError) as raised:
        load_spec(spec)
    return str(raised.value)


def test_one_message_is_enough_to_mend_a_spec(folder):
    Path("spec.yaml").write_text(THEIRS)
    refused = cli("check", "spec.yaml")
    assert refused.exit_code == 2
    assert "spec.yaml, line 11: models[0].params.max_features: write the knob 'colsample'." in (
        refused.output
    )
    mended = THEIRS
    for line in refused.output.splitlines()[1:]:
        _, place, advice = line.split(": ", 2)
        ours, *value = re.findall(r"'(.+?)'", advice)
        mended = re.sub(rf"\b{value[0] if value else place.split('.')[-1]}\b", ours, mended)
    Path("spec.yaml").write_text(mended)
    accepted = cli("check", "spec.yaml")
    assert accepted.exit_code == 0, accepted.output


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"cv": 5}, "cv: write {'folds': 5}"),
        ({"n_jobs": -1}, "n_jobs: remove it"),
        ({"models": [{"name": "xgboost", "eta": 1}]}, "'learning_rate' under the model's `params`"),
        ({"models": [{"name": "xgboost", "native": {"eta": 1}}]}, "native.eta: write the knob"),
        ({"models": [{"name": "xgboost", "params": {"gamma": 1}}]}, "under the model's `native`"),
        ({"models": [{"name": "xgboost", "params": {"seed": 1}}]}, "'seed' at the top level"),
        ({"models": [{"name": "lightgbm", "params": {"max_depth": -1}}]}, "None"),
        ({"models": [{"name": "linear", "params": {"C": 1}}]}, "'l2', which is 1 / C"),
        ({"search": {"space": {"max_features": ["sqrt"]}}}, "a share of the columns"),
        ({"models": [RandomForestClassifier()]}, "'model': 'random_forest'"),
    ],
)
def test_a_word_that_belongs_elsewhere_or_means_something_else(changes, expected):
    assert expected in message(spec_of(**changes))


def test_a_spec_object_is_read_too():
    forest = {"name": "random_forest", "params": {"n_estimators": 9, "max_features": 0.5}}
    text = message(harness.Spec(**spec_of(models=[forest])))
    assert ("'rounds'" in text, "'colsample'" in text) == (True, True)


def test_their_words_stay_where_they_belong():
    trees = {"model": "sklearn.ensemble:ExtraTreesClassifier", "params": {"n_estimators": 9}}
    spec = spec_of(
        models=[
            {"name": "RandomForestClassifier", "space": {"max_features": ["sqrt"]}} | trees,
            {"name": "lightgbm", "native": {"random_state": 1, "reg_alpha": 1}},
        ],
        baseline="RandomForestClassifier",
        sweep={"over": "max_leaf_nodes", "values": [4], "models": ["RandomForestClassifier"]},
    )
    assert load_spec(spec)[0].baseline == "RandomForestClassifier"


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("n_classes", [0, 2])
def test_no_native_setting_that_a_model_takes_is_corrected(kind, n_classes):
    adapter = MODELS[kind]
    for word in synonyms.NEVER_NATIVE - set(synonyms.NATIVE_AFTER_ALL.get(kind, ())):
        setup = Setup(kind, n_classes, adapter.defaults_for(n_classes, 3), {word: 1})
        with pytest.raises(InputError, match=r"sets this|unknown native|cannot take effect"):
            adapter.check(setup)


def test_every_name_that_is_advised_exists():
    assert set(synonyms.KEYS["params"].values()) == set(KNOBS)
    assert set(synonyms.MODELS.values()) <= set(MODELS)
    assert set(synonyms.VALUES["loss"].values()) == set(LOSSES)
    assert set(synonyms.VALUES["metric"].values()) <= {*METRICS, *COSTS}


WORDS = st.sampled_from(
    [
        *("name", "model", "models", "params", "space", "native", "search", "sweep", "over", "cv"),
        *("claims", "datasets", "baseline", "loss", "max_depth", "max_features", "n_estimators"),
        *("XGBClassifier", "linear", "a:b"),
    ]
)
ANYTHING = st.recursive(
    WORDS | st.none() | st.integers(-1, 3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=25,
)


@given(st.dictionaries(WORDS, ANYTHING))
def test_a_spec_of_any_shape_can_be_read(content):
    assert all(line.startswith("spec: ") for line in corrections(Document(content=content)))
