"""A run's id hashes all that decides its result: the config, the data, and the code that it ran."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bench.core.options import Config, nested_targets
from bench.core.recipe import named_code
from bench.core.spec import BACKBONE, NETWORK, NETWORK_GROUPS, digest, used
from bench.core.store import Store, read_json, write_json
from bench.core.targets import LIBRARIES
from bench.data.loading import load_dataset
from bench.sweep.context import Context
from bench.sweep.identity import own_code
from bench.sweep.identity.effective import UNDERSAMPLE, check_minority, effective, shown
from bench.sweep.plan import Run
from bench.sweep.sources import Source, code_hash, watching


@dataclass(frozen=True)
class Description:
    """What only setting a run up can tell. The defaults hold for a network of built-in parts."""

    uses: tuple[str, ...] = NETWORK_GROUPS
    fingerprint: str | None = None  # of the encoded data
    sources: tuple[Source, ...] = ()
    installed: tuple[str, ...] = ()  # hashes of the installed packages that hold its targets, and of pretrained weights
    can_use_gpu: bool = True
    varies_by_seed: bool = True


def targets(config: Config) -> list[str]:
    """The code that a config names. That of the data and the encoder is left out: the fingerprint covers it."""
    return named_code({group: part for group, part in config.items() if group not in ("dataset", "encoder")})


def foreign(names: Iterable[str]) -> list[str]:
    """The targets in the user's code."""
    return [name for name in names if name.replace(":", ".").partition(".")[0] not in {"bench", *LIBRARIES}]


def needs_description(config: Config) -> bool:
    is_pretrained = config["encoder"] or config["model"].get("_target_") == BACKBONE
    return bool(config["learner"].get("_target_") != NETWORK or is_pretrained or foreign(targets(config)))


def request(config: Config) -> str:
    """A key that is equal for configs that differ in the seed alone."""
    return json.dumps({**config, "seed": None})


def reading(dataset: Config, context: Context) -> contextlib.AbstractContextManager[object]:
    return watching(context) if foreign(nested_targets(dataset)) else contextlib.nullcontext()


def identified(
    runs: list[Run], descriptions: Mapping[str, Description], context: Context, device_for: Callable[[str], str]
) -> list[Run]:
    """The distinct runs, with their ids and their devices, and without the groups that their learners do not use."""
    configurations: dict[str, Run] = {}
    distinct: dict[str, Run] = {}

    @functools.cache
    def read(source: str) -> tuple[str, list[str]]:
        """The fingerprint and the classes. Data that a worker has described is mostly not read here again."""
        with reading(option := json.loads(source), context):
            dataset = load_dataset(option)
        return dataset.fingerprint, dataset.class_names

    for run in runs:
        if (key := request(run.config)) not in configurations:
            source, description = json.dumps(run.config["dataset"]), descriptions.get(key, Description())
            if run.config["imbalance"].get("_target_") == UNDERSAMPLE:
                check_minority(run.config["imbalance"], read(source)[1])
            fingerprint = description.fingerprint or read(source)[0]
            run = on_device(run, device_for(run.config["trainer"]["device"]) if description.can_use_gpu else "cpu")
            configurations[key] = _identified(run, description, fingerprint, context)
        first, seed = configurations[key], run.config["seed"]
        options = {group: None if first.config.get(group, {}) is None else name for group, name in run.options.items()}
        config, run_id = {**first.config, "seed": seed}, id_of(first.basis, first.modules, seed)
        distinct.setdefault(run_id, replace(first, id=run_id, config=config, options=options, given=run.given))
    return list(distinct.values())


def read_code_ahead(config: Config) -> None:
    """Hash skewbench's modules now, while there is time to spare. The ids then find the hashes in the cache."""
    own_code.closure(targets(config), with_public=False)


def on_device(run: Run, device: str) -> Run:
    return replace(run, config={**run.config, "trainer": {**run.config["trainer"], "device": device}})


def _identified(run: Run, description: Description, fingerprint: str, context: Context) -> Run:
    config = used(run.config, description.uses)
    deciding, names = effective({**config, "seed": None}), targets(config)
    deciding["trainer"]["device"] = config["trainer"]["device"].partition(":")[0]  # any GPU of a kind will do
    own = own_code.closure(names, with_public=bool(foreign(names)))
    code = {name: module.code_hash for name, module in own.items()}
    code |= {name: context.definition_hashes[name] for name in names if name in context.definition_hashes}
    basis = digest([deciding, fingerprint, code, description.installed])
    modules = frozenset(source.identity for source in description.sources)
    keys = {key: shown(key, asked, deciding) for key, asked in run.keys.items()}
    configuration = id_of(basis, modules, None)
    return replace(
        run,
        config=config,
        keys=keys,
        configuration=configuration,
        varies_by_seed=description.varies_by_seed,
        fingerprint=fingerprint,
        basis=basis,
        modules=modules,
        own_code=tuple((name, module.file_hash) for name, module in own.items()),
    )


def id_of(basis: str, modules: Iterable[tuple[str, str]], seed: int | None) -> str:
    return digest([basis, sorted(modules), seed])


# A module that a run imports only while it trains is not known when the id is first needed. So the run is stored under
# an id that covers it, and leaves a note under the id that does not.


def _notes(run: Run, context: Context) -> Path:
    return Store(context.output_dir).folder / ".imports" / digest([run.id, context.search_path])


def final_id(run: Run, sources: Iterable[Source], context: Context) -> str:
    if not (late := {source for source in sources if source.identity not in run.modules}):
        return run.id
    run_id = id_of(run.basis, run.modules | {source.identity for source in late}, run.config["seed"])
    (folder := _notes(run, context)).mkdir(parents=True, exist_ok=True)
    with Store(context.output_dir).locked():
        write_json(folder / f"{run_id}.json", {"files": {source.path: code_hash(source.text) for source in late}})
    return run_id


def stored_id(run: Run, context: Context) -> str | None:
    """Where the store holds this run, as the user's files now stand."""
    store = Store(context.output_dir)
    if run.id in store:
        return run.id
    for note in sorted(_notes(run, context).glob("*.json")):
        with contextlib.suppress(OSError, ValueError, KeyError):  # a file that is gone, or a damaged note
            files = read_json(note)["files"]
            texts = {path: context.snapshot.get(path) or Path(path).read_bytes() for path in files}
            if note.stem in store and all(code_hash(texts[path]) == wanted for path, wanted in files.items()):
                context.snapshot.update(texts)
                return note.stem
    return None
