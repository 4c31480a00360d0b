name: overall
question: Which model ranks first overall?
# Thirteen real sets. The catalogue's mlc_churn, attrition and Default are artificial.
datasets:
  [credit_data, lending_club, cells, concrete, Sacramento, HMDA, NMES1988, spam7, penguins, hpc_data, breast_cancer, diabetes, wine]
cv: {folds: 3, repeats: 1}
search: {trials: 4}
models: [random_forest, scratch_gbm, sklearn_gbm, hist_gbm, xgboost, lightgbm]
claims:
  - {model: lightgbm, beats: random_forest} # on each set; mean ranks answer the question itself
