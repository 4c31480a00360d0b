name: scratch-parity
question: Does the scratch GBM match scikit-learn's, and what do mean-gradient leaves cost?
datasets:
  - {name: classification, rows: 2000, metric: log_loss}
  - {name: friedman, rows: 2000}
search:
  trials: 0
  space: {learning_rate: 0.1, rounds: 200, max_depth: 3, min_samples_leaf: 1, l2: 0}
models:
  - {name: sklearn_gbm, early_stopping: false}
  - {name: scratch_gbm, early_stopping: false}
  - {name: mean_leaves, model: scratch_gbm, native: {leaf_values: gradient}, early_stopping: false}
claims:
  - {model: scratch_gbm, matches: sklearn_gbm, within: 0.02, dataset: classification}
  - {model: scratch_gbm, matches: sklearn_gbm, within: 0.15, dataset: friedman}
  - {model: scratch_gbm, beats: mean_leaves, by: 0.05, dataset: classification}
  - {model: scratch_gbm, matches: mean_leaves, within: 1e-9, dataset: friedman}
