"""Which of LightGBM's settings work under `native`. It would ignore the others in silence."""

from functools import cache

from harness.errors import InputError
from harness.models.base import Setup
from harness.models.native import check_names, check_needs, names_in
from harness.spec.knobs import Params

_TAKEN = """
    learning_rate bagging_fraction feature_fraction min_data_in_leaf lambda_l2 objective num_class
    num_iterations max_depth num_leaves num_threads early_stopping_round monotone_constraints
    device_type
"""
_ALWAYS_WORK = """
    boosting data_sample_strategy seed deterministic force_col_wise force_row_wise verbosity
    histogram_pool_size min_sum_hessian_in_leaf bagging_freq bagging_seed feature_fraction_bynode
    feature_fraction_seed extra_trees max_delta_step lambda_l1 min_gain_to_split feature_contri
    cegb_tradeoff cegb_penalty_split
    cegb_penalty_feature_lazy cegb_penalty_feature_coupled path_smooth interaction_constraints
    use_quantized_grad linear_tree max_bin max_bin_by_feature min_data_in_bin
    bin_construct_sample_cnt data_random_seed is_enable_sparse enable_bundle use_missing
    zero_as_missing boost_from_average
"""


def with_main_names(native: Params) -> Params:
    """A main name beats an alias, so an alias would lose to the harness's own default."""
    return {_main_names()[name]: value for name, value in native.items()} if native else {}


def check(setup: Setup) -> None:
    main_names = _main_names()
    given = {main_names.get(name): value for name, value in setup.native.items()}
    boosting, sampling = given.get("boosting"), given.get("data_sample_strategy")
    needs = {
        "`boosting: dart`": (
            boosting == "dart",
            "drop_rate max_drop skip_drop xgboost_dart_mode uniform_drop drop_seed",
        ),
        "`data_sample_strategy: goss`": ("goss" in (boosting, sampling), "top_rate other_rate"),
        "`linear_tree: true`": (bool(given.get("linear_tree")), "linear_lambda"),
        "`extra_trees: true`": (bool(given.get("extra_trees")), "extra_seed"),
        "`use_quantized_grad: true`": (
            bool(given.get("use_quantized_grad")),
            "num_grad_quant_bins quant_train_renew_leaf stochastic_rounding",
        ),
        "`monotonic`": (bool(setup.monotonic), "monotone_constraints_method monotone_penalty"),
        "a binary target": (
            setup.n_classes == 2,
            "is_unbalance scale_pos_weight sigmoid pos_bagging_fraction neg_bagging_fraction",
        ),
        "`loss: huber` or `quantile`": (setup.params["loss"] in ("huber", "quantile"), "alpha"),
        "`loss: poisson`": (setup.params["loss"] == "poisson", "poisson_max_delta_step"),
        "a regression on errors or quantiles": (
            not setup.n_classes and setup.params["loss"] not in ("huber", "poisson", "gamma"),
            "reg_sqrt",
        ),
    }

    def with_aliases(wanted: list[str]) -> list[str]:
        return [alias for alias, name in main_names.items() if name in wanted]

    allowed = with_aliases(names_in(_ALWAYS_WORK, needs))
    check_names(setup.native, allowed, with_aliases(_TAKEN.split()), unused=main_names)
    check_needs(setup.native, needs, main_names)
    if len(given) < len(setup.native):
        raise InputError("two of these are names for one setting.", "native")


@cache
def _main_names() -> dict[str, str]:
    from lightgbm.basic import _ConfigAliases

    aliases = _ConfigAliases._get_all_param_aliases()
    return {alias: name for name, spellings in aliases.items() for alias in spellings}
