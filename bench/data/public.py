"""The public image sets."""

import hashlib
import logging
import math
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from bench.core.errors import InputError
from bench.core.seeds import generator
from bench.data.cifar import CIFAR10, CIFAR100
from bench.data.dataset import Dataset, checked_images, hold_out, image_dataset
from bench.data.downloads import Edition, download, read_bytes

log = logging.getLogger(__name__)
IDX_FILES = ["train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"]
DIGITS = list("0123456789")
CLOTHES = ["T-shirt", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Boot"]
KANA = ["o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"]
DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")
OPTIONS = {"MNIST": "mnist", "FashionMNIST": "fashion_mnist", "KMNIST": "kmnist"}
# The three sets have the same file names and shapes. These are the first digits of the SHA-256 of each file's first
# image or first 64 labels, which also tell a shortened copy.
BEGINNINGS = {
    "MNIST": ["23ceaef5eb61", "6b97cd99a240", "8f6a418c9a63", "9e0e6fbe6a57"],
    "FashionMNIST": ["5bd44e331a6d", "7ee6f7e733e7", "ffc7351ed0f8", "b191f45ac119"],
}
KMNIST_LABELS_MD5 = {"e144d726b3acfaa3e44228e80efcd344", "7320c461ea6c1c855c0b718fb2a4b134"}  # gzipped, as published
PUBLISHED_SIZE = 60_000


def mnist(path: str | None) -> Dataset:
    return replace(_idx_dataset("MNIST", DIGITS, path or str(Path(__file__).parent / "mnist")), domain_size=25_000)


def fashion_mnist(path: str | None) -> Dataset:
    if path is None and DEBIAN_FASHION.is_dir():
        path = str(DEBIAN_FASHION)
    return _idx_dataset("FashionMNIST", CLOTHES, path)


def kmnist(path: str | None) -> Dataset:
    return _idx_dataset("KMNIST", KANA, path)


def cifar10(path: str | None) -> Dataset:
    return CIFAR10.load(path)


def cifar100(path: str | None) -> Dataset:
    return CIFAR100.load(path)


def digits() -> Dataset:
    """scikit-learn's small digits. Its file is read here, since importing scikit-learn takes each process a second."""
    file = distribution("scikit-learn").locate_file("sklearn/datasets/data/digits.csv.gz")
    rows = np.loadtxt(str(file), np.uint8, delimiter=",")
    images, labels = rows[:, :-1].reshape(-1, 1, 8, 8), rows[:, -1].astype(np.int64)
    test = hold_out(labels, 0.2, generator(0, "test"))
    return image_dataset([images[~test], images[test]], [labels[~test], labels[test]], DIGITS, divisor=16.0)


def _read_idx(file: Path, dimensions: int) -> np.ndarray:
    content, start = read_bytes(file), 4 + 4 * dimensions
    shape = [int.from_bytes(content[at : at + 4]) for at in range(4, start, 4)]
    if content[:4] != bytes([0, 0, 8, dimensions]) or len(content) != start + math.prod(shape):
        raise InputError(f"{file} is truncated or not an IDX file. Replace it with a complete copy.")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def _idx_dataset(torchvision_name: str, names: list[str], path: str | None) -> Dataset:
    def fetch(root: Path) -> None:
        import torchvision

        published = getattr(torchvision.datasets, torchvision_name)
        for name, md5 in published.resources:
            packed = download(published.mirrors[0] + name, f"md5:{md5}", root / torchvision_name / "raw")
            packed.with_suffix("").unlink(missing_ok=True)  # an unpacked copy may be cut, and would be read first

    def parse(files: list[Path]) -> Dataset:
        arrays = [_read_idx(file, dimensions) for file, dimensions in zip(files, [3, 1, 3, 1], strict=True)]
        _check_identity(torchvision_name, files, arrays)
        return checked_images([images[:, None] for images in arrays[::2]], arrays[1::2], names, files[0].parent)

    return Edition(IDX_FILES, f"{torchvision_name}/raw").read(path, parse, fetch)


def _check_identity(wanted: str, files: list[Path], arrays: list[np.ndarray]) -> None:
    found = [_identity(file, array) for file, array in zip(files, arrays, strict=True)]
    for file, name in zip(files, found, strict=True):
        if name not in (None, wanted):
            raise InputError(
                f"{file} belongs to {name}, not to {wanted}. Use dataset={OPTIONS[name]}, or correct dataset.path."
            )
    if wanted in BEGINNINGS and None in found and len(arrays[0]) == PUBLISHED_SIZE:
        log.warning("%s is not the published file of %s. Is it KMNIST, or changed?", files[found.index(None)], wanted)


def _identity(file: Path, array: np.ndarray) -> str | None:
    beginning = hashlib.sha256(array[: 64 if array.ndim == 1 else 1].tobytes()).hexdigest()[:12]
    packed = file.with_name(file.name.removesuffix(".gz") + ".gz")  # torchvision keeps it beside the unpacked one
    known = next((name for name, beginnings in BEGINNINGS.items() if beginning in beginnings), None)
    if known or array.ndim > 1 or not packed.is_file():
        return known
    return (
        "KMNIST" if hashlib.md5(packed.read_bytes(), usedforsecurity=False).hexdigest() in KMNIST_LABELS_MD5 else None
    )
