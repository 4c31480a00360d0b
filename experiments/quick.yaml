name: quick
question: Do the models learn anything about loan default?
datasets: [credit_data]
cv: {folds: 3, repeats: 2}
search: {trials: 0}
models:
  - {name: random_forest, params: {rounds: 100}}
  - scratch_gbm
  - lightgbm
claims:
  - {model: scratch_gbm, reaches: 0.7}
