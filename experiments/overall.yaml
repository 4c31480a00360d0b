name: overall
question: Which model ranks first on real tables?
datasets:
  - {suite: real} # docs/benchmark.md says how these were chosen
cv: {folds: 3, repeats: 1}
models: [random_forest, scratch_gbm, sklearn_gbm, hist_gbm, xgboost, lightgbm, linear]
