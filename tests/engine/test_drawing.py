"""Steps that other processes draw ahead are those of this one, and those processes end with their cohort."""

import multiprocessing
import os
import signal
import traceback

import numpy as np
import psutil
import pytest
from support import SMALL, configs, records, trial

from bench.core.errors import InputError
from bench.engine import drawing
from bench.engine.drawing import Drawing, DrawingAhead, drawing_for
from bench.memory.policies.reservoir import Reservoir

BRIEF = f"{SMALL} model.hidden=[12] imbalance.factors=[0.1]"


class Own(Reservoir):
    pass


@pytest.fixture
def ahead(monkeypatch):
    def force():
        monkeypatch.setattr(drawing, "spare_cores", lambda trial: 2)
        monkeypatch.setattr(drawing, "LOOKAHEAD", 4)

    yield force
    assert not [child for child in multiprocessing.active_children() if child.daemon]


@pytest.mark.parametrize(
    "keys",
    [
        "memory=cover seed=0-1 imbalance.factors=[0.1],[0.2] trainer.head=ncm trainer.steps_per_batch=2",
        "memory=dcbrs seed=0-2 loss=derpp trainer.shift=1 trainer.engine=graph stream.noise=0.1",
        "memory=cbrs seed=0 stream=drift stream.size=100 trainer.pretrain.epochs=1 retrieval=balanced",
    ],
)
def test_drawing_ahead_changes_nothing(keys, ahead, monkeypatch):
    cohort = configs(f"{BRIEF} {keys}")
    expected = records(cohort, ["model"])
    ahead()
    drew_here, draw = [], drawing.Feed.draw
    monkeypatch.setattr(drawing.Feed, "draw", lambda f, *span: drew_here.append(f._replay_size) or draw(f, *span))
    for found, record in zip(records(cohort, ["model"]), expected, strict=True):
        del found.facts["seconds"], record.facts["seconds"]
        np.testing.assert_equal((found.facts, found.arrays, found.kept), (record.facts, record.arrays, record.kept))
    assert not any(drew_here)


@pytest.mark.parametrize(
    "keys",
    ["retrieval=mir", "evaluation=prequential", "memory=none", f"memory=reservoir memory._target_={__name__}.Own"],
)
def test_what_stays_in_this_process(keys, ahead):
    assert type(drawing_for([trial(BRIEF)])) is Drawing
    ahead()
    assert type(drawing_for([trial(f"{BRIEF} {keys}")])) is Drawing


@pytest.mark.parametrize(("raised", "caught"), [(KeyError, RuntimeError), (InputError, InputError)])
def test_an_error_arrives_with_its_traceback(raised, caught, ahead, monkeypatch):
    def faulty_choice(*arguments):
        raise raised("no slot")

    ahead()
    monkeypatch.setattr(Reservoir, "choose", faulty_choice)
    with pytest.raises(caught, match="no slot") as error:
        records(configs(f"{BRIEF} memory=reservoir seed=0-1"))
    assert "in faulty_choice" in "".join(traceback.format_exception(error.value))


def test_a_process_that_dies_fails_the_run(ahead, monkeypatch):
    ahead()
    monkeypatch.setattr(drawing, "_draw", lambda *arguments: os._exit(3))
    with pytest.raises(RuntimeError, match="exit code 3"):
        records(configs(BRIEF))


def test_the_processes_end_when_their_worker_is_killed():
    def worker(trials):
        theirs.send([process.pid for process in DrawingAhead(trials, 2)._processes.values()])
        signal.pause()

    context, (ours, theirs) = multiprocessing.get_context("fork"), multiprocessing.Pipe()
    long = [trial(f"{BRIEF} trainer.steps_per_batch=9999") for _ in range(2)]  # far more than a pipe holds
    (process := context.Process(target=worker, args=(long,))).start()
    theirs.close()
    pids = ours.recv()
    alive = [psutil.Process(pid).status() != psutil.STATUS_ZOMBIE for pid in pids]
    process.kill()
    process.join()
    assert alive == [True, True] and ours.poll(30)  # they inherited its other end, which closes with the last of them
    with pytest.raises(EOFError):
        ours.recv()
