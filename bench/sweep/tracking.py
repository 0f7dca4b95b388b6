"""Hand each finished run from the store to the sweep's tracker."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bench.core.options import build
from bench.core.store import Store
from bench.sweep import identity
from bench.sweep.plan import Run, Sweep

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrackedRun:
    id: str
    name: str
    config: dict[str, str]  # by dotted key
    metrics: dict[str, float]
    curves: list[tuple[str, int, float]]  # a metric, the samples seen, and its value then


class Tracking:
    """Sends runs to the tracker until it fails. The store keeps them, and the same command sends them again."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._sent = sweep, set[str]()
        self._tracker = build("tracker", sweep.tracker) if sweep.tracker else None

    def send(self, run: Run) -> None:
        if not self._tracker or not (run_id := identity.stored_id(run, self._sweep.context)) or run_id in self._sent:
            return
        self._sent.add(run_id)
        try:
            self._tracker.log(self._read(run, run_id))
        except Exception as error:  # each library, and each kind of storage, has its own
            cause, self._tracker = str(error).partition("\n")[0], None
            log.warning("The tracker failed (%s). No run is lost, and the same command tries it again.", cause)

    def _read(self, run: Run, run_id: str) -> TrackedRun:
        from bench.report.measure import measure

        metrics, tables = measure(Store(self._sweep.output_dir).load(run_id))
        curves = {name: values for name, values in tables["curves"].items() if name not in ("checkpoint", "samples")}
        points = [
            (name, int(samples), float(value))
            for name, values in curves.items()
            for samples, value in zip(tables["curves"]["samples"], values, strict=True)
        ]
        options = {group: option for group, option in run.options.items() if option}
        words = [options[group] for group in run.given if group in options and group != "tracker"]
        return TrackedRun(
            run_id,
            " ".join([*words, f"seed={run.config['seed']}"]),
            options | {key: value for group, part in run.config.items() for key, value in _flat(group, part)},
            {name: float(value) for name, value in metrics.items() if math.isfinite(value)},
            [point for point in points if math.isfinite(point[2])],
        )


def _flat(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flat(f"{key}.{name}", item)
    elif value is not None:
        yield key, str(value)
