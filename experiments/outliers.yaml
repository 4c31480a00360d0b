name: outliers
question: Do Huber and absolute loss resist outliers?
datasets: [concrete]
metric: mae
cv: {folds: 5, repeats: 2}
search:
  trials: 0
  space: {learning_rate: 0.1, rounds: 300, max_depth: 4}
models:
  - {name: squared, model: scratch_gbm}
  - {name: huber, model: scratch_gbm, params: {loss: huber}}
  - {name: absolute, model: scratch_gbm, params: {loss: absolute_error}}
sweep: {over: label_noise, values: [0, 0.02, 0.05, 0.1]}
claims:
  - {model: huber, beats: squared, at: 0.05}
  - {model: absolute, beats: squared, at: 0.05}
