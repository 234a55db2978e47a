from collections.abc import Sequence
from typing import Final, Self, final

from ._text import Path

__all__ = [
    "VERSION",
    "Cluster",
    "CollcostError",
    "Forced",
    "Model",
    "Outcome",
    "Reading",
    "Workload",
    "calibrate",
    "diagnose",
    "parse_sizes",
    "predict",
    "read_logs",
    "run_cli",
    "step",
    "sweep",
    "times_us",
    "validate",
]

VERSION: Final[str]

class CollcostError(ValueError): ...

@final
class Cluster:
    def __new__(cls, preset: str | None) -> Self: ...
    @staticmethod
    def load(path: Path) -> Cluster: ...
    @staticmethod
    def from_json(json: str) -> Cluster: ...
    def with_keys(self, keys: Sequence[tuple[str, str]]) -> Cluster: ...
    def summary(self) -> list[tuple[str, str]]: ...

@final
class Model:
    def __new__(
        cls,
        name: str | None,
        calibration: Path | None,
        defaults: Path | None,
        parameters: Sequence[str],
    ) -> Self: ...
    def describe(self) -> tuple[str, list[str]]: ...
    def save_calibration(self, path: Path) -> None: ...

@final
class Forced:
    def __new__(cls, algo: str | None, proto: str | None, channels: str | None) -> Self: ...

@final
class Reading:
    def __new__(
        cls,
        *,
        run: str | None = None,
        collective: str | None = None,
        ranks: str | None = None,
        nodes: str | None = None,
        time_unit: str | None = None,
        size_unit: str | None = None,
        binary_sizes: str | None = None,
        decimal_mark: str | None = None,
        time_column: str | None = None,
    ) -> Self: ...

@final
class Workload:
    @staticmethod
    def load(path: Path) -> Workload: ...
    @staticmethod
    def from_json(json: str) -> Workload: ...
    def with_keys(self, keys: Sequence[tuple[str, str]]) -> Workload: ...

@final
class Outcome:
    @property
    def warnings(self) -> list[str]: ...
    def json(self) -> str: ...
    def rows_json(self) -> str: ...
    def table(self) -> str: ...
    def markdown(self) -> str: ...
    def save_report(self, path: Path) -> None: ...
    def save_plot(self, path: Path) -> None: ...

def run_cli(arguments: Sequence[str]) -> int: ...
def parse_sizes(texts: Sequence[str]) -> list[int]: ...
def times_us(
    cluster: Cluster,
    model: Model,
    collective: str,
    forced: Forced,
    sizes: memoryview,
    out: memoryview,
) -> list[str]: ...
def predict(
    cluster: Cluster,
    model: Model,
    collective: str,
    forced: Forced,
    sizes: memoryview,
    compare: bool,
    explain: bool,
) -> Outcome: ...
def read_logs(paths: Sequence[Path], reading: Reading) -> Outcome: ...
def calibrate(
    paths: Sequence[Path],
    cluster: Cluster | None,
    reading: Reading,
    model: str | None,
    defaults: Path | None,
    forced: Forced,
    ranges: Sequence[str],
    bands: str | None,
) -> tuple[Outcome, Model]: ...
def validate(
    paths: Sequence[Path],
    cluster: Cluster | None,
    reading: Reading,
    model: Model,
    forced: Forced,
    bands: str | None,
    max_rmspe: str | None,
    baseline: Path | None,
    tolerance: str | None,
) -> Outcome: ...
def diagnose(
    paths: Sequence[Path],
    against: Sequence[Path],
    cluster: Cluster | None,
    reading: Reading,
    model: Model,
    bands: str | None,
    tolerance: str | None,
    latency_tolerance: str | None,
    min_busbw: str | None,
) -> Outcome: ...
def sweep(
    cluster: Cluster,
    model: Model,
    collective: str,
    workload: Workload | None,
    forced: Forced,
    vary: Sequence[str],
    reference: Sequence[str],
    prices: Sequence[str],
    target: str | None,
    intervals: bool,
) -> Outcome: ...
def step(workload: Workload, cluster: Cluster, model: Model, forced: Forced) -> Outcome: ...
