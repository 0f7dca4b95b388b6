"""The single runner: runs in, finished runs in the store."""

import hashlib
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from bench.core.errors import InputError
from bench.core.store import Store
from bench.data.scenario import make_scenario
from bench.sweep.identity import digest
from bench.sweep.plan import Run, Sweep
from bench.sweep.pool import Failure, Pool, available_cores

if TYPE_CHECKING:
    from bench.engine.setup import Needs

WORKER = "bench.sweep.worker"
Hook = Callable[[], object]


def execute(sweep: Sweep, meanwhile: Hook = lambda: None, checked: Hook = lambda: None) -> list[str]:
    """Train what the store lacks, and return what went wrong.

    `meanwhile` is called while the workers import torch, and `checked` once every config has proved sound.
    """
    store = Store(sweep.output_dir)
    if not (runs := [run for run in sweep.runs if run.id not in store]):
        return []
    problems: list[str] = []
    with Pool(sweep.workers or available_cores(), WORKER) as pool:
        pretraining = _pretraining_keys(runs)
        meanwhile()
        needs = _check(pool, runs, here=True)
        checked()
        store.folder.mkdir(parents=True, exist_ok=True)
        if not sweep.workers and not any(need.on_cpu for need in needs.values()):
            pool.size = 1  # a GPU is filled by stacking

        starts: dict[str | None, Any] = {None: None}
        sharers = list({key: run for run in runs if (key := pretraining[run.id])}.values())
        stacks = _stacks(sharers, pool.size, lambda run: (_stem(run), needs[run.configuration].pretraining_width))
        for run, start in _work(pool, "pretrain", stacks, lambda stack: (stack,), problems):
            starts[pretraining[run.id]] = start

        def stack_key(run: Run) -> tuple[str, int]:
            # A stack's time is shared evenly, so it holds one method, though others could take the same steps.
            method = [run.config[part] for part in ("memory", "retrieval", "loss", "trainer")]
            return digest([_stem(run), method]), needs[run.configuration].width

        start_of = {run.id: starts[pretraining[run.id]] for run in runs}
        problems += [
            f"Run {run} failed: {start_of[run.id].message}" for run in runs if isinstance(start_of[run.id], Failure)
        ]
        stacks = _stacks([run for run in runs if not isinstance(start_of[run.id], Failure)], pool.size, stack_key)
        for run, result in _work(
            pool, "train", stacks, lambda stack: (stack, [start_of[r.id] for r in stack]), problems
        ):
            if isinstance(result, Failure):
                problems.append(f"Run {run} failed: {result.message}")
            else:
                store.save(run.id, result)
    return problems


def check_only(runs: list[Run]) -> None:
    with Pool(1, WORKER) as pool:
        _check(pool, runs, here=False)


def _check(pool: Pool, runs: list[Run], here: bool) -> dict[str, "Needs"]:
    """Build one run of every configuration, so that bad input stops the sweep before any training."""
    distinct = list({run.configuration: run for run in runs}.values())
    size = math.ceil(len(distinct) / pool.size)
    parts = [distinct[first : first + size] for first in range(0, len(distinct), size)]
    needs = {}
    for part, result in pool.run(f"{WORKER}.check", deque((part, (part, here)) for part in parts)):
        if isinstance(result, Failure):
            raise InputError(result.message if result.bad_input else f"A run cannot be set up: {result.message}")
        needs.update({run.configuration: need for run, need in zip(part, result, strict=True)})
    return needs


def _stem(run: Run) -> str:
    """Equal for runs whose models take the same pre-training steps, given the same seed and the same D1."""
    trainer = {key: run.config["trainer"].get(key) for key in ("pretrain", "device", "engine")}
    return digest([trainer, *(run.config[key] for key in ("dataset", "split", "diversity", "model", "latent"))])


def _pretraining_keys(runs: list[Run]) -> dict[str, str | None]:
    """Runs with the same key share their pre-training."""
    d1 = {}
    for configuration, run in {run.configuration: run for run in runs}.items():
        ids = make_scenario(run.config).pretraining  # the same for every seed
        d1[configuration] = _stem(run) + hashlib.sha256(ids.data).hexdigest() if len(ids) else None
    return {run.id: (key := d1[run.configuration]) and f"{key}/{run.config['seed']}" for run in runs}


def _stacks(runs: list[Run], workers: int, key_and_width: Callable[[Run], tuple[str, int]]) -> list[list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key_and_width(run)].append(run)
    stacks = []
    for (_, width), group in groups.items():
        count = math.ceil(len(group) / width)
        if len(groups) < 2 * workers:  # too few groups to even out between them
            count = min(math.ceil(count / workers) * workers, len(group))
        stacks += [group[len(group) * i // count : len(group) * (i + 1) // count] for i in range(count)]
    return stacks


def _work(
    pool: Pool,
    job: str,
    stacks: list[list[Run]],
    arguments: Callable[[list[Run]], tuple[Any, ...]],
    problems: list[str],
) -> Iterator[tuple[Run, Any]]:
    """When a whole stack fails, its runs are tried one by one, so that only the culprit is lost."""
    tasks = deque((stack, arguments(stack)) for stack in stacks)
    with tqdm(total=sum(map(len, stacks)), desc=job, unit="run", smoothing=0, disable=not stacks) as progress:
        for stack, results in pool.run(f"{WORKER}.{job}", tasks):
            if isinstance(results, Failure) and len(stack) > 1:
                if results.killed:
                    problems.append(f"Runs {', '.join(run.id for run in stack)} were started again: {results.message}")
                tasks.extend(([run], arguments([run])) for run in stack)
                continue
            yield from zip(stack, [results] if isinstance(results, Failure) else results, strict=True)
            progress.update(len(stack))
