name: loan-default
question: Does boosting beat the forest on loan default?
datasets:
  - credit_data
  - {name: loan_book, rows: 3000} # synthetic, with known true probabilities
cv: {folds: 5, repeats: 2}
models: [random_forest, scratch_gbm, sklearn_gbm, hist_gbm, xgboost, lightgbm]
explain: {bias_variance: 1, importance_rows: 600}
claims:
  - {model: lightgbm, beats: random_forest, dataset: credit_data}
  - {model: lightgbm, reaches: 0.90, dataset: credit_data}
  - {model: lightgbm, beats: random_forest, dataset: loan_book}
