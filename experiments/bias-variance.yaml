name: bias-variance
question: Does boosting cut bias while the forest cuts variance?
datasets:
  - {name: friedman, rows: 2000}
cv: {folds: 5, repeats: 1}
search: {trials: 0}
models:
  # One deep tree, and the forest that averages such trees.
  - {name: deep_tree, model: "sklearn.tree:DecisionTreeRegressor"}
  - {name: random_forest, params: {rounds: 100}}
  # One shallow tree, and boosting that adds up such trees.
  - {name: shallow_tree, model: "sklearn.tree:DecisionTreeRegressor", params: {max_depth: 3}}
  - {name: scratch_gbm, params: {max_depth: 3}}
explain: {bias_variance: 3}
claims:
  - {model: random_forest, beats: deep_tree, metric: variance}
  - {model: scratch_gbm, beats: shallow_tree, metric: bias}
  - {model: scratch_gbm, beats: random_forest, metric: bias}
  - {model: random_forest, beats: scratch_gbm, metric: variance}
