"""The public data sets."""

import gzip
import math
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from bench.core.errors import InputError
from bench.core.seeds import generator
from bench.data.dataset import Dataset, hold_out, image_dataset

IDX_FILES = ["train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"]
DIGITS = list("0123456789")
CLOTHES = ["T-shirt", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Boot"]
KANA = ["o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"]
DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")


def mnist(path: str | None) -> Dataset:
    return replace(_idx_dataset("MNIST", DIGITS, path or str(Path(__file__).parent / "mnist")), domain_size=25_000)


def fashion_mnist(path: str | None) -> Dataset:
    if path is None and DEBIAN_FASHION.is_dir():
        path = str(DEBIAN_FASHION)
    return _idx_dataset("FashionMNIST", CLOTHES, path)


def kmnist(path: str | None) -> Dataset:
    return _idx_dataset("KMNIST", KANA, path)


def cifar10(path: str | None) -> Dataset:
    files = [*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin", "batches.meta.txt"]
    download = _cifar_download("cifar-10-binary.tar.gz", "c32a1d4ab5d03f1284b67883e8d87530")
    return _cifar_dataset(_locate(files, path, "cifar-10-batches-bin", download), label_bytes=1)


def cifar100(path: str | None) -> Dataset:
    download = _cifar_download("cifar-100-binary.tar.gz", "03b5dce01913d631647c71ecec9e9cb8")
    files = _locate(["train.bin", "test.bin", "fine_label_names.txt"], path, "cifar-100-binary", download)
    return _cifar_dataset(files, label_bytes=2)


def digits() -> Dataset:
    from sklearn.datasets import load_digits

    data = load_digits()
    images, test = data.images[:, None].astype(np.uint8), hold_out(data.target, 0.2, generator(0, "test"))
    return image_dataset([images[~test], images[test]], [data.target[~test], data.target[test]], DIGITS, divisor=16.0)


def _locate(names: list[str], path: str | None, subfolder: str, download: Callable[[Path], object]) -> list[Path]:
    """Find the files, gzipped or not, in a folder or a torchvision root. Without a path, download them."""
    root = Path(path).expanduser() if path else user_cache_path("skewbench")

    def find(name: str) -> Path | None:
        places = (folder / (name + suffix) for folder in (root, root / subfolder) for suffix in ("", ".gz"))
        return next((place for place in places if place.is_file()), None)

    cause = ""
    if path is None and not all(map(find, names)):
        try:
            download(root)
        except (OSError, RuntimeError) as error:
            cause = f"The download failed ({str(error).strip().splitlines()[-1]}). "
    if missing := [name for name in names if not find(name)]:
        raise InputError(
            f"{cause}Put {', '.join(missing)} (gzipped or not) in {root / subfolder}, "
            "or set dataset.path to the folder that holds them."
        )
    return [file for file in map(find, names) if file]


def _read(file: Path) -> bytes:
    try:
        return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    except (EOFError, OSError, zlib.error) as error:
        raise InputError(f"{file} is truncated or damaged ({error}). Replace it with a complete copy.") from None


def _read_idx(file: Path, dimensions: int) -> np.ndarray:
    content, start = _read(file), 4 + 4 * dimensions
    shape = [int.from_bytes(content[at : at + 4]) for at in range(4, start, 4)]
    if content[:4] != bytes([0, 0, 8, dimensions]) or len(content) != start + math.prod(shape):
        raise InputError(f"{file} is truncated or not an IDX file. Replace it with a complete copy.")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def _idx_dataset(torchvision_name: str, names: list[str], path: str | None) -> Dataset:
    def download(root: Path) -> None:
        import torchvision

        getattr(torchvision.datasets, torchvision_name)(root, download=True)

    files = _locate(IDX_FILES, path, f"{torchvision_name}/raw", download)
    images, labels = [_read_idx(file, 3)[:, None] for file in files[::2]], [_read_idx(file, 1) for file in files[1::2]]
    return _checked_images(images, labels, names, files[0].parent)


def _cifar_download(archive: str, md5: str) -> Callable[[Path], None]:
    def download(root: Path) -> None:
        from torchvision.datasets.utils import download_and_extract_archive

        # The binary edition, because the Python edition is a pickle.
        download_and_extract_archive(f"https://www.cs.toronto.edu/~kriz/{archive}", root, md5=md5)

    return download


def _cifar_dataset(files: list[Path], label_bytes: int) -> Dataset:
    def records(file: Path) -> np.ndarray:
        content, length = _read(file), label_bytes + 3 * 32 * 32
        if not content or len(content) % length:
            raise InputError(f"{file} is truncated: it ends inside an image. Replace it with a complete copy.")
        return np.frombuffer(content, np.uint8).reshape(-1, length)

    *train, test, names = files
    parts = [np.concatenate([records(file) for file in train]), records(test)]
    images = [part[:, label_bytes:].reshape(-1, 3, 32, 32) for part in parts]
    labels = [part[:, label_bytes - 1] for part in parts]
    return _checked_images(images, labels, _read(names).decode().split(), test.parent)


def _checked_images(images: list[np.ndarray], labels: list[np.ndarray], names: list[str], folder: Path) -> Dataset:
    counts_match = [len(part) for part in images] == [len(part) for part in labels]
    labels_match = set(np.unique(labels[0])) == set(range(len(names))) >= set(np.unique(labels[1]))
    if not (counts_match and labels_match and images[0].shape[1:] == images[1].shape[1:]):
        raise InputError(f"The images and labels in {folder} do not belong together. Replace them with one full set.")
    return image_dataset(images, labels, names)
