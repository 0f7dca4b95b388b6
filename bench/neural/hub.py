"""Pretrained models, by their name on the Hugging Face hub or by their folder. `group` is the one that names them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.core.errors import InputError, is_out_of_memory
from bench.core.extras import extra

TIMM_OPTIONS = {"encoder": "encoder=image", "model": "model=timm"}


def timm_model(group: str, name: str, size: int | None) -> Any:
    """A pretrained timm model without its head."""
    timm = extra("timm", "image", TIMM_OPTIONS[group])
    source = f"local-dir:{found}" if (found := folder(group, name)) else f"hf-hub:{_timm_repository(name)}"
    with loading(group, name, "resnet18.a1_in1k"):
        model = timm.create_model(source, pretrained=True, num_classes=0)
        if size and model.pretrained_cfg.get("fixed_input_size"):  # as a vision transformer has
            model = timm.create_model(source, pretrained=True, num_classes=0, img_size=size)
    return model


def timm_files(group: str, name: str) -> list[Path]:
    found = folder(group, name)
    return [found] if found else snapshots([_timm_repository(name)], "image", TIMM_OPTIONS[group])


def _timm_repository(name: str) -> str:
    name = name.removeprefix("hf-hub:").removeprefix("hf_hub:")
    return name if "/" in name else f"timm/{name}"


def folder(group: str, name: str) -> Path | None:
    if name and (found := Path(name).expanduser()).is_dir():
        return found
    if not name or name.startswith(("/", ".", "~")) or name.count("/") > 1:
        raise InputError(f"{group}.name={name} is no folder. Give a saved model's folder, or a name on the hub.")
    return None


def snapshots(repositories: list[str], extra_name: str, option: str, cache: str | None = None) -> list[Path]:
    """The folders in which the hub's client keeps these models, if it has fetched them. Needs no network."""
    client = extra("huggingface_hub", extra_name, option)
    try:
        files = [
            client.try_to_load_from_cache(repository, name, cache_dir=cache)
            for repository in repositories
            for name in ("config.json", "modules.json")
        ]
    except ValueError:  # no valid name, which loading the model will say
        return []
    return sorted({Path(file).parent for file in files if isinstance(file, str)})


@contextmanager
def loading(group: str, name: str, example: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub, the weights' format and the model each raise their own kinds
        if is_out_of_memory(error):
            raise MemoryError from error
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise InputError(
            f"Cannot load {group}.name={name} ({cause}). Give a model's full name on the Hugging Face hub, "
            f"such as {example}, or, without a network, the folder of a saved model."
        ) from None
