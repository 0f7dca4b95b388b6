"""The single runner: runs in, finished runs in the store."""

import contextlib
import itertools
import json
import logging
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any, Self

from bench.core.errors import InputError
from bench.core.limits import available_cores
from bench.core.options import Config, checked
from bench.core.placement import Widths
from bench.core.spec import NETWORK_GROUPS, digest, select, used
from bench.core.store import Store
from bench.sweep.compose.data_names import name_of
from bench.sweep.identity import ids
from bench.sweep.plan import Problem, Run, Sweep, Workload
from bench.sweep.repeats import repeated
from bench.sweep.sources import Source, code_hash
from bench.sweep.workers.cluster import asks_for_gpus, is_remote
from bench.sweep.workers.pool import Failure, OneProcess, Pool
from bench.sweep.workers.progress import ProgressBar
from bench.sweep.workers.start import WORKER, is_on_cpu, prepare_workers

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, sweep: Sweep, here: bool = True, on_stored: Callable[[Run], object] = id) -> None:
        """`here` is false where the runs are only checked, and cluster jobs will train them."""
        self._on_stored = on_stored
        self._sweep, self._context, self._here = sweep, sweep.context, here
        self._store, self._closing = Store(sweep.output_dir), contextlib.ExitStack()
        self._started: Pool | OneProcess | None = None
        self._workloads: dict[str, Workload] = {}  # by _workload_key
        self._gpus: dict[str, tuple[str, ...]] = {"cpu": ()}  # by a value of trainer.device

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.close()

    def start_workers(self) -> Pool | OneProcess:
        if not self._started:
            size = (self._sweep.workers or available_cores()) if self._here else 1
            self._started = OneProcess() if self._sweep.debug else self._closing.enter_context(self._new_pool(size))
        return self._started

    def _new_pool(self, size: int) -> Pool:
        prepare_workers(self._sweep)
        return Pool(size)

    def _gpus_named(self, device: str) -> tuple[str, ...]:
        """The GPUs for a value of `trainer.device`. The worker that tried them is replaced, to free their contexts."""
        if device not in self._gpus:
            workers = self.start_workers()
            ((_, gpus),) = workers.run(f"{WORKER}.gpus_named", deque([(None, (device,))]))
            if gpus:
                workers.stop()
            self._gpus[device] = _unless_failed(gpus)
        return self._gpus[device]

    def _device_for(self, asked: str) -> str:
        """Resolve `auto` to a kind of device, which is part of a run's id."""
        checked("trainer.device", asked, str)
        if not self._here and is_remote(self._sweep):
            return ("cuda" if asks_for_gpus(self._sweep) else "cpu") if asked == "auto" else asked
        gpus = self._gpus_named(asked)
        if asked != "auto":
            return asked
        kind = gpus[0].partition(":")[0] if gpus else "cpu"
        self._gpus.setdefault(kind, gpus)
        return kind

    def identify(self, meanwhile: Callable[[], object]) -> list[Run]:
        """The sweep's distinct runs with their ids. `meanwhile` is called while the workers import torch."""
        runs, descriptions = self._sweep.runs, {}
        unknown = [run for run in runs if ids.needs_description(run.config)]
        may_be_finished = self._store.folder.is_dir()  # and then needs no worker
        if unknown or not is_on_cpu(self._sweep) or not may_be_finished:
            self.start_workers()
            meanwhile()
            ids.read_code_ahead(runs[0].config)
        if unknown:
            descriptions = self._describe(unknown)
            _note_unused(unknown, descriptions)
        return repeated(ids.identified(runs, descriptions, self._context, self._device_for))

    def pending(self, runs: list[Run]) -> list[Run]:
        found = (ids.stored_id(run, self._context) for run in runs)
        return [
            run for run, at in zip(runs, found, strict=True) if not (at and self._store.has(at, self._context.save))
        ]

    def check(self, runs: list[Run]) -> None:
        """Set up one run of every configuration, so that bad input stops the sweep before any training."""
        self._describe([run for run in runs if _workload_key(run.config) not in self._workloads])

    def _describe(self, runs: list[Run]) -> dict[str, ids.Description]:
        configs = list({ids.request(run.config): run.config for run in runs}.values())
        if not configs:
            return {}
        pool, descriptions = self.start_workers(), {}
        if encoded := {json.dumps([c["dataset"], c["encoder"]]): c for c in configs if c["encoder"]}:
            for _, notes in pool.run(f"{WORKER}.encode", deque([(None, ([*encoded.values()], self._context))])):
                _show(_unless_failed(notes))
        files = {run.config["dataset"].get("path") for run in self._sweep.runs}
        size = math.ceil(len(configs) / pool.size)
        parts = [configs[first : first + size] for first in range(0, len(configs), size)]
        for part, results in pool.run(f"{WORKER}.describe", deque((p, (p, self._context)) for p in parts)):
            for config, (description, workload, notes) in zip(part, _unless_failed(results), strict=True):
                if changed := self._snapshot(description.sources):
                    raise InputError(f"{changed} changed while the sweep began. Run the command again.")
                descriptions[ids.request(config)] = description
                self._workloads[_workload_key(used(config, description.uses))] = workload
                _show([f"{name_of(config['dataset'])}: {note}" for note in notes] if len(files) > 1 else notes)
        return descriptions

    def _snapshot(self, sources: list[Source] | tuple[Source, ...]) -> str | None:
        """Keep the text of files that are new to the sweep, and name one that it has seen with another."""
        texts = self._context.snapshot
        return next((s.path for s in sources if code_hash(texts.setdefault(s.path, s.text)) != code_hash(s.text)), None)

    def train(self, runs: list[Run]) -> list[Problem]:
        """Train runs that have been checked. Returns what went wrong."""
        self._store.folder.mkdir(parents=True, exist_ok=True)
        loads = {run.id: self._workloads[_workload_key(run.config)] for run in runs}
        cohort_of = {
            run.configuration: digest([run.spec.cohort, run.fingerprint])
            for run in {r.configuration: r for r in runs}.values()
        }
        places = defaultdict(list)
        for run in runs:
            places[self._gpus_named(run.config["trainer"]["device"])].append(run)
        return [problem for gpus, part in places.items() for problem in self._train_on(gpus, part, loads, cohort_of)]

    def _train_on(
        self, gpus: tuple[str, ...], runs: list[Run], loads: dict[str, Workload], cohort_of: dict[str, str]
    ) -> list[Problem]:
        workers, problems = self.start_workers().size, list[Problem]()
        needs = {run.id: loads[run.id].needs for run in runs}
        if gpus and not self._sweep.workers:
            workers = min(workers, len(gpus))  # a GPU is filled by one worker's cohort
        devices = list(itertools.islice(itertools.cycle(gpus or ["cpu"]), workers))

        def width(widths: Widths) -> int:
            return widths.gpu if gpus else widths.cpu

        def shared(run: Run) -> tuple[str, int] | None:
            return (key, run.config["seed"]) if (key := needs[run.id].pretraining) else None

        starts: dict[object, Any] = {None: None}
        sharers = list({shared(run): run for run in runs if shared(run)}.values())
        cohorts = _cohorts(sharers, workers, lambda r: (needs[r.id].pretraining, width(needs[r.id].pretraining_widths)))
        with ProgressBar("pretrain", sharers, lambda run: loads[run.id].pretraining_rows, self._sweep.debug) as bar:
            for run, start in self._work("pretrain", cohorts, lambda cohort: (cohort,), devices, problems, bar):
                starts[shared(run)] = start
        problems += [_failed(run, starts[shared(run)]) for run in runs if isinstance(starts[shared(run)], Failure)]

        ready = [run for run in runs if not isinstance(starts[shared(run)], Failure)]
        cohorts = _cohorts(ready, workers, lambda run: (cohort_of[run.configuration], width(needs[run.id].widths)))

        def with_starts(cohort: list[Run]) -> tuple[Any, ...]:
            return cohort, [starts[shared(run)] for run in cohort]

        with ProgressBar("train", ready, lambda run: loads[run.id].rows, self._sweep.debug) as bar:
            for run, result in self._work("train", cohorts, with_starts, devices, problems, bar):
                if isinstance(result, Failure):
                    problems.append(_failed(run, result))
                elif changed := self._snapshot(result.sources):
                    problems.append(Problem(f"Run {run} is left out: {changed} changed while the sweep ran."))
                elif result.problem:
                    problems.append(Problem(f"Run {run} {result.problem}"))
                if ids.stored_id(run, self._context):
                    self._on_stored(run)
        return problems

    def _work(
        self,
        job: str,
        cohorts: list[list[Run]],
        arguments: Callable[[list[Run]], tuple[Any, ...]],
        devices: list[str],
        problems: list[Problem],
        bar: ProgressBar,
    ) -> Iterator[tuple[Run, Any]]:
        """Yield each run's result. When a whole cohort fails, its runs are tried one by one, to find the culprit."""
        waiting, free, tasks = deque(cohorts), deque(devices), deque[tuple[Any, tuple[Any, ...]]]()

        def hand_out() -> None:
            """Give each free device a waiting cohort. There is one device for each worker."""
            while waiting and free:
                cohort, device = waiting.popleft(), free.popleft()
                tasks.append(((cohort, device), (*arguments(cohort), device, self._context)))

        def on_progress(tag: tuple[list[Run], str], rows: int) -> None:
            bar.reached(tag[0], rows)

        hand_out()
        for (cohort, device), results in self.start_workers().run(f"{WORKER}.{job}_cohort", tasks, on_progress):
            free.appendleft(device)
            hand_out()
            if isinstance(results, Failure) and len(cohort) > 1:
                if results.killed:
                    listed = ", ".join(run.id for run in cohort)
                    problems.append(Problem(f"Runs {listed} were started again: {results.message}"))
                bar.reached(cohort, 0)
                waiting.extend([run] for run in cohort)
                hand_out()
                continue
            for run, result in zip(cohort, [results] if isinstance(results, Failure) else results, strict=True):
                _show([] if isinstance(result, Failure) else result.notes)
                yield run, result
            bar.ended(cohort)


