"""CIFAR-10 and CIFAR-100: the binary edition, torchvision's pickled one, or folders of images."""

import hashlib
import pickle
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.dataset import Dataset, checked_images
from bench.data.downloads import DamagedFile, Edition, read_bytes

SHAPE = (3, 32, 32)
PICKLE_MD5 = {  # as published in torchvision.datasets.cifar
    "data_batch_1": "c99cafc152244af753f735de768cd75f",
    "data_batch_2": "d4bba439e000b95fd0a9bffe97cbabec",
    "data_batch_3": "54ebc095f3ab1f0389bbae665268c751",
    "data_batch_4": "634d18415352ddfa80567beed471001a",
    "data_batch_5": "482c414d41f54cd18b22e5b47cb7c3cb",
    "test_batch": "40351d587109b95175f43aff81a1287e",
    "batches.meta": "5ff9c542aee3614f3951f8cda6e48888",
    "train": "16019d7e3df5f24257cddd939b257f8d",
    "test": "f0ef6b0ae62326f3e7ffdfab6717acfc",
    "meta": "7973b15100ade9c7d40fb424638fde48",
}


@dataclass(frozen=True)
class Cifar:
    """Each edition lists its training files, its test file, and the file of class names."""

    classes: int
    binary: Edition
    pickled: Edition
    archive_md5: str

    def load(self, path: str | None) -> Dataset:
        if path and not self.binary.is_in(root := Path(path).expanduser()):
            if self.pickled.find(root):
                return self._from_pickles(self.pickled.files(root))
            if (root / "train").is_dir() and (root / "test").is_dir():
                return self._from_folders(root)
        return self.binary.read(path, self._from_records, self._download)

    def _download(self, root: Path) -> None:
        from torchvision.datasets.utils import download_and_extract_archive

        url = f"https://www.cs.toronto.edu/~kriz/cifar-{self.classes}-binary.tar.gz"
        download_and_extract_archive(url, root, md5=self.archive_md5)

    def _from_records(self, files: list[Path]) -> Dataset:
        label_bytes = 1 if self.classes == 10 else 2  # the coarse label comes first

        def records(file: Path) -> np.ndarray:
            content, length = read_bytes(file), label_bytes + 3 * 32 * 32
            if not content or len(content) % length:
                raise DamagedFile(f"{file} is truncated: it ends inside an image. Replace it with a whole copy.", file)
            return np.frombuffer(content, np.uint8).reshape(-1, length)

        *train, test, meta = files
        parts = [np.concatenate([records(file) for file in train]), records(test)]
        if len(names := read_bytes(meta).decode(errors="replace").split()) != self.classes:
            raise DamagedFile(f"{meta} does not name {self.classes} classes. Replace it with a whole copy.", meta)
        images = [part[:, label_bytes:].reshape(-1, *SHAPE) for part in parts]
        return checked_images(images, [part[:, label_bytes - 1] for part in parts], names, test.parent)

    def _from_pickles(self, files: list[Path]) -> Dataset:
        contents = [_published(file) for file in files]  # all are checked before any is unpickled
        with warnings.catch_warnings(action="ignore"):  # NumPy warns about how Python 2 wrote its types
            entries: list[dict[str, Any]] = [pickle.loads(content, encoding="latin1") for content in contents]
        *train, test, meta = entries
        fine = "" if self.classes == 10 else "fine_"
        images, labels = (
            [np.concatenate([batch[key] for batch in part]) for part in (train, [test])]
            for key in ("data", f"{fine}labels")
        )
        images = [part.reshape(-1, *SHAPE) for part in images]
        return checked_images(images, labels, meta[f"{fine}label_names"], files[0].parent)

    def _from_folders(self, root: Path) -> Dataset:
        from bench.data.files import load

        data = load(str(root / "train"), str(root / "test"))
        if data.shape != SHAPE or len(data.class_names) != self.classes:
            raise InputError(
                f"{root} is not CIFAR-{self.classes}, which has {self.classes} classes of 32×32 colour images. "
                "For other images, use dataset=file."
            )
        return data


def _published(file: Path) -> bytes:
    """A pickle can run any code, so only the published bytes are ever given to it."""
    content = read_bytes(file)
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != PICKLE_MD5[file.name.removesuffix(".gz")]:
        raise InputError(f"{file} lacks the published checksum, so it is not unpickled. Replace it with the original.")
    return content


BATCHES = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
CIFAR10 = Cifar(
    10,
    Edition([*(f"{name}.bin" for name in BATCHES), "batches.meta.txt"], "cifar-10-batches-bin"),
    Edition([*BATCHES, "batches.meta"], "cifar-10-batches-py"),
    "c32a1d4ab5d03f1284b67883e8d87530",
)
CIFAR100 = Cifar(
    100,
    Edition(["train.bin", "test.bin", "fine_label_names.txt"], "cifar-100-binary"),
    Edition(["train", "test", "meta"], "cifar-100-python"),
    "03b5dce01913d631647c71ecec9e9cb8",
)
