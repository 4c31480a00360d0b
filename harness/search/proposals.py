"""Optuna's part in a search: it proposes each trial from the losses of those before it."""

import warnings
from collections.abc import Callable

from harness.search.space import distributions, drawn, inside, small_grid
from harness.spec.knobs import Params
from harness.spec.schema import Space

_FEWEST_BLIND_TRIALS = 4


def propose(
    space: Space, starts: list[Params], n_trials: int, seed: int, loss_of: Callable[[Params], float]
) -> None:
    """Call `loss_of` once for each trial. The first trials are the points nearest to `starts`."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # Left alone, TPE would draw ten trials at random before it looked at a loss.
    blind = max(_FEWEST_BLIND_TRIALS, n_trials // 5)
    with warnings.catch_warnings(action="ignore"):  # it calls `multivariate` experimental
        sampler = optuna.samplers.TPESampler(n_startup_trials=blind, multivariate=True, seed=seed)
    study = optuna.create_study(sampler=sampler)
    # TPE repeats its favourite choices, and would leave some of even a small grid untried.
    points = [inside(start, space) for start in starts] + small_grid(space, n_trials)
    for number, point in enumerate(points):
        if points.index(point) == number:
            study.enqueue_trial(point)
    for _ in range(n_trials):
        asked = study.ask(distributions(space))
        study.tell(asked, loss_of(drawn(asked.params, space)))