def _workload_key(config: Config) -> str:
    return ids.request({**config, "trainer": {**config["trainer"], "device": None}})


def _cohorts(runs: list[Run], workers: int, key_and_width: Callable[[Run], tuple[object, int]]) -> list[list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key_and_width(run)].append(run)
    cohorts = []
    for (_, width), group in groups.items():
        count = math.ceil(len(group) / width)
        if len(groups) < 2 * workers:  # too few groups to even out between them
            count = min(math.ceil(count / workers) * workers, len(group))
        cohorts += [group[len(group) * i // count : len(group) * (i + 1) // count] for i in range(count)]
    return cohorts


def _failed(run: Run, failure: Failure) -> Problem:
    return Problem(f"Run {run} failed: {failure.message}", run.id, failure.traceback)


def _unless_failed(result: Any) -> Any:
    if not isinstance(result, Failure):
        return result
    if result.bad_input:
        raise InputError(result.message)
    raise InputError(f"A run cannot be set up: {result.message}. For the traceback, add debug=true.")


def _show(notes: list[str]) -> None:
    for note in notes:
        log.warning("%s", note)


def _note_unused(runs: list[Run], descriptions: dict[str, ids.Description]) -> None:
    options = defaultdict(set)
    for run, group in itertools.product(runs, NETWORK_GROUPS):
        options[run.options["learner"], group].add(run.options[group])
    for run in {ids.request(run.config): run for run in runs}.values():
        seen = used(run.config, uses := descriptions[ids.request(run.config)].uses)
        varied = [group for group in NETWORK_GROUPS if len(options[run.options["learner"], group]) > 1]
        idle = [group for group in NETWORK_GROUPS if group in (*run.given, *varied) and group not in uses]
        idle += [key for key in run.keys if select(run.config, key) is not None and select(seen, key) is None]
        if idle:
            log.warning("learner=%s does not use %s.", run.options["learner"], ", ".join(idle))
