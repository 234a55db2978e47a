"""Questions about measured runs."""

from collections.abc import Iterable, Mapping
from typing import TypedDict, Unpack

from . import _native
from ._inputs import Cluster, Model, forced, native_cluster, native_model
from ._results import Calibration, Diagnosis, Logs, Validation, warn
from ._text import Path, Paths, assignments, optional, pairs, paths, refusal


class Reading(TypedDict, total=False):
    """Which runs to keep, and what a file leaves open. `collcost inspect --help` has each."""

    run: int | str | Iterable[int | str]
    collective: str
    ranks: int
    time_unit: str
    size_unit: str
    binary_sizes: bool
    decimal_mark: str
    time_column: str


def _reading(options: Reading, nodes: int | None = None) -> _native.Reading:
    for key in options.keys() - Reading.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {key!r}")
    return _native.Reading(**dict(pairs({**options, "nodes": nodes})))


def _hardware(cluster: Cluster | Path | None) -> _native.Cluster | None:
    return None if cluster is None else native_cluster(cluster)


def read_logs(logs: Paths, *, nodes: int | None = None, **reading: Unpack[Reading]) -> Logs:
    """Read nccl-tests logs, spreadsheets or folders of them, as `collcost inspect` does."""
    outcome = _native.read_logs(paths(logs), _reading(reading, nodes))
    warn(outcome.warnings)
    return Logs(outcome)


def calibrate(
    logs: Paths,
    cluster: Cluster | Path | None = None,
    *,
    model: str | None = None,
    defaults: Path | None = None,
    ranges: Mapping[str, str | float] | None = None,
    bands: str | Iterable[int | str] | None = None,
    algo: str | None = None,
    proto: str | None = None,
    channels: int | None = None,
    **reading: Unpack[Reading],
) -> Calibration:
    """Fit the model to logs, dataset files or built-in runs, which are named by their ids.

    Each log's own nodes, GPUs and launch mode apply; `cluster` gives the hardware. `ranges` maps
    a parameter to where it is searched, such as "0..50us".
    """
    outcome, fitted = _native.calibrate(
        paths(logs),
        _hardware(cluster),
        _reading(reading),
        model,
        defaults,
        forced(algo, proto, channels),
        assignments(ranges),
        optional(bands),
    )
    warn(outcome.warnings)
    return Calibration(outcome, fitted)


def validate(
    logs: Paths | None = None,
    cluster: Cluster | Path | None = None,
    *,
    model: Model | str | None = None,
    bands: str | Iterable[int | str] | None = None,
    max_rmspe: float | str | Mapping[str, float] | None = None,
    baseline: Path | None = None,
    tolerance: float | None = None,
    algo: str | None = None,
    proto: str | None = None,
    channels: int | None = None,
    **reading: Unpack[Reading],
) -> Validation:
    """Compare the model with logs or datasets; by default, with the built-in ones.

    The result's `seen` says whether a fit saw the rows, in which case the error is not accuracy.
    Exceeding `max_rmspe` or the `baseline` raises nothing: it makes `passed` false.
    """
    if tolerance is not None and baseline is None:
        raise refusal("a tolerance applies to a baseline", "give `baseline`, or use `max_rmspe`")
    outcome = _native.validate(
        [] if logs is None else paths(logs),
        _hardware(cluster),
        _reading(reading),
        native_model(model),
        forced(algo, proto, channels),
        optional(bands),
        optional(max_rmspe),
        baseline,
        optional(tolerance),
    )
    warn(outcome.warnings)
    return Validation(outcome)


def diagnose(
    logs: Paths,
    cluster: Cluster | Path | None = None,
    *,
    against: Paths | None = None,
    model: Model | str | None = None,
    bands: str | Iterable[int | str] | None = None,
    tolerance: float | None = None,
    latency_tolerance: float | None = None,
    min_busbw: str | None = None,
    **reading: Unpack[Reading],
) -> Diagnosis:
    """Say whether a cluster is healthy, and what made it slower.

    The logs are held against a healthy cluster of their kind, against the earlier logs in
    `against`, and against each other. Tolerances are in percent, and `min_busbw` is a rate such as
    "450GB/s". A fault raises nothing: it is one of the `findings`, and makes `passed` false.
    """
    outcome = _native.diagnose(
        paths(logs),
        [] if against is None else paths(against),
        _hardware(cluster),
        _reading(reading),
        native_model(model),
        optional(bands),
        optional(tolerance),
        optional(latency_tolerance),
        optional(min_busbw),
    )
    warn(outcome.warnings)
    return Diagnosis(outcome)
