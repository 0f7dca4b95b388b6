"""Images as a user has them: files, Pillow images, or arrays in any of the usual layouts."""

import contextlib
import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from bench.core.errors import InputError

Photo = str | os.PathLike[str] | Image.Image


def open_image(source: Photo, size: int | None = None) -> Image.Image:
    """As 8-bit RGB, upright, on white where it is transparent. With a size, its central square at that size."""
    try:
        with contextlib.nullcontext(source) if isinstance(source, Image.Image) else Image.open(source) as image:
            is_deep = image.mode.startswith(("I", "F"))
            if size and image is not source:
                image.draft(None, (2 * size, 2 * size))  # a JPEG decodes much faster at a fraction of its size
            upright = ImageOps.exif_transpose(image)
            if upright.has_transparency_data:
                upright = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA"))
            colour = upright.convert("RGB")
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise InputError(f"{source} cannot be read as an image ({error}). Replace or remove it.") from None
    if is_deep:
        raise InputError(f"{source} has more than 8 bits a pixel. Convert it, or save the arrays as NPZ.")
    return ImageOps.fit(colour, (size, size)) if size else colour


def are_photos(rows: Any) -> bool:
    return isinstance(rows, Sequence) and all(isinstance(row, str | os.PathLike | Image.Image) for row in rows)


def pixels_of(photos: Sequence[Photo], is_grey: bool, size: int | None) -> np.ndarray:
    """The photos as an array of (images, channels, height, width)."""
    images = [open_image(photo, size).convert("L" if is_grey else "RGB") for photo in photos]
    if len({image.size for image in images}) > 1:
        raise InputError("The images differ in size. Give them all the size of those that were learned.")
    return np.stack([np.atleast_3d(np.asarray(image)) for image in images]).transpose(0, 3, 1, 2)


def channels_first(images: np.ndarray) -> np.ndarray:
    if images.ndim == 3:
        return images[:, None]
    return images.transpose(0, 3, 1, 2) if images.shape[1] > 4 >= images.shape[3] else images


def in_shape(images: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The images in this shape, from flat rows or with their channels first, last or left out."""
    given = images.shape
    if images.ndim == 2 and images.shape[1] == math.prod(shape):
        return images.reshape(-1, *shape)
    if images.ndim in (3, 4) and images.shape[1:] != shape:
        images = channels_first(images)
    if images.shape[1:] == (3, *shape[1:]) and shape[0] == 1 and (images == images[:, :1]).all():
        images = images[:, :1]  # grey, however it was saved
    if images.shape[1:] != shape:
        raise InputError(f"The images have the shape {given}. Give a batch of images of the shape {shape}.")
    return images


def scaled(raw: np.ndarray, divisor: float) -> np.ndarray:
    return np.multiply(raw, np.float32(1 / divisor), dtype=np.float32)


def as_photos(images: np.ndarray) -> list[Image.Image]:
    """Pillow images, from values between 0 and 1."""
    if images.shape[1] not in (1, 3) or images.min() < 0 or images.max() > 1:
        raise InputError("encoder=image needs grey or RGB images, in 8 bits or from 0 to 1. Save them so.")
    pixels = np.rint(255 * images).astype(np.uint8).transpose(0, 2, 3, 1)
    return [Image.fromarray(image.repeat(3 // image.shape[2], axis=2)) for image in pixels]
