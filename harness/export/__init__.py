"""The final model, as joblib, as an MLflow model, in its library's format, and as ONNX."""
