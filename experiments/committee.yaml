name: committee
question: Should a boosted model replace the scorecard in production?
datasets:
  - name: loans
    generator: loan_book
    rows: 30000
    credit: Synthetic, from harness's own generator.
    target: status
    positive: bad
    drop: [true_probability]
    time: opened
    group: borrower
    gap: 6 months # a default takes that long to show
    holdout: 2023-01-01
    segments: [product, income] # income is cut into fifths
    protected: [age, region]
    keep: [age] # the models may use age, but not region
    bands: {age: [25, 40, 60]}
    monotonic: {bureau_score: decreasing, arrears: increasing}
search: {trials: 10}
models:
  - {name: scorecard, column: incumbent_score}
  - {name: old_forest, fitted: "old_forest:model"} # yours would be `fitted: production.joblib`
  - lightgbm
  - scratch_gbm
baseline: scorecard
decision:
  acceptance: 0.8
  costs: {false_negative: 5, false_positive: 1}
claims:
  - {model: lightgbm, beats: scorecard, by: 0.01, scope: holdout}
  - {model: lightgbm, beats: scorecard, scope: holdout, segment: {product: card}}
  - {model: lightgbm, beats: scorecard, scope: holdout, segment: {product: car}}
