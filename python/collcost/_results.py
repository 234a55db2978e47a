"""What the functions return."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._inputs import Model
from ._text import Path, refusal

if TYPE_CHECKING:
    import pandas

Rows: TypeAlias = list[dict[str, Any]]


class CollcostWarning(UserWarning):
    """A doubt about a result, with its advice."""


def warn(messages: Iterable[str]) -> None:
    """For public functions to call, so that each warning points to the user's own line."""
    for message in messages:
        warnings.warn(message, CollcostWarning, stacklevel=3)


class Result:
    """A command's result. Each key of the command's JSON is an attribute.

    Printed, it is the command's table. `warnings` holds the text of each warning that it raised.
    """

    def __init__(self, outcome: _native.Outcome) -> None:
        self._outcome = outcome
        self.warnings = outcome.warnings

    def to_dict(self) -> dict[str, Any]:
        """The whole result, as `--format json` gives it."""
        result: dict[str, Any] = json.loads(self._outcome.json())
        return result

    def to_pandas(self) -> pandas.DataFrame:
        """The main rows, as `--format csv` gives them. It needs pandas."""
        import pandas

        return pandas.json_normalize(json.loads(self._outcome.rows_json()))

    def save_report(self, path: Path) -> None:
        """Write a .html, .md, .csv, .json or .xml (JUnit) file, as `--report` does."""
        self._outcome.save_report(path)

    def save_plot(self, path: Path) -> None:
        """Draw the charts to a .svg or .png file, as `--plot` does."""
        self._outcome.save_plot(path)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return self.to_dict()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields:
            raise AttributeError(f"{type(self).__name__} has no `{name}`", name=name, obj=self)
        return self._fields[name]

    def __dir__(self) -> Iterable[str]:
        return {*super().__dir__(), *self._fields}

    def __repr__(self) -> str:
        return self._outcome.table()

    def _repr_markdown_(self) -> str:
        return self._outcome.markdown()


class Forecast(Result):
    """What `predict` returns."""

    points: Rows
    ranges: Rows


class Logs(Result):
    """What `read_logs` returns."""

    runs: Rows


class Calibration(Result):
    """What `calibrate` returns. Give its `model` to the other functions.

    That is a `Model`, where the JSON has only the model's name.
    """

    parameters: Rows
    points: Rows

    def __init__(self, outcome: _native.Outcome, model: _native.Model) -> None:
        super().__init__(outcome)
        self.model = Model._of(model)

    def save(self, path: Path) -> None:
        """Write the file that `Model(calibration=path)` and `--calibration` read."""
        self.model._native.save_calibration(path)


class Validation(Result):
    """What `validate` returns. It is true only if it passed, so that `assert` works on it."""

    passed: bool | None
    seen: str
    pooled: Rows
    runs: Rows

    def __bool__(self) -> bool:
        if self.passed is None:
            raise refusal("nothing was checked", "give `max_rmspe` or `baseline`")
        return self.passed


class Diagnosis(Result):
    """What `diagnose` returns. It is true only if it passed, so that `assert` works on it."""

    verdict: str
    findings: Rows
    runs: Rows

    @property
    def passed(self) -> bool:
        """Whether nothing was found. `verdict` tells a healthy cluster from an unjudged one."""
        return not self.findings

    def __bool__(self) -> bool:
        return self.passed


class Sweep(Result):
    """What `sweep` returns."""

    designs: Rows
    cheapest: Rows
    pareto: Rows


class Step(Result):
    """What `step` returns."""

    step_us: float
    groups: Rows
    collectives: Rows
