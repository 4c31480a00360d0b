name: label-noise
question: Is the forest more robust to label noise?
datasets: [spam7]
cv: {folds: 5, repeats: 2}
search: {trials: 4}
models:
  - {name: random_forest, params: {rounds: 100}}
  - scratch_gbm
  - {name: unstopped, model: scratch_gbm, params: {rounds: 500, learning_rate: 0.1}, tune: false, early_stopping: false}
sweep: {over: label_noise, values: [0, 0.15, 0.3]}
claims:
  - {model: random_forest, beats: scratch_gbm, at: 0.3}
  - {model: random_forest, beats: unstopped, at: 0.3}
