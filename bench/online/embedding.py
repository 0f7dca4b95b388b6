"""A frozen model that turns a batch of texts or images into feature vectors."""

import contextlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.core.options import Config, bind, target_of
from bench.core.recipe import Recipe

TEXTS_AT_ONCE, IMAGES_AT_ONCE = 512, 32
HASHED_FEATURES = 1024


class Embedding(Storable):
    """An encoder: a function, or an option of the `encoder` group, which is built when it is first needed."""

    def __init__(self, encoder: Config | Callable[[Any], Any]) -> None:
        self.recipe = Recipe(encoder) if isinstance(encoder, dict) else None
        self.function = None if isinstance(encoder, dict) else encoder

    def __getstate__(self) -> dict[str, Any]:
        return {"recipe": self.recipe, "function": None if self.recipe else self.function}

    def loaded(self) -> Callable[[Any], Any]:
        if self.function is None:
            assert self.recipe
            make = maker(self.recipe.options)
            self.function = make() if inspect.isclass(make.func) else make
        return self.function

    @property
    def takes(self) -> str | None:
        return getattr(target_of("encoder", self.recipe.options) if self.recipe else self.function, "takes", None)

    def __call__(self, batch: Any) -> np.ndarray:
        """The batch's features. A torch model runs without gradients, in evaluation mode."""
        function, torch = self.loaded(), sys.modules.get("torch")
        if torch and isinstance(function, torch.nn.Module):
            function.eval()
        with torch.no_grad() if torch else contextlib.nullcontext():
            features = function(batch)
        if hasattr(features, "detach"):
            features = features.detach().float().cpu().numpy()
        features = np.array(features.toarray() if hasattr(features, "toarray") else features, dtype=np.float32)
        if features.ndim != 2 or len(features) != len(batch) or not features.size:
            raise InputError(f"{self.name} gave {features.shape} for {len(batch)} samples. Return one vector for each.")
        return features

    def of_all(self, read: Callable[[slice], Any], count: int, at_once: int) -> np.ndarray:
        blocks: list[np.ndarray] = []
        for start in range(0, count, at_once):
            block = self(read(slice(start, start + at_once)))
            if blocks and block.shape[1] != blocks[0].shape[1]:
                raise InputError(f"{self.name} gave vectors of several lengths. Return one vector for each, all alike.")
            if not (finite := np.isfinite(block).all(axis=1)).all():
                sample = start + finite.argmin() + 1
                raise InputError(f"{self.name} gave NaN or infinity for sample {sample}. Correct it.")
            blocks.append(block)
        return np.concatenate(blocks)

    @property
    def name(self) -> str:
        return self.recipe.options["_target_"] if self.recipe else "The encoder"


def maker(option: Config) -> Any:
    """The option's target with its keys bound: a class to build, or a function that still takes the batch."""
    return bind("encoder", option, given=1 if inspect.isfunction(target_of("encoder", option)) else 0)


class HashedWords(Storable):
    """Counts of words and of pairs of words. It needs no model, and knows nothing of their meaning."""

    takes = "text"

    def __call__(self, texts: list[str]) -> Any:
        from sklearn.feature_extraction.text import HashingVectorizer

        return HashingVectorizer(n_features=HASHED_FEATURES, ngram_range=(1, 2)).transform(texts)
