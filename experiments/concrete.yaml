name: concrete
question: Does boosting beat the forest on the strength of concrete?
datasets: [concrete]
cv: {folds: 5, repeats: 1}
search: {trials: 10}
models: [random_forest, scratch_gbm, sklearn_gbm, hist_gbm, xgboost, lightgbm]
claims:
  - {model: lightgbm, beats: random_forest}
