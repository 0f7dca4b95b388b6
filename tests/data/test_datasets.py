import gzip
import hashlib
from pathlib import Path

import numpy as np
import pytest
from formats import write_cifar, write_idx

from bench.core.errors import InputError
from bench.data import public

MNIST_MD5 = [
    "6bbc9ace898e44ae57da46a324031adb",
    "a25bea736e30d166cdddb491f175f624",
    "2646ac647ad5339dbf082846283269ea",
    "27ae3e4e09519cfbb04c329615203637",
]


def test_the_shipped_mnist_is_the_published_one():
    files = [Path(public.__file__).parent / "mnist" / f"{name}.gz" for name in public.IDX_FILES]
    assert [hashlib.md5(gzip.decompress(file.read_bytes())).hexdigest() for file in files] == MNIST_MD5


@pytest.mark.parametrize(("subfolder", "zipped"), [("", False), ("", True), ("KMNIST/raw", False)])
def test_idx_files_in_a_folder_or_a_torchvision_root(tmp_path, subfolder, zipped):
    images, labels = write_idx(tmp_path / subfolder, zipped)
    data = public.kmnist(str(tmp_path))
    assert np.array_equal(data.inputs[:, 0], images) and np.array_equal(data.subclasses, labels)
    assert data.train_size == 60


def test_our_idx_reader_agrees_with_torchvision_s(tmp_path):
    from torchvision.datasets import FashionMNIST

    write_idx(tmp_path / "FashionMNIST" / "raw")
    assert np.array_equal(public.fashion_mnist(str(tmp_path)).inputs[:60, 0], FashionMNIST(tmp_path).data)


@pytest.mark.parametrize("classes", [10, 100])
def test_cifar_records(tmp_path, classes):
    images, labels = write_cifar(tmp_path, classes)
    data = getattr(public, f"cifar{classes}")(str(tmp_path))
    assert np.array_equal(data.inputs, images) and np.array_equal(data.subclasses, labels)
    assert data.class_names[3] == "name3"


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("length", [0, 6, 30])
def test_a_truncated_file_is_named(tmp_path, zipped, length):
    write_idx(tmp_path, zipped)
    file = next(tmp_path.glob("t10k-images*"))
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(InputError, match=r"t10k-images.* is truncated"):
        public.mnist(str(tmp_path))


def test_a_download_goes_to_the_cache_and_a_failed_one_says_what_to_put_where(tmp_path, monkeypatch):
    def offline(root, download):
        raise RuntimeError("Error downloading")

    monkeypatch.setattr(public, "user_cache_path", lambda name: tmp_path)
    monkeypatch.setattr("torchvision.datasets.KMNIST", offline)
    with pytest.raises(InputError, match=f"download failed.*train-images-idx3-ubyte.* in {tmp_path}"):
        public.kmnist(None)
    monkeypatch.setattr("torchvision.datasets.KMNIST", lambda root, download: write_idx(root / "KMNIST" / "raw"))
    assert public.kmnist(None).train_size == 60
