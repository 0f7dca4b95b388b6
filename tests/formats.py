"""Small files in the public data sets' true formats."""

import gzip
import pickle
import struct

import numpy as np

from bench.data.public import IDX_FILES


def write_idx(folder, zipped=False):
    images, labels = (
        np.random.default_rng(0).integers(256, size=(80, 28, 28), dtype=np.uint8),
        np.uint8(np.arange(80) % 10),
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in zip(IDX_FILES, [images[:60], labels[:60], images[60:], labels[60:]], strict=True):
        content = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape) + array.tobytes()
        (folder / (name + ".gz" * zipped)).write_bytes(gzip.compress(content) if zipped else content)
    return images, labels


def write_cifar(root, classes):
    images, labels = (
        np.random.default_rng(0).integers(256, size=(300, 3, 32, 32), dtype=np.uint8),
        np.arange(300) % classes,
    )
    if classes == 10:
        folder, names, heads = root / "cifar-10-batches-bin", "batches.meta.txt", [labels]
        files = [*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin"]
    else:
        folder, names, heads = root / "cifar-100-binary", "fine_label_names.txt", [labels // 5, labels]
        files = ["train.bin", "test.bin"]
    folder.mkdir()
    records = np.column_stack([*heads, images.reshape(300, -1)]).astype(np.uint8)
    for name, part in zip(files, np.split(records, len(files)), strict=True):
        (folder / name).write_bytes(part.tobytes())
    (folder / names).write_text("".join(f"name{label}\n" for label in range(classes)) + "\n")
    return images, labels


def write_pickled_cifar(root, classes):
    images = np.random.default_rng(0).integers(256, size=(300, 3, 32, 32), dtype=np.uint8)
    labels, fine = np.arange(300) % classes, "fine_" * (classes == 100)
    if classes == 10:
        folder, meta = root / "cifar-10-batches-py", "batches.meta"
        files = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
    else:
        folder, meta, files = root / "cifar-100-python", "meta", ["train", "test"]
    folder.mkdir()
    for name, rows in zip(files, np.split(np.arange(300), len(files)), strict=True):
        batch = {"data": images[rows].reshape(len(rows), -1), f"{fine}labels": labels[rows].tolist()}
        (folder / name).write_bytes(pickle.dumps(batch))
    (folder / meta).write_bytes(pickle.dumps({f"{fine}label_names": [f"name{label}" for label in range(classes)]}))
    return images, labels
