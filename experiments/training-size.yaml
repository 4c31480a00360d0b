name: training-size
question: Are histogram methods 10 to 100 times as fast as exact ones, and is a forest faster than boosting?
datasets:
  - {name: classification, rows: 30000}
cv: {folds: 3, repeats: 1}
search:
  trials: 0
  space: {learning_rate: 0.1, rounds: 50, max_depth: 6}
models:
  - {name: random_forest, params: {rounds: 50}}
  - {name: sklearn_gbm, early_stopping: false}
  - {name: hist_gbm, early_stopping: false}
  - {name: lightgbm, early_stopping: false}
  - {name: scratch_gbm, early_stopping: false}
sweep: {over: train_size, values: [300, 1000, 3000, 10000]}
claims:
  - {model: lightgbm, beats: sklearn_gbm, metric: fit_seconds, times: 10}
  - {model: lightgbm, beats: sklearn_gbm, metric: fit_seconds, times: 100}
  - {model: random_forest, beats: sklearn_gbm, metric: fit_seconds}
  - {model: random_forest, beats: lightgbm, metric: fit_seconds}
