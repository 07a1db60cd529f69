"""Results in MLflow. Importing this package turns MLflow's telemetry off; MLflow loads on first use."""

import os

from featstab.reports.tracking.connection import TrackingError, warm_up
from featstab.reports.tracking.runs import log_results
from featstab.reports.tracking.server import serve

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

__all__ = ["TrackingError", "log_results", "serve", "warm_up"]
