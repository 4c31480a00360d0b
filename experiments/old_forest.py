"""Stands in for a saved model in committee.yaml, so that the repository holds no model file."""

from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

from harness.data.generators import loan_book

NUMBERS = ["income", "amount", "bureau_score", "utilisation", "arrears"]


def model() -> Pipeline:
    """A forest that was fitted to the loans of 2021, which are among the development rows."""
    loans = loan_book(30_000, seed=0).query("'2021-01-01' <= opened < '2022-01-01'")
    columns = make_column_transformer((OneHotEncoder(), ["product"]), (SimpleImputer(), NUMBERS))
    forest = RandomForestClassifier(30, min_samples_leaf=5, random_state=0)
    return make_pipeline(columns, forest).fit(loans[["product", *NUMBERS]], loans["status"])
