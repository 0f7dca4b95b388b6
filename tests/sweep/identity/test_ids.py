"""A run id stands for exactly one result."""

import importlib
import shutil
import sys
from importlib.machinery import SourceFileLoader

import numpy as np
import pytest
from support import runs, stored, write

from bench.core.errors import InputError
from bench.core.store import Store
from bench.sweep.context import Context
from bench.sweep.identity import own_code
from bench.sweep.sources import code_hash, watching

TINY = "dataset=digits memory=cbrs memory.size=9 model.hidden=[4] trainer.steps_per_batch=1 imbalance.factors=[0.03]"
LEARNER = """
import importlib, importlib.util, pathlib
import torch, bench
import pack
from space.deep import helper

class Mine(bench.Learner):
    def __init__(self, task, part):
        super().__init__(task)
        self.choice = pack.VALUE + helper.VALUE + part.value + importlib.import_module("dynamic").VALUE

    def learn(self, x, y):
        spec = importlib.util.spec_from_file_location("by_path", pathlib.Path(__file__).with_name("by_path.py"))
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        self.late = importlib.import_module("late").VALUE + module.VALUE

    def predict(self, x):
        return torch.eye(self.task.classes)[[self.choice + self.late] * len(x)]
"""
PLACES = ["pack/__init__.py", "space/deep/helper.py", "dynamic.py", "nested.py", "late.py", "by_path.py"]


@pytest.fixture
def own(tmp_path):
    files = dict.fromkeys([*PLACES, "unused.py"], "VALUE = 0\nclass Part:\n    value = VALUE\n")
    option = "_target_: mine.Mine\npart:\n  _target_: nested.Part\n"
    return write(tmp_path, {**files, "mine.py": LEARNER, "learner/mine.yaml": option})


def edit(file, old="VALUE = 0", new="VALUE = 1"):
    file.write_text(file.read_text().replace(old, new))


def choice(folder, run_id):
    return Store(folder / "outputs").load(run_id).arrays["confusion"][-1].sum(axis=0).argmax()


@pytest.mark.parametrize("place", PLACES)
def test_an_edit_to_anything_that_a_run_imported_gives_a_new_id_and_undoing_it_the_old(own, place):
    line = f"{TINY} learner=mine,network"
    (first, network), _ = stored(line, own)
    edit(own / "unused.py")
    edit(own / place, "class", "# A comment changes nothing.\nclass")
    assert stored(line, own) == ([first, network], 0)
    edit(own / place)
    (second, same), trained = stored(line, own)
    assert (same, trained, choice(own, first), choice(own, second)) == (network, 1, 0, 1)
    edit(own / place, "VALUE = 1", "VALUE = 0")
    assert stored(line, own) == ([first, network], 0)


@pytest.mark.parametrize(("place", "during"), [("nested.py", 0), ("late.py", 1)])
def test_a_file_that_is_saved_while_a_sweep_waits_is_never_stored_under_the_old_id(own, place, during):
    (waited,), _ = stored(f"{TINY} learner=mine", own, between=lambda: edit(own / place))
    (after,), _ = stored(f"{TINY} learner=mine", own)
    assert (choice(own, waited), choice(own, after), waited == after) == (during, 1, bool(during))


def test_an_id_does_not_depend_on_the_folder_or_on_the_other_runs_of_the_sweep(own, tmp_path_factory):
    elsewhere = shutil.copytree(own, tmp_path_factory.mktemp("copy") / "own")
    assert stored(f"{TINY} learner=mine seed=0-1", own)[0][1:] == stored(f"{TINY} learner=mine seed=1", elsewhere)[0]


def test_the_id_covers_the_engine_but_not_the_pool_the_report_or_other_methods(monkeypatch):
    covered = own_code.closure(["bench.Network"], with_public=False)
    assert {"bench.engine.loop", "bench.neural.harness", "bench.data.streams"} <= set(covered)
    assert not [name for name in covered if "report" in name or "methods" in name or "sweep" in name]
    before, read = runs(TINY)[0].id, own_code.read
    monkeypatch.setattr(
        own_code, "read", lambda name: read(name)._replace(code_hash="") if name == "bench.engine.loop" else read(name)
    )
    assert runs(TINY)[0].id != before


def test_a_worker_refuses_to_train_with_other_built_in_code_than_the_ids_were_made_from():
    with pytest.raises(InputError, match="changed after the sweep began"):
        own_code.verify({"bench.engine.loop": "an earlier hash"})


def test_a_loss_that_draws_random_numbers_gives_one_result_alone_or_among_others(tmp_path):
    loss = "import torch, bench\nclass Noisy(bench.Loss):\n    def __call__(self, logits, batch):\n"
    loss += "        return batch.cross_entropy(logits + 5 * torch.randn_like(logits)).mean(-1)"
    found = []
    for name, seeds in (("among", "0-2"), ("alone", "2")):
        folder = write(tmp_path / name, {"noisy.py": loss, "loss/noisy.yaml": "_target_: noisy.Noisy"})
        run_id = stored(f"{TINY} loss=noisy trainer.lr=0.1 seed={seeds}", folder)[0][-1]
        found.append((run_id, dict(Store(folder / "outputs").load(run_id).arrays)))
    np.testing.assert_equal(*found)


def test_groups_and_keys_that_a_learner_does_not_use_are_no_part_of_its_id(tmp_path, caplog):
    ids, trained = stored(f"{TINY} learner=slda,lwf memory=cbrs,ring loss=mean,ace trainer.lr=0.1,0.2", tmp_path)
    assert len(ids) == trained == 1 + 4 and "learner=slda does not use memory, loss" in caplog.text


def test_an_installed_package_of_the_user_s_counts_with_its_files(tmp_path, monkeypatch):
    site = write(
        tmp_path / "site-packages", {"shipped/__init__.py": "import bench\nclass Mine(bench.CBRS):\n    VALUE = 0"}
    )
    monkeypatch.syspath_prepend(site)
    line = f"{TINY} memory._target_=shipped.Mine"
    before, _ = stored(line, tmp_path)
    edit(site / "shipped" / "__init__.py")
    assert stored(line, tmp_path)[0] != before


def test_watching_records_only_the_user_s_files_and_leaves_python_as_it_was(tmp_path):
    write(
        tmp_path,
        {"first.py": "import this, runpy\nrunpy.run_path(__file__.replace('first', 'second'))", "second.py": ""},
    )
    before = list(sys.meta_path), list(sys.path), dict(vars(SourceFileLoader))
    with watching(Context(tmp_path, config_dirs=(tmp_path,))) as sources:
        importlib.import_module("first")
        assert dict(vars(SourceFileLoader)) == before[2]
    assert [source.module for source in sources] == ["first", "second"]
    assert (sys.meta_path, sys.path, "first" in sys.modules) == (*before[:2], False)


def test_a_hash_of_code_is_the_same_in_every_python():
    """The value holds for 3.11 and 3.13."""
    assert (
        code_hash(b"def f(a, *, b=None):\n    return f'{a:>{b}} {b!r}', [], 0, ''\nclass C: ...") == "0919c31d6588afc0"
    )
