"""Seeded synthetic data, with the truth that real data hides."""

import numpy as np
import pandas as pd

from harness.arrays import Array


def loan_book(rows: int, seed: int) -> pd.DataFrame:
    """Five years of loans: repeat borrowers, drift, and a scorecard that misses interactions."""
    rng = np.random.default_rng(seed)
    day = np.sort(rng.integers(0, 5 * 365, rows))
    borrower = np.arange(rows)
    returning = rng.random(rows) < 0.1
    borrower[returning] = (borrower[returning] * rng.random(returning.sum())).astype(int)
    character = rng.normal(size=rows)[borrower]

    product = rng.choice(["card", "car", "personal"], rows, p=[0.45, 0.2, 0.35])
    region = rng.choice(["north", "south", "east", "west"], rows)
    age = rng.integers(19, 75, rows)
    income = np.exp(rng.normal(10.4 + day / 12_000, 0.5))
    amount = income * np.exp(rng.normal(-1.5 + 0.6 * (product == "car"), 0.6))
    bureau = 660 - 45 * character + rng.normal(0, 35, rows)
    utilisation = rng.beta(2 + day / 2500, 3)
    arrears = rng.poisson(0.3 * np.exp(0.5 * character))
    employed = np.minimum(rng.exponential(7, rows), age - 18)
    burden = amount / income

    linear = -0.014 * (bureau - 660) + 1.3 * burden + 0.45 * arrears + 1.2 * utilisation - 3.6
    interactions = (
        2.2 * (product == "card") * (utilisation > 0.65)
        + 1.6 * (age < 28) * (burden > 0.3)
        + 1.1 * (employed < 1) * (product == "personal")
    )
    probability = _sigmoid(linear + interactions + 0.3 * character - 0.3)
    return pd.DataFrame(
        {
            "opened": pd.Timestamp("2019-01-01") + pd.to_timedelta(day, unit="D"),
            "borrower": borrower,
            "product": product,
            "region": region,
            "age": age,
            "income": np.where(rng.random(rows) < 0.05, np.nan, income.round(-2)),
            "amount": amount.round(-1),
            "bureau_score": bureau.round(),
            "utilisation": utilisation.round(3),
            "arrears": arrears,
            "years_employed": employed.round(1),
            "incumbent_score": _sigmoid(linear + 0.3 + rng.normal(0, 0.3, rows)).round(5),
            "true_probability": probability.round(9),
            "status": np.where(rng.random(rows) < probability, "bad", "good"),
        }
    )


def friedman(rows: int, seed: int) -> pd.DataFrame:
    """Five features that matter and five that do not, with noise of variance 1."""
    rng = np.random.default_rng(seed)
    x = rng.random((10, rows))
    truth = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    frame = _numbered(x.T).assign(truth=truth, target=truth + rng.normal(size=rows))
    return frame.round(9)  # the last bits of `sin` differ between processors


def classification(rows: int, seed: int) -> pd.DataFrame:
    from sklearn.datasets import make_classification

    X, y = make_classification(rows, 20, n_informative=10, random_state=seed)
    return _numbered(X.round(6)).assign(target=y)


def _numbered(X: Array) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def _sigmoid(score: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-score)))


GENERATORS = {"loan_book": loan_book, "friedman": friedman, "classification": classification}
