import errno

import numpy as np
import pytest

from bench.core.errors import InputError
from bench.core.store import Record, Store, reading

RECORD = Record({"seconds": 1}, {"confusion": np.eye(2)})


def test_saving_a_run_again_clears_away_the_draft_of_a_killed_save(tmp_path, monkeypatch):
    def die(*arguments, **keys):
        raise SystemExit

    store = Store(tmp_path)
    with monkeypatch.context() as killed, pytest.raises(SystemExit):
        killed.setattr("bench.core.store._write_arrays", die)
        killed.setattr("shutil.rmtree", lambda *arguments, **keys: None)  # a killed process tidies nothing
        store.save("run", RECORD)
    assert len(list(store.folder.iterdir())) == 1
    store.save("run", RECORD)
    assert [path.name for path in store.folder.iterdir()] == ["run"]


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (OSError(errno.ENOMEM, "Cannot allocate memory"), MemoryError),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), MemoryError),
        (OSError(errno.EIO, "Input/output error"), InputError),
    ],
)
def test_a_lack_of_memory_is_no_damage(tmp_path, error, kind):
    with pytest.raises(kind), reading(tmp_path):
        raise error
