from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import InputError
from bench.core.options import NonNegative
from bench.neural.losses.base import REPLAY, Batch, Loss


class DERPlusPlus(Loss):
    """DER++ (Buzzega et al., 2020): match one replay draw's past logits, and classify a second draw.

    $ python -m bench.run dataset=digits method=derpp
    """

    replay_draws = 2
    stored_logits: Tensor  # (runs, samples, classes)

    def __init__(self, alpha: NonNegative = 1.0, beta: NonNegative = 0.5) -> None:
        self.alpha, self.beta = alpha, beta

    def __call__(self, logits: Tensor, batch: Batch) -> Tensor:
        # Logits are filed by sample id. Only stored samples are replayed, so this equals keeping them in the slots.
        index = batch.ids[..., None].expand_as(logits)
        drift = (logits - self.stored_logits.gather(1, index)).square().mean(dim=-1)
        rows = torch.arange(batch.stream_rows, device=logits.device) % batch.stream.sum(dim=1, keepdim=True).clamp(
            min=1
        )
        own = logits.detach().gather(1, rows[..., None].expand(-1, -1, logits.shape[2]))  # padding repeats those rows
        self.stored_logits.scatter_(1, index[:, : batch.stream_rows], own)
        labelled = batch.mean_weights(batch.stream) + self.beta * batch.mean_weights(batch.part == REPLAY + 1)
        distilled = self.alpha * batch.mean_weights(batch.part == REPLAY)
        return (labelled * batch.cross_entropy(logits) + distilled * drift).sum(dim=-1)

    def check_replay(self, replays: bool) -> None:
        if not replays:
            raise InputError(
                "This loss replays stored logits, so it needs a memory and an online trainer. Choose both."
            )

    def notes_per_sample(self, classes: int) -> int:
        return classes

    def make_room(self, samples: int, like: Tensor) -> None:
        notes = vars(self).get("stored_logits", like.new_zeros(1, 0, len(like)))
        if (more := samples - notes.shape[1]) > 0:
            notes = torch.cat([notes, like.new_zeros(1, more, len(like))], dim=1)
        self.stored_logits = notes

    def note_pretraining(self, ids: np.ndarray, logits_of: Callable[[np.ndarray], Tensor]) -> None:
        self.stored_logits[0, torch.from_numpy(ids)] = logits_of(ids).float()

    def state_to_save(self, stored_ids: np.ndarray) -> dict[str, Any]:
        state = super().state_to_save(stored_ids)
        if "stored_logits" in state:
            state["stored_logits"] = self.stored_logits[0, stored_ids]
        return state

    def restore_state(self, state: dict[str, Any], stored_ids: np.ndarray) -> None:
        logits = state.pop("stored_logits", None)
        super().restore_state(state, stored_ids)
        if logits is not None:
            self.make_room(int(stored_ids.max(initial=-1)) + 1, logits.new_zeros(logits.shape[1]))
            self.stored_logits[0, stored_ids] = logits

    def take_over(self, losses: list[Loss]) -> None:
        self.stored_logits = torch.cat([vars(loss)["stored_logits"] for loss in losses])
        for loss in losses:
            if loss is not self:
                vars(loss).pop("stored_logits", None)
