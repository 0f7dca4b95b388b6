"""Brings a Grove of version 0.3.0 into today's form. It answers as it did, and gains a long memory as it goes on."""

from typing import Any

import numpy as np

from bench.online.grove.calibration import Calibration
from bench.online.grove.long_memory import LongMemory
from bench.online.grove.mixer import Mixer
from bench.online.grove.steps import Steps

NO_TRUST = -50.0


def migrated(ensemble: dict[str, Any]) -> dict[str, Any]:
    mixer, memory = ensemble["mixer"], ensemble["memory"]
    mixer.late, mixer.leads = Mixer(mixer.prior.tolist()).late, np.array([0.0, mixer.lead, NO_TRUST])
    mixer.leads[:2] -= max(mixer.lead, 0.0)
    for regression in (mixer.slow, mixer.fast):
        regression.lowest = np.full(len(mixer.prior), regression.lowest)
    del mixer.lead, mixer.weights, mixer.equal_shares
    long_memory, calibration, steps = LongMemory(ensemble["columns"].is_category, 0, False), Calibration(), Steps()
    long_memory.sample.add_classes(memory.classes)
    calibration.add_classes(memory.classes)
    calibration.start_from(mixer.counts, mixer.shares)
    steps.counts.update(dict(enumerate(memory.held.tolist())))
    return ensemble | {"long_memory": long_memory, "calibration": calibration, "steps": steps}
