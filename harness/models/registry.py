"""The models that a spec can name."""

from harness.errors import unknown
from harness.models.adaboost import AdaBoost
from harness.models.base import Model
from harness.models.catboost import CatBoost
from harness.models.constant import Constant
from harness.models.custom import Custom
from harness.models.fitted import AlreadyFitted
from harness.models.hist_gbm import HistGBM
from harness.models.incumbent import Incumbent
from harness.models.lightgbm import LightGBM
from harness.models.linear import Linear
from harness.models.random_forest import RandomForest
from harness.models.scratch_gbm import ScratchGBM
from harness.models.sklearn_gbm import SklearnGBM
from harness.models.xgboost import XGBoost

MODELS: dict[str, type[Model]] = {
    "scratch_gbm": ScratchGBM,
    "sklearn_gbm": SklearnGBM,
    "hist_gbm": HistGBM,
    "xgboost": XGBoost,
    "lightgbm": LightGBM,
    "random_forest": RandomForest,
    "adaboost": AdaBoost,
    "catboost": CatBoost,
    "linear": Linear,
    "constant": Constant,
}


def adapter_for(kind: str) -> type[Model]:
    if ":" in kind:
        return Custom
    if kind == "incumbent":
        return Incumbent
    if kind == "fitted":
        return AlreadyFitted
    if kind not in MODELS:
        raise unknown("model", kind, MODELS)
    return MODELS[kind]
