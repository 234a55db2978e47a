"""What the functions take: a cluster, a model and a workload."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Self

from . import _native
from ._text import Path, as_json, assignments, optional, settings


class Cluster:
    """Hardware, and the job that runs on it.

    The keywords are the keys of a cluster file, without their table:

        Cluster("dgx-h100", nodes=128, nics=4, oversubscription=3)
        Cluster(gpu="h100-sxm", gpus=8, nodes=4, nics=8, nic_rate="400Gb/s", kind="ib")

    Each key is checked at once, and their combination when the cluster is used, since a sweep or
    a log may supply the rest.
    """

    __slots__ = ("_native",)

    def __init__(self, preset: str | None = None, **keys: object) -> None:
        self._native = _native.Cluster(preset).with_keys(settings(keys))

    @classmethod
    def load(cls, path: Path, **keys: object) -> Self:
        """Read a cluster file. `keys` override its own."""
        return cls._of(_native.Cluster.load(path), keys)

    @classmethod
    def from_dict(cls, tables: Mapping[str, object]) -> Self:
        """Take a dict in the shape of a cluster file, which may define its own hardware."""
        return cls._of(_native.Cluster.from_json(as_json(tables)), {})

    def replace(self, **keys: object) -> Self:
        """A copy with these keys changed."""
        return self._of(self._native, keys)

    @classmethod
    def _of(cls, native: _native.Cluster, keys: Mapping[str, object]) -> Self:
        cluster = cls.__new__(cls)
        cluster._native = native.with_keys(settings(keys))
        return cluster

    def __repr__(self) -> str:
        try:
            lines = [f"{label}: {text}" for label, text in self._native.summary()]
        except _native.CollcostError as error:
            lines = [f"Incomplete: {error}"]
        return "\n  ".join(["Cluster", *lines])


class Model:
    """Cost formulas with their parameters.

    `name` is "nccl" (what NCCL runs; the default) or "classic" (the textbook formulas).
    `calibration` is a saved calibration, which implies its own model. `defaults` is a file that
    replaces the built-in fitted parameters, and `parameters` override single ones.
    """

    __slots__ = ("_native",)

    def __init__(
        self,
        name: str | None = None,
        *,
        calibration: Path | None = None,
        defaults: Path | None = None,
        parameters: Mapping[str, object] | None = None,
    ) -> None:
        self._native = _native.Model(name, calibration, defaults, assignments(parameters))

    @classmethod
    def _of(cls, native: _native.Model) -> Self:
        model = cls.__new__(cls)
        model._native = native
        return model

    def __repr__(self) -> str:
        name, origins = self._native.describe()
        return "\n  ".join([f"Model {name}", *origins])


class Workload:
    """One step of a job. The keywords are the keys of a workload file."""

    __slots__ = ("_native",)

    def __init__(self, **keys: object) -> None:
        given = {key: value for key, value in keys.items() if value is not None}
        self._native = _native.Workload.from_json(as_json(given))

    @classmethod
    def load(cls, path: Path, **keys: object) -> Self:
        """Read a workload file. `keys` override its own."""
        return cls._of(_native.Workload.load(path), keys)

    def replace(self, **keys: object) -> Self:
        """A copy with these keys changed."""
        return self._of(self._native, keys)

    @classmethod
    def _of(cls, native: _native.Workload, keys: Mapping[str, object]) -> Self:
        workload = cls.__new__(cls)
        workload._native = native.with_keys(settings(keys))
        return workload


def native_cluster(cluster: Cluster | Path) -> _native.Cluster:
    return (cluster if isinstance(cluster, Cluster) else Cluster.load(cluster))._native


def native_workload(workload: Workload | Path) -> _native.Workload:
    return (workload if isinstance(workload, Workload) else Workload.load(workload))._native


def native_model(model: Model | str | None) -> _native.Model:
    return (model if isinstance(model, Model) else _built_in(model))._native


@cache
def _built_in(name: str | None) -> Model:
    return Model(name)


def forced(algo: str | None, proto: str | None, channels: int | None) -> _native.Forced:
    return _native.Forced(algo, proto, optional(channels))
