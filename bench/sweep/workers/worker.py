"""What the runner asks of its workers."""

import contextlib
import hashlib
import importlib.util
import logging
import pickle
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench.core.errors import Diverged, InputError
from bench.core.options import Config, target_of
from bench.core.placement import Widths, placed
from bench.core.spec import BACKBONE, DataSpec, used
from bench.core.store import Store
from bench.data.encoding import content_digest
from bench.data.loading import GENERATED, load_dataset
from bench.data.scenario import make_scenario
from bench.engine import check, train
from bench.neural import encoders
from bench.sweep.context import Context
from bench.sweep.identity import ids, own_code
from bench.sweep.identity.ids import Description
from bench.sweep.plan import Done, Run, Workload
from bench.sweep.repeats import varies_by_seed
from bench.sweep.sources import LIBRARY_FOLDERS, Source, watching
from bench.sweep.workers.pool import Failure, RowCounter


def encode(configs: list[Config], context: Context) -> list[str]:
    """Fill the cache of features, so that the other workers find them there."""
    with _listening() as notes:
        for config in configs:
            _data(config, context)
    return notes


def describe(configs: list[Config], context: Context) -> list[tuple[Description, Workload, list[str]]]:
    found = []
    for config in configs:
        with _listening() as notes:
            fingerprint = _data(config, context)
            with _running(config, context) as sources:
                uses, needs = check.groups_used(config), check.check(config)
                rows, varies = _rows(config), varies_by_seed(used(config, uses))
                packages = {
                    name.replace(":", ".").partition(".")[0] for name in ids.foreign(ids.targets(used(config, uses)))
                }
                installed = tuple(filter(None, map(_installed_hash, sorted(packages))))
                installed += _pretrained_weights(used(config, uses)["model"])
        # A user's code may draw from the global generators, and a generated stream differs from seed to seed.
        if packages or config["dataset"].get("_target_") == GENERATED:
            needs = replace(needs, widths=Widths())
        description = Description(uses, fingerprint, tuple(sources), installed, needs.can_use_gpu, varies)
        found.append((description, Workload(needs, *rows), notes))
    return found


def _pretrained_weights(model: Config | None) -> tuple[str, ...]:
    if not model or model.get("_target_") != BACKBONE:
        return ()
    return tuple(map(content_digest, target_of("model", model).weights(model["name"])))


def _rows(config: Config) -> tuple[int, int]:
    scenario = make_scenario(DataSpec.of(config), seed=0)
    return len(scenario.stream), len(scenario.pretraining)


def gpus_named(device: str) -> tuple[str, ...]:
    from bench.neural import devices

    return devices.gpus_named(device)


def pretrain_cohort(runs: list[Run], device: str, context: Context) -> list[Done | Failure]:
    _prepare(runs, context)
    with _listening() as notes, _running(runs[0].config, context) as sources:
        results = train.pretrain([placed(run.spec, device) for run in runs])
    return [Failure(f"pre-{r}") if isinstance(r, Diverged) else Done(sources, notes, pickle.dumps(r)) for r in results]


def train_cohort(runs: list[Run], starts: list[Done | None], device: str, context: Context) -> list[Done | Failure]:
    _prepare(runs, context)
    store, results = Store(context.output_dir), list[Done | Failure]()
    with _listening() as notes, _running(runs[0].config, context) as sources:
        pretrained = [pickle.loads(start.start) if start else None for start in starts]
        try:
            records = train.train([placed(run.spec, device) for run in runs], pretrained, context.save, RowCounter())
            for run, start, record in zip(runs, starts, records, strict=True):
                if isinstance(record, Diverged):
                    results.append(Failure(str(record)))
                    continue
                loaded = [*sources, *(start.sources if start else [])]
                record.facts.update(config=run.config, fingerprint=run.fingerprint)
                not_saved = record.facts.pop("not_saved", None)
                store.save(ids.final_id(run, loaded, context), record)
                results.append(Done(loaded, notes, problem=not_saved and f"was stored without its model: {not_saved}"))
        except Diverged as diverged:  # met outside an evaluation, by a run that is alone in its cohort
            return [Failure(str(diverged))]
    return results


def _data(config: Config, context: Context) -> str:
    encoders.DEVICE.set(str(config["trainer"].get("device", "auto")))
    with ids.reading({"dataset": config["dataset"], "encoder": config["encoder"]}, context):
        return load_dataset(config["dataset"], config["encoder"]).fingerprint


def _prepare(runs: list[Run], context: Context) -> None:
    own_code.verify(dict(module for run in runs for module in run.own_code))
    if _data(runs[0].config, context) != runs[0].fingerprint:
        raise InputError("the data changed while the sweep was running. Run the command again.")


@contextlib.contextmanager
def _running(config: Config, context: Context) -> Iterator[list[Source]]:
    has_own_code = ids.foreign(ids.targets(config))
    with contextlib.ExitStack() as stack:
        yield stack.enter_context(watching(context)) if has_own_code else []


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.notes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.notes.append(record.getMessage())


@contextlib.contextmanager
def _listening() -> Iterator[list[str]]:
    """Collect the log's messages, for the runner to show each once."""
    log, handler = logging.getLogger("bench"), _Notes()
    log.addHandler(handler)
    try:
        yield handler.notes
    finally:
        log.removeHandler(handler)


def _installed_hash(package: str) -> str | None:
    """A hash of all files of a user's installed package, which cannot safely be imported again to watch it."""
    spec = None if package == "__main__" or package in sys.stdlib_module_names else importlib.util.find_spec(package)
    if not spec or not (places := list(spec.submodule_search_locations or filter(None, [spec.origin]))):
        return None
    if LIBRARY_FOLDERS.isdisjoint(Path(places[0]).parts) and not any(Path(places[0]).parent.glob("*.dist-info")):
        return None
    files = [
        file for place in map(Path, places) for file in (sorted(place.rglob("*.py")) if place.is_dir() else [place])
    ]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()
