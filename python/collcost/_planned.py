"""Questions about a cluster that need no log."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from . import _native
from ._inputs import Cluster, Model, Workload, forced, native_cluster, native_model, native_workload
from ._results import Forecast, Step, Sweep, warn
from ._text import Path, assignments, optional, refusal

if TYPE_CHECKING:
    import numpy
    from numpy.typing import ArrayLike, NDArray


def predict(
    cluster: Cluster | Path,
    sizes: ArrayLike | None = None,
    *,
    collective: str = "all_reduce",
    model: Model | str | None = None,
    algo: str | None = None,
    proto: str | None = None,
    channels: int | None = None,
    explain: bool = False,
) -> Forecast:
    """Predict a collective's time, interval, bandwidth and algorithm at each size.

    `sizes` are whole numbers of bytes or strings such as "1GiB" and "1K..1G": one, a list or an
    array. The default is 1K..8G. `algo="all"` compares every algorithm.
    """
    from ._sizes import as_array

    array = as_array([] if sizes is None else sizes).ravel()
    if sizes is not None and not array.size:
        raise refusal("the list of sizes is empty", "give a size, or None for the usual curve")
    compare = str(algo).lower() == "all"
    outcome = _native.predict(
        native_cluster(cluster),
        native_model(model),
        collective,
        forced(None if compare else algo, proto, channels),
        array.data,
        compare,
        explain,
    )
    warn(outcome.warnings)
    return Forecast(outcome)


def times_us(
    cluster: Cluster | Path,
    sizes: ArrayLike,
    *,
    collective: str = "all_reduce",
    model: Model | str | None = None,
    algo: str | None = None,
    proto: str | None = None,
    channels: int | None = None,
) -> NDArray[numpy.float64]:
    """The expected times alone, in microseconds and in the shape of `sizes`: the fast path."""
    from ._sizes import as_array

    array = as_array(sizes)
    times = array.astype("float64")
    warnings = _native.times_us(
        native_cluster(cluster),
        native_model(model),
        collective,
        forced(algo, proto, channels),
        array.ravel().data,
        times.ravel().data,
    )
    warn(warnings)
    # One size gives a number, as NumPy's own functions do.
    return times[()]


def sweep(
    cluster: Cluster | Path,
    vary: Mapping[str, object],
    *,
    size: object = None,
    collective: str | None = None,
    workload: Workload | Path | None = None,
    reference: Mapping[str, object] | None = None,
    target: str | None = None,
    prices: Mapping[str, float] | None = None,
    intervals: bool = False,
    model: Model | str | None = None,
    algo: str | None = None,
    proto: str | None = None,
    channels: int | None = None,
) -> Sweep:
    """Time every combination of some keys, for one collective or for a workload's step.

    `vary` maps each key to a list, or to a range such as "2..128:x2". With a `target` such as
    "5ms" and `prices` such as {"nic": 1500}, it ranks the designs that will do by their price.
    """
    if workload is not None and collective is not None:
        raise refusal("a workload has its own collectives", "leave `collective` out")
    outcome = _native.sweep(
        native_cluster(cluster),
        native_model(model),
        "all_reduce" if collective is None else collective,
        None if workload is None else native_workload(workload),
        forced(algo, proto, channels),
        assignments(vary) + assignments({"size": size}),
        assignments(reference),
        assignments(prices),
        optional(target),
        intervals,
    )
    warn(outcome.warnings)
    return Sweep(outcome)


def step(
    cluster: Cluster | Path,
    workload: Workload | Path,
    *,
    model: Model | str | None = None,
    algo: str | None = None,
    proto: str | None = None,
    channels: int | None = None,
) -> Step:
    """Time a training or inference step, and find what would shorten it."""
    outcome = _native.step(
        native_workload(workload),
        native_cluster(cluster),
        native_model(model),
        forced(algo, proto, channels),
    )
    warn(outcome.warnings)
    return Step(outcome)
