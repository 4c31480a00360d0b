name: learning-rate
question: Is rate × best rounds about constant, and does rate 1 overfit?
datasets: [diabetes, friedman]
search:
  trials: 0
  space: {rounds: 4000, max_depth: 3}
models:
  - {name: rate_0.1, model: scratch_gbm, params: {learning_rate: 0.1}}
  - {name: rate_0.02, model: scratch_gbm, params: {learning_rate: 0.02}}
  - {name: rate_1_unstopped, model: scratch_gbm, params: {learning_rate: 1, rounds: 100}, early_stopping: false}
sweep: {over: learning_rate, values: [0.01, 0.03, 0.1, 0.3, 1], models: [rate_0.1]}
claims:
  # A fifth of the rate should take about five times the rounds: more than 3, and fewer than 8.
  - {model: rate_0.1, beats: rate_0.02, metric: rounds, times: 3}
  - {model: rate_0.02, beats: rate_0.1, metric: rounds, times: 0.125}
  - {model: rate_0.1, beats: rate_1_unstopped}
