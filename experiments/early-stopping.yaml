name: early-stopping
question: What do early stopping and subsampling buy?
datasets: [breast_cancer, lending_club]
metric: log_loss
search:
  trials: 0
  space: {learning_rate: 0.1, rounds: 500, max_depth: 4}
models:
  - {name: all_rounds, model: scratch_gbm, early_stopping: false}
  - {name: stopped, model: scratch_gbm}
  - {name: stopped_subsampled, model: scratch_gbm, params: {subsample: 0.5}}
claims:
  - {model: stopped, beats: all_rounds}
  - {model: stopped_subsampled, beats: stopped}
