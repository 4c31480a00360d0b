# Short enough for `workers.py --check 1 2` to run it twice.
name: small-suite
datasets: [credit_data, concrete, HMDA, breast_cancer, diabetes]
cv: {folds: 3}
search: {trials: 5}
models: [random_forest, lightgbm, xgboost]
