"""Predict how long GPU collectives take.

    import collcost

    cluster = collcost.Cluster("dgx-h100", nodes=32)
    collcost.predict(cluster, "1MiB..1GiB").to_pandas()

Each function is the command of the same name, and its keywords are that command's flags.
"""

from ._inputs import Cluster, Model, Workload
from ._measured import calibrate, diagnose, read_logs, validate
from ._native import VERSION, CollcostError
from ._planned import predict, step, sweep, times_us
from ._results import (
    Calibration,
    CollcostWarning,
    Diagnosis,
    Forecast,
    Logs,
    Result,
    Step,
    Sweep,
    Validation,
)

__version__ = VERSION
__all__ = [
    "Calibration",
    "Cluster",
    "CollcostError",
    "CollcostWarning",
    "Diagnosis",
    "Forecast",
    "Logs",
    "Model",
    "Result",
    "Step",
    "Sweep",
    "Validation",
    "Workload",
    "calibrate",
    "diagnose",
    "predict",
    "read_logs",
    "step",
    "sweep",
    "times_us",
    "validate",
]
