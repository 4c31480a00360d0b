name: known-cause
question: Why does boosting beat a line, where the answer is known?
# The target is 10 sin(π x0 x1) + 20 (x2 − 0.5)² + 10 x3 + 5 x4 + noise; x5 to x9 play no part.
# Of what a line cannot fit, 38% is the bend in x2, 30% the interaction of x0 with x1, and 16% each
# the bends in x0 and x1.
datasets:
  - {name: friedman, rows: 5000}
cv: {folds: 5, repeats: 1}
search: {trials: 10}
baseline: linear
models:
  - linear
  - scratch_gbm
  - {name: without_x4, model: scratch_gbm, drop: [x4]}
claims:
  - {model: scratch_gbm, beats: linear}
  - {model: scratch_gbm, beats: without_x4}
