"""MLflow's view of a run. It is derived from the store, so it can always be completed later."""
