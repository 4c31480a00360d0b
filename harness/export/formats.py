"""The formats that an export can be asked for. The command line reads them without the rest."""

from typing import Literal

ExportFormat = Literal["all", "joblib", "mlflow", "native", "onnx"]
